"""Runs adjacent record steps on a message: perhaps a reader, then any others, then perhaps a writer."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from importlib import import_module
from itertools import chain

from dcnios.sidecar.messages import READ, Message, Outputs, Settings
from dcnios.sidecar.steps.batches import Batch, batches_of_message, bytes_of, size_of
from dcnios.sidecar.steps.context import FILTERED, Context
from dcnios.sidecar.steps.leaving_out import EMPTIED, report_filtered
from dcnios.sidecar.steps.writing import DOCUMENT, write_document, write_documents
from dcnios.sidecar.writing.lines import blocks_of_lines

RECORDS = {"mime.type": "application/x-ndjson"}


def handle(message: Message, outputs: Outputs, settings: Settings) -> None:
    if settings["steps"] or (settings["reader"] and settings["writer"]):
        _pass(message, outputs, settings)
    elif settings["reader"]:
        with outputs.open_counted(RECORDS) as write:
            read = import_module(settings["reader"]).read_records(message.read, write)
            outputs.counts["records"] = outputs.counts[READ] = read
    else:
        writer = import_module(settings["writer"])
        with outputs.open(DOCUMENT) as write:
            outputs.counts["records"] += (
                write_documents(writer, blocks_of_lines(message.read), write)
                if settings["each"]
                else writer.write_records(message.read, write)
            )


def _pass(message: Message, outputs: Outputs, settings: Settings) -> None:
    context = Context(message.attributes, outputs.counts, outputs.alive)
    reader = import_module(settings["reader"]).read_batches if settings["reader"] else batches_of_message
    batches: Iterator[Batch] = reader(message.read)
    if settings["reader"]:
        batches = map(partial(_counted, outputs), batches)
    for step in settings["steps"]:
        batches = import_module(step).run(batches, context)
    first = next(batches, None)
    if first is None and outputs.counts[FILTERED]:
        with outputs.open({}, EMPTIED):
            pass
    else:
        _send(chain([first] if first else [], batches), outputs, settings)
    report_filtered(outputs)


def _counted(outputs: Outputs, batch: Batch) -> Batch:
    outputs.counts[READ] += size_of(batch)
    return batch


def _send(batches: Iterator[Batch], outputs: Outputs, settings: Settings) -> None:
    open_output = outputs.open_counted if settings["reader"] else outputs.open
    with open_output(DOCUMENT if settings["writer"] else RECORDS) as write:
        if not settings["writer"]:
            for batch in batches:
                outputs.counts["records"] += size_of(batch)
                write(bytes_of(batch))
        elif settings["each"]:
            writer = import_module(settings["writer"])
            outputs.counts["records"] += write_documents(writer, map(bytes_of, batches), write)
        else:
            outputs.counts["records"] += write_document(import_module(settings["writer"]), batches, write)
