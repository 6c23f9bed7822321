"""Hands batches to a format's writer."""

from __future__ import annotations

import io
import re
import signal
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from types import ModuleType

from dcnios.sidecar import wire
from dcnios.sidecar.records.columns import Columns
from dcnios.sidecar.records.errors import BadBytes, BadInput
from dcnios.sidecar.steps.batches import Batch, bytes_of, text_of
from dcnios.sidecar.verdicts import Park

Write = Callable[[bytes], object]

DOCUMENT = {"mime.type": "application/octet-stream"}
_BUNDLE_DOCUMENTS = 1000
_BUNDLE_BYTES = 1 << 22


def write_document(writer: ModuleType, batches: Iterator[Batch], write: Write) -> int:
    """Only a grammar's writer takes columns."""
    if hasattr(writer, "write_batches"):
        return int(writer.write_batches(iter(partial(_next_unwatched, batches), None), write))
    return int(writer.write_records(_Lines(batches).read, write))


def write_documents(writer: ModuleType, blocks: Iterable[bytes], write: Write) -> int:
    """A document for each line, in bundles that NiFi unpacks."""
    count = 0
    for bundle in _bundles(_documents(writer, blocks)):
        count += len(bundle)
        write(_frame(b"".join(map(_frame, bundle))))
    return count


class _Lines:
    def __init__(self, batches: Iterator[Batch]) -> None:
        self._blocks = map(bytes_of, batches)
        self._block = io.BytesIO()

    def read(self, size: int) -> bytes:
        if data := self._block.read(size):
            return data
        self._block = io.BytesIO(next(self._blocks, b""))
        return self._block.read(size)


def _next_unwatched(batches: Iterator[Batch]) -> str | Columns | None:
    """A writer times its own reading back, and must not be charged for the steps before it."""
    timer = signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    try:
        batch = next(batches, None)
    except (BadInput, BadBytes) as fault:
        # The writer would take it for a fault in reading back its own output.
        raise Park(str(fault)) from None
    signal.setitimer(signal.ITIMER_VIRTUAL, *timer)
    return text_of(batch) if isinstance(batch, list) else batch


def _documents(writer: ModuleType, blocks: Iterable[bytes]) -> Iterator[bytes]:
    lines = (line for block in blocks for line in block.split(b"\n") if line.strip())
    for number, line in enumerate(lines, 1):
        pieces: list[bytes] = []
        try:
            writer.write_records(io.BytesIO(line).read, pieces.append, True)
        except Park as failure:
            raise Park(re.sub(r"^(record|line) 1\b", f"record {number}", str(failure))) from None
        yield b"".join(pieces)


def _bundles(documents: Iterator[bytes]) -> Iterator[list[bytes]]:
    bundle: list[bytes] = []
    size = 0
    for document in documents:
        bundle.append(document)
        size += len(document)
        if len(bundle) == _BUNDLE_DOCUMENTS or size >= _BUNDLE_BYTES:
            yield bundle
            bundle, size = [], 0
    if bundle:
        yield bundle


def _frame(content: bytes) -> bytes:
    return wire.header(DOCUMENT, len(content)) + content
