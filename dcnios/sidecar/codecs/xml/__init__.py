"""Reads and writes the format `xml`, in which each element of one name is a record."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import ClassVar

from dcnios.sidecar.codecs.base import Batch, Codec, Read, Write, objects_of, write_batches
from dcnios.sidecar.codecs.errors import BadOption
from dcnios.sidecar.codecs.lines import LinesCodec
from dcnios.sidecar.codecs.text import UTF8, TextEncoder
from dcnios.sidecar.codecs.xml.names import NAME, Names
from dcnios.sidecar.codecs.xml.reader import XmlReader
from dcnios.sidecar.codecs.xml.writer import XmlWriter

MESSAGE, BRANCH = "Row", "XML"

_is_path = re.compile(rf"/?(?:{NAME}:)?{NAME}(?:/(?:{NAME}:)?{NAME})*|/").fullmatch


@dataclass(frozen=True)
class Namespace:
    prefix: str
    uri: str

    def __post_init__(self) -> None:
        if not re.fullmatch(NAME, self.prefix) or not self.uri:
            raise BadOption("prefix", "Expected a prefix and its URI, like dc: http://purl.org/dc/terms/.")


@dataclass(frozen=True)
class XmlCodec(Codec):
    record: str | None = None
    """The records' element: a name, a path like orders/order, or `/`. Default: the root's children."""
    arrays: tuple[str, ...] = ()
    """The elements to read as arrays, even where they occur only once."""
    namespaces: tuple[Namespace, ...] = ()
    """Prefixes with their namespace URIs. Names in other namespaces get no prefix."""
    namespace: str | None = None
    """The namespace in which to write names that have no prefix."""
    encoding: str | None = None
    """The character encoding. By default, reading uses the document's own, and writing uses UTF-8."""

    branches: ClassVar = {f"{MESSAGE}.{BRANCH}": {"*": "Any"}}
    mime_type = "application/xml"
    can_be_joined = False

    def __post_init__(self) -> None:
        if self.record is not None and not _is_path(self.record):
            raise BadOption("record", "Expected the name of an element, or a path like orders/order.")
        LinesCodec(encoding=self.encoding or UTF8)  # This refuses an encoding that Python lacks.

    def read(self, read: Read) -> Iterator[Batch]:
        for objects in XmlReader(self._names(), self.record, self.arrays).objects(read, self.encoding):
            yield [(MESSAGE, {BRANCH: each}) for each in objects]

    def write(self, batches: Iterable[Batch], write: Write) -> int:
        writer = XmlWriter(self._names(), self.record or "row", self.namespace, self.encoding or UTF8)
        encode = TextEncoder(self.encoding or UTF8).encode
        write(encode(writer.opening))
        count = write_batches(
            batches, write, lambda batch: encode(writer.elements(objects_of(batch, BRANCH)))
        )
        write(encode(writer.closing(count)))
        return count

    def _names(self) -> Names:
        return Names({each.prefix: each.uri for each in self.namespaces})


CODEC = XmlCodec
