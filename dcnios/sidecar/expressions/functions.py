"""Implements the functions of expressions on numbers, text and times. Every time has an offset."""

from __future__ import annotations

import decimal
import math
import operator
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone
from decimal import Context, Decimal, DecimalException, Inexact, InvalidOperation, Overflow, Underflow
from functools import lru_cache
from typing import Any

from dcnios.sidecar.codecs.errors import quoted
from dcnios.sidecar.types.dates import CACHE_ENTRIES, format_iso, parse_iso
from dcnios.sidecar.types.exact_json import to_decimal as to_decimal
from dcnios.sidecar.types.numbers import MAX_NUMBER_LENGTH, DecimalType, IntegerType

MAX_DIGITS = 2000
MAX_TEXT_LENGTH = 1 << 24

EXACT = Context(MAX_DIGITS, Emin=-MAX_DIGITS, Emax=MAX_DIGITS, traps=[Inexact, InvalidOperation])
# A quotient may never end. This is the precision of IEEE's decimal128.
_QUOTIENT = Context(34, Emin=-MAX_DIGITS, Emax=MAX_DIGITS, traps=[Overflow, Underflow, InvalidOperation])
_ROUNDING = Context(MAX_DIGITS, decimal.ROUND_HALF_UP, -MAX_DIGITS, MAX_DIGITS, traps=[InvalidOperation])
_MOST_PLACES = 100
_LAST_PLACE = [Decimal((0, (1,), -places)) for places in range(_MOST_PLACES + 1)]
TOO_MANY_DIGITS = f"the result has more than {MAX_DIGITS} digits"
UP_TO_SPACE = "".join(map(chr, range(0x21)))
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_MIDNIGHT = time()
_UP_TO_MICROSECONDS = len("2020-08-20T14:30:00.123456")
_FINER_DIGITS = re.compile(r"[0-9]*[1-9]")
_parse_integer, _parse_decimal = IntegerType().parse, DecimalType().parse


def long(number: int) -> int:
    if not -(1 << 63) <= number < 1 << 63:
        raise ValueError("the result is beyond the range of a Long")
    return number


def double(number: float | Decimal) -> float:
    result = float(Decimal(number) if isinstance(number, int) else number)
    if not math.isfinite(result):
        raise ValueError("the result is beyond the range of a Double")
    return result


def _of_two(operation: Callable[[Decimal, Decimal], Decimal]) -> Callable[[Decimal, Decimal], Decimal]:
    """Make an operation fail in our words, and never give a negative zero."""

    def apply(left: Decimal, right: Decimal) -> Decimal:
        try:
            result = operation(left, right)
        except DecimalException:
            raise ValueError(TOO_MANY_DIGITS) from None
        return result or result.copy_abs()

    return apply


add, subtract, multiply = map(_of_two, (EXACT.add, EXACT.subtract, EXACT.multiply))
_divide, _remainder = map(_of_two, (EXACT.divide, EXACT.remainder))
_round, _divide_roughly = map(_of_two, (_ROUNDING.quantize, _QUOTIENT.divide))


def rounded(number: Decimal, places: int) -> Decimal:
    """Round halves away from zero, as on an invoice."""
    if not 0 <= places <= _MOST_PLACES:
        raise ValueError(f"round takes from 0 to {_MOST_PLACES} places, not {places}")
    return _round(number, _LAST_PLACE[places])


def bit(position: int) -> int:
    if not 0 <= position <= 63:
        raise ValueError(f"bits are numbered from 0 to 63, not {position}")
    return position


def divide_long(left: int, right: int) -> int:
    """Round the quotient towards zero, as Java does."""
    _check_divisor(right)
    quotient = abs(left) // abs(right)
    return long(quotient if (left < 0) == (right < 0) else -quotient)


def remainder_long(left: int, right: int) -> int:
    _check_divisor(right)
    remainder = abs(left) % abs(right)
    return -remainder if left < 0 else remainder


def divide_decimal(left: Decimal, right: Decimal) -> Decimal:
    _check_divisor(right)
    with suppress(ValueError):
        return _divide(left, right)
    return _divide_roughly(left, right)


def remainder_decimal(left: Decimal, right: Decimal) -> Decimal:
    _check_divisor(right)
    return _remainder(left, right)


def divide_double(left: float, right: float) -> float:
    _check_divisor(right)
    return double(left / right)


def remainder_double(left: float, right: float) -> float:
    _check_divisor(right)
    return math.fmod(left, right)


def read_long(text: str) -> int:
    if len(text) < 19 and text.isdigit() and text.isascii():
        return int(text)
    return long(int(_spelling(_parse_integer, text, "an integer")))


