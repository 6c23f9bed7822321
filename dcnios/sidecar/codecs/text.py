"""Turns bytes into text and back, for the codecs that work on lines or characters."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from dcnios.sidecar.codecs.base import BATCH_LENGTH, BadRecord, Codec, Origin, Read, Reject, fail
from dcnios.sidecar.codecs.errors import BadInput, BadOption, quoted
from dcnios.sidecar.types.exact_json import ValidationError

MAX_RECORD_LENGTH = 1 << 20
TOO_LONG = f"expected a record of at most {MAX_RECORD_LENGTH} characters, found a longer one"
UTF8 = "utf-8"

_FEWEST_RECORDS = 16
_BAD_BYTE = 0xDC00
_not_text = re.compile("[\x00\ud800-\udfff]").search
# The mark of UTF-32 comes first, since that of UTF-16 is its start.
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_WITH_MARK = {"utf-8-sig": "utf-8", "utf-16": "utf-16-le", "utf-32": "utf-32-le"}


def _as_surrogates(error: Any) -> tuple[str, int]:
    return "".join(chr(_BAD_BYTE + byte) for byte in error.object[error.start : error.end]), error.end


# Python's own "surrogateescape" gives up on bytes below 0x80, which can be wrong in UTF-16.
codecs.register_error("dcnios.surrogates", _as_surrogates)


@dataclass(frozen=True)
class TextCodec(Codec):
    """A codec that derives from this one takes the option `encoding`."""

    encoding: str = UTF8
    """The character encoding, such as windows-1252 or utf-16."""

    def __post_init__(self) -> None:
        try:
            "a".encode(self.encoding).decode(self.encoding, "dcnios.surrogates")
        except (LookupError, ValueError):
            advice = "Common ones are utf-8, utf-16, windows-1252, windows-1250, iso-8859-1 and shift_jis."
            raise BadOption("encoding", f"There is no encoding '{self.encoding}'. {advice}") from None

    @property
    def is_binary(self) -> bool:  # type: ignore[override]
        return b"\n".decode(self.encoding, "replace") != "\n"

    def header(self, start: bytes) -> bytes:
        return TextEncoder(self.encoding).mark


class _Source(io.RawIOBase):
    def __init__(self, start: bytes, read: Read) -> None:
        self._start = start
        self._read = read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block, self._start = self._start or self._read(len(buffer)), b""
        buffer[: len(block)] = block
        return len(block)


def text_stream(read: Read, encoding: str = UTF8) -> io.TextIOWrapper:
    """Return the text after any byte order mark.

    Bad bytes come through as surrogates, so that `text_fault` can give their place.
    """
    start = b""
    while len(start) < 4 and (more := read(4 - len(start))):
        start += more
    name = codecs.lookup(encoding).name
    mark = next(filter(start.startswith, _MARKS), b"")
    # Excel puts the mark before UTF-8, and so one format reads both kinds of CSV that it saves.
    if mark and mark != codecs.BOM_UTF8 and not name.startswith(family := _MARKS[mark][:6]):
        message = f"expected {name.upper()} text, found {family.upper()}. Set `encoding: {family}`."
        raise BadInput(1, 1, "", message, "", "")
    buffered = io.BufferedReader(_Source(start[len(mark) :], read), BATCH_LENGTH)
    actual = _MARKS.get(mark) or _WITH_MARK.get(name, name)
    return io.TextIOWrapper(buffered, actual, "dcnios.surrogates", newline="")


def text_fault(text: str, encoding: str = UTF8) -> tuple[int, str] | None:
    """Return the index of the first byte that is not text, and what to say about it."""
    # Encoding drops the surrogates, and finds them far sooner than a search does.
    if "\0" not in text and (text.isascii() or len(text.encode("utf-32-le", "ignore")) == 4 * len(text)):
        return None
    found = _not_text(text)
    assert found
    byte = ord(found[0]) & 0xFF
    example = "windows-1252" if encoding == UTF8 else UTF8
    advice = f"Say which encoding the input has, as in `encoding: {example}`."
    if found[0] == "\0":
        advice = "Text cannot hold a NUL. If every other byte is one, set `encoding: utf-16`."
    return found.start(), f"expected {encoding.upper()} text, found the byte 0x{byte:02X}. {advice}"


class TextEncoder:
    """This encodes the pieces of one document. The first gets a byte order mark if the encoding has one."""

    def __init__(self, encoding: str = UTF8) -> None:
        name = codecs.lookup(encoding).name
        self._shown = encoding
        self._name = _WITH_MARK.get(name, name)
        self.mark = "\ufeff".encode(self._name) if name in _WITH_MARK else b""
        """This is what the next piece starts with."""

    def encode(self, text: str) -> bytes:
        """Return the bytes of a piece. A character that the encoding lacks is a ValidationError."""
        try:
            encoded = self.mark + text.encode(self._name)
        except UnicodeEncodeError as error:
            char = text[error.start]
            if _not_text(char):
                raise ValidationError("expected text, found half of a surrogate pair") from None
            message = f"the encoding {self._shown} has no {quoted(char)}. Choose another `encoding`."
            raise ValidationError(message) from None
        self.mark = b""
        return encoded


def batch_length(length: int, records: int) -> int:
    """Return how much to read for the next batch, given the size of the last.

    A batch must stay in the processor's cache through all steps, yet hold several of even the widest records.
    """
    return min(max(BATCH_LENGTH // 2, _FEWEST_RECORDS * length // records), 2 * BATCH_LENGTH)


def unchecked_lines(read: Read, encoding: str = UTF8) -> Iterator[list[str]]:
    """Yield batches of lines, with their endings and any bad bytes. A line that is too long is BadInput."""
    stream = text_stream(read, encoding)
    before, length = 0, BATCH_LENGTH
    while block := stream.read(length) + stream.readline(MAX_RECORD_LENGTH + 1):
        lines = io.StringIO(block, newline="").readlines()
        if len(last := lines[-1]) > MAX_RECORD_LENGTH:
            yield from filter(None, [lines[:-1]])
            number = before + len(lines)
            raise line_fault(number, last, encoding) or line_error(number, last, 0, TOO_LONG)
        yield lines
        before, length = before + len(lines), batch_length(len(block), len(lines))


def numbered_lines(read: Read, encoding: str, reject: Reject) -> Iterator[tuple[int, list[str]]]:
    """Yield runs of lines, each with the number of its first. A line with bad bytes is rejected."""
    first = 1
    for lines in unchecked_lines(read, encoding):
        start = 0
        for index, line in enumerate(lines if text_fault("".join(lines)) else ()):
            if fault := line_fault(first + index, line, encoding):
                if index > start:
                    yield first + start, lines[start:index]
                reject(BadRecord(fault, Origin(first + index, line)))
                start = index + 1
        if start < len(lines):
            yield first + start, lines[start:]
        first += len(lines)


def line_batches(read: Read, encoding: str = UTF8) -> Iterator[list[str]]:
    """Yield the lines, with their endings. At a fault, yield those before it and then raise BadInput."""
    return (lines for _, lines in numbered_lines(read, encoding, fail))


def line_origin(lines: list[str], first: int, index: int) -> Origin:
    return Origin(first + index, lines[index])


def line_fault(number: int, line: str, encoding: str) -> BadInput | None:
    fault = text_fault(line, encoding)
    return line_error(number, line, *fault) if fault else None


def line_error(number: int, line: str, index: int, message: str, subject: str = "") -> BadInput:
    shown = re.sub("[\ud800-\udfff]", "\ufffd", line.rstrip("\r\n"))
    return BadInput(number, index + 1, subject, message, shown[:index], shown[index:])
