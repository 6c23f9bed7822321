"""This finds the column in which a statement stores a parameter, or with which it compares one.

The sidecar then converts the value as it would for that column of a table. Only plain forms are recognised.
"""

import re
from collections.abc import Iterator, Sequence

from dcnios.sidecar.connectors.sql.statements import Slot

Table = tuple[str, str]

_NAME = re.compile(r"""[^\W\d][\w$]*|"(?:[^"]|"")+"|`[^`]+`""")
_PARAMETER = re.compile(r":\w+")
_BEFORE_A_TABLE = ("from", "join", "into", "update")
_MODIFIERS = ("only", "ignore", "low_priority", "or", "replace", "rollback", "abort", "fail")
_CLAUSES = ("set", "update", "where", "on", "from", "returning", "order", "select", "having", "when")
_BEFORE_A_TERM = (*_CLAUSES, "(", ",", "and", "or", "not")
_AFTER_A_TERM = (*_CLAUSES, "", ")", ",", "and", "or", "limit", "group", "then", "join", "left", "union")


def slots_in(tokens: Sequence[str]) -> Iterator[Slot]:
    """Yield a slot for each parameter among a statement's tokens, which hold no blanks."""
    reader = _Reader(tokens)
    inserted = dict(reader.inserted())
    for index, token in enumerate(tokens):
        if _PARAMETER.fullmatch(token):
            yield inserted.get(index) or reader.slot(index)


class _Reader:
    def __init__(self, tokens: Sequence[str]) -> None:
        self._tokens = tokens
        self._words = [token.lower() for token in tokens]
        self._named = list(self._tables())

    def inserted(self) -> Iterator[tuple[int, Slot]]:
        """Yield each parameter that is a whole item after INSERT's VALUES, with its index."""
        for keyword, table, _, index in self._named:
            if keyword != "into":
                continue
            names = None
            index += 2 * (self._word(index) == "as")
            if self._word(index) == "(":
                items, index = self._items(index)
                names = [_unquoted(self._tokens[item[0]]) for item in items if item]
            expected = ("values", "value")
            while self._word(index) in expected and self._word(index + 1) == "(":
                (items, index), expected = self._items(index + 1), (",", ",")
                columns: Sequence[str | int] = names or range(len(items))
                for column, item in zip(columns, items, strict=False):
                    if len(item) == 1 and _PARAMETER.fullmatch(token := self._tokens[item[0]]):
                        yield item[0], Slot(token[1:], "stored", (table,), column)

    def slot(self, index: int) -> Slot:
        name = self._tokens[index][1:]
        is_cast = self._word(index + 1) in ("::", "as") and self._word(index + 3) == "["
        if is_cast or (self._word(index - 2) in ("any", "all", "unnest") and self._word(index + 1) == ")"):
            return Slot(name, "array")
        at = index - 1
        while self._word(at) in ("=", "<", ">", "!"):
            at -= 1
        is_qualified = self._word(at - 1) == "."
        before = at - (3 if is_qualified else 1)
        is_whole = self._word(before) in _BEFORE_A_TERM and self._word(index + 1) in _AFTER_A_TERM
        if at == index - 1 or not is_whole or not _NAME.fullmatch(self._word(at)):
            return Slot(name)
        is_stored = self._clause(before) in ("set", "update")
        tables = (
            table
            for keyword, table, names, _ in self._named
            if (
                self._word(at - 2) in names
                if is_qualified
                else not is_stored or keyword in ("into", "update")
            )
        )
        use = "stored" if is_stored else "compared"
        return Slot(name, use, tuple(dict.fromkeys(tables)), _unquoted(self._tokens[at]))

    def _tables(self) -> Iterator[tuple[str, Table, tuple[str, str], int]]:
        """Yield each table with the keyword before it, its name and alias, and the index after its name."""
        for index, keyword in enumerate(self._words):
            if keyword not in _BEFORE_A_TABLE or self._word(index - 1) in ("key", "do", "for", "distinct"):
                continue
            at = index + 1
            while self._word(at) in _MODIFIERS:
                at += 1
            if _NAME.fullmatch(self._word(at)):
                schema, at = (self._tokens[at], at + 2) if self._word(at + 1) == "." else ("", at)
                alias = self._word(at + (2 if self._word(at + 1) == "as" else 1))
                table = _unquoted(schema), _unquoted(self._tokens[min(at, len(self._tokens) - 1)])
                yield keyword, table, (self._word(at), alias), at + 1

    def _items(self, opening: int) -> tuple[list[list[int]], int]:
        """Return the indexes of the tokens of each item in a bracket, and the index after the bracket."""
        items: list[list[int]] = [[]]
        depth = 0
        for index in range(opening + 1, len(self._words)):
            word = self._words[index]
            depth += (word in ("(", "[")) - (word in (")", "]"))
            if depth < 0:
                return items, index + 1
            if word == "," and not depth:
                items.append([])
            else:
                items[-1].append(index)
        return items, len(self._words)

    def _clause(self, index: int) -> str:
        """Return the keyword that opens the clause around a token, or nothing if a bracket is nearer."""
        depth = 0
        for at in range(index, -1, -1):
            word = self._words[at]
            depth += (word in (")", "end")) - (word in ("(", "case"))
            if depth < 0 or (not depth and word in _CLAUSES):
                return word
        return ""

    def _word(self, index: int) -> str:
        return self._words[index] if 0 <= index < len(self._words) else ""


def _unquoted(name: str) -> str:
    return name[1:-1].replace('""', '"') if name.startswith(('"', "`")) else name
