"""The records that wait to be written."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from dcnios.sidecar.records.columns import Column, Columns, lines_of
from dcnios.sidecar.records.errors import quoted
from dcnios.sidecar.writing.errors import BadRecord, Numeral, Unwritable
from dcnios.sidecar.writing.runs import Run, RunText

_SHORTEST_RUN = 4
# In one block. A miss costs a copy of the block.
_MOST_MISSES = 32


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise KeyError(Counter(name for name, _ in pairs).most_common(1)[0][0])
    return members


_decode = json.JSONDecoder(parse_float=Numeral, parse_int=Numeral, object_pairs_hook=_without_repeats).decode


def decoded(line: str, number: int) -> dict[str, Any]:
    try:
        record = _decode(line)
    except KeyError as error:
        raise BadRecord(number, "", f"the key {quoted(error.args[0])} is there twice") from None
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict) or len(record) != 1:
        expected = 'a JSON object with one message type, such as {"Detail":{...}}'
        raise BadRecord(number, "", f"expected {expected}, found {quoted(line.rstrip())}")
    return record


class Source:
    def __init__(self, batches: Iterator[str | Columns], taken: int) -> None:
        """Text ends with a newline. `taken` records came before these."""
        self.taken = taken
        self._batches = batches
        self._columns: Columns | None = None
        self._text = ""
        self._position = 0
        self._line = ""
        self._next: dict[str, Any] | None = None
        self._misses = 0

    def peek(self) -> dict[str, Any] | None:
        """The next record, or None at the end."""
        while self._next is None and self._fill():
            self._line = self._text[self._position : self._text.index("\n", self._position) + 1]
            if self._line.isspace():
                self._position += len(self._line)
            else:
                self._next = decoded(self._line, self.taken + 1)
        return self._next

    def take(self) -> str:
        """The line that `peek` decoded."""
        self._spell_out()
        self._advance(len(self._line), 1)
        return self._line

    def take_run(self, run: Run, body: dict[str, Any], may_assure: bool) -> tuple[str, RunText] | None:
        """The records from the one that `peek` decoded: the lines still to be proved, and the text of all.

        None if the next one must be written alone.
        """
        try:
            if self._columns:
                return self._take_columns(run, self._columns, body, may_assure)
            return self._take_lines(run, may_assure) if self._misses < _MOST_MISSES else None
        except (Unwritable, ValueError):
            # Written singly, the same records fail with a number and a field.
            self._misses = _MOST_MISSES
            return None

    def _take_columns(
        self, run: Run, columns: Columns, body: dict[str, Any], may_assure: bool
    ) -> tuple[str, RunText] | None:
        cells = run.cells_in(columns, body)
        if cells is None:
            return None
        written = run.text(cells, columns.size, may_assure)
        self._columns = None
        self._advance(len(self._line), columns.size)
        return self._line if written.is_assured else lines_of(columns), written

    def _take_lines(self, run: Run, may_assure: bool) -> tuple[str, RunText] | None:
        lines = self._like_lines()
        if not (lines and self._next):
            return None
        shape = run.shape if run.shape and run.shape.match(self._line) else run.learn_shape(self._next, lines)
        if not (shape and shape.match(self._line)):
            self._misses += 1
            return None
        start = self._position
        cells, length = shape.columns(self._text[start:])
        size = len(next(iter(cells.values())))
        self._misses += size < _SHORTEST_RUN
        written = run.text(cells, size, may_assure)
        self._advance(length, size)
        return self._line if written.is_assured else self._text[start : start + length], written

    def _like_lines(self) -> list[str] | None:
        """The next few lines, if they begin with the same message type."""
        opening, start, lines = self._line[: self._line.index(":")], self._position, []
        for _ in range(_SHORTEST_RUN):
            if not self._text.startswith(opening, start):
                return None
            lines.append(self._text[start : self._text.index("\n", start) + 1])
            start += len(lines[-1])
        return lines

    def _advance(self, length: int, records: int) -> None:
        self._position += length
        self.taken += records
        self._next = None

    def _spell_out(self) -> None:
        if self._columns:
            self._text, self._columns = lines_of(self._columns), None

    def _fill(self) -> bool:
        """While there are columns, the text is only their first line."""
        if self._position == len(self._text):
            batch = next(filter(None, self._batches), "")
            self._position, self._misses = 0, 0
            if isinstance(batch, str):
                self._text = batch
            elif batch.size < _SHORTEST_RUN:
                self._text = lines_of(batch)
            else:
                first = {path: Column(sort, cells[:1]) for path, (sort, cells) in batch.fields.items()}
                self._text, self._columns = lines_of(Columns(batch.message, first, 1)), batch
        return bool(self._text)
