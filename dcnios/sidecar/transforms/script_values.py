"""Converts between a record's values, which are as in JSON, and the Python objects that a script works with.

Both directions copy, so that a script shares nothing with other steps. A failure is a ValidationError.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal, getcontext
from functools import cached_property, lru_cache
from typing import Any, Optional, Union

from dcnios.sidecar.expressions.conversions import as_type, recorded
from dcnios.sidecar.expressions.functions import MAX_DIGITS
from dcnios.sidecar.types.dates import CACHE_ENTRIES, parse_iso
from dcnios.sidecar.types.exact_json import (
    MAX_NESTING,
    TOO_DEEP,
    ValidationError,
    is_number,
    number_text,
    to_text,
)

Shape = Union[str, dict[Optional[str], "Shape"], list["Shape"], tuple[str]]
"""A shape is a simple type's name; members, with None for all others; an array's item; or a named type."""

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
_PYTHON_PRECISION = 28
_LOWEST, _HIGHEST = -(10**_PYTHON_PRECISION), 10**_PYTHON_PRECISION


class _Spelt:
    """This is a value that we would spell otherwise than its record did, such as a time with nanoseconds."""

    original: Any = None

    def __copy__(self) -> _Spelt:
        return self

    def __deepcopy__(self, _: object) -> _Spelt:
        return self


_SPELT = {
    base: type(base.__name__, (_Spelt, base), {}) for base in (int, float, Decimal, bytes, date, datetime)
}


class _TooDeep(ValidationError):
    """The nesting may have no end, which the path shows on the way out."""


class Converter:
    """A converter copies the values of one shape."""

    def __init__(self, shape: Shape, named: Mapping[str, Shape]) -> None:
        while isinstance(shape, tuple):
            shape = named[shape[0]]
        self._shape, self._named = shape, named
        self.kind = shape if isinstance(shape, str) else "Branch" if isinstance(shape, dict) else "Array"
        self.same = {type(None), *(each for each in (str, bool) if each in _TAKEN[self.kind][0])}
        """Values of these types are the same in a record and in a script."""
        self.takes_int, self.takes_decimal = self.kind in (ANY, "Long"), self.kind in (ANY, "Decimal")
        self.takes_dict = self.kind in (ANY, "Branch")

    @cached_property
    def _members(self) -> tuple[dict[Any, Converter], Converter, set[type]]:
        """These convert the listed members and all others. No member converts the types in the set."""
        shape = self._shape
        shapes = shape if isinstance(shape, dict) else {None: shape[0] if isinstance(shape, list) else ANY}
        listed = {name: _ANY if of == ANY else Converter(of, self._named) for name, of in shapes.items()}
        same = set.intersection(*(each.same for each in listed.values()))
        return listed, listed.pop(None), same

    def member(self, name: str) -> Converter:
        listed, others, _ = self._members
        return listed.get(name, others)

    def copied(self, owner: Any, convert: Callable[[Any, Converter, int], Any], depth: int = 1) -> Any:
        """Copy a branch or array. `convert` is the direction, which the commonest values do not need."""
        if depth >= MAX_NESTING:
            raise _TooDeep(TOO_DEEP)
        listed, others, same = self._members
        is_branch = isinstance(owner, dict)
        copy: Any = dict(owner) if is_branch else list(owner)
        for key, value in copy.items() if is_branch else enumerate(copy):
            if type(key) is not str and is_branch and not isinstance(key, str):
                raise ValidationError(f"expected a str as each key, found {type_of(key)}")
            if (of := type(value)) in same:
                continue
            inner = listed.get(key, others) if listed else others
            if of is int and inner.takes_int and _LOWEST < value < _HIGHEST:
                continue
            if of is Decimal and inner.takes_decimal:
                text = to_text(value)
                # A short, plain fraction is the same on both sides, unless it is a negative zero.
                if (
                    "." in text
                    and len(text) <= _PYTHON_PRECISION
                    and "E" not in text
                    and (value or text[0] != "-")
                ):
                    continue
            try:
                if of is dict and inner.takes_dict:
                    copy[key] = inner.copied(value, convert, depth + 1)
                elif of not in inner.same:
                    copy[key] = convert(value, inner, depth + 1)
            except ValidationError as error:
                raise _in_member(error, owner, key) from None
        return copy


_ANY = Converter(ANY, {})


def for_script(value: Any, converter: Converter, depth: int) -> Any:
    kind = converter.kind
    try:
        if kind in ("Date", "DateTime") and type(value) is str:
            return _time_for_script(value, kind)
        if kind == ANY and is_number(value):
            kind = "Long" if number_text(value).lstrip("-").isdigit() else "Decimal"
        typed = as_type(value, "DateTime" if kind == "Date" else kind, "the value")
    except ValueError as error:
        raise ValidationError(str(error)) from None
    if isinstance(typed, (dict, list)):
        return converter.copied(typed, for_script, depth)
    if kind == "ByteString":
        return typed if _as_recorded(typed) == value else _spelt(typed, value)
    _make_room_for(text := number_text(value))
    return typed if number_text(_as_recorded(typed)) == text else _spelt(typed, value)


def from_script(value: Any, converter: Converter, depth: int) -> Any:
    taken, wanted = _TAKEN[converter.kind]
    if type(value) not in taken and next((b for b in _BASES if isinstance(value, b)), None) not in taken:
        raise ValidationError(f"expected {wanted}, found {type_of(value)}")
    if isinstance(value, (dict, list, tuple)):
        return converter.copied(value, from_script, depth)
    is_untouched = isinstance(value, _Spelt) and value.original is not None
    return value.original if is_untouched else _as_recorded(value)


def type_of(value: object) -> str:
    """Never show the value itself, which may be a secret."""
    return "None" if value is None else f"a value of the type {type(value).__name__}"


def _in_member(error: ValidationError, owner: Any, key: Any) -> ValidationError:
    """Add the key to the error's path. A path without end is cut where it returns to the owner."""
    error.inside(key)
    if isinstance(error, _TooDeep):
        value = owner
        for length, step in enumerate(error.path, 1):
            if (value := value[step]) is owner:
                return _TooDeep("this value holds itself", *error.path[:length])
    return error


