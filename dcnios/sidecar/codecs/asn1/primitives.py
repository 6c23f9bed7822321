"""This module reads and writes the contents of simple values. It raises ValueError or ValidationError."""

from __future__ import annotations

import binascii
import math
import re
from collections.abc import Callable
from datetime import datetime, timezone
from decimal import Decimal
from typing import NamedTuple

from dcnios.sidecar.codecs.asn1.framing import base_128
from dcnios.sidecar.types import checks
from dcnios.sidecar.types.exact_json import ValidationError, expected, parse_number

_LONGEST_NUMBER = 400
_TIME = re.compile(r"(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)?(\d\d)?(?:[.,](\d{1,9}))?(Z|[+-]\d\d(?:[0-5]\d)?|)")
_LARGEST_EXPONENT = 1200
_DECIMAL_REAL = re.compile(rb" *[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d{1,9})? *")


class Primitive(NamedTuple):
    number: int
    decode: Callable[[bytes], object]
    encode: Callable[[object], bytes]
    is_string: bool = False
    """BER may send a string in pieces."""


def _require(condition: object) -> None:
    if not condition:
        raise ValueError


def _read_boolean(content: bytes) -> bool:
    _require(len(content) == 1)
    return content != b"\0"


def _read_null(content: bytes) -> None:
    _require(not content)


def _write_null(value: object) -> bytes:
    if value is not None:
        raise expected("null", value)
    return b""


def read_integer(content: bytes) -> int:
    if not 0 < len(content) <= _LONGEST_NUMBER:
        raise ValueError
    return int.from_bytes(content, "big", signed=True)


