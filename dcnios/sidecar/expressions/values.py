"""Between the values of a record, which are as in JSON, and the objects that expressions compute with."""

from __future__ import annotations

from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from dcnios.sidecar.expressions import numbers, times
from dcnios.sidecar.others.exact_json import Number
from dcnios.sidecar.records.errors import quoted

_KINDS: dict[type, str] = {
    **dict.fromkeys((Number, Decimal, int, float), "Decimal"),
    **{str: "String", bool: "Boolean", dict: "Branch", list: "Array"},
    **{bytes: "ByteString", datetime: "DateTime", type(None): "null"},
}
_MOST_NAMED = 20


def kind_of(value: object) -> str:
    return _KINDS[type(value)]


def as_type(value: Any, kind: str, name: str) -> Any:
    """Takes a record's value, or one of the type Any. Null stays null, and `name` is for the message."""
    if value is None:
        return None
    found = _KINDS[type(value)]
    if kind == "Presence":
        return value
    if kind == "Any":
        return _decimal(value) if type(value) is Number else value
    if read := _READERS.get((found, kind)):
        try:
            return read(value)
        except ValueError as error:
            raise ValueError(f"{name} must be a {kind}, and {error}") from None
    if found != kind:
        raise ValueError(f"{name} must be {_a(kind)}, and is {described(value)}")
    return value


def recorded(value: Any, kind: str) -> Any:
    """The reverse of `as_type`, for a value that is known to be of this type."""
    if value is None or isinstance(value, (str, bool, dict, list)):
        return value
    if isinstance(value, datetime):
        return _day(value) if kind == "Date" else times.iso(value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, bytes):
        return b64encode(value).decode()
    return Number(format(value, "f") if isinstance(value, Decimal) else repr(value))


def result(text: str | None, name: str) -> int | None:
    """An attribute such as `exit_code`, as a number."""
    if text and not text.removeprefix("-").isdecimal():
        raise ValueError(f"{name} must be a whole number, and is {described(text)}")
    return int(text) if text else None


def follow(value: Any, path: Iterable[str]) -> Any:
    """Null if there is no such member."""
    for name in path:
        if type(value) is not dict:
            return None
        value = value.get(name)
    return value


def item(owner: Any, index: Any) -> Any:
    """A member that is not there is null. An array's item that is not there is an error."""
    if owner is None:
        return None
    if type(owner) is dict:
        return owner.get(as_type(index, "String", "a member's name"))
    items, position = as_type(owner, "Array", "what is indexed"), as_type(index, "Long", "an index")
    if not 0 <= position < len(items):
        raise ValueError(f"there is no item {position} in an array of {len(items)}")
    return items[position]


def csv_cell(row: Any, name: Any) -> Any:
    if type(row) is not dict:
        return None
    if as_type(name, "String", "a column's name") not in row:
        raise no_column(row, name)
    return row[name]


def no_column(row: dict[str, Any], name: str) -> ValueError:
    """Taking a misspelt column for null would filter out every record, or blank a field, in silence."""
    named = ", ".join(map(quoted, list(row)[:_MOST_NAMED]))
    advice = "If it may be left out, ask with msgExists"
    return ValueError(f"there is no column {quoted(name)} among {named}. {advice}")


def same(left: Any, right: Any) -> bool:
    """Of two values of the type Any. Taking "5" for unlike 5 would lose records in silence."""
    if left is None or right is None:
        return left is right
    if kind_of(left) != kind_of(right) or isinstance(left, (dict, list)):
        raise ValueError(f"{described(left)} cannot be compared with {described(right)}")
    return bool(left == right)


def described(value: Any) -> str:
    kind = kind_of(value)
    if kind in ("Branch", "Array"):
        return _a(kind)
    if kind == "String":
        return f"the text {quoted(value)}"
    return (
        "null" if value is None else str(value).lower() if kind == "Boolean" else recorded(value, kind)[:60]
    )


def _a(kind: str) -> str:
    return f"an {kind}" if kind == "Array" else f"a {kind}"


def _decimal(value: Any) -> Decimal:
    if isinstance(value, (Decimal, int)):
        return Decimal(value)
    return numbers.read_decimal(str(value))


def _long(value: Any) -> int:
    number = _decimal(value)
    if number != number.to_integral_value():
        raise ValueError(f"is {described(number)}")
    return int(number)


def _day(moment: datetime) -> str:
    if moment.time() != time():
        raise ValueError(f"{times.iso(moment)} has a time of day, and the field is a Date. Use toDate(…)")
    return moment.date().isoformat()


_READERS: dict[tuple[str, str], Callable[[Any], Any]] = {
    ("Decimal", "Decimal"): _decimal,
    ("Decimal", "Long"): _long,
    ("Decimal", "Double"): lambda value: numbers.double(_decimal(value)),
    ("String", "DateTime"): times.read_time,
    ("String", "ByteString"): lambda value: b64decode(value, validate=True),
}
