"""Defines a step that takes records and gives records."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from typing import Any, ClassVar

from dcnios.sidecar.codecs.base import Batch, FieldTypes, Record
from dcnios.sidecar.codecs.records import excerpt
from dcnios.sidecar.host.messages import READ, Outputs, Park

FILTERED = "filtered"
EMPTIED = "emptied"
"""This output stands for a message of which nothing is left, so that its source can still settle it."""
AMOUNT = "dcnios.filtered"


class RecordFault(Park):
    """A step cannot work on one record. Its number counts the step's records from 1."""

    def __init__(self, label: str, record: Record, number: int, reason: str) -> None:
        self.label = label
        self.record = record
        self.number = number
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.label}, record {self.number}: {self.reason}\n  {excerpt(self.record)}"


class UntilDone(ExitStack):
    """This holds what must end only once a whole input has succeeded or failed, such as a transaction."""

    def __init__(self) -> None:
        super().__init__()
        self._entered: dict[str, Any] = {}

    def once(self, key: str, make: Callable[[], AbstractContextManager[Any]]) -> Any:
        """Enter a context, unless an earlier member of the same archive has, and return its value."""
        if key not in self._entered:
            self._entered[key] = self.enter_context(make())
        return self._entered[key]


def _fail(fault: RecordFault, batch: Batch, index: int) -> None:
    raise fault from None


@dataclass(frozen=True)
class Context:
    """This is what a step knows of the input that it works on."""

    attributes: dict[str, str]
    counts: Counter[str]
    """A step adds the records that it leaves out on purpose to `FILTERED`."""
    alive: Callable[[], None]
    """A step calls this during long work, or the sidecar is ended as stalled."""
    problems: list[tuple[str, str]] = field(default_factory=list)
    """A step adds a label and a sentence for what `status` must show although the input went on."""
    reject: Callable[[RecordFault, Batch, int], None] = _fail
    """A step calls this with a bad record's batch and index. If that returns, it leaves the record out."""
    rejected: Callable[[], int] = int
    """This returns how many records the step, and those before it in its pass, have rejected so far."""
    checksum: Callable[[], str] = str
    """This returns a hash of the input's content."""
    until_done: UntilDone = field(default_factory=UntilDone)
    added: dict[str, str] = field(default_factory=dict)
    """The result gets these attributes. A step sets them before it yields a record."""
    types_before: Callable[[Transform], FieldTypes] = lambda _: {}
    """This returns the stated types of the records that a step gets, once it has taken a batch."""
    found_types: dict[int, FieldTypes] = field(default_factory=dict)
    """A step whose types show only as it runs puts them here under its id, before it yields a record."""


class Transform(ABC):
    """A transform is a frozen dataclass, so that it can travel in a flow."""

    keeps_fields: ClassVar[bool] = False
    """This is true if it changes no field of the records that it passes on."""

    @abstractmethod
    def run(self, batches: Iterator[Batch], context: Context) -> Iterator[Batch]:
        """Yield the records that come of one input. A failure is Park or Retry."""

    def field_types(self, types: FieldTypes) -> FieldTypes:
        """Return those of a file's types that still hold after this step."""
        return types if self.keeps_fields else {}


def report_filtered(outputs: Outputs) -> None:
    if amount := outputs.counts[FILTERED]:
        open_output = outputs.open_counted if READ in outputs.counts else outputs.open
        with open_output({AMOUNT: str(amount)}, FILTERED):
            pass
