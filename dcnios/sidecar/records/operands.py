"""From a value's canonical text to the object that a formula computes with."""

from __future__ import annotations

from binascii import a2b_base64
from collections.abc import Callable
from decimal import Decimal

from dcnios.sidecar.types.dates import parse_iso


def operand(kind: str, value: str | None) -> object:
    return None if value is None else _CONVERTERS[kind](value)


_CONVERTERS: dict[str, Callable[[str], object]] = {
    "Long": int,
    "Decimal": Decimal,
    "Double": float,
    "String": str,
    "ByteString": a2b_base64,
    "DateTime": parse_iso,
}
