"""Any number of ASN.1 values in a row, each of them a record."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from dcnios.sidecar.others.ber.decoding import decode, wrong_tag
from dcnios.sidecar.others.ber.encoding import encode
from dcnios.sidecar.others.ber.framing import BadEncoding, Items
from dcnios.sidecar.others.ber.shapes import Component, Shape
from dcnios.sidecar.others.branches import Path, frame, own_branch, write_each
from dcnios.sidecar.others.exact_json import TOO_DEEP, Misfit, dump
from dcnios.sidecar.others.streams import MAX_RECORD_LENGTH, Read, Write
from dcnios.sidecar.verdicts import Park


class Ber:
    def __init__(self, table: Sequence[tuple[Any, ...]], messages: Sequence[tuple[Path, int]]) -> None:
        self._shapes = [_shape(*row) for row in table]
        self._paths = [path for path, _ in messages]
        self._roots = [index for _, index in messages]
        self._by_tag = {
            tag: (index, *frame(path)) for path, index in messages for tag in self._shapes[index].tags
        }

    def write_records(self, read: Read, write: Write, each: bool = False) -> int:
        return write_each(read, write, self._encode)

    def read_lines(self, read: Read) -> Iterator[str]:
        number = 1
        try:
            for item in Items(read):
                if item.tag not in self._by_tag:
                    raise wrong_tag(item, self._by_tag)
                index, before, after = self._by_tag[item.tag]
                yield before + dump(decode(self._shapes, index, item)) + after
                number += 1
        except BadEncoding as error:
            raise Park(error.at(f"value {number}, offset {error.offset}")) from None
        except (Misfit, RecursionError):
            raise Park(f"value {number}: {TOO_DEEP}") from None

    def _encode(self, record: dict[str, Any]) -> bytes:
        place, value = own_branch(record, self._paths)
        _, encoded = encode(self._shapes, self._roots[place], value)
        if len(encoded) > MAX_RECORD_LENGTH:
            raise Misfit(f"expected a value of at most {MAX_RECORD_LENGTH} bytes, found a longer one")
        return encoded


def _shape(kind: str, tags: tuple[int, ...], detail: Any, limits: Any) -> Shape:
    if kind in ("SEQUENCE", "SET", "CHOICE"):
        detail = [Component(*each) for each in detail]
    return Shape(kind, tags, detail, limits)
