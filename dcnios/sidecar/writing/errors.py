"""How a writer says which record it cannot write."""

from __future__ import annotations

import json

from dcnios.sidecar.records.errors import quoted, visible
from dcnios.sidecar.verdicts import Park

_SHOWN_LENGTH = 40


class Numeral(str):
    """A JSON number, as its text, so that no digit is lost."""


class BadRecord(Park):
    def __init__(self, number: int, field: str, message: str) -> None:
        self.number = number
        super().__init__(f"record {number}{f', field {visible(field)}' if field else ''}: {message}")


class Unwritable(Exception):
    """A value cannot be written. Its field, and then its record's number, are added on the way up."""

    def __init__(self, message: str, field: str = "") -> None:
        super().__init__(message)
        self.field = field


def shown(value: object) -> str:
    if isinstance(value, Numeral):
        return value[:_SHOWN_LENGTH] + ("..." if len(value) > _SHOWN_LENGTH else "")
    if isinstance(value, (dict, list)):
        return "an object" if isinstance(value, dict) else "a list"
    return quoted(value) if isinstance(value, str) else json.dumps(value)


def unexpected(expected: str, value: object) -> Unwritable:
    return Unwritable(f"expected {expected}, found {shown(value)}")
