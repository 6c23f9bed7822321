"""Defines what a job works with: the message that it reads, the outputs that it writes, and its errors.

A job is a module with a function `handle(message, outputs, settings)`. It raises Park or Retry to fail.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import IO, Any, NamedTuple

from dcnios.sidecar.host import wire

RESULTS = ("exit_code", "status_code", "row_count")
NONE = "-"
"""This stands for no value, since not every NiFi can empty an attribute."""
OF_FAILURE = "dcnios.result"
"""This holds the result of the latest failed attempt. It becomes one of RESULTS only on an error link."""
EARLIER_INPUT = "dcnios.earlier_input"
"""A source took this input before, under this id, but NiFi may have lost it."""
REPLAYED, FIRST_INPUT = "dcnios.replayed", "dcnios.first_input"
"""A replayed file has the id of that replay, and the id under which it first came."""
MERGED = "dcnios.merged"
"""This holds two times in milliseconds: when the oldest part came into NiFi, and when all were joined."""
REPLAY_ANSWER = "dcnios.replay_answer"
HANDED_OVER = {"error": "dcnios.link.error", "failed_element": "dcnios.link.failed_element"}
"""Each failed attempt overwrites the plain attributes. These keep the failure that took an error link."""
SIGNAL_ATTRIBUTES = (
    "absolute.path",
    *(f"file.{name}" for name in ("owner", "group", "permissions")),
    *(f"file.{name}Time" for name in ("creation", "lastModified", "lastAccess")),
)
"""GetFile describes a watcher's signal with these. They must not seem to describe a user's file."""
MAY_BE_NONE = (*RESULTS, *HANDED_OVER, *SIGNAL_ATTRIBUTES)


Settings = dict[str, Any]

READ, RECORDS_READ = "read", "dcnios.records"
RECEIPT = "receipt"

before_commit: dict[str, Callable[[], None]] = {}
"""A job adds here what must run once at the end of its batch. Tasks with the same key count as one."""

HELD_SIZE = 1 << 16
HOST_ATTRIBUTES = (
    "execution.",
    "merge.",
    "nf.file.",
    "content-type",
    wire.REASON,
    "dcnios.verdict_",
    wire.JOINED,
)
_COUNT_DIGITS = 15
_ROOM_FOR_ATTRIBUTES = 256


class Park(Exception):
    """The error is permanent, so the message is set aside and not tried again."""

    result: int | None = None
    """The task gave this result although it failed. An exit code is one."""


class MissingPackage(Park):
    """This Python lacks a package that the job needs."""


class Retry(Exception):
    """The error is temporary, so the message is tried again later."""

    result: int | None = None
    is_outage = False
    """If true, other messages would fail too, so they had better wait."""
    not_before = 0.0
    """The next attempt waits for this time, in seconds since 1970."""


def as_seen(attributes: dict[str, str]) -> dict[str, str]:
    """Remove the traces of repeated attempts from these attributes, in place, and return them."""
    if OF_FAILURE in attributes:
        for name, kept in HANDED_OVER.items():
            attributes[name] = attributes.get(kept, NONE)
    for name in MAY_BE_NONE:
        if attributes.get(name) == NONE:
            del attributes[name]
    return attributes


class Spooled(NamedTuple):
    """Says where a message lies in the spool, which is the temporary file that holds its batch."""

    attributes: dict[str, str]
    offset: int
    size: int

    def own_attributes(self) -> dict[str, str]:
        texts = self.attributes.get(wire.JOINED, "").split("\0")
        pairs = (*zip(texts[::2], texts[1::2]), *self.attributes.items())
        return {key: value for key, value in pairs if not key.startswith(HOST_ATTRIBUTES)}

    def inherited(self, by_host: bool) -> dict[str, str]:
        """Return the attributes for this message's outputs. Under ExecuteScript, NiFi adds most of them."""
        return {wire.PARENT: self.attributes[wire.PARENT]} if by_host else self.own_attributes()


