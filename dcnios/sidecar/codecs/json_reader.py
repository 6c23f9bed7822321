"""Reads the objects of a JSON input of any size, through a window of its text."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from json import JSONDecodeError
from typing import Any, cast

from dcnios.sidecar.codecs.base import (
    BATCH_LENGTH,
    BATCH_RECORDS,
    BadRecord,
    Batch,
    LocatedBatch,
    Origin,
    Read,
    Record,
    Reject,
)
from dcnios.sidecar.codecs.errors import BadInput, quoted, visible
from dcnios.sidecar.codecs.json_shapes import ShapeReader
from dcnios.sidecar.codecs.lazy_batch import LazyBatch
from dcnios.sidecar.codecs.text import UTF8, batch_length, text_fault, text_stream
from dcnios.sidecar.types.exact_json import (
    MAX_NESTING,
    TOO_DEEP,
    ValidationError,
    check_nesting,
    decode_at,
    decode_lines,
    decode_texts_at,
)

MAX_OBJECT_LENGTH = 1 << 25
TOO_LONG = f"expected a record of at most {MAX_OBJECT_LENGTH} characters, found a longer one"
WINDOW = 1 << 20

_LENGTH_READ_SINGLY = 8 * BATCH_LENGTH
_LONGEST_TOKEN = 16
_SHOWN_KEYS = 10
_not_blank = re.compile(r"[^ \t\r\n]").search
# These match the gap between two objects. Commas part nested objects too, so in an array a key must follow.
_gap_in_row = re.compile(r"([ \t\r\n]*)(\{)").match
_gap_in_array = re.compile(r'([ \t\r\n]*,[ \t\r\n]*)(\{[ \t\r\n]*"[^"]{0,100})').match
_next_key = re.compile(r'\s*[{,]\s*("(?:[^"\\]|\\.){0,200}")\s*:\s*').match
_array_of_objects = re.compile(r"\[\s*\{").match
_object_on_next_line = re.compile(r"\s*\{[^\n]*\}[ \t\r]*(?:\n|\Z)").match


class _Window:
    """This is the text around the position, which knows the place of a fault in the whole input."""

    def __init__(self, read: Read, encoding: str) -> None:
        self._stream = text_stream(read, encoding)
        self._encoding = encoding
        self.text = ""
        self.position = 0
        self.is_last = False
        self.is_text = True
        self.lines_dropped = 0
        self._columns_dropped = 0

    def fill(self, length: int = WINDOW) -> bool:
        """Read more, unless this many characters lie ahead, or all that are left."""
        ahead = len(self.text) - self.position
        if self.is_last or ahead > length:
            return False
        self.drop_passed()
        wanted = max(WINDOW, length + _LONGEST_TOKEN - ahead)
        block = self._stream.read(wanted)
        self.text += block
        self.is_last = len(block) < wanted
        if fault := text_fault(block, self._encoding):
            self.is_text = False
            raise self.error(ahead + fault[0], fault[1])
        return True

    def drop_passed(self) -> None:
        self.lines_dropped, self._columns_dropped = self.place(self.position)
        self.text, self.position = self.text[self.position :], 0

    def peek(self) -> str:
        """Pass blanks, and return the next character."""
        while True:
            found = _not_blank(self.text, self.position)
            self.position = found.start() if found else len(self.text)
            if not self.fill():
                return found[0] if found else ""

    def takes(self, char: str) -> bool:
        found = self.peek() == char
        self.position += found
        return found

    def decoded(self, decode: Callable[[str, int], tuple[Any, int]], longest: int) -> tuple[Any, int] | None:
        """Return the next value and its end, or None if it is longer. The window grows to hold it."""
        while True:
            try:
                value, end = decode(self.text, self.position)
                return (value, end) if end - self.position <= longest else None
            except JSONDecodeError as error:
                is_cut = error.msg.startswith("Unterminated") or error.pos > len(self.text) - _LONGEST_TOKEN
                if self.is_last or not is_cut:
                    message = f"this is not JSON: {error.msg.removesuffix(' at')}"
                    raise self.error(error.pos, message) from None
            except RecursionError:
                raise self.error(self.position, TOO_DEEP) from None
            if (ahead := len(self.text) - self.position) > longest:
                return None
            self.fill(min(4 * ahead, longest))

    def place(self, position: int) -> tuple[int, int]:
        """Return how many lines come before a position, and how many characters of its own line."""
        start = self.text.rfind("\n", 0, position) + 1
        columns = position - start + (0 if start else self._columns_dropped)
        return self.lines_dropped + self.text.count("\n", 0, position), columns

    def unexpected(self, wanted: str) -> BadInput:
        rest = self._rest_of_line(self.position)
        found = quoted(rest) if rest else "the end of the input"
        return self.error(self.position, f"expected {wanted}, found {found}")

    def error(self, position: int, message: str, subject: str = "") -> BadInput:
        lines, columns = self.place(position)
        before = self.text[max(position - min(columns, 100), 0) : position]
        return BadInput(lines + 1, columns + 1, subject, message, before, self._rest_of_line(position))

    def _rest_of_line(self, position: int) -> str:
        return self.text[position : position + 100].partition("\n")[0].removesuffix("\r")


class JsonReader:
    def __init__(
        self,
        read: Read,
        convert: Callable[[list[Any]], Batch],
        reject: Reject,
        encoding: str = UTF8,
        shapes: ShapeReader | None = None,
    ) -> None:
        """`convert` makes records of objects. A ValidationError that it raises gains their place.

        With `shapes`, a batch may be a LazyBatch.
        """
        self._window = _Window(read, encoding)
        self._convert = convert
        self._reject = reject
        self._shapes = shapes
        self._batch_length = BATCH_LENGTH
        self._length_to_read_singly = 1
        self._in_array = False
        self._has_more = False
        self._has_lines = False

    def batches(self, path: str | None) -> Iterator[Batch]:
        """An empty path is the outermost value. With None, a large envelope around an array is refused."""
        window = self._window
        while path:
            yield from self._at_path(path, path, 0)
            if not window.peek():
                return
        self._in_array = window.takes("[")
        if path is None and not self._in_array and window.peek() == "{":
            self._refuse_envelope()
        yield from self._objects()
        if window.peek():
            raise window.unexpected("the end of the input after the array")

    def _at_path(self, rest: str, path: str, depth: int) -> Iterator[Batch]:
        """Yield the records that the remaining keys lead to, through every item of an array on the way."""
        window = self._window
        if depth > MAX_NESTING:
            raise window.error(window.position, TOO_DEEP)
        if window.peek() == "n" and depth:
            self._skip(depth)
        elif not rest and window.peek() == "{":
            self._in_array, self._has_more = False, True
            yield from self._singly(1)
        elif not rest:
            if not window.takes("["):
                raise window.unexpected(f"an array of objects at the path {visible(path)}")
            self._in_array = True
            yield from self._objects()
        elif window.peek() == "[":
            for _ in self._members():
                yield from self._at_path(rest, path, depth + 1)
        elif window.peek() == "{":
            is_found, others = False, deque[str](maxlen=_SHOWN_KEYS)
            for key in self._members():
                if f"{rest}.".startswith(f"{key}."):
                    is_found = True
                    yield from self._at_path(rest[len(key) + 1 :], path, depth + 1)
                else:
                    others.append(key)
                    self._skip(depth)
            if not is_found:
                wanted = f"the key {quoted(rest.partition('.')[0])} of `path` in the object that ends here"
                message = f"expected {wanted}, found {', '.join(map(quoted, others)) or 'no key'}"
                raise window.error(window.position - 1, message)
        else:
            raise window.unexpected(f"an object on the path {visible(path)}")

    def _members(self) -> Iterator[str]:
        """Enter an object or array, and stop before each value, which the caller passes. Yield its key."""
        window = self._window
        closing = "}" if window.peek() == "{" else "]"
        window.position += 1
        has_more = not window.takes(closing)
        while has_more:
            key = ""
            if closing == "}":
                if window.peek() != '"' or not (found := window.decoded(decode_texts_at, WINDOW)):
                    raise window.unexpected("a key")
                key, window.position = found
                if not window.takes(":"):
                    raise window.unexpected('":"')
            yield key
            has_more = self._passes_comma(closing)

    def _skip(self, depth: int) -> None:
        """Pass a value of any size, piece by piece if the window does not hold it."""
        window = self._window
        has_members = window.peek() in ("{", "[")
        if found := window.decoded(decode_texts_at, WINDOW if has_members else MAX_OBJECT_LENGTH):
            window.position = found[1]
        elif not has_members or depth > MAX_NESTING:
            raise window.error(window.position, TOO_DEEP if has_members else TOO_LONG)
        else:
            for _ in self._members():
                self._skip(depth + 1)

    def _objects(self) -> Iterator[Batch]:
        """Yield the objects up to the end of the array, or of the input."""
        self._has_more = not self._window.takes("]") if self._in_array else bool(self._window.peek())
        while self._has_more:
            yield from self._singly(self._length_to_read_singly)
            if self._has_more and self._length_to_read_singly <= 0:
                self._length_to_read_singly = _LENGTH_READ_SINGLY
                while batch := self._many():
                    yield batch
                    self._length_to_read_singly = 1
            self._has_more = self._has_more and self._passes_gap()

    def _singly(self, length: int) -> Iterator[Batch]:
        """Yield a batch of objects that is at most about this long, and stop at the end of one.

        A bad object ends the batch, and is passed if the next one can be found.
        """
        window = self._window
        records: Batch = []
        origins: list[Callable[[], list[Origin]]] = []
        bad, length = None, min(length, BATCH_LENGTH)
        try:
            while self._has_more:
                window.peek()
                try:
                    record, size = self._one()
                except BadInput as error:
                    bad = self._passed(error)
                    break
                records.append(record)
                origins.append(
                    partial(_origins, window.text, window.position - size, window.lines_dropped, 1)
                )
                self._batch_length = max(self._batch_length, batch_length(size, 1))
                self._length_to_read_singly -= size
                if (length := length - size) <= 0 or len(records) == BATCH_RECORDS:
                    break
                self._has_more = self._passes_gap()
        except BadInput:
            if records:
                yield LocatedBatch(records, lambda index: origins[index]()[0])
            raise
        if records:
            yield LocatedBatch(records, lambda index: origins[index]()[0])
        if bad:
            self._reject(bad)

    def _many(self) -> Batch | None:
        """Decode the next objects in one call, by guessing that all are as far apart as the first."""
        window = self._window
        window.fill()
        text = window.text
        gap = (_gap_in_array if self._in_array else _gap_in_row)(text, window.position)
        if not gap:
            return None
        start, boundary = gap.end(1), "}" + gap[0]
        end = text.rfind(boundary, start, start + self._batch_length) + 1
        if not end:
            return None
        batch: Any = self._shapes and self._shapes.read_lazily(text[start : end + len(gap[1])])
        if not batch:
            objects = decode_lines(text[start:end].replace(boundary, "}\0" + gap[2]).split("\0"))
            with suppress(ValidationError):
                batch = self._convert(objects) if objects else None
            if batch and self._shapes:
                self._shapes.learn(batch, text[start:end], gap[1])
        if not batch:
            return None
        window.position, self._batch_length = end, batch_length(end - start, len(batch))
        origins = cache(partial(_origins, text, start, window.lines_dropped, len(batch)))
        if not isinstance(batch, LazyBatch):
            return LocatedBatch(batch, lambda index: origins()[index])
        batch.origin = lambda index: origins()[index]
        return cast(Batch, batch)

    def _one(self) -> tuple[Record, int]:
        """Return the next record and its length. After an error, the position is still at its start."""
        window = self._window
        if window.peek() != "{":
            raise window.unexpected("a JSON object")
        try:
            if not (found := window.decoded(decode_at, MAX_OBJECT_LENGTH)):
                raise ValidationError(TOO_LONG)
            (record,) = self._convert([found[0]])
            check_nesting(text := window.text[window.position : found[1]])
        except ValidationError as error:
            raise window.error(window.position, str(error), error.field()) from None
        window.position, self._has_lines = found[1], "\n" not in text
        return record, len(text)

    def _refuse_envelope(self) -> None:
        """An input that is one large object around an array is hardly meant as one record."""
        window = self._window
        if len(window.text) <= WINDOW or not (path := likely_path(window.text, window.position)):
            return
        found = window.decoded(decode_texts_at, MAX_OBJECT_LENGTH)
        if found and (found[1] <= WINDOW or _not_blank(window.text, found[1])):
            return
        other = ", or `path: .` to read all as one record" if found else ""
        message = (
            f"this input is one large object around an array. Set `path: {visible(path)}` to read its items"
        )
        raise window.error(window.position, f"{message}{other}.")

    def _passed(self, error: BadInput) -> BadRecord:
        """Pass a bad record, or raise its error if its end is not certain."""
        window = self._window
        start, end = window.position, 0
        if self._in_array or window.text.startswith("{", start):
            with suppress(JSONDecodeError, RecursionError):
                end = decode_texts_at(window.text, start)[1]
        if is_broken_line := not end and not self._in_array:
            end = window.text.find("\n", start) + 1 or len(window.text) * window.is_last
            is_line = self._has_lines or _object_on_next_line(window.text, end)
            # A lone bracket opens an object that is spread over several lines.
            end = end if is_line and window.text[start:end].strip() not in ("{", "[") else 0
        if end <= start or not window.is_text:
            raise error
        origin = Origin(window.place(start)[0] + 1, window.text[start:end])
        if is_broken_line and error.line != origin.line:
            # The decoder took the next lines for the rest of this object.
            last = start + len(window.text[start:end].rstrip())
            error = window.error(last, "this is not JSON: the line ends before its object does")
        bad = BadRecord(error, origin)
        window.position = end
        window.drop_passed()  # The next error then need not count these lines again.
        return bad

    def _passes_gap(self) -> bool:
        """Pass what follows an object, and return whether another must come."""
        return self._passes_comma("]") if self._in_array else bool(self._window.peek())

    def _passes_comma(self, closing: str) -> bool:
        if self._window.takes(","):
            return True
        if not self._window.takes(closing):
            raise self._window.unexpected(f'"," or "{closing}"')
        return False


def _origins(text: str, start: int, lines_dropped: int, count: int) -> list[Origin]:
    origins, line, counted = [], lines_dropped + 1, 0
    for _ in range(count):
        start = text.index("{", start)
        line, counted = line + text.count("\n", counted, start), start
        start = decode_texts_at(text, start)[1]
        origins.append(Origin(line, text[counted:start]))
    return origins


def likely_path(text: str, position: int) -> str | None:
    """Return the keys that lead to the first large array of objects, in an object that may be cut off."""
    keys: list[str] = []
    while (member := _next_key(text, position)) and len(keys) < MAX_NESTING:
        try:
            position = decode_texts_at(text, member.end())[1]
            if position - member.end() < WINDOW // 2:
                continue
        except (JSONDecodeError, RecursionError):
            pass
        position = member.end()
        keys.append(member[1][1:-1])
        if _array_of_objects(text, position):
            return ".".join(keys)
    return None
