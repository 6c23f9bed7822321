"""Arithmetic that neither wraps around nor rounds unasked."""

from __future__ import annotations

import decimal
import math
import re
from collections.abc import Callable
from decimal import Context, Decimal, DecimalException, Inexact, InvalidOperation, Overflow, Underflow

from dcnios.sidecar.records.errors import quoted

MAX_DIGITS = 2000

_EXACT = Context(MAX_DIGITS, Emin=-MAX_DIGITS, Emax=MAX_DIGITS, traps=[Inexact, InvalidOperation])
# A quotient may never end. This is the precision of IEEE's decimal128.
_QUOTIENT = Context(34, Emin=-MAX_DIGITS, Emax=MAX_DIGITS, traps=[Overflow, Underflow, InvalidOperation])
_ROUNDING = Context(MAX_DIGITS, decimal.ROUND_HALF_UP, -MAX_DIGITS, MAX_DIGITS, traps=[InvalidOperation])
_MOST_PLACES = 100
_TOO_MANY_DIGITS = f"the result has more than {MAX_DIGITS} digits"
_LONG = re.compile(r"[+-]?[0-9]{1,100}")
_DECIMAL = re.compile(r"[+-]?(?:[0-9]{1,1000}(?:\.[0-9]{0,1000})?|\.[0-9]{1,1000})(?:[eE][+-]?[0-9]{1,3})?")


def long(number: int) -> int:
    if not -(1 << 63) <= number < 1 << 63:
        raise ValueError("the result is beyond the range of a Long")
    return number


def double(number: float | Decimal) -> float:
    result = float(Decimal(number) if isinstance(number, int) else number)
    if not math.isfinite(result):
        raise ValueError("the result is beyond the range of a Double")
    return result


def exact(operation: str, *operands: Decimal) -> Decimal:
    try:
        result: Decimal = getattr(_EXACT, operation)(*operands)
    except DecimalException:
        raise ValueError(_TOO_MANY_DIGITS) from None
    return result or result.copy_abs()


def _of_two(operation: Callable[[Decimal, Decimal], Decimal]) -> Callable[[Decimal, Decimal], Decimal]:
    """The same as `exact`, and quicker."""

    def apply(left: Decimal, right: Decimal) -> Decimal:
        try:
            result = operation(left, right)
        except DecimalException:
            raise ValueError(_TOO_MANY_DIGITS) from None
        return result or result.copy_abs()

    return apply


add, subtract, multiply = map(_of_two, (_EXACT.add, _EXACT.subtract, _EXACT.multiply))


def rounded(number: Decimal, places: int) -> Decimal:
    """Halves go away from zero, as on an invoice."""
    if not 0 <= places <= _MOST_PLACES:
        raise ValueError(f"round takes from 0 to {_MOST_PLACES} places, not {places}")
    try:
        result = number.quantize(Decimal((0, (1,), -places)), context=_ROUNDING)
    except DecimalException:
        raise ValueError(_TOO_MANY_DIGITS) from None
    return result or result.copy_abs()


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
    try:
        return exact("divide", left, right)
    except ValueError:
        pass
    try:
        return _QUOTIENT.divide(left, right)
    except DecimalException:
        raise ValueError(_TOO_MANY_DIGITS) from None


def remainder_decimal(left: Decimal, right: Decimal) -> Decimal:
    _check_divisor(right)
    return exact("remainder", left, right)


def divide_double(left: float, right: float) -> float:
    _check_divisor(right)
    return double(left / right)


def remainder_double(left: float, right: float) -> float:
    _check_divisor(right)
    return math.fmod(left, right)


def read_long(text: str) -> int:
    if not _LONG.fullmatch(text.strip()):
        raise ValueError(f"{quoted(text)} is not an integer")
    return long(int(text.strip()))


def read_decimal(text: str) -> Decimal:
    if not _DECIMAL.fullmatch(text.strip()):
        raise ValueError(f"{quoted(text)} is not a number")
    return Decimal(text.strip())


def _check_divisor(divisor: float | Decimal) -> None:
    if not divisor:
        raise ValueError("division by zero")
