"""Reads and writes any number of ASN.1 values in a row, each of them a record."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from dcnios.sidecar.codecs.asn1.decoding import Decoder, wrong_tag
from dcnios.sidecar.codecs.asn1.encoding import Encoder
from dcnios.sidecar.codecs.asn1.framing import MAX_VALUE_BYTES, TOO_LONG, BadEncoding, TopLevelItems
from dcnios.sidecar.codecs.asn1.shapes import Shape
from dcnios.sidecar.codecs.base import (
    Batch,
    Codec,
    Path,
    Read,
    Record,
    Write,
    batched,
    own_branch,
    record_at,
    write_batches,
)
from dcnios.sidecar.types.exact_json import TOO_DEEP, ValidationError
from dcnios.sidecar.verdicts import Park


@dataclass(frozen=True)
class Asn1Codec(Codec):
    """Values of the shape whose index is in `roots` go to the branch at the same place in `paths`."""

    is_binary = True

    shapes: tuple[Shape, ...]
    paths: tuple[Path, ...]
    roots: tuple[int, ...]

    def read(self, read: Read) -> Iterator[Batch]:
        return batched(self._records(TopLevelItems(read)))

    def write(self, batches: Iterable[Batch], write: Write) -> int:
        return write_batches(batches, write, lambda batch: b"".join(map(self._encoded, batch)))

    @cached_property
    def _decoder(self) -> Decoder:
        return Decoder(self.shapes)

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(self.shapes)

    def _records(self, items: TopLevelItems) -> Iterator[tuple[Record, int]]:
        by_tag = {tag: each for each in zip(self.paths, self.roots) for tag in self.shapes[each[1]].tags}
        number = 1
        try:
            for item, length in items:
                if item[0] >> 1 not in by_tag:
                    raise wrong_tag(item, by_tag)
                path, root = by_tag[item[0] >> 1]
                yield record_at(path, self._decoder.value(root, item)), length
                number += 1
        except BadEncoding as error:
            raise Park(error.at(f"value {number}, offset {items.offset + error.offset}")) from None
        except RecursionError:
            raise Park(f"value {number}: {TOO_DEEP}") from None

    def _encoded(self, record: Record) -> bytes:
        place, value = own_branch(record, self.paths)
        encoded = self._encoder.function(self.roots[place])(value, 0)
        if len(encoded) > MAX_VALUE_BYTES:
            raise ValidationError(TOO_LONG)
        return encoded
