"""Computes a value from each record: a condition's verdict, or a query's parameters."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn

from dcnios.sidecar.codecs.base import Batch, Record
from dcnios.sidecar.codecs.errors import quoted
from dcnios.sidecar.codecs.table.names import ROW_BRANCHES, column_named
from dcnios.sidecar.expressions.branches import ANY_BRANCH
from dcnios.sidecar.host.code import Code
from dcnios.sidecar.host.health import HealthProblem, report
from dcnios.sidecar.host.messages import Outputs, Park
from dcnios.sidecar.transforms.base import RecordFault

_reported: list[HealthProblem] = []


class OpenField(NamedTuple):
    """No format declares this field, so only the data can show that its name is misspelt."""

    message: str | None
    """This is None for a message that is plain JSON."""
    path: tuple[str, ...]
    spelling: str

    @property
    def key(self) -> str:
        return f"{self.message} {self.spelling}"


class MissingFields:
    """Watches one condition during one input. It costs nothing once each field has been seen."""

    def __init__(self, label: str, fields: Iterable[OpenField], reached: set[str]) -> None:
        """The condition adds each field's key to `reached`, unless an earlier test has already decided."""
        self.reached = reached
        self._label = label
        self._unseen = list(fields)

    def look_in(self, records: Sequence[tuple[str | None, Any]]) -> None:
        self._unseen = [each for each in self._unseen if not any(_has(record, each) for record in records)]

    def problems(self, attributes: dict[str, str]) -> list[tuple[str, str]]:
        """Return what `status` must show, once the input has ended."""
        if not (names := [field.spelling for field in self._unseen if field.key in self.reached]):
            return []
        subject = quoted(attributes["filename"]) if "filename" in attributes else "an input"
        fault = f"{self._label}: nothing in {subject} has {' or '.join(names)}, which the condition reads."
        return [("missing field", f"{fault} Check the spelling. If it may be left out, ask with msgExists.")]


def report_once(outputs: Outputs, problems: Sequence[tuple[str, str]]) -> None:
    """Report only a batch's first problems, since every message of a stream may have them."""
    if problems and not _reported:
        _reported.extend(HealthProblem(*each) for each in problems)
        report(outputs, _reported)


def _has(record: tuple[str | None, Any], field: OpenField) -> bool:
    message, value = record
    if field.message == ANY_BRANCH:
        inside = field._replace(message=message)
        in_row = (inside._replace(path=(name, *field.path)) for name in ROW_BRANCHES)
        return any(_has((message, branch), inside) for branch in (*value.values(), value)) or any(
            _has(record, each) for each in in_row
        )
    for owner, name in zip(("", *field.path), field.path):
        if type(value) is dict and owner in ROW_BRANCHES:
            name = column_named(name, value) or name
        if type(value) is not dict or name not in value:
            return False
        value = value[name]
    return message == field.message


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

    def of_each(
        self, records: Batch, attributes: Row, fail: Callable[[int, ValueError], object]
    ) -> list[Any]:
        """Return a value for each record. A bad one gets what `fail` makes of its index and error."""
        results: list[Any] = self._code.load().evaluate(records, attributes, set(), fail)
        return results

    def failure(self, record: Record, number: int, reason: str) -> RecordFault:
        return RecordFault(self.label, record, number, reason)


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


def numbered(batches: Iterator[Batch]) -> Iterator[tuple[Batch, range]]:
    """Yield each batch with the numbers of its records, which count from 1."""
    numbers = range(1)
    for batch in batches:
        numbers = range(numbers.stop, numbers.stop + len(batch))
        yield batch, numbers
