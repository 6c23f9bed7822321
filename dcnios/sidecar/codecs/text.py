"""Reads an input as UTF-8 text, for the codecs that work on lines or characters."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from typing import Any

from dcnios.sidecar.codecs.base import BATCH_LENGTH, Read
from dcnios.sidecar.codecs.errors import BadInput

MAX_RECORD_LENGTH = 1 << 20
TOO_LONG = f"expected a record of at most {MAX_RECORD_LENGTH} characters, found a longer one"

_FEWEST_RECORDS = 16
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


def text_stream(read: Read) -> io.TextIOWrapper:
    """Bad bytes come through as surrogates, so that `text_fault` can give their place."""
    buffered = io.BufferedReader(_Source(read), BATCH_LENGTH)
    return io.TextIOWrapper(buffered, "utf-8-sig", "surrogateescape", newline="")


def text_fault(text: str) -> tuple[int, str] | None:
    """Return the index of the first byte that is not text, and what to say about it."""
    # Encoding drops the surrogates, and finds them far sooner than a search does.
    if "\0" not in text and (text.isascii() or len(text.encode("utf-32-le", "ignore")) == 4 * len(text)):
        return None
    found = _not_text(text)
    assert found
    byte = ord(found[0]) & 0xFF
    return found.start(), f"expected UTF-8 text, found the byte 0x{byte:02X}. Convert the input to UTF-8."


def batch_length(length: int, records: int) -> int:
    """Return how much to read for the next batch, given the size of the last.

    A batch must stay in the processor's cache through all steps, yet hold several of even the widest records.
    """
    return min(max(BATCH_LENGTH // 4, _FEWEST_RECORDS * length // records), 2 * BATCH_LENGTH)


def line_batches(read: Read) -> Iterator[list[str]]:
    """Yield the lines, with their endings. At a fault, yield those before it and then raise BadInput."""
    stream = text_stream(read)
    before, length = 0, BATCH_LENGTH
    while block := stream.read(length) + stream.readline(MAX_RECORD_LENGTH + 1):
        lines = io.StringIO(block, newline="").readlines()
        if text_fault(block) or len(lines[-1]) > MAX_RECORD_LENGTH:
            for index, line in enumerate(lines):
                if fault := text_fault(line) or (len(line) > MAX_RECORD_LENGTH and (0, TOO_LONG)):
                    if index:
                        yield lines[:index]
                    raise line_error(before + index + 1, line, *fault)
        yield lines
        before, length = before + len(lines), batch_length(len(block), len(lines))


def line_error(number: int, line: str, index: int, message: str, kind: type[BadInput] = BadInput) -> BadInput:
    shown = re.sub("[\udc80-\udcff]", "\ufffd", line.rstrip("\r\n"))
    return kind(number, index + 1, "", message, shown[:index], shown[index:])
