"""What a job is given: one message to read, and a place to write what comes of it."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import IO, Any, NamedTuple

from dcnios.sidecar import wire

Settings = dict[str, Any]

_HELD = 1 << 16
_HOST_ATTRIBUTES = ("execution.", "merge.", "nf.file.", "content-type", wire.REASON, wire.JOINED)


class Spooled(NamedTuple):
    """Where a message of the batch lies in the spool file."""

    attributes: dict[str, str]
    offset: int
    size: int

    def own_attributes(self) -> dict[str, str]:
        texts = self.attributes.get(wire.JOINED, "").split("\0")
        pairs = (*zip(texts[::2], texts[1::2]), *self.attributes.items())
        return {key: value for key, value in pairs if not key.startswith(_HOST_ATTRIBUTES)}

    def inherited(self, by_host: bool) -> dict[str, str]:
        """What each frame that comes of this message carries. One host adds the rest by itself."""
        return {wire.PARENT: self.attributes[wire.PARENT]} if by_host else self.own_attributes()


class Message:
    def __init__(self, spooled: Spooled, spool: int, alive: Callable[[], None]) -> None:
        self._spooled = spooled
        self.size = spooled.size
        self._start = spooled.offset
        self._position = 0
        self._spool = spool
        self._alive = alive

    @cached_property
    def attributes(self) -> dict[str, str]:
        return self._spooled.own_attributes()

    def read(self, size: int) -> bytes:
        self._alive()
        size = min(size, self.size - self._position)
        data = os.pread(self._spool, size, self._start + self._position) if size else b""
        self._position += len(data)
        return data

    def rewind(self) -> None:
        self._position = 0

    def copy_to(self, write: Callable[[bytes], object]) -> None:
        self.rewind()
        while chunk := self.read(wire.CHUNK):
            write(chunk)


class Outputs:
    """Nothing written here reaches NiFi unless the job returns normally."""

    def __init__(self, inherited: dict[str, str], spool: IO[bytes], alive: Callable[[], None]) -> None:
        self.counts: Counter[str] = Counter()
        self.alive = alive
        """A job calls this during long work that neither reads its message nor writes an output."""
        self._inherited = inherited
        self._spool = spool

    @contextmanager
    def open(self, attributes: dict[str, str], name: str = "out") -> Iterator[Callable[[bytes], None]]:
        """Yields a function that appends to a new message. It has its input's attributes, and these."""
        spool = self._spool
        attributes = {**self._inherited, **attributes, wire.OUTPUT: name}
        # A short message is held until its length is known, which saves going back to its header.
        held = bytearray()
        start = 0

        def write(data: bytes) -> None:
            nonlocal start
            self.alive()
            if not start and len(held) + len(data) > _HELD:
                spool.write(wire.header(attributes, 0))
                start = spool.tell()
                spool.write(held)
            (spool.write if start else held.extend)(data)

        yield write
        if start:
            spool.flush()
            length = (spool.tell() - start).to_bytes(wire.LENGTH_SIZE, "big")
            os.pwrite(spool.fileno(), length, start - wire.LENGTH_SIZE)
        else:
            spool.write(wire.header(attributes, len(held)) + held)

    def notice(self, text: str) -> None:
        """Reports a fault that belongs to no message. It becomes a bulletin in NiFi."""
        with self.open({wire.REASON: text}, "notice"):
            pass


Job = Callable[[Message, Outputs, Settings], None]