def signed(number: int) -> bytes:
    content = number.to_bytes((number + (number < 0)).bit_length() // 8 + 1, "big", signed=True)
    _require(len(content) <= _LONGEST_NUMBER)
    return content


def _read_bits(content: bytes) -> str:
    _require(content and content[0] < (8 if len(content) > 1 else 1))
    bits = "".join(f"{byte:08b}" for byte in content[1:])
    return bits[: len(bits) - content[0]]


def _write_bits(value: object) -> bytes:
    bits = checks.string(value)
    _require(not bits.strip("01"))
    unused = -len(bits) % 8
    return bytes([unused]) + (int(bits or "0", 2) << unused).to_bytes((len(bits) + 7) // 8, "big")


def _read_identifier(content: bytes) -> str:
    _require(0 < len(content) <= _LONGEST_NUMBER and content[-1] < 0x80)
    arcs, number = [], 0
    for byte in content:
        number = number << 7 | byte & 0x7F
        if byte < 0x80:
            arcs.append(number)
            number = 0
    top = min(arcs[0] // 40, 2)
    return ".".join(map(str, [top, arcs[0] - 40 * top, *arcs[1:]]))


def _write_identifier(value: object) -> bytes:
    text = checks.string(value)
    _require(len(text) <= _LONGEST_NUMBER and re.fullmatch(r"[0-2](\.[0-9]+)+", text))
    top, second, *others = map(int, text.split("."))
    _require(top == 2 or second < 40)
    return b"".join(map(base_128, [40 * top + second, *others]))


def _read_real(content: bytes) -> int | Decimal:
    """Return the shortest spelling of a double, and all the digits of any other number."""
    _require(len(content) <= _LONGEST_NUMBER)
    if content in (b"", b"\x43"):
        return Decimal("-0.0" if content else "0.0")
    first = content[0]
    if first & 0xC0 == 0x40:
        raise ValidationError("a record cannot hold an infinite REAL, or one that is not a number")
    if first < 0x40:
        _require(first in (1, 2, 3) and _DECIMAL_REAL.fullmatch(content, 1))
        exact = Decimal(content[1:].replace(b",", b".").decode())
    else:
        _require(first & 0x30 != 0x30 and len(content) > 2)
        start, width = (2, content[1]) if first & 3 == 3 else (1, (first & 3) + 1)
        _require(len(content) > start + width)
        exponent = read_integer(content[start : start + width]) * (1, 3, 4)[first >> 4 & 3] + (first >> 2 & 3)
        _require(abs(exponent) <= _LARGEST_EXPONENT)
        digits = int.from_bytes(content[start + width :], "big") * (2 if exponent > 0 else 5) ** abs(exponent)
        exact = Decimal(f"{'-' if first & 0x40 and digits else ''}{digits}E{min(exponent, 0)}")
    shortest = repr(number := float(exact))
    _require(math.isfinite(number))
    is_double = exact == Decimal(shortest if first < 0x40 else number)
    return parse_number(shortest if is_double else str(exact))


def _write_real(value: object) -> bytes:
    exact, number = checks.decimal(value), checks.double(value)
    if exact != Decimal(repr(number)):
        # A double would lose digits, so this is DER's decimal form.
        sign, digits, power = exact.as_tuple()
        kept = "".join(map(str, digits)).rstrip("0")
        content = f"\x03{'-' * sign}{kept}.E{int(power) + len(digits) - len(kept) or '+0'}".encode()
        _require(len(content) <= _LONGEST_NUMBER and _DECIMAL_REAL.fullmatch(content, 1))
        return content
    if not number:
        return b"\x43" if math.copysign(1, number) < 0 else b""
    numerator, denominator = abs(number).as_integer_ratio()
    zeros = (numerator & -numerator).bit_length() - 1
    mantissa, exponent = numerator >> zeros, signed(zeros - denominator.bit_length() + 1)
    first = 0x80 | (number < 0) << 6 | len(exponent) - 1
    return bytes([first]) + exponent + mantissa.to_bytes((mantissa.bit_length() + 7) // 8, "big")


def _read_time(content: bytes) -> str:
    match = _TIME.fullmatch(content.decode("ascii"))
    if not match:
        raise ValueError
    year, month, day, hour, minute, second, fraction, zone = match.groups("")
    if fraction and not second:
        # It is a fraction of the last unit that is given.
        whole, rest = divmod(int(fraction) * (60 if minute else 3600), 10 ** len(fraction))
        minute, second = minute or f"{whole // 60:02}", f"{whole % 60:02}"
        fraction = f"{rest:0{len(fraction)}}".rstrip("0")
    offset = f"{zone[:3]}:{zone[3:] or '00'}" if zone.strip("Z+-0") else "Z"
    text = f"{year}-{month}-{day}T{hour}:{minute or '00'}:{second or '00'}"
    datetime.fromisoformat(text if offset == "Z" else text + offset)
    return f"{text}.{fraction}{offset}" if fraction else text + offset


def _write_time(value: object) -> bytes:
    moment, fraction = checks.date_time(value)
    _require(len(fraction) <= 9)
    digits = moment.astimezone(timezone.utc).isoformat()[:19].encode().translate(None, b"-T:")
    return digits + f".{fraction}".rstrip("0").rstrip(".").encode() + b"Z"


def _read_short_time(content: bytes) -> str:
    return _read_time((b"20" if content < b"50" else b"19") + content)


def _write_short_time(value: object) -> bytes:
    content = _write_time(value)
    if not b"1950" <= content < b"2050" or b"." in content:
        raise expected("a time in whole seconds, from 1950 to 2049", value)
    return content[2:]


def _text(number: int, encoding: str, alphabet: str = "") -> Primitive:
    refused = re.compile(f"[^{alphabet}]").search if alphabet else None

    def decode(content: bytes) -> str:
        text = content.decode(encoding)
        if refused and refused(text):
            raise ValueError
        return text

    def encode(value: object) -> bytes:
        text = checks.string(value)
        _require(not (refused and refused(text)))
        return text.encode(encoding)

    return Primitive(number, decode, encode, True)


PRIMITIVES = {
    "BOOLEAN": Primitive(1, _read_boolean, lambda value: b"\xff" if checks.boolean(value) else b"\0"),
    "INTEGER": Primitive(2, read_integer, lambda value: signed(checks.integer(value))),
    "BIT STRING": Primitive(3, _read_bits, _write_bits, True),
    "OCTET STRING": Primitive(
        4, lambda data: binascii.b2a_base64(data, newline=False).decode(), checks.byte_string, True
    ),
    "NULL": Primitive(5, _read_null, _write_null),
    "OBJECT IDENTIFIER": Primitive(6, _read_identifier, _write_identifier),
    "REAL": Primitive(9, _read_real, _write_real),
    "UTF8String": _text(12, "utf-8"),
    "NumericString": _text(18, "ascii", "0-9 "),
    "PrintableString": _text(19, "ascii", "A-Za-z0-9 '()+,./:=?-"),
    "IA5String": _text(22, "ascii"),
    "UTCTime": Primitive(23, _read_short_time, _write_short_time, True),
    "GeneralizedTime": Primitive(24, _read_time, _write_time, True),
    # These can switch to other character sets, which are refused instead of guessed.
    "TeletexString": _text(20, "ascii", " -~"),
    "GraphicString": _text(25, "ascii", " -~"),
    "GeneralString": _text(27, "ascii", " -~\t\r\n"),
    "VisibleString": _text(26, "ascii", " -~"),
    "UniversalString": _text(28, "utf-32-be"),
    "BMPString": _text(30, "utf-16-be", "\0-\uffff"),
}
