"""Named values that are computed from each record: a query's parameters, or a table's columns."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from dcnios.sidecar.expressions.values import recorded
from dcnios.sidecar.records.columns import Columns
from dcnios.sidecar.steps.batches import Record, excerpt, records_of
from dcnios.sidecar.steps.formulas import Formula, NotByColumns
from dcnios.sidecar.verdicts import Park

Row = dict[str, Any]
"""Its values are as in a record."""
Computed = tuple[Any, ...]


class Bindings:
    def __init__(self, label: str, formulas: Mapping[str, tuple[Formula, str]]) -> None:
        """Each formula comes with the type that it gives."""
        self.label = label
        self.kinds = {name: kind for name, (_, kind) in formulas.items()}
        self._formulas = {name: formula for name, (formula, _) in formulas.items()}

    def of_columns(self, batch: Columns, attributes: dict[str, str], before: int) -> list[Computed]:
        tables = {"source": batch.fields}
        with suppress(ValueError, NotByColumns):
            columns = [each.of_columns(tables, attributes, batch.size) for each in self._formulas.values()]
            return list(zip(*columns)) if columns else [()] * batch.size
        numbered = enumerate(records_of(batch), before + 1)
        return [self.of_record(record, attributes, number) for number, record in numbered]

    def of_record(self, record: Record, attributes: dict[str, str], number: int) -> Computed:
        try:
            return self._computed({"source": record[1], "attr": attributes})
        except ValueError as error:
            raise self.failure(record, number, str(error)) from None

    def of_message(self, attributes: dict[str, str]) -> Computed:
        try:
            return self._computed({"attr": attributes})
        except ValueError as error:
            raise Park(f"{self.label}: {error}") from None

    def row(self, computed: Computed) -> Row:
        return {name: recorded(value, kind) for (name, kind), value in zip(self.kinds.items(), computed)}

    def failure(self, record: Record, number: int, reason: str) -> Park:
        return Park(f"{self.label}, record {number}: {reason}\n  {excerpt(record)}")

    def _computed(self, roots: Mapping[str, Any]) -> Computed:
        return tuple([formula.of(roots) for formula in self._formulas.values()])
