"""This module declares the keys under `tests`. They hold data, so macros in them stay as they are typed."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from dcnios.compiler.format import Format
from dcnios.config.nodes import Items, Node, Pairs, Scalar, is_empty
from dcnios.errors import Position
from dcnios.sidecar.types.exact_json import parse_number
from dcnios.workflow import keys
from dcnios.workflow.fields import (
    Field,
    FormatName,
    OwnFile,
    Section,
    Sections,
    Table,
    object_schema,
    read_fields,
)
from dcnios.workflow.reading import LoadContext

_JSON_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")


class Sample(NamedTuple):
    """A test gives or expects this message."""

    content: bytes | Path
    attributes: dict[str, str]
    element: str | None
    position: Position
    format: Format | None = None
    """An expected message is read in this format, and `content` then holds its records."""
    step: str | None = None


class _Verbatim(Field):
    def parse(self, node: Node, reading: LoadContext) -> str:
        if not isinstance(node, Scalar):
            raise ValueError("Expected a single value. Put it in quotes if it starts with { or [.")
        if re.search("[\ud800-\udfff]", node.text):
            raise ValueError("This value holds half of a character. Write it whole, or as \\U and 8 digits.")
        return node.text


class _Samples(Section):
    """This is one message or a list. A bare value is a message's text."""

    def parse(self, node: Node, reading: LoadContext) -> Any:
        if isinstance(node, Scalar) and node.is_absent:
            return []
        return [self._sample(each, reading) for each in (node.items if isinstance(node, Items) else [node])]

    def _sample(self, node: Node, reading: LoadContext) -> Sample:
        if isinstance(node, Scalar):
            return Sample(_TEXT.parse(node, reading).encode(), {}, None, node.position)
        errors_before = reading.errors
        values = read_fields(node, self.fields, reading, "A test's message")
        contents = [values[key] for key in ("text", "file", "hex") if values[key] is not None]
        if len(contents) != 1 and reading.errors == errors_before:
            reading.report(node.position, "tests", "A test's message needs one of 'text', 'file' and 'hex'.")
        content = contents[0] if contents else b""
        attributes = values["attributes"] or {}
        element, position = values.get("element"), values.where("element")
        return Sample(content, attributes, element, position, values.get("format"), values.get("step"))

    def schema(self) -> dict[str, Any]:
        one = [Field("", "").schema(), object_schema(self.fields)]
        return {"anyOf": [*one, {"type": "array", "items": {"anyOf": one}}]}


class _Texts(_Verbatim):
    def read(self, node: Node, reading: LoadContext) -> list[str]:
        return [self.parse(each, reading) for each in (node.items if isinstance(node, Items) else [node])]

    def schema(self) -> dict[str, Any]:
        return {"anyOf": [super().schema(), {"type": "array", "items": super().schema()}]}


class _Rows(Field):
    def parse(self, node: Node, reading: LoadContext) -> list[dict[str, Any]]:
        return [
            {name.text: _json(value, reading) for name, value in reading.pairs(row, "lookups")}
            for row in reading.items(node, "lookups")
        ]

    def schema(self) -> dict[str, Any]:
        return {"type": ["array", "null"], "items": {"type": "object"}}


class _ByName(Table):
    """Each value comes with the place of its key, so that the name can be checked."""

    def parse(self, node: Node, reading: LoadContext) -> dict[str, tuple[Position, Any]]:
        table = {}
        for key, value in reading.pairs(node, self.name):
            with reading.at(value, key.text):
                table[key.text] = (key.position, self.each.read(value, reading))
        return table


def _json(node: Node, reading: LoadContext) -> Any:
    if isinstance(node, Pairs):
        return {name.text: _json(value, reading) for name, value in reading.pairs(node, "lookups")}
    if isinstance(node, Items):
        return [_json(item, reading) for item in node.items]
    if not node.plain:
        return node.text
    if _JSON_NUMBER.fullmatch(node.text):
        return parse_number(node.text)
    return None if is_empty(node) else {"true": True, "false": False}.get(node.text.lower(), node.text)


def _bytes_of_hex(text: str) -> bytes:
    try:
        return bytes.fromhex(text)
    except ValueError:
        raise ValueError("Expected two hexadecimal digits for each byte, such as 0D 0A.") from None


_TEXT = _Verbatim("", "")
_CONTENT = (
    _Verbatim(
        "text",
        "The content, as UTF-8. You can also give this text directly as the `input`.",
        check=str.encode,
    ),
    OwnFile("file", "A file with the content.", check=Path),
    _Verbatim("hex", "The content, as hexadecimal bytes.", check=_bytes_of_hex),
    Table("attributes", "The message's attributes, such as `filename`.", _TEXT),
)
_STEP = Field("step", "In place of `element`: the step where it enters, as `failures` names it.")
_READ_AS = FormatName("format", "The message is read in this format, and its records are compared.")

TESTS = Sections(
    "tests",
    "What `test` checks.",
    (
        Field("name", "Unique among the tests.", required=True, check=keys.name),
        _Samples(
            "input",
            "A message, or a list of them.",
            (*_CONTENT, Field("element", "The element where it enters. Default: the only source."), _STEP),
            required=True,
            aliases=("inputs",),
        ),
        _ByName(
            "expect",
            "For each destination, the message or messages that it gets, with keys like those of `input`. "
            "With `format`, it is read in that format, and its records are compared.",
            _Samples("expect", "", (*_CONTENT, _READ_AS)),
        ),
        _ByName("fails", "For each element, a part of the reason for each failure there.", _Texts("", "")),
        _ByName("lookups", "For each lookup, the rows that stand in for its table.", _Rows("", "")),
        _ByName(
            "outcomes",
            "For each destination, how it ends: with `attributes` that it sets, and `fails` with a reason or "
            "the `output` that it passes on.",
            Section(
                "outcomes",
                "",
                (_Verbatim("fails", "The reason."), _Verbatim("output", "", check=str.encode), _CONTENT[-1]),
            ),
        ),
    ),
    default=(),
)
