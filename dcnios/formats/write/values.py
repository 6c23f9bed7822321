"""The expression that builds the run-time writer of a part's value."""

from dcnios.formats.date_patterns import date_tokens
from dcnios.formats.generate.module import constant
from dcnios.formats.grammar import (
    BinaryIntegerType,
    BytesType,
    DateType,
    DecimalType,
    IntegerType,
    StringType,
    ValueType,
)
from dcnios.sidecar.writing.dates import LETTERS


def value_writer(value: ValueType) -> str:
    """Raises ValueError."""
    match value:
        case StringType():
            return "writing_values.Value()"
        case BytesType(as_hex):
            return f"writing_values.Bytes({as_hex})"
        case BinaryIntegerType(byte_order):
            return f"writing_numbers.BinaryInteger({byte_order == 'little'})"
        case IntegerType(base, bits):
            return "writing_numbers.Integer" + constant((base, bits))
        case DecimalType():
            return f"writing_numbers.{'Decimal' if value.exact else 'Double'}" + _decimal_arguments(value)
        case DateType():
            return f"writing_dates.Date({constant(_written_tokens(value.formats[0]))})"


def _decimal_arguments(value: DecimalType) -> str:
    point = "" if value.implied_point else value.point
    grouping = value.grouping if value.use_grouping else ""
    rounds = value.most_digits is not None
    if value.precision is None:
        return constant((point, grouping, value.fewest_digits, value.most_digits, rounds))
    return constant((point, grouping, value.precision, value.precision, rounds))


def _written_tokens(pattern: str) -> tuple[tuple[str, str], ...]:
    tokens = date_tokens(pattern)
    for letters, _ in tokens:
        if letters[:1] not in LETTERS:
            raise ValueError(f"'{letters}' in a date pattern cannot be written.")
    return tokens
