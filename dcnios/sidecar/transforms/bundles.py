"""Packs many documents into one output, which NiFi unpacks into messages.

In this way an input has one result until its source has filed it.
NiFi holds all that it unpacks from one message in memory, so the output holds bundles of documents.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from tempfile import TemporaryFile
from typing import IO

from dcnios.sidecar.codecs.base import Write
from dcnios.sidecar.host import wire
from dcnios.sidecar.host.messages import Outputs

PACKED = {"mime.type": "application/octet-stream"}

Open = Callable[[dict[str, str]], AbstractContextManager[Write]]
"""It takes a document's attributes. When entered, it gives the function that writes the content."""

_BUNDLE_DOCUMENTS = 1000
_BUNDLE_BYTES = 1 << 22


@contextmanager
def bundled(write: Write, alive: Callable[[], None]) -> Iterator[Open]:
    with TemporaryFile() as spool:
        documents = Outputs({}, spool, alive)
        count = 0

        def open_document(attributes: dict[str, str]) -> AbstractContextManager[Write]:
            nonlocal count
            if count == _BUNDLE_DOCUMENTS or spool.tell() >= _BUNDLE_BYTES:
                _send(spool, write)
                count = 0
            count += 1
            return documents.open(attributes)

        yield open_document
        if count:
            _send(spool, write)


def _send(spool: IO[bytes], write: Write) -> None:
    write(wire.header(PACKED, spool.tell()))
    spool.seek(0)
    while chunk := spool.read(wire.CHUNK):
        write(chunk)
    spool.seek(0)
    spool.truncate()
