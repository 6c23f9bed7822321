"""Reads the body of a request: in chunks, compressed, or as the parts of a form."""

from __future__ import annotations

import gzip
import io
import mmap
import re
import zlib
from collections.abc import Iterator
from email import policy
from email.message import Message
from email.parser import BytesHeaderParser
from http import HTTPStatus
from typing import IO, Any

from dcnios.sidecar.wire import CHUNK

LARGEST_GB, LARGEST_UNPACKED_GB, MOST_PARTS = 10, 1, 1000

_LONGEST_LINE = 8192
_LONGEST_PART_HEADERS = 1 << 16


class Refusal(Exception):
    def __init__(self, status: HTTPStatus, reason: str) -> None:
        super().__init__(reason)
        self.status = status


def copy_body(headers: Message, connection: io.BufferedIOBase, target: IO[bytes]) -> int:
    """Write the unpacked body to the target, and return its size."""
    encoding = ",".join(headers.get_all("Content-Encoding", ["identity"])).strip().lower()
    if encoding not in ("", "identity", "gzip", "x-gzip"):
        raise Refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "The only Content-Encoding that is taken is gzip.")
    body: Any = io.BufferedReader(_Body(headers, connection))
    limit, size = LARGEST_GB, 0
    if encoding.endswith("gzip"):
        body, limit = gzip.GzipFile(fileobj=body), LARGEST_UNPACKED_GB
    try:
        while chunk := body.read(CHUNK):
            size += len(chunk)
            _check_size(size, limit)
            target.write(chunk)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise _bad("The body is not whole gzip data.") from None
    return size


def form_parts(body: mmap.mmap, boundary: str) -> list[tuple[Message, int, int]]:
    """Return the headers of each part, and where its content starts and ends."""
    delimiter = re.compile(rb"--%s(?:(--)|[ \t]*\r\n)" % re.escape(boundary.encode("latin-1")))
    parts: list[tuple[Message, int, int]] = []
    start = None
    for found in delimiter.finditer(body):
        end = found.start() - 2
        if found.start() and body[end : end + 2] != b"\r\n":
            continue
        if start is not None:
            blank = body.find(b"\r\n\r\n", start - 2, min(end + 2, start + _LONGEST_PART_HEADERS))
            if blank < 0:
                raise _bad("A part of the form has no empty line after its headers.")
            headers = BytesHeaderParser(policy=policy.HTTP).parsebytes(body[start:blank])
            parts.append((headers, min(blank + 4, end), end))
        if len(parts) > MOST_PARTS:
            raise Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"A form may have {MOST_PARTS} parts.")
        if found[1] and parts:
            return parts
        start = found.end()
    raise _bad("The form has no parts, or lacks its closing boundary.")


class _Body(io.RawIOBase):
    """This stream ends where the body ends, and raises if the connection ends first."""

    def __init__(self, headers: Message, connection: io.BufferedIOBase) -> None:
        self._connection = connection
        self._left = 0
        lengths = set(headers.get_all("Content-Length", []))
        transfer = ",".join(headers.get_all("Transfer-Encoding", [])).strip().lower()
        if transfer not in ("", "chunked") or len(lengths) + bool(transfer) > 1:
            raise _bad("Give one Content-Length, or Transfer-Encoding: chunked.")
        length = next(iter(lengths), "0").strip()
        if not re.fullmatch("[0-9]{1,18}", length):
            raise _bad("Content-Length is not a number.")
        _check_size(int(length), LARGEST_GB)
        self._sizes = self._chunk_sizes() if transfer else iter([int(length)])

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._left = self._left or next(self._sizes, 0)
        data = self._connection.read(min(len(buffer), self._left))
        if self._left and not data:
            raise _bad("The body ended early.")
        buffer[: len(data)] = data
        self._left -= len(data)
        return len(data)

    def _chunk_sizes(self) -> Iterator[int]:
        while size := int(self._line(rb"([0-9A-Fa-f]{1,15})[ \t]*(;.*)?"), 16):
            yield size
            self._line(b"()")
        while self._line(b"(.*)"):
            pass  # Trailing headers are not kept.

    def _line(self, pattern: bytes) -> bytes:
        found = re.fullmatch(pattern + b"\r\n", self._connection.readline(_LONGEST_LINE))
        if not found:
            raise _bad("The chunks of the body are cut short or malformed.")
        return found[1]


def _check_size(size: int, gigabytes: int) -> None:
    if size > gigabytes << 30:
        limits = f"A body may have {LARGEST_GB} GB, or unpack to {LARGEST_UNPACKED_GB} GB."
        raise Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, limits)


def _bad(reason: str) -> Refusal:
    return Refusal(HTTPStatus.BAD_REQUEST, reason)
