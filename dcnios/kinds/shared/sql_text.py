"""Splits a file of SQL into its statements.

Finds the column in which a statement stores a parameter, or with which it compares one.

The sidecar then converts the value as it would for that column of a table. Only plain forms are recognised.
"""

import os
import re
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from dcnios.config.nodes import Items, Node
from dcnios.errors import suggestion
from dcnios.flow.text import Text
from dcnios.sidecar.connectors.sql import statements
from dcnios.sidecar.connectors.sql.statements import Slot
from dcnios.workflow.fields import Field, OwnFile
from dcnios.workflow.macros import embedded
from dcnios.workflow.model import Diagnostic, Settings
from dcnios.workflow.reading import LoadContext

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


TOKEN = re.compile(
    r"""(?P<blank>\s+|--[^\n]*|/\*.*?(?:\*/|\Z))
    |[Ee]'(?:[^'\\]|\\.|'')*+'? | '(?:[^']|'')*+'? | "(?:[^"]|"")*+"? | `[^`]*+`?
    |\$(?P<tag>\w*)\$.*?(?:\$(?P=tag)\$|\Z) | ::+ | (?<!\w):(?P<parameter>[^\W\d]\w*) | \w[\w$]* | .""",
    re.VERBOSE | re.DOTALL,
)
_STATEMENTS_NAME = re.compile(r'[^\W\d]\w*|"[^"]+"')
_QUOTE = re.compile(r"""[Ee]?'|["`]""")
_ESCAPED_QUOTE = re.compile(r"""\\['"]""")
_NAME_OR_NUMBER = re.compile(r"[\w.]+|-[0-9.]+")
_END_OF_COLUMNS = ("from", "where", "union", "intersect", "except", "order", "limit", ";")


