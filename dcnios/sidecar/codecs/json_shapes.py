"""Reads and prints records that all have the same keys, with code that is generated for those keys.

This takes about half the time of the `json` module. Both directions return None for a batch that does not
fit, and the caller then uses that module, which also words any error.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache, partial
from itertools import count
from json.encoder import encode_basestring
from typing import Any

from dcnios.sidecar.codecs.lazy_batch import LazyBatch, Records, Shape, needs_escape, without_levels
from dcnios.sidecar.types import exact_json

_FEWEST_RECORDS = 4
_FEWEST_VALUES = 200
_KEYS_FOR_A_BATCH = 8
_MOST_KEYS = 2000
_MOST_ATTEMPTS = 4
_CACHED_SHAPES = 32

# Each sort of scalar has a pattern, the code that reads its match, and the code that prints any value.
_SCALARS: dict[type, tuple[str, str, str]] = {
    str: ('"([^"]*)"', "{0}", "quoted({0}) if type({0}) is str else printed({0})"),
    int: ("(-?[1-9][0-9]{0,30}|0)", "int({0})", "{0} if type({0}) is int else printed({0})"),
    Decimal: (
        r"(-?(?:[1-9][0-9]*|0)\.[0-9]+)",
        "to_decimal({0})",
        "t if type({0}) is Decimal and E not in (t := to_text({0})) else printed({0})",
    ),
    object: (r'("[^"\\]*(?:\\.[^"\\]*)*"|[-+.\w]+)', "{0}", "printed({0})"),
}
_WORDS = {"null": None, "true": True, "false": False}
_latest_printers: dict[int, Callable[[Sequence[Any]], str]] = {}


class _Unfit(Exception):
    """These values have no one shape."""


_NOT_PRINTED = (_Unfit, KeyError, TypeError)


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


def print_records(records: Records | LazyBatch, levels: int) -> str | None:
    """Return a line of JSON for each record, without this many outer levels, which must have one key each."""
    if isinstance(records, LazyBatch):
        return records.printed(levels)
    if levels in _latest_printers:
        with suppress(*_NOT_PRINTED):
            return _latest_printers[levels](records)
        del _latest_printers[levels]
    if len(records) < _FEWEST_RECORDS or len(records) * _keys_in(records[0][1]) < _FEWEST_VALUES:
        return None
    shape = _shape(records[:: len(records) // _FEWEST_RECORDS])
    if not without_levels(shape, levels):
        return None
    _latest_printers[levels] = _printer(shape, levels)
    with suppress(*_NOT_PRINTED):
        return _latest_printers[levels](records)
    return None


def _spacing(text: str, tight: str, spaced: str) -> str:
    """Return a pattern for the space after a colon or comma. A fixed one is matched sooner."""
    if spaced not in text:
        return ""
    return " " if tight not in text.replace(spaced, "") else " ?"


def _keys_in(body: dict[str, Any]) -> int:
    """Return the number of fields in a record's branches."""
    return sum(len(branch) if type(branch) is dict else 1 for branch in body.values())


def _shape(records: Records) -> Shape | None:
    keys_left = _MOST_KEYS

    def shape_of(values: Sequence[Any], depth: int) -> Shape:
        nonlocal keys_left
        types = set(map(type, values))
        if types.isdisjoint((dict, list)):
            only = types.pop() if len(types) == 1 else object
            is_escaped = only is str and needs_escape("".join(values))
            return only if only in _SCALARS and not is_escaped else object
        if types != {dict} or len(set(map(tuple, values))) > 1 or not values[0]:
            raise _Unfit
        if (keys_left := keys_left - len(values[0])) < 0 or depth == exact_json.MAX_NESTING:
            raise _Unfit
        columns = zip(*map(dict.values, values))
        return tuple((key, shape_of(column, depth + 1)) for key, column in zip(values[0], columns))

    try:
        return shape_of([dict([record]) for record in records], 0)
    except _Unfit:
        return None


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
    build = _defined([f"def run(cells): return [{record} for {names} in zip(*[iter(cells)] * {width})]"])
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


@lru_cache(_CACHED_SHAPES)
def _printer(shape: Shape, levels: int) -> Any:
    ((message, body),) = shape
    numbers = count()
    statements = [f"if message != {message!a}: raise Unfit"]

    def pieces(shape: Shape, name: str, level: int) -> Iterator[str]:
        """Yield literals that Python joins into one f-string, and add the statements that bind its names."""
        if shape in _SCALARS:
            yield f'f"{{{_SCALARS[shape][2].format(name)}}}"'
            return
        keys, names = [key for key, _ in shape], [f"v{next(numbers)}" for _ in shape]
        is_other = f"len({name}) != 1" if len(keys) == 1 else f"(*{name},) != {tuple(keys)!a}"
        statements.append(f"if type({name}) is not dict or {is_other}: raise Unfit")
        source = f"{name}[{keys[0]!a}]" if len(keys) == 1 else f"{name}.values()"
        statements.append(f"{', '.join(names)} = {source}")
        for index, (key, inner) in enumerate(shape):
            yield ascii(f"{',' if index else '{'}{encode_basestring(key)}:" * (level >= levels))
            yield from pieces(inner, names[index], level + 1)
        yield ascii("}" * (level >= levels))

    opening, closing = ("", "\n") if levels else (f"{{{encode_basestring(message)}:", "}\n")
    line = " ".join([ascii(opening), *pieces(body, "body", 1), ascii(closing)])
    return _defined(
        [
            "def run(records):",
            "    lines = []",
            "    for message, body in records:",
            *(f"        {statement}" for statement in statements),
            f"        lines.append({line})",
            "    return ''.join(lines)",
        ]
    )


def _defined(lines: list[str]) -> Any:
    """Return the function `run` that these lines define. Keys enter them only as literals."""
    names = {
        **{"Decimal": Decimal, "E": "E", "Unfit": _Unfit, "quoted": encode_basestring},
        "printed": exact_json.encode_scalar,
        **{"to_decimal": exact_json.to_decimal, "to_text": exact_json.to_text},
    }
    exec("\n".join(lines), names)
    return names["run"]


def _parsed(token: str) -> Any:
    if token in _WORDS:
        return _WORDS[token]
    value, end = exact_json.decode_at(token)
    if end < len(token):
        raise ValueError(token)
    return value
