"""A mapping's counts and sums over one input."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from decimal import Decimal
from functools import reduce
from typing import Any, NamedTuple

from dcnios.sidecar.expressions import numbers
from dcnios.sidecar.records.columns import Columns
from dcnios.sidecar.steps.batches import Record
from dcnios.sidecar.steps.formulas import Formula


class Total(NamedTuple):
    is_of_output: bool
    message: str | None
    """None counts every type."""
    summand: Formula | None
    """None for a count. Nulls add nothing."""


class Totals:
    """A failure is a ValueError."""

    def __init__(self, totals: Sequence[Total], attributes: dict[str, str]) -> None:
        self.values: dict[str, Any] = {str(number): 0 for number in range(len(totals))}
        self._totals = dict(zip(self.values, totals))
        self._attributes = attributes

    def add(self, record: Record, is_output: bool) -> None:
        for key, summand in self._concerned(record[0], is_output):
            value = summand.of({"source": record[1], "attr": self._attributes}) if summand else 1
            self.values[key] = _sum(self.values[key], [value])

    def add_columns(self, taken: Columns, given: Columns | None) -> None:
        """After a failure, nothing has been added."""
        values = {}
        for columns, is_output in ((taken, False), (given, True)):
            for key, summand in self._concerned(columns.message, is_output) if columns else ():
                assert columns
                tables = {"source": columns.fields}
                added = (
                    summand.of_columns(tables, self._attributes, columns.size) if summand else [columns.size]
                )
                values[key] = _sum(self.values[key], added)
        self.values.update(values)

    def _concerned(self, message: str, is_output: bool) -> list[tuple[str, Formula | None]]:
        return [
            (key, total.summand)
            for key, total in self._totals.items()
            if total.is_of_output == is_output and total.message in (None, message)
        ]


def _sum(start: Any, values: list[Any]) -> Any:
    present = [value for value in values if value is not None]
    if present and isinstance(present[0], Decimal):
        return reduce(numbers.add, present, Decimal(start))
    return reduce(operator.add, present, start)
