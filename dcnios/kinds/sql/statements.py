"""Reads enough of a user's SQL to find its parameters, and the names of the columns that it selects."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from dcnios.errors import suggestion
from dcnios.nodes import Items, Node
from dcnios.workflow.fields import Field
from dcnios.workflow.model import Objection
from dcnios.workflow.reading import Reading

TOKEN = re.compile(
    r"""(?P<blank>\s+|--[^\n]*|/\*.*?(?:\*/|\Z))
    |[Ee]'(?:[^'\\]|\\.|'')*+'? | '(?:[^']|'')*+'? | "(?:[^"]|"")*+"? | `[^`]*+`?
    |\$(?P<tag>\w*)\$.*?(?:\$(?P=tag)\$|\Z) | ::+ | (?<!\w):(?P<parameter>[^\W\d]\w*) | \w[\w$]* | .""",
    re.VERBOSE | re.DOTALL,
)
_NAME = re.compile(r'[^\W\d]\w*|"[^"]+"')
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
    def for_sqlalchemy(self) -> str:
        """It would take a colon in a string or comment for a parameter, and miss one before a cast."""
        return TOKEN.sub(lambda t: f"{t[0]} " if t["parameter"] else t[0].replace(":", r"\:"), self.text)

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
    return bool(item and _NAME.fullmatch(item[-1]) and (is_column or item[-2].lower() == "as"))


@dataclass(frozen=True)
class Sql(Field):
    def parse(self, node: Node, reading: Reading) -> Any:
        if not (text := reading.text(node).strip()):
            raise ValueError("This value is empty.")
        return Statement(text)


@dataclass(frozen=True)
class SqlList(Sql):
    """One statement, or a list of them."""

    def parse(self, node: Node, reading: Reading) -> Any:
        nodes = node.items if isinstance(node, Items) else (node,)
        return tuple(Sql.parse(self, each, reading) for each in nodes)

    def schema(self) -> dict[str, Any]:
        return {"type": ["string", "array"], "items": {"type": "string"}}


def check_parameters(
    statements: Sequence[Statement], key: str, given: Collection[str]
) -> Iterator[Objection]:
    used = {name: statement.place for statement in statements for name in statement.parameters}
    for name, place in used.items():
        if name not in given:
            yield Objection(
                key,
                f"{place and f'{place}: '}There is no '{name}' under 'parameters'.{suggestion(name, given)}",
            )
    for name in given:
        if name not in used:
            yield Objection("parameters", f"The {key} does not use it. Write :{name} there, with no quotes.")
