"""Arithmetic that neither wraps around nor rounds unasked."""

from __future__ import annotations

import decimal
import math
from collections.abc import Callable
from contextlib import suppress
from decimal import Context, Decimal, DecimalException, Inexact, InvalidOperation, Overflow, Underflow

from dcnios.sidecar.records.errors import quoted
from dcnios.sidecar.types.exact_json import to_decimal as to_decimal
from dcnios.sidecar.types.numbers import MAX_NUMBER_LENGTH, DecimalType, IntegerType

MAX_DIGITS = 2000

_EXACT = Context(MAX_DIGITS, Emin=-MAX_DIGITS, Emax=MAX_DIGITS, traps=[Inexact, InvalidOperation])
# A quotient may never end. This is the precision of IEEE's decimal128.
_QUOTIENT = Context(34, Emin=-MAX_DIGITS, Emax=MAX_DIGITS, traps=[Overflow, Underflow, InvalidOperation])
_ROUNDING = Context(MAX_DIGITS, decimal.ROUND_HALF_UP, -MAX_DIGITS, MAX_DIGITS, traps=[InvalidOperation])
_MOST_PLACES = 100
_LAST_PLACE = [Decimal((0, (1,), -places)) for places in range(_MOST_PLACES + 1)]
_TOO_MANY_DIGITS = f"the result has more than {MAX_DIGITS} digits"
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
            raise ValueError(_TOO_MANY_DIGITS) from None
        return result or result.copy_abs()

    return apply


add, subtract, multiply = map(_of_two, (_EXACT.add, _EXACT.subtract, _EXACT.multiply))
_divide, _remainder = map(_of_two, (_EXACT.divide, _EXACT.remainder))
_round, _divide_roughly = map(_of_two, (_ROUNDING.quantize, _QUOTIENT.divide))


def rounded(number: Decimal, places: int) -> Decimal:
    """Halves go away from zero, as on an invoice."""
    if not 0 <= places <= _MOST_PLACES:
        raise ValueError(f"round takes from 0 to {_MOST_PLACES} places, not {places}")
    return _round(number, _LAST_PLACE[places])


def bit(position: int) -> int:
    if not 0 <= position <= 63:
        raise ValueError(f"bits are numbered from 0 to 63, not {position}")
    return position


def divide_long(left: int, right: int) -> int:
    """Towards zero, as in Java."""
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
