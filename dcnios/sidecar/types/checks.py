"""Each function here checks that a record's value is of a type, and raises ValidationError if it is not."""

from __future__ import annotations

import base64
import math
from collections.abc import Collection
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from dcnios.sidecar.types.dates import parse_iso_exact
from dcnios.sidecar.types.exact_json import ValidationError, expected, number_text, parse_number

_DATE_LENGTH = len("2024-05-31")


def string(value: object) -> str:
    if type(value) is not str:
        raise expected("text", value)
    return value


def boolean(value: object) -> bool:
    if not isinstance(value, bool):
        raise expected("true or false", value)
    return value


def decimal(value: object) -> Decimal:
    if type(value) is not int and not isinstance(value, Decimal):
        raise expected("a number", value)
    return Decimal(value)


def double(value: object) -> float:
    number = float(decimal(value))
    if math.isinf(number):
        raise expected("a number within the range of a double", value)
    return number


def integer(value: object) -> int:
    number = parse_number(number_text(value)) if isinstance(value, Decimal) else value
    if type(number) is int:
        return number
    if isinstance(number, Decimal) and number_text(number) == "-0":
        return 0
    raise expected("an integer", value)


def long(value: object) -> int:
    number = integer(value)
    if not -(1 << 63) <= number < 1 << 63:
        raise expected("an integer of 64 bits", value)
    return number


def byte_string(value: object) -> bytes:
    try:
        return base64.b64decode(string(value), validate=True)
    except ValueError:
        raise expected("bytes in base64", value) from None


def day(value: object) -> date:
    with suppress(ValueError):
        if len(text := string(value)) == _DATE_LENGTH:
            return parse_iso_exact(text)[0].date()
    raise expected("a date that exists, like 2024-05-31", value)


def date_time(value: object) -> tuple[datetime, str]:
    """Return the whole seconds, and the digits of their fraction."""
    try:
        return parse_iso_exact(string(value))
    except ValueError:
        raise expected("a time that exists, like 2024-05-31T17:00:00Z", value) from None


def one_of(value: object, names: Collection[str]) -> str:
    if type(value) is not str or value not in names:
        raise expected(f"one of {', '.join(names)}", value)
    return value


def array(value: object) -> list[Any]:
    if not isinstance(value, list):
        raise expected("an array", value)
    return value


def members(value: object, names: Collection[str], extendable: bool = False) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise expected("an object", value)
    for name in value:
        if name not in names and not extendable:
            raise ValidationError(f"the type has no such member. It has: {', '.join(names)}", name)
    return value


def alternative(value: object, names: Collection[str]) -> tuple[str, Any]:
    given = members(value, names)
    if len(given) != 1:
        raise ValidationError(f"expected exactly one of {', '.join(names)}, found {len(given)}")
    return next(iter(given.items()))
