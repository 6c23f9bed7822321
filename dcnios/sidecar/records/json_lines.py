"""Writes values as JSON lines: a record at a time, or whole columns at once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from json.encoder import encode_basestring

_FLUSH_LENGTH = 1 << 16
_ESCAPED = b'"\\' + bytes(range(0x20))


def string(value: str | None) -> str:
    return "null" if value is None else encode_basestring(value)


def number(value: str | None) -> str:
    return value or "null"


def is_constant(cells: Sequence[str | None]) -> bool:
    return cells[0] == cells[-1] and cells.count(cells[0]) == len(cells)


# Each returns a quote that goes around every cell, which is cheaper than adding it to each, and the cells.
# These have a character for each byte of UTF-8, so that the far longer lines need no encoding.


def string_column(values: Sequence[str | None]) -> tuple[str, Sequence[str | None]]:
    if is_constant(values):
        return "", [_by_bytes(string(values[0]))] * len(values)
    with suppress(TypeError):
        data = utf8("\n".join(values))  # type: ignore[arg-type]  # Quicker than looking for None first.
        if len(data) - len(data.translate(None, _ESCAPED)) < len(values):
            return '"', values if data.isascii() else data.decode("latin-1").split("\n")
    return "", _by_bytes("\n".join(map(string, values))).split("\n")


def date_column(values: Sequence[str | None]) -> tuple[str, Sequence[str | None]]:
    return ('"', values) if all(values) else ("", list(map(string, values)))


def number_column(values: Sequence[str | None]) -> tuple[str, Sequence[str | None]]:
    return "", values if all(values) else [value or "null" for value in values]


def utf8(text: str) -> bytes:
    # A lone surrogate can only come from a JSON escape, and so goes out as one.
    return text.encode(errors="backslashreplace")


def _by_bytes(text: str) -> str:
    return text if text.isascii() else utf8(text).decode("latin-1")


def encoded(frame: Sequence[str], columns: Sequence[tuple[str, Sequence[str | None]]]) -> bytes:
    """The lines of columns that the functions above have spelt."""
    return framed(list(map(_by_bytes, frame)), columns).encode("latin-1")


def framed(frame: Sequence[str], columns: Sequence[tuple[str, Sequence[str | None]]]) -> str:
    """`frame` is the text before each column and after the last."""
    count = len(columns[0][1])
    line: list[str | None] = []
    varying = []
    text = frame[0]
    for (quote, cells), following in zip(columns, frame[1:]):
        if is_constant(cells):
            text += f"{quote}{cells[0]}{quote}{following}"
        else:
            line += (text + quote, None)
            varying.append(cells)
            text = quote + following
    if not varying:
        return text * count
    # The time goes by the number of pieces, so the end of a line and the start of the next are one.
    opening, line[0] = line[0], f"{text}{line[0]}"
    pieces = line * count
    for index, cells in enumerate(varying):
        pieces[2 * index + 1 :: len(line)] = cells
    pieces[0] = opening
    pieces.append(text)
    return "".join(pieces)  # type: ignore[arg-type]  # No None is left by now.


class JsonLines:
    def __init__(self, write: Callable[[bytes], object]) -> None:
        self.count = 0
        self._write = write
        self._pending: list[bytes] = []
        self._pending_length = 0

    def add(self, lines: str, count: int = 1) -> None:
        self.add_bytes(lines.encode(), count)

    def add_bytes(self, lines: bytes, count: int) -> None:
        self.count += count
        self._pending.append(lines)
        self._pending_length += len(lines)
        if self._pending_length >= _FLUSH_LENGTH:
            self.flush()

    def add_columns(self, frame: Sequence[str], *columns: tuple[str, Sequence[str | None]]) -> None:
        self.add_bytes(encoded(frame, columns), len(columns[0][1]))

    def flush(self) -> None:
        if self._pending:
            self._write(b"".join(self._pending))
            self._pending.clear()
            self._pending_length = 0
