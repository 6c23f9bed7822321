"""The records that wait to be written."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from dcnios.sidecar.records.errors import quoted
from dcnios.sidecar.writing.errors import BadRecord, Numeral, Unwritable
from dcnios.sidecar.writing.structure import Run

_SHORTEST_RUN = 4
# In one block. A miss costs a copy of the block.
_MOST_MISSES = 16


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
    def __init__(self, blocks: Iterator[str], taken: int) -> None:
        """Each block ends with a newline. `taken` records came before these."""
        self.taken = taken
        self._blocks = blocks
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
        self._advance(len(self._line), 1)
        return self._line

    def take_run(self, run: Run) -> tuple[str, str] | None:
        """The lines of the next records, and their text. None if the next one must be written alone."""
        if not (self._fill() and self._misses < _MOST_MISSES and self._begins_run(run)):
            return None
        columns, length = run.columns(self._text[self._position :])
        if not length:
            self._misses += 1
            return None
        lines = self._text[self._position : self._position + length]
        try:
            text = run.layout.text_of_columns(columns)
            if not text.isascii():
                text.encode()
        except (Unwritable, ValueError):
            # Written singly, the same records fail with a number and a field.
            self._misses = _MOST_MISSES
            return None
        self._advance(length, len(columns[0]))
        return lines, text

    def _begins_run(self, run: Run) -> bool:
        position = self._position
        for _ in range(_SHORTEST_RUN):
            if not self._text.startswith(run.opening, position):
                return False
            position = self._text.index("\n", position) + 1
        return True

    def _advance(self, length: int, records: int) -> None:
        self._position += length
        self.taken += records
        self._next = None

    def _fill(self) -> bool:
        if self._position == len(self._text):
            self._text, self._position, self._misses = next(self._blocks, ""), 0, 0
        return bool(self._text)
