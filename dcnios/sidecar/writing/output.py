"""The written text on its way to the reader, which pulls it and so sets the pace."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

from dcnios.sidecar.writing.source import Source

_BLOCK_LENGTH = 1 << 16
# More than a reader looks ahead, so that its fault lies in one of them.
_BLOCKS_KEPT = 80


class _Block(NamedTuple):
    """`pieces` has the length of each piece of the text, and the last record that it holds."""

    text: str
    offset: int
    line: int
    column: int
    taken: int
    pieces: list[tuple[int, int]]


class Output:
    def __init__(
        self, texts: Iterator[str], source: Source, encoding: str, write: Callable[[bytes], object]
    ) -> None:
        self._texts = texts
        self._source = source
        self._encoding = encoding
        self._write = write
        self._unread = b""
        self._blocks: deque[_Block] = deque(maxlen=_BLOCKS_KEPT)
        self._offset, self._line, self._column = 0, 1, 1

    def read(self, size: int) -> bytes:
        if not self._unread:
            self._unread = self._next_block().encode(self._encoding)
            if self._unread:
                self._write(self._unread)
        data, self._unread = self._unread[:size], self._unread[size:]
        return data

    def records_at(self, line: int, column: int) -> tuple[int, int]:
        """The first and last record that may have been written there. On line 0, the column is an offset."""
        for block in reversed(self._blocks):
            if (block.line, block.column) <= (line, column) if line else block.offset <= column:
                return _records_at(block, _index(block, line, column))
        return 1, self._source.taken

    def _next_block(self) -> str:
        texts, pieces, length, taken = [], [], 0, self._source.taken
        for text in self._texts:
            texts.append(text)
            pieces.append((len(text), self._source.taken))
            length += len(text)
            if length >= _BLOCK_LENGTH:
                break
        text = "".join(texts)
        if text:
            self._blocks.append(_Block(text, self._offset, self._line, self._column, taken, pieces))
            self._offset += length
            self._line += text.count("\n")
            self._column = length - text.rfind("\n") if "\n" in text else self._column + length
        return text


def _index(block: _Block, line: int, column: int) -> int:
    if line <= block.line:
        return column - (block.column if line else block.offset)
    rest = block.text.split("\n", line - block.line)[-1]
    return len(block.text) - len(rest) + column - 1


def _records_at(block: _Block, index: int) -> tuple[int, int]:
    start, before = 0, block.taken
    for length, last in block.pieces:
        if index < start + length:
            if last > before and block.text.count("\n", start, start + length) == last - before:
                last = before + 1 + block.text.count("\n", start, index)
                return last, last
            return min(before + 1, max(last, 1)), max(last, 1)
        start, before = start + length, last
    return before, before
