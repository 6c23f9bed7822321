"""What a record step knows of the input that it works on."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from dcnios.sidecar.steps.batches import Batch

FILTERED = "filtered"


class Context(NamedTuple):
    attributes: dict[str, str]
    counts: Counter[str]
    """A step adds the records that it leaves out on purpose to `FILTERED`."""
    alive: Callable[[], None]
    """To be called during long work, or the sidecar is ended as stalled."""


Run = Callable[[Iterator[Batch], Context], Iterator[Batch]]
"""A step's module defines this as `run`. It is called once per input, and fails by raising Park or Retry."""
