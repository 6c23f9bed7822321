"""Gathers what a grammar's reader finds into batches."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from dcnios.sidecar.others.exact_json import DECODER, Number
from dcnios.sidecar.records.columns import Cells, Column, Columns, Path, Sort
from dcnios.sidecar.records.runs import SHORTEST_RUN
from dcnios.sidecar.records.watchdog import Watchdog
from dcnios.sidecar.records.window import Window
from dcnios.sidecar.steps.batches import BATCH_RECORDS, Batch, Record, records_of

_BATCH_LENGTH = 1 << 18

decode = DECODER.decode


def numeral(text: str | None) -> Number | None:
    return None if text is None else Number(text)


class Gathered:
    def __init__(self, window: Window | None) -> None:
        """Without a window, it holds all that it is given."""
        self.is_full = False
        self._window = window
        self._offset = 0
        self._ready: list[Batch] = []
        self._records: list[Record] = []

    def add(self, message: str, body: dict[str, Any]) -> None:
        self._records.append((message, body))
        self._check()

    def add_columns(self, message: str, fields: Sequence[tuple[Path, Sort]], cells: Sequence[Cells]) -> None:
        by_path = {path: Column(sort, each) for (path, sort), each in zip(fields, cells)}
        columns = Columns(message, by_path, len(cells[0]))
        if columns.size < SHORTEST_RUN:
            self._records += records_of(columns)
            self._check()
        else:
            self._ready = [*self.take(), columns]
            self.is_full = self._window is not None

    def add_all(self, held: Gathered) -> None:
        self._records += [record for batch in held.take() for record in records_of(batch)]
        self._check()

    def take(self) -> list[Batch]:
        batches = [*self._ready, self._records] if self._records else self._ready
        self._ready, self._records, self.is_full = [], [], False
        return batches

    def _check(self) -> None:
        if self._window:
            offset = self._window.dropped + self._window.position
            if len(self._records) >= BATCH_RECORDS or offset - self._offset >= _BATCH_LENGTH:
                self._offset, self.is_full = offset, True


def watched(window: Window, seconds: float, batches: Iterator[Batch]) -> Iterator[Batch]:
    """The time that later steps take is not the reader's."""

    def following() -> Batch | None:
        with Watchdog(window, seconds):
            return next(batches, None)

    return iter(following, None)
