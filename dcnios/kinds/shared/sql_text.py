"""This reads the SQL statements of a workflow file, and checks their parameters and macros."""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from dcnios.config.nodes import Items, Node
from dcnios.errors import suggestion
from dcnios.flow.text import Text
from dcnios.kinds.shared.sql_slots import slots_in
from dcnios.sidecar.connectors.sql import statements
from dcnios.workflow.fields import Field
from dcnios.workflow.macros import embedded
from dcnios.workflow.model import Diagnostic
from dcnios.workflow.reading import LoadContext

TOKEN = re.compile(
    r"""(?P<blank>\s+|--[^\n]*|/\*.*?(?:\*/|\Z))
    |[Ee]'(?:[^'\\]|\\.|'')*+'? | '(?:[^']|'')*+'? | "(?:[^"]|"")*+"? | `[^`]*+`?
    |\$(?P<tag>\w*)\$.*?(?:\$(?P=tag)\$|\Z) | ::+ | (?<!\w):(?P<parameter>[^\W\d]\w*) | \w[\w$]* | .""",
    re.VERBOSE | re.DOTALL,
)
_COLUMN_NAME = re.compile(r'[^\W\d]\w*|"[^"]+"')
_QUOTE = re.compile(r"""[Ee]?'|["`]""")
_ESCAPED_QUOTE = re.compile(r"""\\['"]""")
_NAME_OR_NUMBER = re.compile(r"[\w.]+|-[0-9.]+")
_END_OF_COLUMNS = ("from", "where", "union", "intersect", "except", "order", "limit", ";")


@dataclass(frozen=True)
class Statement:
    text: str
    place: str = ""
    """This is its file and line, if it comes from a script."""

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
        """Return the columns of a SELECT, if they are all plainly named."""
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
    return bool(item and _COLUMN_NAME.fullmatch(item[-1]) and (is_column or item[-2].lower() == "as"))


@dataclass(frozen=True)
class SqlField(Field):
    """This reads a query."""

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
    """This reads one statement, or a list of them."""

    def parse(self, node: Node, reading: LoadContext) -> Any:
        nodes = node.items if isinstance(node, Items) else (node,)
        return tuple(_statement(each, reading) for each in nodes)

    def schema(self) -> dict[str, Any]:
        return {"type": ["string", "array"], "items": {"type": "string"}}


def check_mysql_quotes(written: Sequence[Statement], key: str) -> Iterator[Diagnostic]:
    """Refuse a quote after a backslash. The server's settings would decide where that string ends."""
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
