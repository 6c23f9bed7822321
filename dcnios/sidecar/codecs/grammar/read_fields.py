"""This module reads a record field by field, to place an error exactly or to follow lists and formulas.

Patterns arrive as source, and most are never compiled. A value is JSON's spelling of a number, text, or None.
"""

from __future__ import annotations

import re
from binascii import a2b_base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from dcnios.sidecar.codecs.errors import BadValue, visible
from dcnios.sidecar.codecs.grammar.scanner import UNREADABLE, Scanner
from dcnios.sidecar.types.dates import CACHE_ENTRIES, parse_iso

_CACHE_KEY_LENGTH = 64
_OPERANDS: dict[str, Callable[[str], object]] = {
    "Long": int,
    "Decimal": Decimal,
    "Double": float,
    "String": str,
    "ByteString": a2b_base64,
    "DateTime": parse_iso,
}

Matcher = Callable[[str, int, int], "re.Match[str] | None"]


class Cache(dict[str, object]):
    """A file repeats its dates and codes, and a hit here runs no Python code."""

    def __init__(self, compute: Callable[[str], object]) -> None:
        self._compute = compute

    def __missing__(self, text: str) -> object:
        value = self._compute(text)
        if len(self) >= CACHE_ENTRIES:
            self.clear()
        if len(text) <= _CACHE_KEY_LENGTH:
            self[text] = value
        return value


def unquoter(quote: str, escape: str, escaped: str) -> Callable[[str], str]:
    """Return a function that takes off quotes and escapes. Either character may be "", for none."""
    members = f"[{re.escape(escaped)}]" if escaped else "."
    pair = f"{re.escape(escape)}(?={members})" if escape else "(?!)"
    mark = re.escape(quote) if quote else "(?!)"
    outside = re.compile(f"(?s){pair}(.)").split
    inside = re.compile(f"(?s)(?:{pair}|{mark}(?={mark}))(.)").split
    is_closed = re.compile(f"(?s){mark}(?:{pair}.|{mark}{mark}|(?!{pair}|{mark}).)*{mark}").fullmatch

    def unquoted(text: str) -> str:
        if not (quote and text.startswith(quote)):
            return "".join(outside(text)) if escape and escape in text else text
        if not is_closed(text):
            raise BadValue("a closing quote at the end of the field")
        return "".join(inside(text[1:-1]))

    return unquoted


def splitter(separator: str, item: str | None) -> Callable[[str], list[str]]:
    """Return a function that splits a list. `item` is given where quotes or escapes can hide a separator."""
    if item is None:
        return lambda text: text.split(separator) if text else []
    find = re.compile(f"{re.escape(separator)}({item})").finditer
    return lambda text: [match[1] for match in find(separator + text)] if text else []


def with_newline(text: str) -> str:
    """Complete the part that ends a line, whose newline the last line may lack."""
    return text if "\n" in text or text == "\r" else text + "\n"


def operand(kind: str, value: str | None) -> object:
    """Return the object with which a formula computes, for a part that has been read."""
    if value is UNREADABLE:
        raise ValueError("it needs a part whose value is bad")
    return None if value is None else _OPERANDS[kind](value)


@dataclass(eq=False)
class RecordStart:
    """This tells whether a record comes next."""

    name: str
    pattern: str
    expected: str
    states: tuple[str, ...]

    @cached_property
    def match(self) -> Matcher:
        return re.compile(self.pattern).match

    def described(self, state: str) -> str:
        if state in self.states:
            return self.expected
        return f"{self.name} (which is not recognised in the state {state})"


@dataclass(eq=False)
class FieldReader:
    subject: str
    convert: Callable[[str], str | None]
    content: str
    delimiter: str
    expected: str
    expected_delimiter: str
    advice_if_short: str = ""
    """This names the option that lets a line end within this field, or straight after it."""

    @cached_property
    def match(self) -> Matcher:
        return re.compile(f"({self.content}){self.delimiter}").match


