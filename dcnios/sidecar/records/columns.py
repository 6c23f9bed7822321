"""Many records of one shape, as they pass between steps without becoming JSON."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Optional

from dcnios.sidecar.records import json_lines
from dcnios.sidecar.records.date_lanes import IsoDates
from dcnios.sidecar.records.digit_columns import PlainDecimals

Path = tuple[str, ...]
Cells = Sequence[Optional[str]]
Sort = Literal["string", "number", "date", "boolean"]

_SPELLERS = {
    "string": json_lines.string_column,
    "number": json_lines.number_column,
    "date": json_lines.date_column,
    "boolean": json_lines.number_column,
}


class Column(NamedTuple):
    """A cell is None for null, or the value's text as in a JSON line, without quotes or escapes."""

    sort: Sort
    cells: Cells


class Columns(NamedTuple):
    """`fields` has each value's path below the message type, in the order of a JSON line. `size` is not 0."""

    message: str
    fields: dict[Path, Column]
    size: int


def is_full(cells: Cells) -> bool:
    """Whether no cell is null or empty."""
    return isinstance(cells, (IsoDates, PlainDecimals)) or all(cells)


def lines_of(columns: Columns) -> str:
    """The records as JSON lines."""
    return encoded_lines_of(columns).decode()


def encoded_lines_of(columns: Columns) -> bytes:
    members: dict[str, Any] = {}
    for path, column in columns.fields.items():
        branch = members
        for name in path[:-1]:
            branch = branch.setdefault(name, {})
        branch[path[-1]] = column
    frame: list[str] = [""]
    ordered: list[Column] = []
    _lay_out({columns.message: members}, frame, ordered)
    frame[-1] += "\n"
    if not ordered:
        return frame[0].encode() * columns.size
    return json_lines.encoded(frame, [_SPELLERS[sort](cells) for sort, cells in ordered])


def _lay_out(members: dict[str, Any], frame: list[str], ordered: list[Column]) -> None:
    frame[-1] += "{"
    for index, (name, member) in enumerate(members.items()):
        frame[-1] += f"{',' if index else ''}{json_lines.string(name)}:"
        if isinstance(member, dict):
            _lay_out(member, frame, ordered)
        else:
            ordered.append(member)
            frame.append("")
    frame[-1] += "}"
