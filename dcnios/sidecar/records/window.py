"""The stretch of input that is in memory, as text."""

from __future__ import annotations

import codecs
from collections.abc import Callable

from dcnios.sidecar.records.errors import BadInput

_READ_SIZE = 1 << 16


class Window:
    """After `fill`, `text` holds more than `reach` characters from `position` on, or all that are left.

    Patterns never look further than that, so how the input arrives cannot change what they match.
    """

    def __init__(self, read: Callable[[int], bytes], reach: int, skip_bom: bool) -> None:
        self.text = ""
        self.position = 0
        self.reach = reach
        self._read = read
        self._decoder = codecs.getincrementaldecoder("utf-8")()
        self._exhausted = False
        self._skip_bom = skip_bom
        self._lines_dropped = 0
        self._columns_dropped = 0

    def fill(self) -> None:
        while not self._exhausted and len(self.text) - self.position <= self.reach:
            self._drop_consumed()
            block = self._next_block()
            self._decode(block.removeprefix(codecs.BOM_UTF8) if self._skip_bom else block)
            self._skip_bom = False

    def error(self, position: int, subject: str, message: str) -> BadInput:
        start = self.text.rfind("\n", 0, position) + 1
        line = self._lines_dropped + self.text.count("\n", 0, start) + 1
        column = position - start + 1 + (0 if start else self._columns_dropped)
        before = self.text[start:position]
        return BadInput(line, column, subject, message, before, self.rest_of_line(position))

    def rest_of_line(self, position: int) -> str:
        rest, newline, _ = self.text[position : position + self.reach].partition("\n")
        return rest.removesuffix("\r") if newline else rest

    def _drop_consumed(self) -> None:
        line_start = self.text.rfind("\n", 0, self.position) + 1
        if line_start:
            self._lines_dropped += self.text.count("\n", 0, line_start)
            self._columns_dropped = 0
        self._columns_dropped += self.position - line_start
        self.text = self.text[self.position :]
        self.position = 0

    def _next_block(self) -> bytes:
        """Always the same number of bytes, so that short reads do not change which fault is met first."""
        pieces = []
        missing = self.reach
        while missing > 0 and not self._exhausted:
            piece = self._read(min(missing, _READ_SIZE))
            pieces.append(piece)
            missing -= len(piece)
            self._exhausted = not piece
        return b"".join(pieces)

    def _decode(self, block: bytes) -> None:
        try:
            self.text += self._decoder.decode(block, self._exhausted)
        except UnicodeDecodeError as error:
            self.text += error.object[: error.start].decode()
            position = len(self.text)
            self.text += error.object[error.start :].decode(errors="replace")
            found = f"the byte 0x{error.object[error.start]:02X}"
            message = f"expected UTF-8 text, found {found}. Convert the input to UTF-8."
            raise self.error(position, "", message) from None
