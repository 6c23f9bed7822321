"""Lookups in rows that came with the flow: a CSV table, or a test's stub."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from dcnios.sidecar.expressions.numbers import read_decimal
from dcnios.sidecar.expressions.times import read_time
from dcnios.sidecar.others.exact_json import DECODER, Number, dump
from dcnios.sidecar.steps.bindings import Row
from dcnios.sidecar.steps.found_rows import FLAGS, column_named

_Index = dict[tuple[str, ...], dict[tuple[Any, ...], list[Row]]]
"""By the parameters that a row has columns for, and then by its values in those."""

_COMPARED_AS: dict[str, Callable[[str], object]] = {
    "number": read_decimal,
    "time": read_time,
    "flag": lambda text: FLAGS.get(text.lower()),
    "text": str,
}
_SORTS = {
    **dict.fromkeys(("Long", "Decimal", "Double"), "number"),
    **dict.fromkeys(("Date", "DateTime"), "time"),
    "Boolean": "flag",
}


class ListedRows:
    def __init__(self, rows_as_json: str, kinds: Mapping[str, str]) -> None:
        """`kinds` has each parameter's type. A cell is read as what it is compared with."""
        self._rows: list[Row] = DECODER.decode(rows_as_json)
        self._kinds = kinds
        self._indexes: dict[tuple[str, ...], _Index] = {}

    def find(self, lookups: Sequence[Row], alive: Callable[[], None]) -> list[list[Row]]:
        return [self._matching(lookup) for lookup in lookups]

    def _matching(self, lookup: Row) -> list[Row]:
        sorts = {name: _sort(lookup[name], kind) for name, kind in self._kinds.items()}
        key = tuple(sorts.values())
        if key not in self._indexes:
            self._indexes[key] = self._index(sorts)
        return [
            row
            for names, rows in self._indexes[key].items()
            for row in rows.get(tuple(_comparable(lookup[name], sorts[name]) for name in names), ())
        ]

    def _index(self, sorts: Mapping[str, str]) -> _Index:
        index: _Index = {}
        for row in self._rows:
            held = {name: row[column] for name in sorts if (column := column_named(name, row)) is not None}
            values = tuple(_comparable(value, sorts[name]) for name, value in held.items())
            if None not in values:
                index.setdefault(tuple(held), {}).setdefault(values, []).append(row)
        return index


def can_match(cell: str, kind: str) -> bool:
    """Whether any parameter of this type could equal it."""
    return _comparable(cell, _SORTS.get(kind, "text")) is not None


def _sort(value: Any, kind: str) -> str:
    if kind in _SORTS:
        return _SORTS[kind]
    return "number" if isinstance(value, Number) else "flag" if isinstance(value, bool) else "text"


def _comparable(value: Any, sort: str) -> object:
    """None matches nothing, as in SQL."""
    if value is None:
        return None
    try:
        return _COMPARED_AS[sort]((value if isinstance(value, str) else dump(value)).strip())
    except ValueError:
        return None
