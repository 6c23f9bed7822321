"""Cuts JSON lines into columns, for as long as they differ from the first in nothing but their values."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from dcnios.sidecar.records.columns import Cells, Path
from dcnios.sidecar.writing.fields import Field

_STRING = r'"[^"\\\x00-\x1f]*(?:\\(?:["\\/bfnrt]|u[0-9A-Fa-f]{4})[^"\\\x00-\x1f]*)*"'
_ANY_VALUE = rf"(?:{_STRING}|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+|)(?:[eE][+-]?[0-9]+|)|true|false|null)"
_NUMBER_CELL = "(?:([-0-9.]+)|null)"
_TEXT_CELL = '(?:"([^"]*)"|null)'
_tokens = re.compile(r'"(?:[^"\\]|\\.)*("\s*:|"|$)|[-+.\w]+').finditer
_CONTROLS = bytes(range(0x20))
_SHAPES_KEPT = 16
_POSSESSIVE = "+" if sys.version_info >= (3, 11) else ""

Fixed = Sequence[tuple[str, str]]


class Shape:
    def __init__(
        self, pattern: str, quick: str, names: Sequence[str], texts: Sequence[str], fixed: Fixed
    ) -> None:
        """It captures `names`, of which `texts` may hold escapes, and spells the `fixed` fields out.

        The `quick` pattern takes no null, and leaves it to the fields to check their numbers.
        """
        self.match = re.compile(pattern).match
        self._split = re.compile(f"{pattern}|((?s:.+))").split
        self._quick = quick
        self._suits_quick = False
        self._names = names
        self._texts = texts
        self._fixed = fixed

    def columns(self, text: str) -> tuple[dict[str, Cells], int]:
        """The cells of the lines that the text begins with, and their length. Raises ValueError."""
        cells, length = (self._suits_quick and self._cut_whole(text)) or self._cut(text)
        columns = dict(zip(self._names, cells))
        for name in self._texts:
            columns[name] = _unescaped(columns[name])
        columns.update((name, [value] * len(cells[0])) for name, value in self._fixed)
        return columns, length

    def _cut_whole(self, text: str) -> tuple[list[Cells], int] | None:
        cells, stride = re.split(self._quick, text), len(self._names) + 1
        if any(cells[::stride]):
            return None
        return [cells[at::stride] for at in range(1, stride)], len(text)

    def _cut(self, text: str) -> tuple[list[Cells], int]:
        cells, stride = self._split(text), len(self._names) + 2
        rest = cells[-2]
        if rest:
            del cells[-stride:]
        columns: list[Cells] = [cells[at::stride] for at in range(1, stride - 1)]
        self._suits_quick = not rest and all(all(each) or None not in each for each in columns)
        return columns, len(text) - len(rest or "")


_shape = lru_cache(_SHAPES_KEPT)(Shape)


def skeleton(line: str) -> list[str]:
    """The text before each value, and after the last."""
    pieces, position = [], 0
    for token in _tokens(line):
        if not token[0].endswith(":"):
            pieces.append(line[position : token.start()])
            position = token.end()
    return [*pieces, line[position:]]


def shape_of(
    pieces: list[str], record: dict[str, Any], path: Path, fields: Sequence[Field], tag: Field | None
) -> Shape | None:
    """`pieces` is the record's skeleton, and `tag` is expected to keep its value. None if it suits no run."""
    lacking = {(*path, field.name): field for field in fields}
    captured, fixed = [], []
    pattern = quick = re.escape(pieces[0])
    for (place, value), following in zip(_values(record), pieces[1:]):
        field = lacking.pop(place, None)
        if field is None:
            cell = quick_cell = _ANY_VALUE
        elif type(value) is str and (field is tag or value == field.constant):
            fixed.append((field.name, value))
            cell = quick_cell = re.escape(json.dumps(value, ensure_ascii=False))
        elif field.value.is_number:
            captured.append(field)
            cell, quick_cell = _NUMBER_CELL, f"([^n][^{re.escape(following[0])}]*{_POSSESSIVE})"
        else:
            captured.append(field)
            cell, quick_cell = _TEXT_CELL, f'"([^"]*{_POSSESSIVE})"'
        pattern += cell + re.escape(following)
        quick += quick_cell + re.escape(following)
    for name in path:
        record = record[name]
    if not captured or any(field.name in record or not field.may_be_missing for field in lacking.values()):
        return None
    texts = tuple(field.name for field in captured if field.value.is_any_text)
    return _shape(pattern, quick, tuple(field.name for field in captured), texts, tuple(fixed))


def _values(record: dict[str, Any]) -> Iterator[tuple[tuple[Any, ...], object]]:
    pending: list[tuple[tuple[Any, ...], object]] = [((), record)]
    while pending:
        place, value = pending.pop()
        if isinstance(value, (dict, list)):
            members = value.items() if isinstance(value, dict) else enumerate(value)
            pending += [((*place, name), member) for name, member in members][::-1]
        else:
            yield place, value


def _unescaped(cells: Cells) -> Cells:
    try:
        text = "".join(cells).encode()  # type: ignore[arg-type]  # Quicker than looking for None first.
    except TypeError:
        text = "".join(filter(None, cells)).encode()
    if len(text.translate(None, _CONTROLS)) < len(text):
        raise ValueError
    if b"\\" not in text:
        return cells
    return [json.loads(f'"{cell}"') if cell and "\\" in cell else cell for cell in cells]