@dataclass(frozen=True)
class Statement:
    text: str
    place: str = ""
    """Its file and line, if it comes from a script."""

    @property
    def parameters(self) -> list[str]:
        return [token["parameter"] for token in TOKEN.finditer(self.text) if token["parameter"]]

    @property
    def sql(self) -> statements.Sql:
        """Return it as the sidecar takes it, without any comment or semicolon at its ends."""
        tokens = self.tokens
        ends = [(token.start(), token.end()) for token in tokens if token["parameter"]]
        edges = [tokens[0].start(), *(edge for pair in ends for edge in pair), tokens[-1].end()]
        texts = tuple(self.text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
        return statements.Sql(texts, tuple(slots_in([token[0] for token in tokens])), self.place)

    @property
    def tokens(self) -> list[re.Match[str]]:
        tokens = [token for token in TOKEN.finditer(self.text) if not token["blank"]]
        while tokens and tokens[-1][0] == ";":
            tokens.pop()
        return tokens

    @property
    def columns(self) -> list[str] | None:
        """None unless it is a SELECT whose columns are all plainly named."""
        tokens = list(self._outermost())
        words = [token.lower() for token in tokens]
        if "select" not in words:
            return None
        items: list[list[str]] = [[]]
        for token in tokens[words.index("select") + 1 :]:
            if token.lower() in _END_OF_COLUMNS:
                break
            if token == ",":
                items.append([])
            elif token.lower() != "distinct":
                items[-1].append(token)
        return [item[-1].strip('"') for item in items] if all(map(_is_named, items)) else None

    def _outermost(self) -> Iterator[str]:
        depth = 0
        for token in TOKEN.finditer(self.text):
            depth -= token[0] in (")", "]")
            if not depth and not token["blank"]:
                yield token[0]
            depth += token[0] in ("(", "[")


def _is_named(item: list[str]) -> bool:
    is_column = all(token == "." for token in item[1::2])
    return bool(item and _STATEMENTS_NAME.fullmatch(item[-1]) and (is_column or item[-2].lower() == "as"))


@dataclass(frozen=True)
class SqlField(Field):
    """A query."""

    def parse(self, node: Node, reading: LoadContext) -> Any:
        statement = _statement(node, reading)
        if any(token[0] == ";" for token in statement.tokens):
            raise ValueError("A query is one statement. Leave out what follows the ;.")
        return statement


def _statement(node: Node, reading: LoadContext) -> Statement:
    text = reading.fixed_text(node, is_free=True)
    if not (statement := Statement(str(text).strip())).tokens:
        raise ValueError("This value is empty.")
    _refuse_added_sql(text)
    return statement


def _refuse_added_sql(text: Text) -> None:
    whole = str(text)
    tokens = list(TOKEN.finditer(whole))
    for each, value in embedded(text):
        token = tokens[bisect_right(tokens, each.start, key=re.Match.start) - 1]
        opening = _QUOTE.match(whole, token.start())
        if opening and opening.end() <= each.start:
            is_data = opening[0][-1] not in value and "\\" not in value
        else:
            is_data = bool(_NAME_OR_NUMBER.fullmatch(value)) and not whole.startswith("--", each.start - 1)
        if not is_data:
            advice = "Write :name in its place, and give it under 'parameters'."
            raise ValueError(f"{each} holds characters that would be read as SQL here. {advice}")


@dataclass(frozen=True)
class SqlList(Field):
    """One statement, or a list of them."""

    def parse(self, node: Node, reading: LoadContext) -> Any:
        nodes = node.items if isinstance(node, Items) else (node,)
        return tuple(_statement(each, reading) for each in nodes)

    def schema(self) -> dict[str, Any]:
        return {"type": ["string", "array"], "items": {"type": "string"}}


def check_mysql_quotes(settings: Settings) -> Iterator[Diagnostic]:
    """A server's settings decide where such a string ends, so a parameter could end up inside it."""
    for key in filter(settings.get, ("query", "statement", "script")):
        written = [settings[key]] if isinstance(settings[key], Statement) else settings[key]
        strings = (token[0] for each in written for token in each.tokens if _QUOTE.match(token[0]))
        if any(_ESCAPED_QUOTE.search(text.replace("\\\\", "")) for text in strings):
            yield Diagnostic(key, "Write a quote inside a string as two quotes, and not after a backslash.")


def check_parameters(written: Sequence[Statement], key: str, given: Collection[str]) -> Iterator[Diagnostic]:
    used = {name: statement.place for statement in written for name in statement.parameters}
    for name, place in used.items():
        if name not in given:
            yield Diagnostic(
                key,
                f"{place and f'{place}: '}There is no '{name}' under 'parameters'.{suggestion(name, given)}",
            )
    for name in given:
        if name not in used:
            yield Diagnostic("parameters", f"The {key} does not use it. Write :{name} there, with no quotes.")


LARGEST_SCRIPT = 500_000

_HAS_A_BODY = re.compile(r"CREATE (OR REPLACE |TEMP |TEMPORARY )?(TRIGGER|FUNCTION|PROCEDURE)\b")
_BEGIN = re.compile(r"(BEGIN|START)( DEFERRED| IMMEDIATE)?( TRANSACTION| WORK)?")
_COMMIT = re.compile(r"(COMMIT|END)( TRANSACTION| WORK)?")
_CONTROL = re.compile(r"(BEGIN|START|COMMIT|END|ABORT|PREPARE TRANSACTION|ROLLBACK(?!.* TO ))\b")
_OPENS = re.compile(r"""[Ee]?'|["`]|\$\w*\$|/\*""")


@dataclass(frozen=True)
class SqlFile(OwnFile):
    def parse(self, node: Node, reading: LoadContext) -> Any:
        path = super().parse(node, reading)
        if os.path.getsize(path) > LARGEST_SCRIPT:
            raise ValueError(f"A script may have up to {LARGEST_SCRIPT // 1000} KB.")
        try:
            with open(path, encoding="utf-8-sig") as file:
                return split_script(file.read(), os.path.basename(path))
        except UnicodeDecodeError:
            raise ValueError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
        except OSError as error:
            raise ValueError(f"Cannot read {path}: {error.strerror}.") from None


def split_script(text: str, name: str) -> tuple[Statement, ...]:
    """A mistake is a ValueError."""
    if "\0" in text:
        raise ValueError(f"{name} is not UTF-8 text. Save it as UTF-8.")
    found = list(_statements(text, name))
    # A script that was written for a console often asks for the one transaction that it gets here.
    if len(found) > 1 and _BEGIN.fullmatch(found[0][1]) and _COMMIT.fullmatch(found[-1][1]):
        found = found[1:-1]
    for statement, opening in found:
        if _CONTROL.match(opening):
            raise ValueError(f"{statement.place}: a script is one transaction. Leave out {opening}.")
    if not found:
        raise ValueError(f"{name} holds no statement.")
    return tuple(statement for statement, _ in found)


def _statements(text: str, name: str) -> Iterator[tuple[Statement, str]]:
    """Each with its first words."""
    words: list[str] = []
    start = end = brackets = blocks = 0
    place = ""
    for token, line in _tokens(text, name):
        word = token[0].upper()
        if word == ";" and not brackets and not blocks:
            if words:
                yield Statement(text[start:end], place), " ".join(words[:4])
            words = []
            continue
        if not words:
            start, place = token.start(), f"{name}, line {line}"
        # The statements inside a trigger, or after BEGIN ATOMIC, are not quoted.
        if (
            word in ("BEGIN", "CASE", "END")
            and words[-1:] != ["."]
            and _HAS_A_BODY.match(" ".join(words[:4]))
        ):
            blocks = max(0, blocks + (-1 if word == "END" else 1))
        brackets = max(0, brackets + (word == "(") - (word == ")"))
        words.append(word)
        end = token.end()
    if brackets or blocks:
        raise ValueError(f"{place}: this statement lacks {'a )' if brackets else 'an END'}.")
    if words:
        yield Statement(text[start:end], place), " ".join(words[:4])


def _tokens(text: str, name: str) -> Iterator[tuple[re.Match[str], int]]:
    """Without blanks and comments, each with its line."""
    line = 1
    # Only what is never closed takes in this last newline.
    for token in TOKEN.finditer(text + "\n"):
        place = f"{name}, line {line}"
        if token.end() > len(text) and (opening := _OPENS.match(token[0])):
            raise ValueError(f"{place}: this {opening[0]} is never closed.")
        if token[0] == "\\":
            raise ValueError(f"{place}: what starts with \\ is a command of psql, and not SQL.")
        if token[0] == "*" and text.startswith("/", token.end()) and not text.startswith("/*", token.end()):
            raise ValueError(f"{place}: this */ ends no comment. Comments cannot be nested here.")
        if not token["blank"]:
            yield token, line
        line += token[0].count("\n")
