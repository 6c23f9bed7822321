"""Null may be compared and passed on, but not computed with."""

from __future__ import annotations

from collections.abc import Callable
from typing import NoReturn


def present(value: object, name: str) -> object:
    return absent(name) if value is None else value


def absent(name: str) -> NoReturn:
    raise ValueError(f"{name} has no value")


def unless_null(convert: Callable[[object], object], value: object) -> object:
    return None if value is None else convert(value)
