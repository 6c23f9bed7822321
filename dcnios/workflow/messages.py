"""This module defines the messages that `test` passes from step to step, without NiFi."""

import os
import uuid
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from dcnios.sidecar.host import wire

_CHUNK = 15 << 14  # This size holds whole blocks of base64 and base32.


@dataclass(frozen=True)
class Span:
    """This is a part of an open file. It iterates in chunks, as often as needed."""

    descriptor: int
    offset: int
    size: int

    def __iter__(self) -> Iterator[bytes]:
        return (self.read(start, _CHUNK) for start in range(0, self.size, _CHUNK))

    def read(self, start: int, size: int) -> bytes:
        return os.pread(self.descriptor, min(size, self.size - start), self.offset + start)

    def part(self, start: int, end: int) -> "Span":
        return Span(self.descriptor, self.offset + start, end - start)


class SimulatedMessage(NamedTuple):
    attributes: Mapping[str, str]
    content: Span


class Result(NamedTuple):
    attributes: Mapping[str, str]
    content: Iterable[bytes]
    failure: str | None = None
    """If the message failed, this is the reason."""


def frames(stream: Span) -> Iterator[SimulatedMessage]:
    """Yield the messages in a stream of the sidecar's frames."""
    position = 0

    def read(size: int) -> bytes:
        nonlocal position
        data = stream.read(position, size)
        position += len(data)
        return data

    while header := wire.read_header(read):
        attributes, size = header
        yield SimulatedMessage(attributes, stream.part(position, position + size))
        position += size


def unchanged(messages: Iterable[SimulatedMessage]) -> Iterator[Result]:
    return (Result(*message) for message in messages)


def fresh_attributes(file: Path | None) -> dict[str, str]:
    """Return the attributes that NiFi and a source give every input."""
    identifier = str(uuid.uuid4())
    return {
        "uuid": identifier,
        "dcnios.input": identifier,
        "filename": file.name if file else "input",
        "path": ".",
    }
