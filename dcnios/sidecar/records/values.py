"""From a field's text to its value.

A value is canonical text (a string, a JSON number, an ISO 8601 date), or None for null. So digits are never
lost, and a field that is only passed on is never turned into an object.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import repeat

BLANKS = " \t"


class Value:
    """Reads text as it stands. Other types override `read`, and `read_column` where they can do better."""

    def read(self, text: str) -> str | None:
        """Raises BadValue."""
        return text

    def read_column(self, texts: list[str]) -> Sequence[str | None]:
        """The same as `read` on each."""
        return list(map(self.read, texts))


class String(Value):
    def read_column(self, texts: list[str]) -> Sequence[str | None]:
        return texts


class Padded(Value):
    """Another value, with padding to take off first."""

    def __init__(self, value: Value, padding: str, side: str) -> None:
        self._value = value
        self._padding = padding
        self._strip = {"left": str.lstrip, "right": str.rstrip, "both": str.strip}[side]

    def read(self, text: str) -> str | None:
        return self._value.read(self._strip(text, self._padding))

    def read_column(self, texts: list[str]) -> Sequence[str | None]:
        return self._value.read_column(list(map(self._strip, texts, repeat(self._padding))))