def _make_room_for(number: str) -> None:
    """Keep Python from rounding sums and products of a long number, unless the script wants few digits."""
    context = getcontext()
    if _PYTHON_PRECISION <= context.prec < len(number.lstrip("-0.").replace(".", "")):
        context.prec = 2 * len(number)


@lru_cache(CACHE_ENTRIES)
def _time_for_script(text: str, kind: str) -> date:
    moment = as_type(text, "DateTime", "the value")
    typed = date.fromisoformat(recorded(moment, kind)) if kind == "Date" else parse_iso(text)
    return typed if recorded(typed, ANY) == text else _spelt(typed, text)


def _as_recorded(value: Any) -> Any:
    """A subclass, such as an enum, is spelt as its base is."""
    if isinstance(value, datetime):
        if (offset := value.utcoffset()) is None:
            raise ValidationError("expected a datetime with a time zone, found a naive one. Give it a tzinfo")
        if offset and offset % timedelta(minutes=1):  # ISO 8601 has no such offset.
            value = value.astimezone(timezone.utc)
    elif isinstance(value, (Decimal, int)):
        value = Decimal(value)
        if not value.is_finite():
            raise ValidationError(f"expected a finite number, found {value}")
        if abs(value.adjusted()) > MAX_DIGITS:
            raise ValidationError(f"expected a number of at most {MAX_DIGITS} digits, found a longer one")
        value = value or value.copy_abs()
    elif isinstance(value, float):
        if not math.isfinite(value):
            raise ValidationError(f"expected a finite number, found {value}")
        value = float(value)
    elif isinstance(value, str):
        return str.__str__(value)
    return recorded(bytes(value) if isinstance(value, bytearray) else value, ANY)


def _spelt(value: Any, original: Any) -> Any:
    kind: Any = _SPELT[type(value)]
    spelt = kind.fromisoformat(value.isoformat()) if isinstance(value, date) else kind(value)
    spelt.original = original
    return spelt
