"""Converts between the values of a record, which are as in JSON, and those that expressions compute with.

Null may be compared and passed on, but not computed with.
"""

from __future__ import annotations

from base64 import b64decode, b64encode
from collections.abc import Callable, Mapping
from datetime import date, datetime
from decimal import Clamped, Decimal, DecimalException
from types import MappingProxyType
from typing import Any, NoReturn

from dcnios.sidecar.codecs.errors import quoted
from dcnios.sidecar.codecs.table.names import column_named
from dcnios.sidecar.codecs.typed_json import TypedJsonCodec
from dcnios.sidecar.expressions import functions
from dcnios.sidecar.types.exact_json import SpelledNumber, ValidationError, number_text, parse_number, to_text
from dcnios.sidecar.types.flags import FLAGS

NO_BRANCH: Mapping[str, Any] = MappingProxyType({})
"""This stands for a branch that is not there, so that each of its fields is null."""

_KINDS: dict[type, str] = {
    **dict.fromkeys((SpelledNumber, Decimal, int, float), "Decimal"),
    **dict.fromkeys((datetime, functions.FineTime), "DateTime"),
    **{str: "String", bool: "Boolean", dict: "Branch", list: "Array"},
    **{bytes: "ByteString", type(None): "null"},
}
_MOST_NAMED = 20


def kind_of(value: object) -> str:
    return _KINDS[type(value)]


def as_type(value: Any, kind: str, name: str) -> Any:
    """Read a record's value, or one of the type Any, as this type. Null stays null."""
    if value is None or kind == "Any":
        return value
    found = _KINDS[type(value)]
    if read := _READERS.get((found, kind)):
        try:
            return read(value)
        except ValueError as error:
            raise ValueError(f"{name} must be a {kind}, and {error}") from None
    if found != kind:
        raise ValueError(f"{name} must be {_a(kind)}, and is {described(value)}")
    return value


def as_cell(value: Any, kind: str, name: str) -> Any:
    """Read a value as the text that a CSV file would hold, since another step may have set it."""
    if kind_of(value) in ("Decimal", "Boolean"):
        return str(value).lower() if type(value) is bool else number_text(value)
    return as_type(value, kind, name)


def required(value: Any, kind: str, name: str) -> Any:
    return absent(name) if value is None else value if kind == "Any" else as_type(value, kind, name)


def absent(name: str) -> NoReturn:
    raise ValueError(f"{name} has no value")


def unless_null(convert: Callable[[object], object], value: object) -> object:
    return None if value is None else convert(value)


def recorded(value: Any, kind: str) -> Any:
    """Return a computed value of this type as a record holds it."""
    if (type(value) is Decimal and "E" not in to_text(value)) or type(value) is str or type(value) is int:
        return value
    if isinstance(value, Decimal):
        return parse_number(format(_decimal(value), "f"))
    if isinstance(value, datetime):
        return functions.day_text(value) if kind == "Date" else functions.iso(value)
    if isinstance(value, float):
        return parse_number(repr(value))
    if isinstance(value, date):
        return value.isoformat()
    return b64encode(value).decode() if isinstance(value, bytes) else value


def _recording(name: str) -> Callable[[Decimal, Decimal], Any]:
    """Return an operation whose result is `recorded`. Few need a change, and printing each to see is slow."""
    context = functions.EXACT.copy()
    # With these limits, a result that has a positive exponent is an error.
    context.Emax, context.clamp, context.traps[Clamped] = context.prec - 1, 1, True
    plainly, in_general = getattr(context, name), getattr(functions, name)

    def apply(left: Decimal, right: Decimal) -> Any:
        try:
            result = plainly(left, right)
        except DecimalException:
            return recorded(in_general(left, right), "Decimal")
        return result or result.copy_abs()

    return apply


recorded_add, recorded_subtract, recorded_multiply = map(_recording, ("add", "subtract", "multiply"))


