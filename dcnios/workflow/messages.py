"""Messages as `test` passes them from step to step, without NiFi."""

import os
import uuid
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from dcnios.sidecar.host import wire

_CHUNK = 15 << 14  # Whole blocks of base64 and base32.


@dataclass(frozen=True)
class Span:
    """A part of an open file. It iterates in chunks, as often as needed."""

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
    """The reason, if this is a message that failed."""


def frames(stream: Span) -> Iterator[SimulatedMessage]:
    """The messages in a stream of the sidecar's frames."""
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


def unchanged(parcels: Iterable[SimulatedMessage]) -> Iterator[Result]:
    return (Result(*parcel) for parcel in parcels)


def fresh_attributes(file: Path | None) -> dict[str, str]:
    """Those that NiFi and a source give every input."""
    identifier = str(uuid.uuid4())
    return {
        "uuid": identifier,
        "dcnios.input": identifier,
        "filename": file.name if file else "input",
        "path": ".",
    }
