"""Input as text, and the limits that all these formats share."""

from __future__ import annotations

import io
import re
from collections.abc import Callable, Iterator
from typing import Any

from dcnios.sidecar.records.errors import BadInput

MAX_RECORD_LENGTH = 1 << 20
MAX_NESTING = 64
_TOO_LONG = "expected a record of at most {} characters, found a longer one"
TOO_LONG = _TOO_LONG.format(MAX_RECORD_LENGTH)

Read = Callable[[int], bytes]
Write = Callable[[bytes], object]

_not_text = re.compile("[\x00\udc80-\udcff]").search


class _Source(io.RawIOBase):
    def __init__(self, read: Read) -> None:
        self._read = read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self._read(len(buffer))
        buffer[: len(block)] = block
        return len(block)


def byte_stream(read: Read) -> io.BufferedReader:
    return io.BufferedReader(_Source(read), 1 << 16)


def text_stream(read: Read) -> io.TextIOWrapper:
    """Bad bytes come through as surrogates, so that `text_fault` can give their place."""
    return io.TextIOWrapper(byte_stream(read), "utf-8-sig", "surrogateescape", newline="")


def text_fault(text: str) -> tuple[int, str] | None:
    found = _not_text(text)
    if not found:
        return None
    byte = ord(found[0]) & 0xFF
    return found.start(), f"expected UTF-8 text, found the byte 0x{byte:02X}. Convert the input to UTF-8."


def lines(read: Read, longest: int = MAX_RECORD_LENGTH) -> Iterator[str]:
    """Each with its line ending."""
    stream = text_stream(read)
    for number, line in enumerate(iter(lambda: stream.readline(longest + 1), ""), 1):
        if fault := text_fault(line):
            raise line_error(number, line, *fault)
        if len(line) > longest:
            raise line_error(number, line, 0, _TOO_LONG.format(longest))
        yield line


def line_error(number: int, line: str, index: int, message: str) -> BadInput:
    shown = re.sub("[\udc80-\udcff]", "\ufffd", line.rstrip("\r\n"))
    return BadInput(number, index + 1, "", message, shown[:index], shown[index:])
