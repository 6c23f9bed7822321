"""The stretch of input that is in memory, as text."""

from __future__ import annotations

import codecs
from collections.abc import Callable

from dcnios.sidecar.records.errors import BadBytes, BadInput
from dcnios.sidecar.verdicts import Park

MAX_LOOKBEHIND = 64

_READ_SIZE = 1 << 16

# Once glibc has freed a block this large, it keeps smaller ones for reuse. Otherwise every megabyte of input
# is paid for in page faults. The block itself is never touched.
bytes(1 << 24)


class Window:
    """After `fill`, `text` holds more than `reach` characters from `position` on, or all that are left.

    Blocks always have one size, so how the input arrives cannot change what a pattern matches.
    With `bytewise`, each byte is a character. With `binary` too, a fault is placed by its offset.
    """

    def __init__(
        self,
        read: Callable[[int], bytes],
        reach: int,
        skip_bom: bool,
        bytewise: bool = False,
        binary: bool = False,
    ) -> None:
        self.text = ""
        self.position = 0
        self.reach = reach
        self.bytewise = bytewise
        self.binary = binary
        self.dropped = 0
        self._read = read
        self._decoder = codecs.getincrementaldecoder("latin-1" if bytewise else "utf-8")()
        self.exhausted = False
        self._skip_bom = skip_bom
        self._lines_dropped = 0
        self._columns_dropped = 0

    def fill(self) -> None:
        while not self.exhausted and len(self.text) - self.position <= self.reach:
            self._drop_consumed()
            block = self._next_block()
            self._decode(block.removeprefix(codecs.BOM_UTF8) if self._skip_bom else block)
            self._skip_bom = False

    def error(self, position: int, subject: str, message: str) -> Park:
        if self.binary:
            before, after = self.text[:position], self.text[position:]
            return BadBytes(self.dropped + position, subject, message, before, after)
        start = self.text.rfind("\n", 0, position) + 1
        line = self._lines_dropped + self.text.count("\n", 0, start) + 1
        column = position - start + 1 + (0 if start else self._columns_dropped)
        before = self.text[start:position]
        return BadInput(line, column, subject, message, before, self.rest_of_line(position))

    def rest_of_line(self, position: int) -> str:
        rest, newline, _ = self.text[position : position + self.reach].partition("\n")
        return rest.removesuffix("\r") if newline else rest

    def _drop_consumed(self) -> None:
        count = max(self.position - MAX_LOOKBEHIND, 0)
        line_start = self.text.rfind("\n", 0, count) + 1
        if line_start:
            self._columns_dropped = 0
        self._lines_dropped += self.text.count("\n", 0, count)
        self._columns_dropped += count - line_start
        self.dropped += count
        self.text = self.text[count:]
        self.position -= count

    def _next_block(self) -> bytes:
        """Always the same number of bytes, so that short reads do not change which fault is met first."""
        pieces = []
        missing = self.reach
        while missing > 0 and not self.exhausted:
            piece = self._read(min(missing, _READ_SIZE))
            pieces.append(piece)
            missing -= len(piece)
            self.exhausted = not piece
        return b"".join(pieces)

    def _decode(self, block: bytes) -> None:
        try:
            self.text += self._decoder.decode(block, self.exhausted)
        except UnicodeDecodeError as error:
            self.text += error.object[: error.start].decode()
            position = len(self.text)
            self.text += error.object[error.start :].decode(errors="replace")
            found = f"the byte 0x{error.object[error.start]:02X}"
            message = f"expected UTF-8 text, found {found}. Convert the input to UTF-8."
            raise self.error(position, "", message) from None