def read_decimal(text: str) -> Decimal:
    if (
        len(text) < MAX_NUMBER_LENGTH
        and text.isascii()
        and text.removeprefix("-").replace(".", "", 1).isdigit()
    ):
        return to_decimal(text)
    return Decimal(_spelling(_parse_decimal, text, "a number"))


def _spelling(parse: Callable[[str], str | None], text: str, wanted: str) -> str:
    with suppress(ValueError):
        if number := parse(text.strip()):
            return number
    raise ValueError(f"{quoted(text)} is not {wanted}")


def _check_divisor(divisor: float | Decimal) -> None:
    if not divisor:
        raise ValueError("division by zero")


def replaced(text: str, old: str, new: str) -> str:
    # Nested replacements multiply a length, so it is checked before the memory is taken.
    if len(new) > len(old):
        check_length(len(text) + text.count(old) * (len(new) - len(old)))
    return text.replace(old, new)


def check_length(length: int) -> None:
    if length > MAX_TEXT_LENGTH:
        raise ValueError(f"the result has more than {MAX_TEXT_LENGTH} characters")


def substring(text: str, start: int, length: int) -> str:
    if start < 0 or length < 0 or start + length > len(text):
        raise ValueError(f"{quoted(text)} has no substring of length {length} at position {start}")
    return text[start : start + length]


def byte(data: bytes, position: int) -> int:
    if not 0 <= position < len(data):
        raise ValueError(f"there is no position {position} in a byte string of length {len(data)}")
    return data[position]


def _comparison(compare: Callable[[Any, Any], bool]) -> Callable[[datetime, Any], bool]:
    def key(moment: datetime) -> tuple[timedelta, str]:
        return moment - _EPOCH, getattr(moment, "finer_digits", "")

    return lambda left, right: (
        compare(key(left), key(right)) if isinstance(right, datetime) else NotImplemented
    )


class FineTime(datetime):
    """This time has digits beyond the microseconds, which a datetime would drop."""

    finer_digits = ""
    __hash__ = datetime.__hash__
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)

    def __reduce_ex__(self, _: object) -> tuple[Any, ...]:
        return read_time, (iso(self),)


def with_finer_digits(moment: datetime, digits: str) -> FineTime:
    fine = FineTime.combine(moment.date(), moment.timetz())
    fine.finer_digits = digits
    return fine


def read_time(text: str) -> datetime:
    moment = parse_iso(text)
    if (
        len(text) > _UP_TO_MICROSECONDS
        and text[19] == "."
        and text[20:26].isdigit()
        and (finer := _FINER_DIGITS.match(text, _UP_TO_MICROSECONDS))
    ):
        return with_finer_digits(moment, finer[0])
    return moment


@lru_cache(CACHE_ENTRIES)
def read_day(text: str) -> datetime:
    return midnight(parse_iso(text))


def midnight(moment: datetime) -> datetime:
    """Return the day as it is at the time's own offset."""
    return datetime(moment.year, moment.month, moment.day, 0, 0, 0, 0, timezone.utc)


def created(year: int, month: int, day: int, hour: int, minute: int, second: int) -> datetime:
    try:
        return datetime(year, month, day, hour, minute, second, tzinfo=timezone.utc)
    except (ValueError, OverflowError):
        spelt = f"{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}"
        raise ValueError(f"there is no such time as {spelt}") from None


def shifted(moment: datetime, seconds: int) -> datetime:
    try:
        later = moment + timedelta(0, seconds)
    except OverflowError:
        raise ValueError("the result is outside the years 1 to 9999") from None
    return with_finer_digits(later, moment.finer_digits) if type(moment) is FineTime else later


def epoch_second(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(seconds=1)


def iso(moment: datetime) -> str:
    if type(moment) is not FineTime:
        return format_iso(moment)
    offset = format_iso(moment.replace(microsecond=1))[_UP_TO_MICROSECONDS:]
    return moment.isoformat(timespec="microseconds")[:_UP_TO_MICROSECONDS] + moment.finer_digits + offset


def day_text(moment: datetime) -> str:
    if moment.time() != _MIDNIGHT or type(moment) is FineTime:
        raise ValueError(f"{iso(moment)} has a time of day, and the field is a Date. Use toDate(…)")
    return moment.date().isoformat()


@lru_cache(CACHE_ENTRIES)
def recorded_day(text: str) -> str:
    """Do `read_day` and `day_text` in one step. A plain day stays as it is."""
    try:
        if len(text) == 10 and text[4] == text[7] == "-" and date.fromisoformat(text):
            return text
    except ValueError:
        pass
    return parse_iso(text).date().isoformat()
