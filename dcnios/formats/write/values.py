"""The expression that builds the run-time writer of a part's value."""

import re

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

_DATE_TOKEN = re.compile(
    r"(?s)(?P<letters>(?:pp)?([A-Za-z])\2*)|'(?P<quoted>(?:[^']|'')*)'|[\[\]]|(?P<other>.)"
)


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
            return f"writing_dates.Date({constant(_date_tokens(value.formats[0]))})"


def formula_type(value: ValueType) -> str:
    match value:
        case StringType() | BytesType(as_hex=True):
            return "String"
        case BytesType():
            return "ByteString"
        case IntegerType() | BinaryIntegerType():
            return "Long"
        case DecimalType():
            return "Decimal" if value.exact else "Double"
        case DateType():
            return "DateTime"


def _decimal_arguments(value: DecimalType) -> str:
    point = "" if value.implied_point else value.point
    grouping = value.grouping if value.use_grouping else ""
    rounds = value.most_digits is not None
    if value.precision is None:
        return constant((point, grouping, value.fewest_digits, value.most_digits, rounds))
    return constant((point, grouping, value.precision, value.precision, rounds))


def _date_tokens(pattern: str) -> tuple[tuple[str, str], ...]:
    """Optional sections are always written."""
    tokens = []
    for token in _DATE_TOKEN.finditer(pattern):
        if letters := token["letters"]:
            if letters[0] not in LETTERS:
                raise ValueError(f"'{letters}' in a date pattern cannot be written.")
            tokens.append((letters, ""))
        elif token["quoted"] is not None:
            tokens.append(("", token["quoted"].replace("''", "'") or "'"))
        elif token["other"]:
            tokens.append(("", token["other"]))
    return tuple(tokens)
