"""Converts between a record's values and a driver's, where no column says how. A failure is a ValueError."""

from __future__ import annotations

import math
from base64 import b64decode, b64encode
from contextlib import suppress
from datetime import datetime, timezone
from decimal import Decimal
from typing import Any

from dcnios.sidecar.types.dates import format_iso, parse_iso
from dcnios.sidecar.types.exact_json import encode, is_number, number_text, parse_number
from dcnios.sidecar.types.numbers import MAX_NUMBER_LENGTH, DecimalType

_DECIMAL = DecimalType()
SQLITE_DIGITS = 15
SPELT_AS_TEXT = ("ByteString", "Date", "DateTime")
"""A record holds values of these types as text, and a driver does not."""


def to_driver(value: Any, kind: str, name: str, is_sqlite: bool) -> Any:
    """Return the driver's form of a value whose type is `kind`."""
    if isinstance(value, (dict, list)):
        return encode(value)
    if is_number(value):
        return _number(value, kind, name, is_sqlite)
    if value is None or kind not in SPELT_AS_TEXT:
        return value
    return from_text(value, kind, name, is_sqlite)


def from_text(value: Any, kind: str, name: str, is_sqlite: bool) -> Any:
    """Return the bytes, day or time that the text stands for."""
    try:
        if kind == "ByteString":
            return b64decode(value, validate=True)
        moment = parse_iso(value)
    except (ValueError, TypeError):
        wanted = "bytes as base64 text" if kind == "ByteString" else "ISO 8601, such as 2020-08-20T14:30:00Z"
        raise ValueError(f"{name} takes {wanted}, and not {shown(value)}") from None
    if kind == "Date":
        if any((moment.hour, moment.minute, moment.second, moment.microsecond)):
            raise ValueError(f"{value} has a time of day, and {name} is a date. Use toDate(…)")
        return moment.date().isoformat() if is_sqlite else moment.date()
    moment = moment.astimezone(timezone.utc)  # Some drivers drop the offset.
    # SQLite compares times as text, so they must all be spelt as its own functions spell them.
    return moment.isoformat(" ")[: -len("+00:00")] if is_sqlite else moment


def to_decimal(value: Any, name: str) -> Decimal:
    """Return the number that a record's number, text or flag stands for."""
    with suppress(ValueError, TypeError, ArithmeticError):
        number = Decimal(value if isinstance(value, int) else _DECIMAL.parse(_spelling(value)) or "")
        if abs(number.adjusted()) <= MAX_NUMBER_LENGTH:
            return number
    raise ValueError(f"{name} takes a number, and not {shown(value)}")


def _spelling(value: Any) -> str:
    return value if isinstance(value, str) else number_text(value)


def _number(value: Any, kind: str, name: str, is_sqlite: bool) -> Any:
    number = to_decimal(value, name)
    if kind == "Double":
        return float(number)
    # SQL divides integers without a fraction, so a Decimal that happens to be whole must not be one.
    stays_decimal = kind == "Decimal" and (not is_sqlite or number.adjusted() < SQLITE_DIGITS)
    if not stays_decimal and number.as_tuple().exponent == 0 and -(1 << 63) <= number < 1 << 63:
        return int(number)
    return sqlite_float(number, name) if is_sqlite else number


def sqlite_float(number: Decimal, name: str) -> float:
    if Decimal(format(float(number), f".{SQLITE_DIGITS}g")) != number:
        raise ValueError(f"SQLite would round {name}, which is {number}. Keep it as text, in a TEXT column")
    return float(number)


def array_literal(items: list[Any]) -> str:
    """Return PostgreSQL's text for an array of driver values, which it reads as an array of any type."""

    def spelt(item: Any) -> str:
        if isinstance(item, list):
            return array_literal(item)
        text = f"\\x{item.hex()}" if isinstance(item, bytes) else str(item)
        return "NULL" if item is None else '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'

    return "{" + ",".join(map(spelt, items)) + "}"


def from_driver(value: Any, name: str) -> Any:
    """Return the record's form of a value from the column `name`."""
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, dict):
        return {key: from_driver(member, name) for key, member in value.items()}
    if isinstance(value, (list, tuple)):
        return [from_driver(item, name) for item in value]
    if isinstance(value, (float, Decimal)) and not math.isfinite(value):
        raise ValueError(f"the column {name} holds {value}, which a record cannot")
    if isinstance(value, float):
        return parse_number(repr(value))
    if isinstance(value, datetime):
        return format_iso(value if value.tzinfo else value.replace(tzinfo=timezone.utc))
    if isinstance(value, (bytes, memoryview, bytearray)):
        return b64encode(value).decode()
    return value if isinstance(value, Decimal) else str(value)


def shown(value: Any) -> str:
    """Return the start of a record's value, for a reason."""
    return encode(value)[:80].encode(errors="backslashreplace").decode()
