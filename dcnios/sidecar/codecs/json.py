"""Reads and writes the format `json`, which is an array of objects or any number of objects in a row."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from json import JSONDecodeError
from typing import Any, ClassVar

from dcnios.sidecar.codecs.base import (
    BATCH_LENGTH,
    Batch,
    Codec,
    Read,
    Record,
    Write,
    batched,
    objects_of,
    write_batches,
)
from dcnios.sidecar.codecs.errors import BadInput, quoted
from dcnios.sidecar.codecs.json_shapes import ShapeReader, print_records
from dcnios.sidecar.codecs.text import MAX_RECORD_LENGTH, TOO_LONG, batch_length, text_fault, text_stream
from dcnios.sidecar.types.exact_json import (
    TOO_DEEP,
    ValidationError,
    check_nesting,
    decode_at,
    decode_lines,
    encode_lines,
    utf8,
)

MESSAGE, BRANCH = "Object", "JSON"

_OUTER_LEVELS = 2
_not_blank = re.compile(r"[^ \t\r\n]").search
# These match the gap between two objects. Commas part nested objects too, so in an array a key must follow.
_gap_in_row = re.compile(r"([ \t\r\n]*)(\{)").match
_gap_in_array = re.compile(r'([ \t\r\n]*,[ \t\r\n]*)(\{[ \t\r\n]*"[^"]{0,100})').match
_LENGTH_READ_SINGLY = 8 * BATCH_LENGTH


@dataclass(frozen=True)
class JsonCodec(Codec):
    branches: ClassVar = {f"{MESSAGE}.{BRANCH}": {"*": "Any"}}
    mime_type = "application/jsonl"

    def read(self, read: Read) -> Iterator[Batch]:
        return JsonReader(read, _records, ShapeReader(_OUTER_LEVELS)).batches()

    def write(self, batches: Iterable[Batch], write: Write) -> int:
        return write_batches(batches, write, _encode)


def _records(objects: list[Any]) -> Batch:
    return [(MESSAGE, {BRANCH: each}) for each in objects]


def _encode(batch: Batch) -> bytes:
    text = print_records(batch, _OUTER_LEVELS)
    return _within_limit(text) if text else json_lines(objects_of(batch, BRANCH))


def json_lines(objects: list[Any]) -> bytes:
    """Return a line for each object. One that would not read back is a ValidationError."""
    text = encode_lines(objects)
    check_nesting(text.split("\n"))
    return _within_limit(text)


def _within_limit(text: str) -> bytes:
    if len(text) > MAX_RECORD_LENGTH and max(map(len, text.split("\n"))) > MAX_RECORD_LENGTH:
        raise ValidationError(TOO_LONG)
    return utf8(text)


class JsonReader:
    def __init__(
        self, read: Read, convert: Callable[[list[Any]], Batch], shapes: ShapeReader | None = None
    ) -> None:
        """`convert` makes records of objects. A ValidationError that it raises gains their place."""
        self._stream = text_stream(read)
        self._convert = convert
        self._shapes = shapes
        self._batch_length = BATCH_LENGTH
        self._text = ""
        self._position = 0
        self._exhausted = False
        self._lines_dropped = 0
        self._columns_dropped = 0
        self._in_array = False
        self._has_more = False

    def batches(self) -> Iterator[Batch]:
        self._in_array = self._takes("[")
        self._has_more = not self._takes("]") if self._in_array else bool(self._peek())
        singly = 1
        while self._has_more:
            yield from batched(self._singly(singly))
            singly = _LENGTH_READ_SINGLY
            while self._has_more and (batch := self._many()):
                yield batch
                singly = 1
            self._has_more = self._has_more and self._passes_gap()
        if self._peek():
            raise self._unexpected("the end of the input after the array")

    def _singly(self, length: int) -> Iterator[tuple[Record, int]]:
        """Yield objects until they are this long together, and stop at the end of one."""
        while self._has_more:
            record, size = self._one()
            self._batch_length = max(self._batch_length, batch_length(size, 1))
            yield record, size
            if (length := length - size) <= 0:
                return
            self._has_more = self._passes_gap()

    def _many(self) -> Batch | None:
        """Decode the next objects in one call, by guessing that all are as far apart as the first."""
        self._fill()
        gap = (_gap_in_array if self._in_array else _gap_in_row)(self._text, self._position)
        if not gap:
            return None
        start, boundary = gap.end(1), "}" + gap[0]
        end = self._text.rfind(boundary, start, start + self._batch_length) + 1
        if not end:
            return None
        batch = self._shapes.read(self._text[start : end + len(gap[1])]) if self._shapes else None
        if not batch:
            objects = decode_lines(self._text[start:end].replace(boundary, "}\0" + gap[2]).split("\0"))
            with suppress(ValidationError):
                batch = self._convert(objects) if objects else None
            if batch and self._shapes:
                self._shapes.learn(batch, self._text[start:end], gap[1])
        if batch:
            self._position, self._batch_length = end, batch_length(end - start, len(batch))
        return batch

    def _one(self) -> tuple[Record, int]:
        if self._peek() != "{":
            raise self._unexpected("a JSON object")
        start = self._position
        try:
            value, self._position = decode_at(self._text, start)
            if self._position - start > MAX_RECORD_LENGTH:
                raise ValidationError(TOO_LONG)
            (record,) = self._convert([value])
            check_nesting([self._text[start : self._position]])
            return record, self._position - start
        except JSONDecodeError as error:
            is_cut = error.msg.startswith("Unterminated") and not self._exhausted
            if is_cut or error.pos - start > MAX_RECORD_LENGTH:
                raise self._error(start, TOO_LONG) from None
            raise self._error(error.pos, f"this is not JSON: {error.msg.removesuffix(' at')}") from None
        except RecursionError:
            raise self._error(start, TOO_DEEP) from None
        except ValidationError as error:
            raise self._error(start, str(error), error.field()) from None

    def _passes_gap(self) -> bool:
        """Pass what follows an object, and return whether another must come."""
        if not self._in_array:
            return bool(self._peek())
        if self._takes(","):
            return True
        if not self._takes("]"):
            raise self._unexpected('"," or "]"')
        return False

    def _takes(self, char: str) -> bool:
        found = self._peek() == char
        self._position += found
        return found

    def _peek(self) -> str:
        """Pass blanks, and return the next character."""
        while True:
            found = _not_blank(self._text, self._position)
            self._position = found.start() if found else len(self._text)
            if not self._fill():
                return found[0] if found else ""

    def _fill(self) -> bool:
        """Read more, unless the text holds the longest record allowed or all that is left."""
        if self._exhausted or len(self._text) - self._position > MAX_RECORD_LENGTH + 16:
            return False
        self._lines_dropped, self._columns_dropped = self._place(self._position)
        block = self._stream.read(MAX_RECORD_LENGTH)
        self._text, self._position = self._text[self._position :] + block, 0
        self._exhausted = not block
        if fault := text_fault(block):
            raise self._error(len(self._text) - len(block) + fault[0], fault[1])
        return True

    def _place(self, position: int) -> tuple[int, int]:
        """Return how many lines come before a position, and how many characters of its own line."""
        start = self._text.rfind("\n", 0, position) + 1
        columns = position - start + (0 if start else self._columns_dropped)
        return self._lines_dropped + self._text.count("\n", 0, position), columns

    def _rest_of_line(self, position: int) -> str:
        return self._text[position : position + 100].partition("\n")[0].removesuffix("\r")

    def _unexpected(self, wanted: str) -> BadInput:
        rest = self._rest_of_line(self._position)
        found = quoted(rest) if rest else "the end of the input"
        return self._error(self._position, f"expected {wanted}, found {found}")

    def _error(self, position: int, message: str, subject: str = "") -> BadInput:
        lines, columns = self._place(position)
        before = self._text[max(position - min(columns, 100), 0) : position]
        return BadInput(lines + 1, columns + 1, subject, message, before, self._rest_of_line(position))


CODEC = JsonCodec
