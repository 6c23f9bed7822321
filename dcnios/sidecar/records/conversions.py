"""The helpers with which a generated reader turns a field's text into a value."""

from __future__ import annotations

import re
from binascii import a2b_base64
from collections.abc import Callable
from decimal import Decimal

from dcnios.sidecar.records.errors import BadValue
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
            return "".join(outside(text)) if escape else text
        if not is_closed(text):
            raise BadValue("a closing quote at the end of the field")
        return "".join(inside(text[1:-1]))

    return unquoted


def with_newline(text: str) -> str:
    """Complete the part that ends a line, whose newline the last line may lack."""
    return text if "\n" in text or text == "\r" else text + "\n"


def operand(kind: str, value: str | None) -> object:
    """Return the object with which a formula computes, for a part that has been read."""
    return None if value is None else _OPERANDS[kind](value)
