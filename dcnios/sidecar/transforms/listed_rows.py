"""Says when a parameter equals a cell, and looks rows up in a test's stub."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timezone
from functools import cached_property
from itertools import repeat
from typing import Any

from dcnios.sidecar.expressions.numbers import read_decimal
from dcnios.sidecar.transforms.formula import Row
from dcnios.sidecar.transforms.found_rows import FLAGS, column_named
from dcnios.sidecar.types.dates import parse_iso_exact
from dcnios.sidecar.types.exact_json import encode, is_number

_Index = dict[tuple[str, ...], dict[tuple[Any, ...], list[Row]]]
"""By the parameters that a row has columns for, and then by its values in those."""

_SORTS = {
    **dict.fromkeys(("Long", "Decimal", "Double"), "number"),
    **dict.fromkeys(("Date", "DateTime"), "time"),
    **{"Boolean": "flag", "String": "text"},
}


@dataclass(frozen=True)
class ListedRows:
    """A row that lacks a parameter's column matches any value of it."""

    rows: Sequence[Row]
    kinds: Mapping[str, str]
    """The type of each parameter."""

    def find(self, lookups: Sequence[Row], alive: Callable[[], None]) -> list[list[Row]]:
        return list(map(self._matching, lookups, sorts_of(lookups, self.kinds)))

    def _matching(self, lookup: Row, sorts: tuple[str, ...]) -> list[Row]:
        sort = dict(zip(self.kinds, sorts))
        if sorts not in self._indexes:
            self._indexes[sorts] = self._index(sort)
        return [
            row
            for names, rows in self._indexes[sorts].items()
            for row in rows.get(tuple(_comparable(lookup[name], sort[name]) for name in names), ())
        ]

    def _index(self, sorts: Mapping[str, str]) -> _Index:
        index: _Index = {}
        for row in self.rows:
            held = {name: row[column] for name in sorts if (column := column_named(name, row)) is not None}
            values = tuple(_comparable(value, sorts[name]) for name, value in held.items())
            if None not in values:
                index.setdefault(tuple(held), {}).setdefault(values, []).append(row)
        return index

    @cached_property
    def _indexes(self) -> dict[tuple[str, ...], _Index]:
        return {}


def sort_of(value: Any, kind: str) -> str:
    """Return how a parameter is compared: as a number, a time, a flag or text."""
    return _SORTS.get(kind) or ("number" if is_number(value) else "flag" if type(value) is bool else "text")


def sorts_of(lookups: Sequence[Row], kinds: Mapping[str, str]) -> Iterable[tuple[str, ...]]:
    columns = [
        repeat(_SORTS[kind], len(lookups))
        if kind in _SORTS
        else [sort_of(each[name], kind) for each in lookups]
        for name, kind in kinds.items()
    ]
    return zip(*columns) if columns else repeat((), len(lookups))


def comparables(values: Sequence[Any], sort: str) -> list[str | None]:
    """Spell the values so that equal ones have the same text. None matches nothing, as in SQL."""
    if sort == "text" and set(map(type, values)) == {str}:
        return list(map(str.strip, values))
    return [_comparable(value, sort) for value in values]


def _comparable(value: Any, sort: str) -> str | None:
    if value is None:
        return None
    try:
        return _SPELLINGS[sort](str(value) if type(value) in (str, int) else encode(value))
    except (ValueError, KeyError, OverflowError):
        return None


def _number(text: str) -> str:
    if text.isascii() and text.isdigit():
        return text.lstrip("0") or "0"
    number = read_decimal(text)
    plain = format(number, "f") if number else "0"
    return plain.rstrip("0").removesuffix(".") if "." in plain else plain


def _time(text: str) -> str:
    time, fraction = parse_iso_exact(text.strip())
    return time.astimezone(timezone.utc).isoformat() + fraction.rstrip("0")


_SPELLINGS: dict[str, Callable[[str], str]] = {
    "number": _number,
    "time": _time,
    "flag": lambda text: str(FLAGS[text.strip().lower()]),
    "text": str.strip,
}
