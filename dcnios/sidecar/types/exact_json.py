"""Decodes and encodes JSON so that numbers keep their digits.

A number is an `int` or a `Decimal`, never a float. A repeated key is refused, since one value would be lost.
"""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from collections.abc import Sequence
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal
from json.encoder import encode_basestring
from typing import Any

from dcnios.sidecar.codecs.errors import quoted, visible

MAX_NESTING = 64
TOO_DEEP = f"expected at most {MAX_NESTING} levels of nesting, found more"

_MAX_INTEGER_DIGITS = 1000
# Its methods are quicker than `Decimal` and `str`, and it never rounds.
_EXACT = Context(MAX_PREC, Emin=MIN_EMIN, Emax=MAX_EMAX, capitals=1, traps=[])
to_decimal, to_text = _EXACT.create_decimal, _EXACT.to_sci_string


class SpelledNumber(Decimal):
    """This number keeps its text, such as 1e5, since it would not be printed as it was written."""

    text: str

    def __new__(cls, text: str) -> SpelledNumber:
        number = super().__new__(cls, to_decimal(text))
        number.text = text
        return number

    def __reduce__(self) -> tuple[Any, ...]:
        return SpelledNumber, (self.text,)


class ValidationError(Exception):
    """A value is not what its format wants. Each level that it passes on the way out adds to `path`."""

    def __init__(self, message: str, *path: str | int) -> None:
        super().__init__(message)
        self.path = list(path)

    def inside(self, step: str | int) -> ValidationError:
        self.path.insert(0, step)
        return self

    def field_path(self) -> str:
        steps = (f"[{step}]" if isinstance(step, int) else f".{visible(step)}" for step in self.path)
        return "".join(steps).removeprefix(".")

    def field(self) -> str:
        return f"field {self.field_path()}" if self.path else ""

    def at(self, place: str) -> str:
        return f"{', '.join(filter(None, (place, self.field())))}: {self}"


def expected(what: str, value: object) -> ValidationError:
    return ValidationError(f"expected {what}, found {shown(value)}")


def shown(value: object) -> str:
    """Return a short form of a value, for an error."""
    if isinstance(value, (dict, list)):
        return "an object" if isinstance(value, dict) else "an array"
    return quoted(value) if isinstance(value, str) else encode(value)[:40]


def is_number(value: Any) -> bool:
    return type(value) is int or isinstance(value, Decimal)


def parse_number(text: str) -> int | Decimal:
    """Return the value of a JSON number."""
    if text == "-0" or not text.lstrip("-").isdecimal():
        return _parse_fraction(text)
    return int(text) if len(text) <= _MAX_INTEGER_DIGITS else SpelledNumber(text)


def _parse_fraction(text: str) -> Decimal:
    return SpelledNumber(text) if "e" in text or "E" in text else to_decimal(text)


def number_text(number: Any) -> str:
    if type(number) is Decimal:
        text = to_text(number)
        return format(number, "f") if "E" in text else text
    return number.text if isinstance(number, SpelledNumber) else int.__repr__(number)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        ((name, _),) = Counter(name for name, _ in pairs).most_common(1)
        raise ValidationError(f"expected each key of an object once, found {quoted(name)} again")
    return members


def _refuse_constant(name: str) -> None:
    raise ValidationError(f"expected a JSON value, found {name}")


_DECODER = json.JSONDecoder(
    parse_float=_parse_fraction,
    parse_int=parse_number,
    parse_constant=_refuse_constant,
    object_pairs_hook=_without_repeats,
)
decode = _DECODER.decode
"""Return the value of a JSON text. This raises JSONDecodeError, ValidationError or RecursionError."""
decode_at = _DECODER.raw_decode
"""Return the value that starts at an index of a text, and the index of its end."""
decode_texts_at = json.JSONDecoder(parse_float=str, parse_int=str).raw_decode
"""Do the same for a message that is only looked into. Numbers stay text, and NaN or repeated keys pass."""

