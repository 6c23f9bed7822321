"""Takes objects off JSON input, one at a time: an array of them, or any number in a row."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from dcnios.sidecar.others.exact_json import DECODER, TOO_DEEP, Misfit
from dcnios.sidecar.others.streams import MAX_RECORD_LENGTH, TOO_LONG, Read, text_fault, text_stream
from dcnios.sidecar.records.errors import BadInput, quoted

_not_blank = re.compile(r"[^ \t\r\n]").search


class JsonInput:
    def __init__(self, read: Read) -> None:
        self._stream = text_stream(read)
        self._text = ""
        self._position = 0
        self._exhausted = False
        self._lines_dropped = 0
        self._columns_dropped = 0

    def converted(self, convert: Callable[[dict[str, Any]], str]) -> Iterator[str]:
        """`convert` may raise Misfit, which gains the object's place."""
        if not self._takes("["):
            while self._peek():
                yield self._object(convert)
            return
        if not self._takes("]"):
            yield self._object(convert)
            while self._takes(","):
                yield self._object(convert)
            if not self._takes("]"):
                raise self._unexpected('"," or "]"')
        if self._peek():
            raise self._unexpected("the end of the input after the array")

    def _object(self, convert: Callable[[dict[str, Any]], str]) -> str:
        if self._peek() != "{":
            raise self._unexpected("a JSON object")
        start = self._position
        try:
            value, self._position = DECODER.raw_decode(self._text, start)
            if self._position - start > MAX_RECORD_LENGTH:
                raise Misfit(TOO_LONG)
            return convert(value)
        except json.JSONDecodeError as error:
            is_cut = error.msg.startswith("Unterminated") and not self._exhausted
            if is_cut or error.pos - start > MAX_RECORD_LENGTH:
                raise self._error(start, TOO_LONG) from None
            raise self._error(error.pos, f"this is not JSON: {error.msg.removesuffix(' at')}") from None
        except RecursionError:
            raise self._error(start, TOO_DEEP) from None
        except Misfit as error:
            raise self._error(start, str(error), error.field()) from None

    def _takes(self, char: str) -> bool:
        found = self._peek() == char
        self._position += found
        return found

    def _peek(self) -> str:
        """Passes blanks. Afterwards the text holds the longest record allowed, or all that is left."""
        while True:
            found = _not_blank(self._text, self._position)
            self._position = found.start() if found else len(self._text)
            if self._exhausted or len(self._text) - self._position > MAX_RECORD_LENGTH + 16:
                return found[0] if found else ""
            self._read_more()

    def _read_more(self) -> None:
        self._lines_dropped, self._columns_dropped = self._place(self._position)
        block = self._stream.read(MAX_RECORD_LENGTH)
        self._text, self._position = self._text[self._position :] + block, 0
        self._exhausted = not block
        if fault := text_fault(block):
            raise self._error(len(self._text) - len(block) + fault[0], fault[1])

    def _place(self, position: int) -> tuple[int, int]:
        """How many lines come before, and how many characters of this one."""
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
