"""Reads objects that all have the same keys, with a pattern that is made for those keys.

This takes about half the time of the `json` module. A batch that does not fit gives None, and the caller then
uses that module, which also words any error.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import lru_cache, partial
from json.encoder import encode_basestring
from typing import Any

from dcnios.sidecar.codecs.lazy_batch import LazyBatch, Records, Shape, as_cells, needs_escape, without_levels
from dcnios.sidecar.types import exact_json

_FEWEST_RECORDS = 4
_KEYS_FOR_A_BATCH = 8
_MOST_KEYS = 2000
_MOST_ATTEMPTS = 4
_CACHED_SHAPES = 32

# Each sort of scalar has a pattern, and the code that reads its match.
_SCALARS: dict[type, tuple[str, str]] = {
    str: ('"([^"]*)"', "{0}"),
    int: ("(-?[1-9][0-9]{0,30}|0)", "int({0})"),
    Decimal: (r"(-?(?:[1-9][0-9]*|0)\.[0-9]+)", "to_decimal({0})"),
    object: (r'("[^"\\]*(?:\\.[^"\\]*)*"|[-+.\w]+)', "{0}"),
}
_WORDS = {"null": None, "true": True, "false": False}


class ShapeReader:
    """This reader learns a shape from the records of one input that were decoded in the general way."""

    def __init__(self, levels: int) -> None:
        """This many outer levels of a record, starting with its message type, are not in the input."""
        self._levels = levels
        self._batches = self._attempts = 0
        self._read: Callable[[str], LazyBatch | None] | None = None

    def read(self, text: str) -> Records | None:
        """Return the records of some whole objects, each of which is followed by the gap that was learnt."""
        return batch.records if (batch := self.read_lazily(text)) else None

    def read_lazily(self, text: str) -> LazyBatch | None:
        try:
            return self._read(text) if self._read else None
        except (ValueError, exact_json.ValidationError):
            return None

    def learn(self, records: Records, text: str, gap: str) -> None:
        """Compiling a pattern takes as long as a batch for every few keys, so a wide shape must wait."""
        self._batches += 1
        if len(records) < _FEWEST_RECORDS or self._attempts == _MOST_ATTEMPTS:
            return
        if _keys_in(records[0][1]) <= self._batches * _KEYS_FOR_A_BATCH:
            self._attempts += 1
            shape = _shape(records)
            colon, comma = _spacing(text, '":', '": '), _spacing(text, ',"', ', "')
            self._read = _reader(shape, self._levels, gap, colon, comma) if shape else None


def _spacing(text: str, tight: str, spaced: str) -> str:
    """Return a pattern for the space after a colon or comma. A fixed one is matched sooner."""
    if spaced not in text:
        return ""
    return " " if tight not in text.replace(spaced, "") else " ?"


def _keys_in(body: dict[str, Any]) -> int:
    """Return the number of fields in a record's branches."""
    return sum(len(branch) if type(branch) is dict else 1 for branch in body.values())


def _shape(records: Records) -> Shape | None:
    """Text that has escapes gets the type `object`, whose pattern takes them."""

    def with_escapes(shape: Shape, columns: Iterator[list[Any]]) -> Shape:
        if type(shape) is tuple:
            return tuple((key, with_escapes(inner, columns)) for key, inner in shape)
        column = next(columns)
        return object if shape is str and needs_escape("".join(column)) else shape

    if not (batch := as_cells(records)) or (width := len(batch.cells) // len(batch)) > _MOST_KEYS:
        return None
    return with_escapes(batch.shape, (batch.cells[place::width] for place in range(width)))


@lru_cache(_CACHED_SHAPES)
def _reader(shape: Shape, levels: int, gap: str, colon: str, comma: str) -> Any:
    types: list[type] = []

    def pattern(shape: Shape) -> str:
        if shape in _SCALARS:
            return _SCALARS[shape][0]
        members = (f"{re.escape(encode_basestring(key))}:{colon}{pattern(inner)}" for key, inner in shape)
        return r"\{" + f",{comma}".join(members) + r"\}"

    def value(shape: Shape) -> str:
        if shape in _SCALARS:
            types.append(shape)
            return _SCALARS[shape][1].format(f"v{len(types)}")
        return "{" + ", ".join(f"{key!a}: {value(inner)}" for key, inner in shape) + "}"

    ((message, body),) = shape
    record, width = f"({message!a}, {value(body)})", len(types)
    names = "".join(f"v{n + 1}, " for n in range(width))
    # Keys enter this code only as literals.
    source = f"lambda cells: [{record} for {names} in zip(*[iter(cells)] * {width})]"
    build = eval(source, {"to_decimal": exact_json.to_decimal})
    # The last alternative takes the rest of the text at the first object that does not fit.
    split = re.compile(f"{pattern(without_levels(shape, levels))}{re.escape(gap)}|((?s:.+))").split

    def read(text: str) -> LazyBatch | None:
        cells = split(text)
        if not text or cells[-2]:
            return None
        # Each object has left an empty text before its cells, and no rest after them.
        del cells[:: width + 2], cells[width :: width + 1]
        # A pattern that stopped at each escape or control character would take twice as long.
        if needs_escape("".join(["".join(cells[n::width]) for n, each in enumerate(types) if each is str])):
            return None
        for place in (n for n, each in enumerate(types) if each is object):
            cells[place::width] = map(_parsed, cells[place::width])
        return LazyBatch(shape, cells, len(cells) // width, partial(build, cells))

    return read


def _parsed(token: str) -> Any:
    if token in _WORDS:
        return _WORDS[token]
    value, end = exact_json.decode_at(token)
    if end < len(token):
        raise ValueError(token)
    return value