_NEXT_LINE = object()
_minus_zero = re.compile(r"-0(?![0-9.eE])").search
_BRACKETS = bytes.maketrans(b"{}", b"[]")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}:'))
_NOT_OPENING = {end: bytes(set(range(256)) - set(f"[{{{end}".encode())) for end in "\0\n"}


def decode_lines(lines: Sequence[str]) -> list[Any] | None:
    """Return the value of each text, at twice the speed of `decode`, or None if that must judge them.

    The C decoder builds the objects, and a repeated key shows as fewer members than there are colons.
    """
    members = 0

    def counted(value: dict[str, Any]) -> dict[str, Any]:
        nonlocal members
        members += len(value)
        return value

    # NaN is not JSON, so it can stand between the texts and prove that each holds one whole value.
    text = "\n,NaN,".join(lines)
    gaps = [_NEXT_LINE] * (len(lines) - 1)
    try:
        values: list[Any] = json.loads(
            f"[{text}]",
            object_hook=counted,
            parse_float=_parse_fraction,
            parse_int=parse_number if _minus_zero(text) else None,
            parse_constant=lambda _: gaps.pop(),
        )
        check_nesting("\0".join(lines))
    except (ValueError, IndexError, RecursionError, ValidationError):
        return None
    is_whole = values[1::2] == [_NEXT_LINE] * (len(lines) - 1)
    has_no_repeats = text.count(":") == members or _structure(text).count(b":") == members
    return values[::2] if is_whole and has_no_repeats else None


def _structure(text: str) -> bytes:
    """Return the brackets and colons of valid JSON that are outside its strings."""
    data = text.encode(errors="replace")
    if b"\\" in data:
        data = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    return b"".join(data.translate(_BRACKETS, _NOT_STRUCTURE).replace(b'""', b"").split(b'"')[::2])


def check_nesting(texts: str, end: str = "\0") -> None:
    """Raise ValidationError if a valid JSON text has too many levels. NUL or a newline parts the texts."""
    openings = texts.encode("latin-1", "ignore").translate(_BRACKETS, _NOT_OPENING[end])
    if b"[" * (MAX_NESTING + 1) not in openings:
        return
    brackets = _structure(texts).translate(None, b":")
    for _ in range(MAX_NESTING):
        brackets = brackets.replace(b"[]", b"")
    if brackets:
        raise ValidationError(TOO_DEEP)


# The C encoder knows no Decimal. So it gets a string with this mark at both ends, which no data can hold.
_MARK = "~" + os.urandom(8).hex()
_LINE_END = "^" + os.urandom(8).hex()


def _marked(number: Decimal) -> str:
    if type(number) is not Decimal or "E" in (text := to_text(number)):
        text = number_text(number)
    return f"{_MARK}{text}{_MARK}"


_encode = json.JSONEncoder(
    ensure_ascii=False, check_circular=False, allow_nan=False, separators=(",", ":"), default=_marked
).encode


def encode(value: object) -> str:
    """Return compact JSON."""
    try:
        text = _encode(value)
    except RecursionError:
        raise ValidationError(TOO_DEEP) from None
    return text.replace(f'"{_MARK}', "").replace(f'{_MARK}"', "") if _MARK[0] in text else text


def encode_scalar(value: Any) -> str:
    """Do the same sooner, for a single value. An object or an array is a TypeError."""
    if value is None:
        return "null"
    if type(value) is str:
        return encode_basestring(value)
    if type(value) is bool:
        return "true" if value else "false"
    return number_text(value)


def encode_lines(values: Sequence[object]) -> str:
    """Return a line of JSON for each value."""
    spaced: list[object] = [_LINE_END] * (2 * len(values))
    spaced[::2] = values
    return f"{encode(spaced)[1:-1]},".replace(f',"{_LINE_END}",', "\n") if values else ""


def utf8(text: str) -> bytes:
    """Encode JSON text. A lone surrogate can only come from an escape, and so goes out as one."""
    return text.encode(errors="backslashreplace")
