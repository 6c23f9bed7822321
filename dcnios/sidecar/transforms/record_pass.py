"""Runs adjacent record steps on a message: perhaps a reader, then any others, then perhaps a writer."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager
from itertools import chain

from dcnios.sidecar.codecs.base import Batch, Codec, Write, write_records
from dcnios.sidecar.codecs.records import MIME_TYPE, read_records
from dcnios.sidecar.host.messages import READ, Message, Outputs, Settings
from dcnios.sidecar.transforms.base import EMPTIED, FILTERED, Context, report_filtered
from dcnios.sidecar.transforms.documents import OF_DOCUMENT, DocumentWriter
from dcnios.sidecar.transforms.formula import report_once


def handle(message: Message, outputs: Outputs, settings: Settings) -> None:
    reader: Codec | None = settings["reader"]
    # What an earlier Write noted is no longer true of the content.
    outdated = {name: "" for name in OF_DOCUMENT if name in message.attributes}

    def open_output(attributes: dict[str, str]) -> AbstractContextManager[Write]:
        return (outputs.open_counted if reader else outputs.open)({**outdated, **attributes})

    codec, lookups = settings["writer"], settings.get("partition_by", ())
    writer = codec and DocumentWriter(codec, settings["each"], lookups, open_output, outputs.alive)
    if not settings["steps"] and not reader:
        outputs.counts["records"] = writer.write_json(message.read)
        return
    if not settings["steps"] and reader and not writer:
        with open_output({"mime.type": MIME_TYPE}) as write:
            outputs.counts["records"] = outputs.counts[READ] = reader.read_json(message.read, write)
        return
    batches = _counted(reader.read(message.read), outputs) if reader else read_records(message.read)
    context = Context(message.attributes, outputs.counts, outputs.alive)
    for step in settings["steps"]:
        batches = step.run(batches, context)
    first = next(batches, None)
    batches = chain([first] if first else [], batches)
    if first is None and outputs.counts[FILTERED]:
        with outputs.open({}, EMPTIED):
            pass
    elif writer:
        outputs.counts["records"] += writer.write(batches)
    else:
        with open_output({"mime.type": MIME_TYPE}) as write:
            outputs.counts["records"] += write_records(batches, write)
    report_filtered(outputs)
    report_once(outputs, context.problems)


def _counted(batches: Iterator[Batch], outputs: Outputs) -> Iterator[Batch]:
    for batch in batches:
        outputs.counts[READ] += len(batch)
        yield batch
