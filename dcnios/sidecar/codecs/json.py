"""Reads and writes the format `json`, which is an array of objects or any number of objects in a row."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

from dcnios.sidecar.codecs.base import (
    Batch,
    Read,
    RecoveringCodec,
    Reject,
    Write,
    built,
    fail,
    objects_of,
    write_batches,
)
from dcnios.sidecar.codecs.errors import BadOption
from dcnios.sidecar.codecs.json_reader import MAX_OBJECT_LENGTH, TOO_LONG, JsonReader
from dcnios.sidecar.codecs.json_shapes import ShapeReader
from dcnios.sidecar.codecs.lazy_batch import print_records
from dcnios.sidecar.codecs.text import UTF8, TextCodec, TextEncoder
from dcnios.sidecar.types.exact_json import ValidationError, check_nesting, encode, encode_lines, utf8

MESSAGE, BRANCH = "Object", "JSON"
LINES_MIME_TYPE = "application/jsonl"

_OUTER_LEVELS = 2
# People who know JSONPath write these around the keys.
_DECORATION = re.compile(r"^\$?\.|^\$$|\[\*?\]")


@dataclass(frozen=True)
class JsonCodec(TextCodec, RecoveringCodec):
    path: str | None = None
    """The keys that lead to the array of records, joined by dots. `.` is the outermost value."""
    array: bool = False
    """Whether to write one array, in place of an object on each line."""

    branches: ClassVar = {f"{MESSAGE}.{BRANCH}": {"*": "Any"}}
    takes_lazy_batches = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self._keys and "" in self._keys.split("."):
            raise BadOption("path", "Expected keys with dots between them, like data.items.")

    @property
    def _keys(self) -> str | None:
        return self.path and _DECORATION.sub("", self.path)

    @property
    def can_be_joined(self) -> bool:  # type: ignore[override]
        return not (self.array or self._keys)

    @property
    def mime_type(self) -> str:  # type: ignore[override]
        return LINES_MIME_TYPE if self.can_be_joined else "application/json"

    def read(self, read: Read, reject: Reject = fail) -> Iterator[Batch]:
        return map(built, self.read_lazily(read, reject))

    def read_lazily(self, read: Read, reject: Reject = fail) -> Iterator[Batch]:
        reader = JsonReader(read, _records, reject, self.encoding, ShapeReader(_OUTER_LEVELS))
        return reader.batches(self._keys)

    def write(self, batches: Iterable[Batch], write: Write) -> int:
        if self.can_be_joined and self.encoding == UTF8:
            return write_batches(batches, write, _encode)
        in_encoding = TextEncoder(self.encoding).encode
        if self.can_be_joined:
            return write_batches(batches, write, lambda batch: in_encoding(_encode(batch).decode()))
        keys = self._keys.split(".") if self._keys else []
        write(in_encoding("".join(f"{{{encode(key)}:" for key in keys) + "["))
        gap = "\n"

        def items(batch: Batch) -> bytes:
            nonlocal gap
            encoded = in_encoding(gap + _encode(batch).decode()[:-1].replace("\n", ",\n"))
            gap = ",\n"
            return encoded

        count = write_batches(batches, write, items)
        write(in_encoding("\n" * bool(count) + "]" + "}" * len(keys) + "\n"))
        return count


def _records(objects: list[Any]) -> Batch:
    return [(MESSAGE, {BRANCH: each}) for each in objects]


def _encode(batch: Batch) -> bytes:
    text = print_records(batch, _OUTER_LEVELS)
    return _within_limit(text) if text else json_lines(objects_of(batch, BRANCH))


def json_lines(objects: list[Any]) -> bytes:
    """Return a line for each object. One that would not read back is a ValidationError."""
    text = encode_lines(objects)
    check_nesting(text, "\n")
    return _within_limit(text)


def _within_limit(text: str) -> bytes:
    if len(text) > MAX_OBJECT_LENGTH and max(map(len, text.split("\n"))) > MAX_OBJECT_LENGTH:
        raise ValidationError(TOO_LONG)
    return utf8(text)


CODEC = JsonCodec
