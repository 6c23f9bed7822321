"""Functions of strings and byte strings."""

from __future__ import annotations

from dcnios.sidecar.records.errors import quoted

MAX_TEXT_LENGTH = 1 << 24

_UP_TO_SPACE = "".join(map(chr, range(0x21)))


def trimmed(text: str) -> str:
    return text.strip(_UP_TO_SPACE)


def replaced(text: str, old: str, new: str) -> str:
    # Nested replacements multiply a length, so it is checked before the memory is taken.
    if len(new) > len(old) and len(text) + text.count(old) * (len(new) - len(old)) > MAX_TEXT_LENGTH:
        raise ValueError(f"the result has more than {MAX_TEXT_LENGTH} characters")
    return text.replace(old, new)


def substring(text: str, start: int, length: int) -> str:
    if start < 0 or length < 0 or start + length > len(text):
        raise ValueError(f"{quoted(text)} has no substring of length {length} at position {start}")
    return text[start : start + length]


def byte(data: bytes, position: int) -> int:
    if not 0 <= position < len(data):
        raise ValueError(f"there is no position {position} in a byte string of length {len(data)}")
    return data[position]
