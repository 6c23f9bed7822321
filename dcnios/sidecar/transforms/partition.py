"""Gives each value of a destination's ${msg:…} macros a message of its own."""

from __future__ import annotations

from collections.abc import Iterator

from dcnios.sidecar.codecs.base import Read
from dcnios.sidecar.codecs.records import MIME_TYPE
from dcnios.sidecar.host import wire
from dcnios.sidecar.host.messages import Message, Outputs, Settings
from dcnios.sidecar.transforms.bundles import PACKED, bundled
from dcnios.sidecar.transforms.message_fields import NotJson, documents
from dcnios.sidecar.transforms.partitions import Partitioner, Partitions, needs_records

_WRITTEN_JSON = "application/jsonl"


def handle(message: Message, outputs: Outputs, settings: Settings) -> None:
    # Unpacking would replace the type with its own.
    attributes = {"mime.type": message.attributes.get("mime.type", PACKED["mime.type"])}
    with outputs.open(PACKED) as write_bundle, bundled(write_bundle, outputs.alive) as open_part:
        for read in _parts(message, outputs, settings):
            with open_part(attributes) as write:
                while chunk := read(wire.CHUNK):
                    write(chunk)


def _parts(message: Message, outputs: Outputs, settings: Settings) -> Iterator[Read]:
    mime_type = message.attributes.get("mime.type")
    if not message.size and mime_type in (MIME_TYPE, _WRITTEN_JSON) and needs_records(settings["fields"]):
        return
    is_split_later = settings["splits_records"] and mime_type == MIME_TYPE
    if is_split_later or _stays_whole(message, Partitioner(settings["fields"])):
        message.rewind()
        yield message.read
        return
    message.rewind()
    partitioner = Partitioner(settings["fields"])
    with Partitions(outputs.alive) as parts:
        for document, text in documents(message.read):
            parts.add(partitioner.values_in(document), f"{text}\n".encode(errors="surrogateescape"))
        partitioner.shared_values()
        yield from (read for _, read in parts)


def _stays_whole(message: Message, partitioner: Partitioner) -> bool:
    try:
        for document, _ in documents(message.read):
            partitioner.values_in(document)
            if any(field.differs for field in partitioner.fields):
                return False
    except NotJson:
        pass  # Write may have noted the values. If not, the destination says what is wrong.
    return True
