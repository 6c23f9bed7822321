"""A compiled expression, and how it gets its operands: from one record, or from columns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal
from functools import lru_cache
from itertools import repeat
from typing import Any

from dcnios.sidecar.expressions.times import read_time
from dcnios.sidecar.expressions.values import as_type, described, follow, recorded
from dcnios.sidecar.records.columns import Column, Path, Sort, is_full
from dcnios.sidecar.records.digit_columns import PlainDecimals, has_short_numbers
from dcnios.sidecar.steps.batches import values_of

Operand = tuple[str, Path, str, str]
"""Its root, the path from there, its type, and how the user spelt it."""
Fields = dict[Path, Column]

# Its methods are quicker than `Decimal` and `str`, and it never rounds.
_DECIMALS = Context(MAX_PREC, Emin=MIN_EMIN, Emax=MAX_EMAX, capitals=1)
_SORTS: dict[str, Sort] = {
    **dict.fromkeys(("Long", "Decimal", "Double"), "number"),
    **dict.fromkeys(("Date", "DateTime"), "date"),
    **dict.fromkeys(("String", "ByteString"), "string"),
    "Boolean": "boolean",
}
_CELL_READERS: dict[tuple[str, str], Callable[[str], object]] = {
    ("number", "Long"): int,
    ("number", "Decimal"): _DECIMALS.create_decimal,
    ("date", "DateTime"): lru_cache(8192)(read_time),
}


class NotByColumns(Exception):
    """These records must be taken one at a time."""


class Formula:
    def __init__(self, function: Callable[[Iterable[Sequence[Any]]], list[Any]], *operands: Operand) -> None:
        """`function` gives a result for each row of operands, which saves a call for each record."""
        self._function = function
        self._operands = operands
        self.is_constant = not operands

    def of(self, roots: Mapping[str, Any]) -> Any:
        """`roots` has the record's branches as `source`, the attributes as `attr`, and so on.

        A failure is a ValueError.
        """
        return self._function([self._read(roots)])[0]

    def operands_in(self, roots: Mapping[str, Any]) -> str:
        values = zip(self._operands, self._read(roots))
        return ", ".join(f"{operand[3]} is {described(value)}" for operand, value in values)

    def of_columns(self, tables: Mapping[str, Fields], attributes: dict[str, str], size: int) -> list[Any]:
        """After a ValueError or NotByColumns, `of` gives the result or the failure for each record."""
        if self.is_constant:
            return self._function([()]) * size
        return self._function(zip(*(_column(each, tables, attributes, size) for each in self._operands)))

    def _read(self, roots: Mapping[str, Any]) -> list[Any]:
        return [as_type(follow(roots[root], path), kind, name) for root, path, kind, name in self._operands]


def _column(
    operand: Operand, tables: Mapping[str, Fields], attributes: dict[str, str], size: int
) -> Iterable[Any]:
    root, path, kind, name = operand
    if root == "attr":
        return repeat(attributes.get(path[0]), size)
    if root not in tables:
        raise NotByColumns
    column = tables[root].get(path)
    if column is None:
        is_branch = not path or any(each[: len(path)] == path for each in tables[root])
        if is_branch and kind != "Presence":
            raise NotByColumns
        return repeat(is_branch or None, size)
    if kind == "Presence" or (kind, column.sort) == ("String", "string"):
        return column.cells
    read = _CELL_READERS.get((column.sort, kind))
    if read and is_full(column.cells):
        return map(read, column.cells)  # type: ignore[arg-type]
    return [as_type(value, kind, name) for value in values_of(column)]


def column_of(values: list[Any], kind: str) -> Column:
    """The reverse of reading a column."""
    if kind == "Any":
        kinds = {type(value) for value in values} - {type(None)}
        kind = (
            {str: "String", Decimal: "Decimal", int: "Long"}.get(kinds.pop(), "") if len(kinds) == 1 else ""
        )
    if kind not in _SORTS:
        raise NotByColumns
    if kind == "String":
        return Column("string", values)
    if kind == "Boolean":
        return Column("boolean", [None if value is None else str(value).lower() for value in values])
    if kind in ("Long", "Decimal"):
        with suppress(TypeError):  # Quicker than looking for None first.
            cells = list(map(int.__repr__ if kind == "Long" else _DECIMALS.to_sci_string, values))
            if "E" not in (text := "\n".join(cells)):
                return Column("number", PlainDecimals(cells) if has_short_numbers(text.encode()) else cells)
    spelt = (recorded(value, kind) for value in values)
    return Column(_SORTS[kind], [None if text is None else str.__str__(text) for text in spelt])
