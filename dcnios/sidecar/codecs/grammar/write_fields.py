"""This module writes any value of one part.

Generated code writes the usual values, and calls it for others.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

from dcnios.sidecar.codecs.errors import BadValue, quoted
from dcnios.sidecar.types.binary import BytesType
from dcnios.sidecar.types.dates import CACHE_ENTRIES, DateType, TimeType, parse_iso
from dcnios.sidecar.types.exact_json import ValidationError, expected, parse_number, shown
from dcnios.sidecar.types.numbers import DecimalType, IntegerType
from dcnios.sidecar.types.sized_numbers import (
    MAX_INTEGER_BYTES,
    BinaryIntegerType,
    FloatType,
    ScaledNumber,
    SizedNumber,
)

UNKNOWN = "\n"
"""This character follows a text that is being checked, and stands for whatever will be written next."""
_LONGEST_REMEMBERED = 200
_MOST_DIGITS = 100


class HasDoubt:
    """Writing puts this in doubt where it cannot show that a text reads back."""

    in_doubt = False

    def doubt(self) -> str:
        """Stand for a text that is of no further use."""
        self.in_doubt = True
        return ""


@dataclass(eq=False)
class FieldWriter:
    """`kind` is None for text. `parse` is the reader's conversion, and `bounds` finds where it would stop.

    With an `encoding`, texts have a character for each byte. Only `write` can give them `decoded` again.
    """

    record: str
    name: str
    kind: IntegerType | DecimalType | DateType | BytesType | SizedNumber | None
    parse: Callable[[str], object]
    bounds: str | None = None
    followers: tuple[str, ...] = ("",)
    width: int | None = None
    shortest: int = 0
    longest: int | None = None
    pad: str = " "
    null_pad: str = " "
    pads_left: bool = False
    stripped: str = ""
    encoding: str | None = None
    decoded: bool = False
    pattern: tuple[str, str] | None = None
    """This is the part's pattern for Python, and as the grammar gives it."""
    forbidden: tuple[str, ...] = ()
    constant: str | None = None
    is_optional: bool = False
    is_list: bool = False
    null_pattern: str | None = None
    null_output: str | None = None
    null_input: str | None = None
    quote: str = ""
    escape: str = ""
    escaped: str = ""
    delimiters: str = ""

    def __post_init__(self) -> None:
        self.proven: dict[str | None, str] = {}
        self._is_number = isinstance(self.kind, (IntegerType, DecimalType, SizedNumber))
        self._remembers = isinstance(self.kind, (DateType, BytesType)) or self.constant is not None
        self._absent = (
            parse_number(self.null_input) if self._is_number and self.null_input else self.null_input
        )
        marks = self.escaped or self.escape + self.quote + self.delimiters
        self._escapes = {ord(char): self.escape + char for char in marks if self.escape}
        self._needing_quotes = {
            c for c in self.quote + self.delimiters + "\r\n" if ord(c) not in self._escapes
        }

    def write(self, document: HasDoubt, value: Any, length: int | None = None) -> str:
        """Return the text, and put the document in doubt unless the text is sure to read back."""
        remembers = length is None and (value is None or (self._remembers and type(value) is str))
        if remembers and value in self.proven:
            return self.proven[value]
        text = self.text(value, length)
        # A document in doubt is read back anyway, so only a text that may be remembered is worth a proof.
        is_proven = (remembers or not document.in_doubt) and self._reads_back(value, text, length)
        if self.decoded and self.encoding:
            text = text.encode("latin-1").decode(self.encoding)
        if not is_proven:
            document.in_doubt = True
        elif remembers and len(text) <= _LONGEST_REMEMBERED:
            if len(self.proven) >= CACHE_ENTRIES:
                self.proven.clear()
            self.proven[value] = text
        return text

    def text(self, value: object, length: int | None = None) -> str:
        """`length` is what the part's formula gave. This raises ValidationError."""
        width = self.width if length is None else length
        if value is None:
            return self.fitted(self.null_output or "", width, self.null_pad)
        if isinstance(self.kind, SizedNumber):
            return self._encoded(self._formatted(value, self._size_for(value) if width is None else width))
        text = self._formatted(value)
        return self.fitted(self._protected(text) if self.quote or self.escape else text, width, self.pad)

    def enclosed(self, value: object) -> str:
        """Return the value in quotes, whether or not it needs them. A sized number never has any."""
        if isinstance(self.kind, SizedNumber):
            return self.text(value)
        text = (self.null_output or "") if value is None else self._formatted(value)
        return self.fitted(self._quoted(text), self.width, self.pad)

    def fitted(self, text: str, width: int | None, pad: str) -> str:
        """Encode the text, and pad it to its width or its shortest length."""
        data, longest = self._encoded(text), self.longest if width is None else width
        if longest is not None and len(data) > longest:
            unit = "bytes" if self.encoding else "characters"
            raise self.fault(f"{quoted(text)} takes {len(data)} {unit}, and the field holds {longest}")
        missing = (self.shortest if width is None else width) - len(data)
        if missing <= 0:
            return data
        filler = self._encoded(pad)
        missing //= len(filler)
        if self._is_number and pad == self.pad == "0":
            return self._encoded(text.zfill(len(text) + missing))
        pads_left = self.pads_left or (self._is_number and self.pad == "0")
        return filler * missing + data if pads_left else data + filler * missing

    def operand(self, document: HasDoubt, value: Any) -> object:
        """Return the value as a formula sees it."""
        if value is None:
            # Reading may see empty text here, or the text that stands for null.
            document.in_doubt = True
            value = self._absent
        if value is None or self.kind is None or isinstance(self.kind, TimeType):
            return value
        if isinstance(self.kind, FloatType):
            return float(self.kind.parse(self.text(value)))
        if isinstance(self.kind, ScaledNumber) and (self.kind.precision or self.kind.is_wide):
            return Decimal(value)
        if isinstance(self.kind, DecimalType):
            return self.kind.rounded(value) if self.kind.exact else float(self.kind.rounded(value))
        if isinstance(self.kind, BytesType):
            data = self.kind.format(value).encode("latin-1")
            return data.hex().upper() if self.kind.as_hex else data
        return parse_iso(value) if isinstance(self.kind, DateType) else int(value)

    def check_absent(self, value: object) -> None:
        """Refuse a value for a part that does not exist in this record."""
        if value is not None:
            self.text(value)
            self.check_same(value, self._absent)

    def check_readable(self, value: object) -> None:
        """Raise the reason why a record did not read back, if this field is the cause."""
        if self.escape and not self.quote and isinstance(value, str):
            for char in self.delimiters:
                if char in value and ord(char) not in self._escapes:
                    raise self.fault(f"{shown(value)} holds {quoted(char)}. Add that to the escape-set.")
        if self.quote or self.escape or not (self.forbidden or self.pattern):
            return
        text = self.text(value)
        for delimiter in self.forbidden:
            if delimiter in text:
                raise self.fault(
                    f"{shown(value)} is written with {quoted(delimiter)}, which would end the field. "
                    "The grammar gives it no quote-char or escape-char."
                )
        if self.pattern and not self._matches(text):
            raise self.fault(f"expected text matching {quoted(self.pattern[1])}, found {quoted(text)}")

    def check_same(self, given: object, read: object) -> None:
        # What was read may be of another type, from an element with the same mapping.
        with suppress(BadValue):
            if self._is_same(given, read):
                return
        if given is None and isinstance(self.kind, (BytesType, BinaryIntegerType)):
            raise self.fault(
                "null cannot be written, since any bytes in this binary field are a value. "
                "Give it a value, or give the part a null-output-value."
            )
        raise self.fault(f"{shown(given)} would read back as {shown(read)}")

    def fault(self, message: str) -> ValidationError:
        return ValidationError(message, self.record, self.name)

    @cached_property
    def _find_end(self) -> Callable[[str], re.Match[str] | None]:
        return re.compile(self.bounds or "").match

    def _reads_back(self, value: object, text: str, length: int | None) -> bool:
        if length is not None:
            # A carriage return here could be taken for half of the line's ending.
            if len(text) != length or (text[-1:] == "\r" and self.bounds):
                return False
        else:
            for follower in self.followers:
                found = self._find_end(f"{text}{follower}{UNKNOWN}")
                if not found or found.end() != len(text):
                    return False
        with suppress(BadValue):
            return self._is_same(value, self.parse(text))
        return False

    def _is_same(self, given: Any, read: Any) -> bool:
        kind = self.kind
        if given is None:
            is_replaced = self.null_input is not None or (
                self.null_output is not None and self.null_pattern is None
            )
            return read in (None, "") or is_replaced or self.constant is not None
        if given == read or read is None:
            return read is not None
        if isinstance(kind, DecimalType):
            ours, theirs = kind.rounded(given), kind.rounded(read)
            return ours == theirs if kind.exact else float(ours) == float(theirs)
        if isinstance(kind, DateType):
            return isinstance(read, str) and kind.is_same(given, read)
        if isinstance(kind, FloatType):
            return self.text(given) == self.text(read)
        return isinstance(kind, BytesType) and kind.format(given) == kind.format(read)

    def _formatted(self, value: object, *size: int) -> str:
        try:
            if self.kind:
                return self.kind.format(value, *size)
            if not isinstance(value, str):
                raise BadValue("text")
        except BadValue as error:
            raise self.fault(
                ". ".join(filter(None, (str(expected(error.expected, value)), error.advice)))
            ) from None
        return value

    def _protected(self, text: str) -> str:
        bare = text.translate(self._escapes) if self.escape else text
        if not self.quote:
            return bare
        is_safe = (
            self._needing_quotes.isdisjoint(text)
            and bare == bare.strip(self.stripped)
            and not (self.null_pattern is not None and re.fullmatch(self.null_pattern, bare))
            and (not self.pattern or self._matches(self.fitted(bare, None, self.pad)))
        )
        return bare if is_safe else self._quoted(text)

    def _quoted(self, text: str) -> str:
        return self.quote + text.translate({ord(self.quote): 2 * self.quote, **self._escapes}) + self.quote

    def _matches(self, text: str) -> bool:
        return not self.pattern or bool(re.fullmatch(self.pattern[0], text))

    def _encoded(self, text: str) -> str:
        try:
            data = text.encode(self.encoding or "utf-8")
        except UnicodeEncodeError as error:
            raise self.fault(
                f"{quoted(text[error.start])} does not exist in {self.encoding or 'UTF-8'}"
            ) from None
        return data.decode("latin-1") if self.encoding else text

    def _size_for(self, value: Any) -> int:
        """Return the shortest length that holds a sized number and satisfies the part's pattern."""
        assert isinstance(self.kind, SizedNumber)
        most = MAX_INTEGER_BYTES if isinstance(self.kind, BinaryIntegerType) else _MOST_DIGITS
        fitting = []
        for size in range(min(max(1, self.shortest), most), most + 1):
            with suppress(BadValue):
                if self._matches(self._encoded(self.kind.format(value, size))):
                    return size
                fitting.append(size)
        return min(fitting, default=most)
