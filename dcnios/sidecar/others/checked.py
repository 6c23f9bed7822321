"""Checks that a JSON value is of a kind, and raises Misfit if not."""

from __future__ import annotations

import base64
import math
import re
from collections.abc import Collection
from datetime import date, datetime
from typing import Any

from dcnios.sidecar.others.exact_json import Misfit, Number, expected

_integer = re.compile("-?[0-9]{1,1000}").fullmatch
_date = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII).fullmatch
_date_time = re.compile(r"([\d-]{10}T\d\d:\d\d:\d\d)(\.\d{1,9}|)(Z|[+-]\d\d:[0-5]\d)", re.ASCII).fullmatch


def string(value: object) -> str:
    if type(value) is not str:
        raise expected("text", value)
    return value


def boolean(value: object) -> bool:
    if not isinstance(value, bool):
        raise expected("true or false", value)
    return value


def decimal(value: object) -> Number:
    if not isinstance(value, Number):
        raise expected("a number", value)
    return value


def double(value: object) -> float:
    number = float(decimal(value))
    if math.isinf(number):
        raise expected("a number within the range of a double", value)
    return number


def integer(value: object) -> int:
    if not isinstance(value, Number) or not _integer(value):
        raise expected("an integer", value)
    return int(value)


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
    try:
        return date.fromisoformat(str(value) if _date(string(value)) else "")
    except ValueError:
        raise expected("a date that exists, like 2024-05-31", value) from None


def date_time(value: object) -> tuple[datetime, str]:
    """The whole seconds, and their fraction as it was written."""
    match = _date_time(string(value))
    whole, fraction, offset = match.groups() if match else ("", "", "")
    try:
        return datetime.fromisoformat(whole + offset.replace("Z", "+00:00")), fraction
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
            raise Misfit(f"the type has no such member. It has: {', '.join(names)}", name)
    return value


def alternative(value: object, names: Collection[str]) -> tuple[str, Any]:
    given = members(value, names)
    if len(given) != 1:
        raise Misfit(f"expected exactly one of {', '.join(names)}, found {len(given)}")
    return next(iter(given.items()))
