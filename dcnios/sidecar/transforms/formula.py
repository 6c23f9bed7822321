"""Computes a value from each record: a condition's verdict, or a query's parameters."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, NoReturn

from dcnios.sidecar.code import Code
from dcnios.sidecar.codecs.base import Batch, Record
from dcnios.sidecar.codecs.records import excerpt
from dcnios.sidecar.transforms.base import FILTERED, Context, Transform
from dcnios.sidecar.transforms.missing_fields import MissingFields, OpenField
from dcnios.sidecar.verdicts import Park

Row = dict[str, Any]
"""A row's values are as in a record."""


@dataclass(frozen=True)
class Formula:
    label: str
    _code: Code

    def of_records(
        self, records: Batch, attributes: Row, numbers: Sequence[int], reached: set[str] | None = None
    ) -> list[Any]:
        """Return a value for each record. `numbers` are the records' places in their input."""

        def fail(index: int, error: ValueError) -> NoReturn:
            raise self.failure(records[index], numbers[index], str(error)) from None

        results: list[Any] = self._code.load().evaluate(records, attributes, reached, fail)
        return results

    def of_message(self, attributes: Row, event: Any = None, reached: set[str] | None = None) -> Any:
        def fail(_: int, error: ValueError) -> NoReturn:
            raise Park(f"{self.label}: {error}") from None

        return self._code.load().evaluate([(None, event)], attributes, reached, fail)[0]

    def failure(self, record: Record, number: int, reason: str) -> Park:
        return record_failure(self.label, record, number, reason)


@dataclass(frozen=True)
class Bindings(Formula):
    """This formula gives a tuple, whose values are as in a record."""

    kinds: Mapping[str, str]
    """These are the name and the type of each value."""

    def row(self, values: tuple[Any, ...]) -> Row:
        return dict(zip(self.kinds, values))


@dataclass(frozen=True)
class Condition(Formula):
    open_fields: tuple[OpenField, ...]

    def watch(self) -> MissingFields:
        """Return a watch for one input. The condition must be computed with its `reached`."""
        return MissingFields(self.label, self.open_fields, set())


@dataclass(frozen=True)
class Filter(Transform):
    condition: Condition

    def run(self, batches: Iterator[Batch], context: Context) -> Iterator[Batch]:
        missing = self.condition.watch()
        for batch, numbers in numbered(batches):
            met = self.condition.of_records(batch, context.attributes, numbers, missing.reached)
            kept = list(compress(batch, met))
            missing.look_in(batch, bool(kept))
            context.counts[FILTERED] += len(batch) - len(kept)
            if kept:
                yield kept
        context.problems.extend(missing.problems(context.attributes))


def numbered(batches: Iterator[Batch]) -> Iterator[tuple[Batch, range]]:
    """Yield each batch with the numbers of its records, which count from 1."""
    numbers = range(1)
    for batch in batches:
        numbers = range(numbers.stop, numbers.stop + len(batch))
        yield batch, numbers


def record_failure(label: str, record: Record, number: int, reason: str) -> Park:
    return Park(f"{label}, record {number}: {reason}\n  {excerpt(record)}")
