"""Runs adjacent record steps on a message: perhaps a reader, then any others, then perhaps a writer."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from itertools import chain

from dcnios.sidecar.codecs.base import Batch, Codec, Read, Write, write_records
from dcnios.sidecar.codecs.choice import for_file
from dcnios.sidecar.codecs.records import MIME_TYPE, read_records
from dcnios.sidecar.codecs.signatures import naming_other_format
from dcnios.sidecar.codecs.suffixes import renamed
from dcnios.sidecar.host.messages import READ, Message, Outputs, Settings
from dcnios.sidecar.transforms.base import EMPTIED, FILTERED, Context, UntilDone, report_filtered
from dcnios.sidecar.transforms.documents import OF_DOCUMENT, DocumentWriter
from dcnios.sidecar.transforms.field_types import StatedTypes
from dcnios.sidecar.transforms.formula import report_once
from dcnios.sidecar.transforms.rejects import Judge, Rejects, refuse_retry
from dcnios.sidecar.transforms.tracing import entering, through


def handle(message: Message, outputs: Outputs, settings: Settings) -> None:
    """`limits` says how many records the reader and each step may reject. Unpack gives `until_done`."""
    settings = {
        "name": "",
        "limits": [None] * (1 + len(settings["steps"])),
        "is_error_linked": False,
        **settings,
    }
    refuse_retry(message, settings["name"])
    with UntilDone() as until_done:
        held = settings.get("until_done", until_done)
        context = Context(
            message.attributes, outputs.counts, outputs.alive, checksum=message.checksum, until_done=held
        )
        filename = message.attributes.get("filename", "")
        reader = settings["reader"] and for_file(settings["reader"], filename)
        folder = message.attributes.get("dcnios.folder", "")
        with naming_other_format(message.read, reader) as read, Rejects(filename, folder) as rejects:
            _run(read, reader, outputs, context, rejects, settings)
            rejects.send(outputs, settings["name"], settings["is_error_linked"])
        outputs.flush()


def _run(
    read: Read, reader: Codec | None, outputs: Outputs, context: Context, rejects: Rejects, settings: Settings
) -> None:
    # What an earlier Write noted is no longer true of the content.
    changed = {name: "" for name in OF_DOCUMENT if name in context.attributes}
    changed |= renamed(context.attributes, settings.get("suffix", ""))
    codec, lookups = settings["writer"], settings.get("partition_by", ())
    types = StatedTypes(context, settings["steps"], bool(reader))
    context = replace(context, types_before=types.before)

    def open_output(attributes: dict[str, str]) -> AbstractContextManager[Write]:
        own = {**changed, **context.added, **types.attributes(not codec), **attributes}
        return (outputs.open_counted if reader else outputs.open)(own)

    def writer() -> DocumentWriter:
        typed = codec.with_types(types.after_steps())
        return DocumentWriter(typed, settings["each"], lookups, open_output, outputs.alive)

    if not settings["steps"] and not reader:
        outputs.counts["records"] = writer().write_json(read)
        return
    noting = reader and reader.noting_types(types.note)
    if not settings["steps"] and reader and noting is reader and not codec and not any(settings["limits"]):
        with open_output({"mime.type": MIME_TYPE}) as write:
            outputs.counts["records"] = outputs.counts[READ] = rejects.judge().read_json(reader, read, write)
        return
    batches = _results(read, noting, context, rejects, settings)
    first = next(batches, None)
    batches = chain([first] if first else [], batches)
    if first is None and (outputs.counts[FILTERED] or rejects.count):
        with outputs.open({}, EMPTIED):
            pass
    elif codec:
        outputs.counts["records"] += writer().write(batches)
    else:
        with open_output({"mime.type": MIME_TYPE}) as write:
            outputs.counts["records"] += write_records(batches, write)
    report_filtered(outputs)
    report_once(outputs, context.problems)


def _results(
    read: Read, reader: Codec | None, context: Context, rejects: Rejects, settings: Settings
) -> Iterator[Batch]:
    first, *limits = settings["limits"]
    reading = rejects.judge(first)
    is_direct = not settings["steps"] and (not settings["writer"] or settings["writer"].takes_lazy_batches)
    batches = reading.read(reader, read, lazily=is_direct) if reader else reading.taken(read_records(read))
    batches = _counted(batches, reading, context) if reader else batches
    if traces := any(limits):
        batches = entering(batches, lambda: reading.seen)
    for step, limit in zip(settings["steps"], limits):
        judge = rejects.judge(limit)
        run = partial(step.run, context=replace(context, reject=judge.reject, rejected=judge.rejected_so_far))
        batches = judge.given(through(run, judge.taken(batches)) if traces else run(judge.taken(batches)))
    yield from batches


def _counted(batches: Iterator[Batch], reading: Judge, context: Context) -> Iterator[Batch]:
    yield from batches
    if reading.seen:
        context.counts[READ] += reading.seen
