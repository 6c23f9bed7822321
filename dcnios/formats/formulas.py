"""A record's formulas as Python over `values`, the list of its parts' values so far."""

from collections.abc import Sequence
from dataclasses import replace

from dcnios.formats.expressions.formula import Formula, compile_formula
from dcnios.formats.expressions.typed import type_name
from dcnios.formats.grammar import Expression, Part
from dcnios.formats.grammar_types import simple_type


def formula_type(part: Part) -> str:
    return type_name(simple_type(part.value))


def compile_over(expression: Expression, parts: Sequence[Part], wanted: str) -> Formula:
    """Raises ValueError with what is wrong."""
    types = {part.name: formula_type(part) for part in parts}
    names = {
        part.name: (f"_operand({types[part.name]!a}, values[{index}])", types[part.name])
        for index, part in enumerate(parts)
    }
    formula = compile_formula(expression.source, names, wanted)
    helper = "from dcnios.sidecar.records.conversions import operand as _operand"
    return replace(formula, imports=(*formula.imports, helper))
