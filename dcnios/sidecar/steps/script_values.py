"""Between a record's values, which are as in JSON, and the Python objects that a script works with."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from functools import partial
from typing import Any, Optional, Union

from dcnios.sidecar.expressions.numbers import MAX_DIGITS
from dcnios.sidecar.expressions.values import as_type, recorded
from dcnios.sidecar.others.exact_json import TOO_DEEP, Misfit, Number
from dcnios.sidecar.others.streams import MAX_NESTING

Shape = Union[str, dict[Optional[str], "Shape"], list["Shape"], tuple[str]]
"""A simple type's name; members, with None for all others; an array's item; or a named type."""

ANY = "Any"
_TAKEN: dict[str, tuple[tuple[type, ...], str]] = {
    "String": ((str,), "a str"),
    "Boolean": ((bool,), "a bool"),
    "Long": ((int,), "an int"),
    "Decimal": ((Decimal, int), "a Decimal or an int"),
    "Double": ((float, Decimal, int), "a float"),
    "Date": ((date,), "a date"),
    "DateTime": ((datetime,), "a datetime"),
    "ByteString": ((bytes, bytearray), "bytes"),
    "Branch": ((dict,), "a dict"),
    "Array": ((list, tuple), "a list"),
    ANY: (
        (str, bool, int, Decimal, float, datetime, date, bytes, bytearray, dict, list, tuple),
        "a str, bool, int, Decimal, float, date, datetime, bytes, list, dict or None",
    ),
}
_BASES = _TAKEN[ANY][0]


class _Spelt:
    """A value that we would spell otherwise than its record did, such as a time with nanoseconds."""

    spelling: str | None = None

    def __copy__(self) -> _Spelt:
        return self

    def __deepcopy__(self, _: object) -> _Spelt:
        return self


_SPELT = {
    base: type(base.__name__, (_Spelt, base), {}) for base in (int, float, Decimal, bytes, date, datetime)
}


class Values:
    """A failure is a Misfit. Both directions copy, so a script shares nothing with other steps."""

    def __init__(self, named: Mapping[str, Shape]) -> None:
        self._named = named

    def for_script(self, value: Any, shape: Shape, depth: int = 0) -> Any:
        if value is None or (type(value) is str and shape in ("String", ANY)):
            return value
        shape, kind = self._resolved(shape)
        try:
            typed = as_type(value, "DateTime" if kind == "Date" else kind, "the value")
            if isinstance(typed, (dict, list)):
                return _each(typed, shape, depth, partial(self.for_script, depth=depth + 1))
            if kind == "Date":
                typed = date.fromisoformat(recorded(typed, kind))
        except ValueError as error:
            raise Misfit(str(error)) from None
        if kind == ANY and type(value) is Number and value.lstrip("-").isdigit():
            typed = int(typed)
        return typed if isinstance(typed, bool) or _spelling(typed) == value else _spelt(typed, value)

    def from_script(self, value: Any, shape: Shape, owners: tuple[int, ...] = ()) -> Any:
        if value is None or (type(value) is str and shape in ("String", ANY)):
            return value
        shape, kind = self._resolved(shape)
        taken, wanted = _TAKEN[kind]
        base = (
            type(value) if type(value) in taken else next((b for b in _BASES if isinstance(value, b)), None)
        )
        if base not in taken:
            raise Misfit(f"expected {wanted}, found {type_of(value)}")
        if isinstance(value, (dict, list, tuple)):
            if id(value) in owners:
                raise Misfit("this value holds itself")
            around = (*owners, id(value))
            return _each(value, shape, len(owners), partial(self.from_script, owners=around))
        return (isinstance(value, _Spelt) and value.spelling) or _spelling(value)

    def _resolved(self, shape: Shape) -> tuple[Shape, str]:
        while isinstance(shape, tuple):
            shape = self._named[shape[0]]
        return shape, shape if isinstance(shape, str) else "Branch" if isinstance(shape, dict) else "Array"


def type_of(value: object) -> str:
    """Never the value itself, which may be a secret."""
    return "None" if value is None else f"a value of the type {type(value).__name__}"


def _each(owner: Any, shape: Shape, depth: int, convert: Callable[[Any, Shape], Any]) -> Any:
    if depth >= MAX_NESTING:
        raise Misfit(TOO_DEEP)
    is_branch = isinstance(owner, dict)
    shapes: Any = shape if isinstance(shape, dict) else {None: shape[0] if isinstance(shape, list) else ANY}
    others = shapes[None]
    converted = {}
    for key, value in owner.items() if is_branch else enumerate(owner):
        if is_branch and not isinstance(key, str):
            raise Misfit(f"expected a str as each key, found {type_of(key)}")
        try:
            converted[key] = convert(value, shapes.get(key, others))
        except Misfit as error:
            raise error.inside(key) from None
    return converted if is_branch else list(converted.values())


def _spelling(value: Any) -> Any:
    """A subclass, such as an enum, is spelt as its base is."""
    if isinstance(value, Decimal):
        if not value.is_finite():
            raise Misfit(f"expected a finite number, found {value}")
        if abs(value.adjusted()) > MAX_DIGITS:
            raise Misfit(f"expected a number of at most {MAX_DIGITS} digits, found a longer one")
        value = value or value.copy_abs()
    elif isinstance(value, float):
        if not math.isfinite(value):
            raise Misfit(f"expected a finite number, found {value}")
        value = float(value)
    elif isinstance(value, datetime):
        if (offset := value.utcoffset()) is None:
            raise Misfit("expected a datetime with a time zone, found a naive one. Give it a tzinfo")
        if offset % timedelta(minutes=1):  # ISO 8601 has no such offset.
            value = value.astimezone(timezone.utc)
    elif isinstance(value, int) and not isinstance(value, bool):
        return _spelling(Decimal(value))
    elif isinstance(value, str):
        return str.__str__(value)
    return recorded(bytes(value) if isinstance(value, bytearray) else value, ANY)


def _spelt(value: Any, spelling: str) -> Any:
    kind: Any = _SPELT[type(value)]
    spelt = kind.fromisoformat(value.isoformat()) if isinstance(value, date) else kind(value)
    spelt.spelling = spelling
    return spelt
