"""Defines a step that takes records and gives records."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from dcnios.sidecar.codecs.base import Batch
from dcnios.sidecar.host.messages import READ, Outputs

FILTERED = "filtered"
EMPTIED = "emptied"
"""This output stands for a message of which nothing is left, so that its source can still settle it."""
AMOUNT = "dcnios.filtered"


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


class Transform(ABC):
    """A transform is a frozen dataclass, so that it can travel in a flow."""

    @abstractmethod
    def run(self, batches: Iterator[Batch], context: Context) -> Iterator[Batch]:
        """Yield the records that come of one input. A failure is Park or Retry."""


def report_filtered(outputs: Outputs) -> None:
    if amount := outputs.counts[FILTERED]:
        open_output = outputs.open_counted if READ in outputs.counts else outputs.open
        with open_output({AMOUNT: str(amount)}, FILTERED):
            pass
