"""Writes the text of one record of a grammar, or of many at once."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any

from dcnios.sidecar.records.errors import quoted
from dcnios.sidecar.records.json_lines import framed
from dcnios.sidecar.writing.errors import Unwritable, shown, unexpected
from dcnios.sidecar.writing.fields import Field, Written

Body = dict[str, Any]
_MAX_LENGTH = 1 << 20


class Layout:
    def __init__(
        self, name: str, fields: Sequence[Field], separator: str, ending: str, start: tuple[str, str] | None
    ) -> None:
        """`start` is the pattern that recognises the record: ours and the grammar's."""
        self.name = name
        self.fields = fields
        self.has_columns = bool(fields) and all(field.has_columns for field in fields)
        self._separator = separator
        self.ending = ending
        self._start = (re.compile(start[0]), start[1]) if start else None

    def text(self, body: Body) -> str:
        texts = [text for _, _, text in self._cells(body)]
        if texts and self.fields[0].has_quote and self._is_mistaken(texts):
            field, value, _ = next(self._cells(body))
            enclosed = [field.enclosed(value), *texts[1:]]
            texts = texts if self._is_mistaken(enclosed) else enclosed
        return self._joined(texts)

    def text_of_columns(self, columns: Sequence[Written]) -> str:
        frame = ["", *[self._separator] * (len(columns) - 1), self.ending]
        return framed(frame, [("", column.texts) for column in columns])

    def lengths(self, columns: Sequence[Written]) -> list[int]:
        """Those of the records in `text_of_columns`."""
        delimiters = repeat(len(self._joined([""] * len(columns))))
        return list(map(sum, zip(delimiters, *(map(len, column.texts) for column in columns))))

    def _joined(self, texts: list[str]) -> str:
        return self._separator.join(texts) + self.ending

    def _is_mistaken(self, texts: list[str]) -> bool:
        """Whether reading would take the record for another, or for a blank line."""
        return not self._start[0].match(self._joined(texts)) if self._start else texts == [""]

    def check_readable(self, body: Body) -> None:
        """Raises Unwritable for the usual causes of a record that does not read back."""
        for field, value, text in self._cells(body):
            try:
                field.check_readable(value, text)
            except Unwritable as error:
                raise self._in(field, error) from None
        if self._start and not self._start[0].match(text := self.text(body)):
            fault = unexpected(f"a record whose start matches {quoted(self._start[1])}", text)
            raise self._in(self.fields[0], fault) if self.fields else fault

    def check_same(self, given: Body, read: Body) -> None:
        for field in self.fields:
            try:
                self._compare(field, given.get(field.name), read.get(field.name))
            except Unwritable as error:
                raise self._in(field, error) from None

    def _compare(self, field: Field, given: Any, read: Any) -> None:
        field.check_same(given, read)

    def _cells(self, body: Body) -> Iterator[tuple[Field, object, str]]:
        for field in self.fields:
            try:
                if field.name not in body and not field.may_be_missing:
                    raise Unwritable("the record lacks this field")
                value = body.get(field.name, field.constant)
                if not field.length:
                    yield field, value, field.text(value)
                elif (length := self._length(field, body)) is not None:
                    yield field, value, field.text(value, length)
                elif value is not None and field.name in body:
                    field.check_same(value, field.absent)
            except Unwritable as error:
                raise self._in(field, error) from None

    def _length(self, field: Field, body: Body) -> int | None:
        """None if the part does not exist."""

        def operand(index: int) -> object:
            earlier = self.fields[index]
            value = body.get(earlier.name, earlier.constant)
            value = earlier.absent if value is None else value
            return None if value is None else earlier.value.operand(value)

        try:
            if not field.length or (field.exists and not field.exists(operand)):
                return None
            length = field.length(operand)
        except ValueError as error:
            raise Unwritable(f"its formula failed: {error}") from None
        if length is None or not 0 <= length <= _MAX_LENGTH:
            raise Unwritable(f"its formula gives the length {shown(length)}")
        return length

    def _in(self, field: Field, error: Unwritable) -> Unwritable:
        return Unwritable(str(error), f"{self.name}.{field.name}")


class ListLayout(Layout):
    """Its one field, any number of times."""

    def __init__(
        self, name: str, fields: Sequence[Field], separator: str, ending: str, start: tuple[str, str] | None
    ) -> None:
        super().__init__(name, fields, separator, ending, start)
        self.has_columns = False

    def _is_mistaken(self, texts: list[str]) -> bool:
        return texts == [""] or super()._is_mistaken(texts)

    def _cells(self, body: Body) -> Iterator[tuple[Field, object, str]]:
        (field,) = self.fields
        items = body.get(field.name)
        if not isinstance(items, list):
            raise self._in(field, unexpected("a list", items))
        for item in items:
            yield from super()._cells({field.name: item})

    def _compare(self, field: Field, given: Any, read: Any) -> None:
        if not isinstance(read, list) or len(read) != len(given):
            raise Unwritable(f"a list of {len(given)} would read back as a list of {len(read or ())}")
        for pair in zip(given, read):
            field.check_same(*pair)