class ListItems:
    """`empty` is the terminator in place of the first item, and `end` the one after any."""

    def __init__(self, item: FieldReader, separator: FieldReader, empty: str, end: str) -> None:
        self._item = item
        self._separator = separator
        self._empty = re.compile(empty).match
        self._end = re.compile(end).match

    def read(self, scan: Scanner) -> list[str | None]:
        position, limit = scan.position, scan.limit()
        values: list[str | None] = []
        text, match_item, convert, match_end = scan.text, self._item.match, self._item.convert, self._end
        end = self._empty(text, position, limit)
        while not end:
            start = position
            if values:
                found = self._separator.match(text, position, limit)
                if not found or (position := found.end()) >= limit:
                    scan.field(self._separator, start, limit)
            try:
                if not (found := match_item(text, position, limit)) or found.end() >= limit:
                    raise BadValue("an item")
                value, position = convert(found[1]), found.end()
            except BadValue:
                # This is slower, but gives the fault its place.
                value, position = scan.field(self._item, position, limit)
            if values and position == start:
                raise scan.mismatch(position, self._item.subject, self._separator.expected)
            values.append(value)
            end = match_end(text, position, limit)
        scan.end_record(end.end(), self._item.subject)
        return values


class FieldFormula:
    def __init__(self, source: str, compute: Callable[[list[str | None]], int]) -> None:
        self.shown = f'"{visible(source)}"'
        self._compute = compute

    def result(self, values: list[str | None], scan: Scanner, position: int, subject: str) -> int:
        try:
            return self._compute(values)
        except ValueError as error:
            message = f"expected a result from {self.shown}, found that it fails: {error}"
            raise scan.error(position, subject, message) from None

    def length(self, values: list[str | None], scan: Scanner, position: int, subject: str) -> int:
        length = self.result(values, scan, position, subject)
        if not 0 <= length <= scan.reach:
            found = length if abs(length) < 1 << 64 else "a huge number"
            message = f"expected a length from 0 to {scan.reach} from {self.shown}, found {found}"
            raise scan.error(position, subject, message)
        return length


class FieldStep(NamedTuple):
    """`separator` is due unless this is the first field there. `absent` is its value if it is not there.

    An optional field is not there if `ends` matches in its place.
    """

    field: FieldReader
    separator: FieldReader | None = None
    length: FieldFormula | None = None
    exists: FieldFormula | None = None
    absent: str | None = None
    ends: Matcher | None = None


@dataclass(eq=False)
class RecordFields:
    """`total` is the whole record's length, which is known once `known_after` fields have been read."""

    _subject: str
    _steps: Sequence[FieldStep]
    _terminator: FieldReader | None = None
    _total: FieldFormula | None = None
    _known_after: int = 0
    _ends_line: bool = False

    def read(self, scan: Scanner) -> list[str | None]:
        position, limit = scan.position, scan.limit()
        values: list[str | None] = []
        started = False
        for step in self._steps:
            if self._total and len(values) == self._known_after:
                limit = self._end(self._total, values, scan, position)
            subject = step.field.subject
            if (step.ends and step.ends(scan.text, position, limit)) or (
                step.exists and not step.exists.result(values, scan, position, subject)
            ):
                values.append(step.absent)
                continue
            if started and step.separator:
                _, position = scan.field(step.separator, position, limit)
            started = True
            if step.length:
                end = position + step.length.length(values, scan, position, subject)
                scan.require_text(position, end, limit, subject)
                if self._ends_line and end > position and scan.text[end - 1 : end + 1] == "\r\n":
                    wanted = scan.counted(end - position)
                    raise scan.error(position, subject, f"expected {wanted}, found the end of the line")
                value, position = scan.value(step.field, position, end), end
            else:
                value, position = scan.field(step.field, position, limit)
            values.append(value)
        if self._terminator:
            _, position = scan.field(self._terminator, position, limit)
        if self._total:
            self._require_filled(self._total, values, scan, position)
        scan.end_record(position, self._subject)
        return values

    def _require_filled(
        self, total: FieldFormula, values: list[str | None], scan: Scanner, position: int
    ) -> None:
        end = self._end(total, values, scan, position)
        given = f"the {scan.counted(end - scan.position)} given by {total.shown}"
        if position < end:
            message = f"expected parts that fill {given}, found {scan.counted(end - position)} left over"
            raise scan.error(position, self._subject, message)
        if self._ends_line and end < len(scan.text) and scan.text[end - 1] != "\n":
            raise scan.error(position, self._subject, f"expected a line ending within {given}, found none")

    def _end(self, total: FieldFormula, values: list[str | None], scan: Scanner, position: int) -> int:
        start = scan.position
        end = start + total.length(values, scan, start, self._subject)
        if self._ends_line and scan.text[end - 1 : end + 1] == "\r\n":
            end += 1
        elif self._ends_line and end == len(scan.text) + 1:
            end -= 1
        if end < position:
            message = (
                f"expected a length of at least {position - start} from {total.shown}, found {end - start}"
            )
            raise scan.error(start, self._subject, message)
        scan.require_text(start, end, scan.limit(), self._subject)
        return end
