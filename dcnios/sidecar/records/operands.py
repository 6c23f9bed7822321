"""From a value's canonical text to the object that a formula computes with."""

from __future__ import annotations

import re
from binascii import a2b_base64
from collections.abc import Callable
from datetime import datetime, timezone
from decimal import Decimal


def operand(kind: str, value: str | None) -> object:
    return None if value is None else _CONVERTERS[kind](value)


def _moment(text: str) -> datetime:
    # Before Python 3.11, a fraction must have three or six digits, and "Z" is unknown.
    text = re.sub(r"\.(\d+)", lambda match: f".{match[1]:0<6.6}", text.replace("Z", "+00:00"))
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc)


_CONVERTERS: dict[str, Callable[[str], object]] = {
    "Long": int,
    "Decimal": Decimal,
    "Double": float,
    "String": str,
    "ByteString": a2b_base64,
    "DateTime": _moment,
}
