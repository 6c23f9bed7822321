"""Runs adjacent record steps on a message: perhaps a reader, then any others, then perhaps a writer."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

from dcnios.sidecar import wire
from dcnios.sidecar.codecs.base import Batch, Codec, Write, write_records
from dcnios.sidecar.codecs.records import read_records
from dcnios.sidecar.messages import READ, Message, Outputs, Settings
from dcnios.sidecar.steps.leaving_out import EMPTIED, report_filtered
from dcnios.sidecar.transforms.base import FILTERED, Context

RECORDS = {"mime.type": "application/x-ndjson"}
DOCUMENT = {"mime.type": "application/octet-stream"}
_BUNDLE_DOCUMENTS = 1000
_BUNDLE_BYTES = 1 << 22


def handle(message: Message, outputs: Outputs, settings: Settings) -> None:
    reader: Codec | None = settings["reader"]
    if reader and not settings["steps"] and not settings["writer"]:
        with outputs.open_counted(RECORDS) as write:
            outputs.counts["records"] = outputs.counts[READ] = reader.read_json(message.read, write)
        return
    batches = _counted(reader.read(message.read), outputs) if reader else read_records(message.read)
    context = Context(message.attributes, outputs.counts, outputs.alive)
    for step in settings["steps"]:
        batches = step.run(batches, context)
    first = next(batches, None)
    if first is None and outputs.counts[FILTERED]:
        with outputs.open({}, EMPTIED):
            pass
    else:
        _send(chain([first] if first else [], batches), outputs, settings)
    report_filtered(outputs)


def _counted(batches: Iterator[Batch], outputs: Outputs) -> Iterator[Batch]:
    for batch in batches:
        outputs.counts[READ] += len(batch)
        yield batch


def _send(batches: Iterator[Batch], outputs: Outputs, settings: Settings) -> None:
    writer: Codec | None = settings["writer"]
    open_output = outputs.open_counted if settings["reader"] else outputs.open
    with open_output(DOCUMENT if writer else RECORDS) as write:
        if writer and settings["each"]:
            outputs.counts["records"] += _write_bundles(writer.write_each(batches), write)
        else:
            outputs.counts["records"] += (writer.write if writer else write_records)(batches, write)


def _write_bundles(documents: Iterator[bytes], write: Write) -> int:
    """Write documents in bundles that NiFi unpacks, and return their number."""
    bundle = bytearray()
    count = 0
    for count, document in enumerate(documents, 1):
        bundle += _frame(document)
        if count % _BUNDLE_DOCUMENTS == 0 or len(bundle) >= _BUNDLE_BYTES:
            write(_frame(bytes(bundle)))
            bundle.clear()
    if bundle:
        write(_frame(bytes(bundle)))
    return count


def _frame(content: bytes) -> bytes:
    return wire.header(DOCUMENT, len(content)) + content
