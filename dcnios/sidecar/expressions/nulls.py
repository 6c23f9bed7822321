"""Null may be compared and passed on, but not computed with."""

from __future__ import annotations

from collections.abc import Callable


def present(value: object, name: str) -> object:
    if value is None:
        raise ValueError(f"{name} has no value")
    return value


def unless_null(convert: Callable[[object], object], value: object) -> object:
    return None if value is None else convert(value)
