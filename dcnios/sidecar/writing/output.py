"""The written text on its way to the reader, which pulls it and so sets the pace."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from dcnios.sidecar.records.watchdog import postpone
from dcnios.sidecar.writing.errors import BadRecord
from dcnios.sidecar.writing.runs import RunText
from dcnios.sidecar.writing.source import Source

_BLOCK_LENGTH = 1 << 16
# More than a reader looks ahead, so that its fault lies in one of them.
_BLOCKS_KEPT = 80


class _Piece(NamedTuple):
    """It holds the records up to `last`. The reader is not shown the `hidden` ones after that."""

    length: int
    last: int
    hidden: int
    run: Sequence[int] | None
    """For a run, the lengths of its records; none if each is one line."""


class _Block(NamedTuple):
    """Its place is in the text that the reader is shown, and `hidden` records came before it."""

    text: str
    offset: int
    line: int
    column: int
    taken: int
    hidden: int
    pieces: list[_Piece]


class Place(NamedTuple):
    """The record that was written there, and the lines hidden before it."""

    number: int
    hidden: int


class Output:
    def __init__(
        self, texts: Iterator[str | RunText], source: Source, encoding: str, write: Callable[[bytes], object]
    ) -> None:
        self.failure: BadRecord | None = None
        """What cut the output short. It waits for the reader, which may find an earlier record bad."""
        self._texts = texts
        self._source = source
        self._encoding = encoding
        self._write = write
        self._unread = b""
        self._blocks: deque[_Block] = deque(maxlen=_BLOCKS_KEPT)
        self._offset, self._line, self._column, self._hidden = 0, 1, 1, 0

    def read(self, size: int) -> bytes:
        if not self._unread:
            self._unread = self._next_block().encode(self._encoding)
        data, self._unread = self._unread[:size], self._unread[size:]
        return data

    def ends_at(self, line: int, column: int) -> bool:
        """On line 0, the column is an offset."""
        return (line, column) >= (self._line, self._column) if line else column >= self._offset

    def place_of(self, line: int, column: int) -> Place:
        for block in reversed(self._blocks):
            if (block.line, block.column) <= (line, column) if line else block.offset <= column:
                return _place(block, _index(block, line, column))
        return Place(self._source.taken, 0)

    def _next_block(self) -> str:
        texts, pieces, length, taken = [], [], 0, self._source.taken
        written = 0
        try:
            for text in self._texts:
                hidden = 0
                if isinstance(text, str):
                    texts.append(text)
                elif text.is_assured:
                    self._write_texts(texts[written:])
                    self._write(text.data)
                    texts.append(text.text[: text.text.index("\n") + 1])
                    written, hidden = len(texts), text.size - 1
                    postpone()
                else:
                    texts.append(text.text)
                run = None if isinstance(text, str) else text.lengths
                pieces.append(_Piece(len(texts[-1]), self._source.taken - hidden, hidden, run))
                length += len(texts[-1])
                if length >= _BLOCK_LENGTH:
                    break
        except BadRecord as failure:
            self.failure = failure
        self._write_texts(texts[written:])
        return self._keep("".join(texts), taken, pieces)

    def _write_texts(self, texts: list[str]) -> None:
        if data := "".join(texts).encode(self._encoding):
            self._write(data)

    def _keep(self, text: str, taken: int, pieces: list[_Piece]) -> str:
        if text:
            block = _Block(text, self._offset, self._line, self._column, taken, self._hidden, pieces)
            self._blocks.append(block)
            self._hidden += sum(piece.hidden for piece in pieces)
            self._offset += len(text)
            self._line += text.count("\n")
            self._column = len(text) - text.rfind("\n") if "\n" in text else self._column + len(text)
        return text


def _index(block: _Block, line: int, column: int) -> int:
    if line <= block.line:
        return column - (block.column if line else block.offset)
    rest = block.text.split("\n", line - block.line)[-1]
    return len(block.text) - len(rest) + column - 1


def _place(block: _Block, index: int) -> Place:
    start, before, hidden = 0, block.taken, block.hidden
    for length, last, hidden_after, run in block.pieces:
        if index < start + length:
            if run:
                last = before + 1 + sum(end <= index - start for end in accumulate(run))
            elif run is not None:
                last = before + 1 + block.text.count("\n", start, index)
            return Place(max(last, 1), hidden)
        start, before, hidden = start + length, last + hidden_after, hidden + hidden_after
    return Place(before, hidden)
