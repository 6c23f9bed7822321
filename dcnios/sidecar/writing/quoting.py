"""Protects text that would otherwise be taken for a delimiter."""

from __future__ import annotations

import re


class Quoting:
    def __init__(self, quote: str, escape: str, escaped: str, delimiters: str) -> None:
        """`escaped` is what may follow `escape`; if it is empty, anything may."""
        self.quote = quote
        self._escapes = {
            ord(char): escape + char for char in escaped or escape + quote + delimiters if escape
        }
        unescaped = [char for char in quote + delimiters + "\r\n" if ord(char) not in self._escapes]
        self._needs_quotes = re.compile("|".join(map(re.escape, unescaped)) or "(?!)").search
        self._inside_quotes = {**{ord(char): 2 * char for char in quote}, **self._escapes}

    def bare(self, text: str) -> str | None:
        """None if only quotes will do."""
        return None if self.quote and self._needs_quotes(text) else text.translate(self._escapes)

    def quoted(self, text: str) -> str:
        return self.quote + text.translate(self._inside_quotes) + self.quote
