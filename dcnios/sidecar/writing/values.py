"""From a value in a record to a field's text."""

from __future__ import annotations

import base64
import binascii

from dcnios.sidecar.writing.errors import Numeral, unexpected


class Value:
    """Writes text as it stands. Other types override what differs."""

    is_any_text = True
    """Otherwise, `text` refuses backslashes and control characters."""
    is_number = False
    is_binary = False
    is_remembered = False
    """Whether values repeat, and take long to write."""

    def text(self, value: object) -> str:
        """Raises Unwritable."""
        if not isinstance(value, str) or isinstance(value, Numeral):
            raise unexpected("text", value)
        return value

    def column(self, cells: list[str]) -> list[str]:
        """The same as `text` on each."""
        return cells

    def verbatim(self, cells: list[str], zero_filled: int) -> list[str] | None:
        """The same as `column`, if the cells are plain numerals or dates that are written digit for digit.

        Leading zeros may stay, if the texts will be `zero_filled` to a width that has room for them.
        """
        return None

    def same(self, given: object, read: object) -> bool:
        """Whether what was read back is the value that was given."""
        return given == read and type(given) is type(read)

    def operand(self, value: object) -> object:
        """The value as a formula sees it."""
        return value


class Bytes(Value):
    """The text has a character for each byte."""

    is_binary = True

    def __init__(self, as_hex: bool) -> None:
        self._as_hex = as_hex

    def text(self, value: object) -> str:
        return self._bytes(value).decode("latin-1")

    def column(self, cells: list[str]) -> list[str]:
        return list(map(self.text, cells))

    def same(self, given: object, read: object) -> bool:
        return read is not None and self._bytes(given) == self._bytes(read)

    def operand(self, value: object) -> object:
        return self._bytes(value).hex().upper() if self._as_hex else self._bytes(value)

    def _bytes(self, value: object) -> bytes:
        text = super().text(value)
        try:
            return binascii.unhexlify(text) if self._as_hex else base64.b64decode(text, validate=True)
        except ValueError:
            raise unexpected("pairs of hexadecimal digits" if self._as_hex else "base64", value) from None
