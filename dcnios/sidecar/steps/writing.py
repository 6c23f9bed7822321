"""Hands batches to a writer that still takes JSON lines."""

from __future__ import annotations

import io
import re
import signal
from collections.abc import Callable, Iterable, Iterator

from dcnios.sidecar.codecs.base import Batch, Read, Write, encode_records
from dcnios.sidecar.verdicts import Park


def as_read(batches: Iterable[Batch]) -> Read:
    blocks, block = map(encode_records, batches), io.BytesIO()

    def read(size: int) -> bytes:
        nonlocal block
        if data := block.read(size):
            return data
        timer = signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        try:
            block = io.BytesIO(next(blocks, b""))
        except Park as fault:
            # The writer would take it for a fault in reading back its own output.
            raise Park(str(fault)) from None
        signal.setitimer(signal.ITIMER_VIRTUAL, *timer)
        return block.read(size)

    return read


def documents(write_records: Callable[[Read, Write, bool], int], batches: Iterable[Batch]) -> Iterator[bytes]:
    for number, record in enumerate((record for batch in batches for record in batch), 1):
        pieces: list[bytes] = []
        try:
            write_records(io.BytesIO(encode_records([record])).read, pieces.append, True)
        except Park as failure:
            raise Park(re.sub(r"^(record|line) 1\b", f"record {number}", str(failure))) from None
        yield b"".join(pieces)
