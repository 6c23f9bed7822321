"""Turns records into a document, or into one each, with the writer that the CLI compiled from a format."""

from __future__ import annotations

import importlib
import io
from collections.abc import Callable, Iterator

from dcnios.sidecar import wire
from dcnios.sidecar.messages import Message, Outputs, Settings
from dcnios.sidecar.verdicts import Park
from dcnios.sidecar.writing.lines import blocks_of_lines

_ATTRIBUTES = {"mime.type": "application/octet-stream"}
_BUNDLE_DOCUMENTS = 1000
_BUNDLE_BYTES = 1 << 22


def handle(message: Message, outputs: Outputs, settings: Settings) -> None:
    write_records = importlib.import_module(settings["writer"]).write_records
    with outputs.open(_ATTRIBUTES) as write:
        if not settings["each"]:
            outputs.counts["records"] += write_records(message.read, write)
            return
        try:
            for bundle in _bundles(_documents(message, write_records)):
                outputs.counts["records"] += len(bundle)
                write(_frame(b"".join(map(_frame, bundle))))
        except Park:
            # Written together, the same records fail with the bad one's number.
            message.rewind()
            write_records(message.read, len, True)
            raise


def _documents(message: Message, write_records: Callable[..., int]) -> Iterator[bytes]:
    for block in blocks_of_lines(message.read):
        for line in block.split(b"\n"):
            pieces: list[bytes] = []
            if line.strip() and write_records(io.BytesIO(line).read, pieces.append, True):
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
    return wire.header(_ATTRIBUTES, len(content)) + content
