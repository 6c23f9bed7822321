"""Between the values of a record and those of a database driver. A failure is a ValueError."""

from __future__ import annotations

import math
from datetime import date, datetime, timezone
from decimal import Decimal
from typing import Any

from dcnios.sidecar.expressions.values import as_type, recorded
from dcnios.sidecar.others.exact_json import Number, dump

_SQLITE_DIGITS = 15


def to_driver(value: Any, kind: str, name: str, is_sqlite: bool) -> Any:
    if isinstance(value, (dict, list)):
        return dump(value)
    if isinstance(value, Number):
        number: Decimal = as_type(value, "Decimal", name)
        if kind == "Double":
            return float(number)
        # SQL divides integers without a fraction, so a Decimal that happens to be whole must not be one.
        stays_decimal = kind == "Decimal" and (not is_sqlite or number.adjusted() < _SQLITE_DIGITS)
        if not stays_decimal and value.lstrip("-").isdigit() and -(1 << 63) <= number < 1 << 63:
            return int(number)
        return _exact_float(number, name) if is_sqlite else number
    if value is None or kind not in ("ByteString", "Date", "DateTime"):
        return value
    if kind == "ByteString":
        return as_type(value, kind, name)
    moment = as_type(value, "DateTime", name)
    if kind == "Date":
        day = recorded(moment, kind)
        return day if is_sqlite else date.fromisoformat(day)
    moment = moment.astimezone(timezone.utc)  # Some drivers drop the offset.
    # SQLite compares times as text, so they must all be spelt as its own functions spell them.
    return moment.replace(tzinfo=None).isoformat(" ") if is_sqlite else moment


def from_driver(value: Any, name: str) -> Any:
    if isinstance(value, dict):
        return {key: from_driver(member, name) for key, member in value.items()}
    if isinstance(value, (list, tuple)):
        return [from_driver(item, name) for item in value]
    if isinstance(value, (float, Decimal)) and not math.isfinite(value):
        raise ValueError(f"the column {name} holds {value}, which a record cannot")
    if isinstance(value, datetime) and not value.tzinfo:
        value = value.replace(tzinfo=timezone.utc)
    elif isinstance(value, (memoryview, bytearray)):
        value = bytes(value)
    is_known = value is None or isinstance(value, (str, int, float, Decimal, date, bytes))
    return recorded(value, "Any") if is_known else str(value)


def _exact_float(number: Decimal, name: str) -> float:
    if Decimal(format(float(number), f".{_SQLITE_DIGITS}g")) != number:
        raise ValueError(f"SQLite would round {name}, which is {number}. Keep it as text, in a TEXT column")
    return float(number)