class Message:
    """A job reads its input from this, piece by piece. Each read counts as a sign of life."""

    def __init__(
        self,
        spooled: Spooled,
        spool: int,
        alive: Callable[[], None],
        batch: Sequence[Spooled] = (),
        at: int = 0,
    ) -> None:
        self._spooled = spooled
        self._batch, self._at = batch, at
        self.size = spooled.size
        self._start = spooled.offset
        self._position = 0
        self._spool = spool
        self._alive = alive

    @cached_property
    def attributes(self) -> dict[str, str]:
        return as_seen(self._spooled.own_attributes())

    def read(self, size: int) -> bytes:
        self._alive()
        if self._position == self.size:
            return b""
        data = os.pread(self._spool, min(size, self.size - self._position), self._start + self._position)
        self._position += len(data)
        return data

    def following(self, most: int) -> list[Message]:
        """Return the next messages of the batch, for a job that prepares them. It may never get them."""
        return [Message(each, self._spool, self._alive) for each in self._batch[self._at + 1 :][:most]]

    def rewind(self) -> None:
        self._position = 0

    def checksum(self) -> str:
        """Return a hash of the whole content, without moving the place from which it is read."""
        from hashlib import sha256

        digest, copy = sha256(), Message(self._spooled, self._spool, self._alive)
        copy.copy_to(digest.update)
        return digest.hexdigest()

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

    def open(self, attributes: dict[str, str], name: str = "out") -> Output:
        """Start a message with these further attributes. `with` gives the function that appends to it."""
        return Output({**self._inherited, **attributes, wire.OUTPUT: name}, self._spool, self.alive)

    def open_counted(self, attributes: dict[str, str], name: str = "out") -> Output:
        """Start a message that also notes how many records the job has `READ` by its end."""
        output = self.open(attributes, name)
        output.counts = self.counts
        return output

    def pass_on(self, message: Message, attributes: dict[str, str] | None = None) -> None:
        """Output the message as it came, and raise if the spool has no room for it."""
        with self.open(attributes or {}) as write:
            message.copy_to(write)
        self.flush()

    def flush(self) -> None:
        """Raise if the spool has no room for what was written. A job calls this before it delivers."""
        self._spool.flush()

    def reserve(self, size: int) -> None:
        """Flush, and hold the room for an output whose attributes are known only after the delivery."""
        start = self._spool.tell()
        size += len(wire.header(self._inherited, 0)) + _ROOM_FOR_ATTRIBUTES
        for done in range(0, size, wire.CHUNK):
            self._spool.write(bytes(min(wire.CHUNK, size - done)))
            self.alive()
        self.flush()
        self._spool.seek(start)

    def mark(self) -> int:
        """Return the end of the outputs so far, for `undo`."""
        return self._spool.tell()

    def undo(self, mark: int) -> None:
        """Drop the outputs that came after the mark."""
        self._spool.seek(mark)
        self._spool.truncate()

    def notice(self, text: str) -> None:
        """Report an error that belongs to no message. It becomes a bulletin in NiFi."""
        with self.open({wire.REASON: text}, "notice"):
            pass


class Output:
    counts: Counter[str] | None = None

    def __init__(self, attributes: dict[str, str], spool: IO[bytes], alive: Callable[[], None]) -> None:
        self._attributes = attributes
        self._spool = spool
        self._alive = alive
        # A short message is held until its length is known, which saves going back to its header.
        self._held = bytearray()
        self._start = 0

    def __enter__(self) -> Callable[[bytes], None]:
        return self._write

    def __exit__(self, failure: object, *_: object) -> None:
        spool = self._spool
        if failure:
            return
        if self._start:
            spool.flush()
            length = (spool.tell() - self._start).to_bytes(wire.LENGTH_SIZE, "big")
            end = self._count().encode() + length
            os.pwrite(spool.fileno(), end, self._start - len(end))
        else:
            spool.write(self._header(len(self._held)) + self._held)

    def _count(self) -> str:
        return "" if self.counts is None else f"{self.counts[READ]:0{_COUNT_DIGITS}}"

    def _header(self, length: int) -> bytes:
        """The count comes last and has a fixed width, so that it can be filled in with the length."""
        if self.counts is not None:
            self._attributes.pop(RECORDS_READ, None)
            self._attributes[RECORDS_READ] = self._count()
        return wire.header(self._attributes, length)

    def _write(self, data: bytes) -> None:
        self._alive()
        if not self._start and len(self._held) + len(data) > HELD_SIZE:
            self._spool.write(self._header(0))
            self._start = self._spool.tell()
            self._spool.write(self._held)
        (self._spool.write if self._start else self._held.extend)(data)


Job = Callable[[Message, Outputs, Settings], None]


def with_receipt(job: Job) -> Job:
    """Add an empty output to a job that passes nothing on, so that NiFi can count its deliveries."""

    def handle(message: Message, outputs: Outputs, settings: Settings) -> None:
        # This comes first, so that a full spool holds a delivery back. It counts only if the job returns.
        with outputs.open({}, RECEIPT):
            pass
        outputs.flush()
        job(message, outputs, settings)

    return handle
