"""Compiles the expressions that give a query's parameters, or a table's columns."""

from collections.abc import Mapping

from dcnios.formats.expressions.syntax import Written, names_in
from dcnios.formats.steps.program import Block, Expression, Program, Roots
from dcnios.sidecar.transforms.formula import Bindings
from dcnios.workflow.model import Setting


def type_read(expressions: Mapping[str, Written]) -> str | None:
    """The first message type that they name."""
    paths = (name.path for written in expressions.values() for name in names_in(written.tree))
    return next((path[1] for path in paths if path[0] == "message" and len(path) > 1), None)


def check_type(program: Program, message: str | None, setting: Setting) -> bool:
    try:
        return not message or bool(program.message_type(message))
    except ValueError as error:
        setting.report(setting.step.position, "message", str(error))
        return False


def compile_bindings(
    program: Program, expressions: Mapping[str, Written], message: str | None, label: str
) -> Bindings:
    roots = Roots(message, other_types=f"this step takes records of the type {message}")
    body, values, kinds = Block(), [], {}
    for name, written in expressions.items():
        with program.at(written):
            expression = Expression(program, written.tree, roots, body)
            value = expression.value()
            kinds[name] = value.recorded_as
            values.append(expression.recorded(value.python, value.recorded_as))
    body.add(f"results.append(({''.join(f'{value},' for value in values)}))")
    return Bindings(label, program.formula(body), kinds)
