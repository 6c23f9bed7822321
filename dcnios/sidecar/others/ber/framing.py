"""Tags, lengths and contents. A tag is its number times four, plus its class."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from dcnios.sidecar.others.exact_json import TOO_DEEP, Misfit
from dcnios.sidecar.others.streams import MAX_NESTING, MAX_RECORD_LENGTH, Read, byte_stream

CLASSES = ("UNIVERSAL", "APPLICATION", "CONTEXT", "PRIVATE")

_MOST_TAG_BYTES = 5


class Item(NamedTuple):
    tag: int
    offset: int
    content: bytes | list[Item]


class BadEncoding(Misfit):
    def __init__(self, offset: int, message: str) -> None:
        super().__init__(message)
        self.offset = offset


def make_tag(tag_class: str, number: int) -> int:
    return number << 2 | CLASSES.index(tag_class)


def show_tag(tag: int) -> str:
    return f"[{CLASSES[tag & 3]} {tag >> 2}]".replace("CONTEXT ", "")


def base_128(number: int) -> bytes:
    groups = [number & 0x7F]
    while number := number >> 7:
        groups.append(number & 0x7F | 0x80)
    return bytes(reversed(groups))


def framed(tag: int, constructed: bool, content: bytes) -> bytes:
    first, number, length = (tag & 3) << 6 | constructed << 5, tag >> 2, len(content)
    head = bytes([first | number]) if number < 31 else bytes([first | 31]) + base_128(number)
    if length < 0x80:
        return head + bytes([length]) + content
    width = (length.bit_length() + 7) // 8
    return head + bytes([0x80 | width]) + length.to_bytes(width, "big") + content


class Items:
    """The top-level values of an input."""

    def __init__(self, read: Read) -> None:
        self._stream = byte_stream(read)
        self._offset = 0
        self._start = 0

    def __iter__(self) -> Iterator[Item]:
        while self._stream.peek(1):
            self._start = self._offset
            yield self._item(0)

    def _item(self, depth: int) -> Item:
        start = self._offset
        if depth > MAX_NESTING:
            raise BadEncoding(start, TOO_DEEP)
        first = self._take(1)[0]
        tag = (self._long_number() if first & 31 == 31 else first & 31) << 2 | first >> 6
        length = self._take(1)[0]
        if length == 0x80:
            if not first & 0x20:
                raise BadEncoding(start, "expected the length of a primitive value, found none")
            return Item(tag, start, list(self._until_end_mark(depth)))
        if length > 0x80:
            length = int.from_bytes(self._take(length & 0x7F), "big")
        if not first & 0x20:
            return Item(tag, start, self._take(length))
        self._require_room(length)
        end, children = self._offset + length, []
        while self._offset < end:
            children.append(self._item(depth + 1))
        if self._offset > end:
            raise BadEncoding(children[-1].offset, "this value is longer than the one that holds it")
        return Item(tag, start, children)

    def _until_end_mark(self, depth: int) -> Iterator[Item]:
        while (child := self._item(depth + 1)).tag or child.content != b"":
            yield child

    def _long_number(self) -> int:
        number = 0
        for _ in range(_MOST_TAG_BYTES):
            byte = self._take(1)[0]
            number = number << 7 | byte & 0x7F
            if byte < 0x80:
                return number
        raise BadEncoding(self._offset, f"expected a tag number of at most {_MOST_TAG_BYTES} bytes")

    def _take(self, count: int) -> bytes:
        self._require_room(count)
        taken = self._stream.read(count)
        self._offset += len(taken)
        if len(taken) < count:
            message = f"the input ends inside the value that starts at offset {self._start}"
            raise BadEncoding(self._offset, message)
        return taken

    def _require_room(self, count: int) -> None:
        if self._offset + count - self._start > MAX_RECORD_LENGTH:
            message = f"expected a value of at most {MAX_RECORD_LENGTH} bytes, found a longer one"
            raise BadEncoding(self._start, message)
