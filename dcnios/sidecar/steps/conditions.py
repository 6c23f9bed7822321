"""Which records meet a condition, and the Filter step."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import compress
from typing import Any

from dcnios.sidecar.records.columns import Column, Columns
from dcnios.sidecar.steps.batches import Batch, Record, excerpt, records_of, size_of
from dcnios.sidecar.steps.context import FILTERED, Context
from dcnios.sidecar.steps.formulas import Fields, Formula, NotByColumns
from dcnios.sidecar.verdicts import Park


class Condition:
    def __init__(self, label: str, formulas: Mapping[str | None, Formula]) -> None:
        """`formulas` are by message type, with None for any other."""
        self._label = label
        self._formulas = formulas

    def of_message(self, roots: Mapping[str, Any]) -> bool:
        try:
            return bool(self._formulas[None].of(roots))
        except ValueError as error:
            raise Park(f"{self._label}: {error}") from None

    def of_batch(self, batch: Batch, attributes: dict[str, str], before: int) -> list[bool]:
        """`before` records came before these."""
        if isinstance(batch, Columns):
            with suppress(ValueError, NotByColumns):
                return self._formula(batch.message).of_columns(
                    {"source": batch.fields}, attributes, batch.size
                )
        numbered = enumerate(records_of(batch), before + 1)
        return [self._of_record(record, attributes, number) for number, record in numbered]

    def _of_record(self, record: Record, attributes: dict[str, str], number: int) -> bool:
        try:
            return bool(self._formula(record[0]).of({"source": record[1], "attr": attributes}))
        except ValueError as error:
            raise Park(f"{self._label}, record {number}: {error}\n  {excerpt(record)}") from None

    def _formula(self, message: str) -> Formula:
        return self._formulas.get(message) or self._formulas[None]


class Filter:
    def __init__(self, condition: Condition) -> None:
        self._condition = condition

    def run(self, batches: Iterator[Batch], context: Context) -> Iterator[Batch]:
        seen = 0
        for batch in batches:
            met = self._condition.of_batch(batch, context.attributes, seen)
            seen += size_of(batch)
            context.counts[FILTERED] += met.count(False)
            if any(met):
                yield selected(batch, met)


def selected(batch: Batch, chosen: Sequence[bool]) -> Batch:
    if isinstance(batch, Columns):
        return Columns(batch.message, selected_fields(batch.fields, chosen), chosen.count(True))
    return list(compress(batch, chosen))


def selected_fields(fields: Fields, chosen: Sequence[bool]) -> Fields:
    if all(chosen):
        return dict(fields)
    return {path: Column(sort, list(compress(cells, chosen))) for path, (sort, cells) in fields.items()}