def result(text: str | None, name: str) -> int | None:
    """Read an attribute such as `exit_code` as a number."""
    if text and not text.removeprefix("-").isdecimal():
        raise ValueError(f"{name} must be a whole number, and is {described(text)}")
    return int(text) if text else None


def read_flag(text: str) -> bool:
    if (flag := FLAGS.get(text.strip().lower())) is None:
        raise ValueError(f"{quoted(text)} is not true or false")
    return flag


def item(owner: Any, index: Any) -> Any:
    """Return a member, which is null if it is not there, or an array's item, which must be there."""
    if owner is None:
        return None
    if type(owner) is dict:
        return owner.get(as_type(index, "String", "a member's name"))
    items, position = as_type(owner, "Array", "what is indexed"), as_type(index, "Long", "an index")
    if not 0 <= position < len(items):
        raise ValueError(f"there is no item {position} in an array of {len(items)}")
    return items[position]


def csv_cell(row: Any, name: Any) -> Any:
    """Return a cell. If a misspelt column were null, records would be left out or blanked in silence."""
    if type(row) is not dict:
        return None
    if (column := column_named(as_type(name, "String", "a column's name"), row)) is None:
        named = ", ".join(map(quoted, list(row)[:_MOST_NAMED]))
        advice = "If it may be left out, ask with msgExists"
        raise ValueError(f"there is no column {quoted(name)} among {named}. {advice}")
    return row[column]


def optional_cell(row: Any, name: Any) -> Any:
    """Return a cell, or null if the row has no such column."""
    return (
        row.get(column_named(as_type(name, "String", "a column's name"), row)) if type(row) is dict else None
    )


def same(left: Any, right: Any) -> bool:
    """Compare two values of the type Any. Taking "5" for unlike 5 would lose records in silence."""
    if left is None or right is None:
        return left is right
    if kind_of(left) != kind_of(right) or isinstance(left, (dict, list)):
        raise ValueError(f"{described(left)} cannot be compared with {described(right)}")
    return bool(left == right)


def orderable(value: Any) -> Any:
    """Return a value of the type Any, if it is null, a number or text."""
    if kind_of(value) not in ("null", "Decimal", "String", "DateTime"):
        raise ValueError(f"{described(value)} is neither a number nor text")
    return value


def described(value: Any) -> str:
    kind = kind_of(value)
    if kind in ("Branch", "Array"):
        return _a(kind)
    if kind == "String":
        return f"the text {quoted(value)}"
    if kind in ("null", "Boolean"):
        return "null" if value is None else str(value).lower()
    return (number_text(value) if isinstance(value, Decimal) else str(recorded(value, kind)))[:60]


def _a(kind: str) -> str:
    return f"an {kind}" if kind == "Array" else f"a {kind}"


def _decimal(value: Any) -> Decimal:
    if type(value) is SpelledNumber:  # Its size has not been checked.
        return functions.read_decimal(value.text)
    return Decimal(repr(value) if type(value) is float else value)


def _long(value: Any) -> int:
    number = _decimal(value)
    if number != number.to_integral_value():
        raise ValueError(f"is {described(number)}")
    return int(number)


_READERS: dict[tuple[str, str], Callable[[Any], Any]] = {
    ("Decimal", "Decimal"): _decimal,
    ("Decimal", "Long"): _long,
    ("Decimal", "Double"): lambda value: functions.double(_decimal(value)),
    ("String", "DateTime"): functions.read_time,
    ("String", "ByteString"): lambda value: b64decode(value, validate=True),
}


def checked(value: Any, shown: str, types: Mapping[str, tuple[str, Any]]) -> Any:
    """Return a value that is null or of the first of the types. A failure is a ValueError."""
    try:
        if value is not None:
            TypedJsonCodec(types, ()).check(value, next(iter(types)))
    except ValidationError as error:
        raise ValueError(error.at(f"the value does not fit {shown}")) from None
    return value
