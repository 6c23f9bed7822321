"""A record's formulas as Python over `values`, the list of its parts' values so far."""

from collections.abc import Sequence
from dataclasses import replace

from dcnios.formats.expressions.formula import Formula, compile_formula
from dcnios.formats.grammar import (
    BinaryIntegerType,
    BytesType,
    DateType,
    DecimalType,
    Expression,
    IntegerType,
    Part,
    ValueType,
)


def compile_over(expression: Expression, parts: Sequence[Part], wanted: str) -> Formula:
    """Raises ValueError with what is wrong."""
    types = {part.name: _operand_type(part.value) for part in parts}
    names = {
        part.name: (f"_operand({types[part.name]!a}, values[{index}])", types[part.name])
        for index, part in enumerate(parts)
    }
    formula = compile_formula(expression.source, names, wanted)
    helper = "from dcnios.sidecar.records.operands import operand as _operand"
    return replace(formula, imports=(*formula.imports, helper))


def _operand_type(value: ValueType) -> str:
    match value:
        case IntegerType() | BinaryIntegerType():
            return "Long"
        case DecimalType(exact=exact):
            return "Decimal" if exact else "Double"
        case DateType():
            return "DateTime"
        case BytesType(as_hex=False):
            return "ByteString"
    return "String"
