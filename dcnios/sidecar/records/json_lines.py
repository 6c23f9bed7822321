"""Writes values as JSON lines: a record at a time, or whole columns at once."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from json.encoder import encode_basestring

_FLUSH_LENGTH = 1 << 16
_needs_escape = re.compile(r'["\\\x00-\x1f]').search


def string(value: str | None) -> str:
    return "null" if value is None else encode_basestring(value)


def number(value: str | None) -> str:
    return value or "null"


# Each returns a quote that goes around every cell, which is cheaper than adding it to each, and the cells.


def string_column(values: Sequence[str | None]) -> tuple[str, Sequence[str | None]]:
    if None in values or _needs_escape("".join(filter(None, values))):
        return "", list(map(string, values))
    return '"', values


def date_column(values: Sequence[str | None]) -> tuple[str, Sequence[str | None]]:
    return ('"', values) if all(values) else ("", list(map(string, values)))


def number_column(values: Sequence[str | None]) -> tuple[str, Sequence[str | None]]:
    return "", values if all(values) else [value or "null" for value in values]


class JsonLines:
    def __init__(self, write: Callable[[bytes], object]) -> None:
        self.count = 0
        self._write = write
        self._pending: list[str] = []
        self._pending_length = 0

    def add(self, lines: str, count: int = 1) -> None:
        self.count += count
        self._pending.append(lines)
        self._pending_length += len(lines)
        if self._pending_length >= _FLUSH_LENGTH:
            self.flush()

    def add_columns(self, frame: Sequence[str], *columns: tuple[str, Sequence[str | None]]) -> None:
        """`frame` is the text before each column and after the last."""
        quotes = ["", *(quote for quote, _ in columns), ""]
        width = 2 * len(columns) + 1
        count = len(columns[0][1])
        line: list[str | None] = [None] * width
        line[::2] = [quotes[index] + text + quotes[index + 1] for index, text in enumerate(frame)]
        pieces = line * count
        for index, (_, cells) in enumerate(columns):
            pieces[2 * index + 1 :: width] = cells
        self.add("".join(pieces), count)  # type: ignore[arg-type]  # No None is left by now.

    def flush(self) -> None:
        if self._pending:
            self._write("".join(self._pending).encode())
            self._pending.clear()
            self._pending_length = 0
