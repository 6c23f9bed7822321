"""Compiles the expressions that give a query's parameters, or a table's columns."""

from collections.abc import Mapping

from dcnios.formats.expressions.syntax import Written, names_in
from dcnios.formats.generate.module import constant
from dcnios.formats.steps.program import Program, Roots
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


def define_bindings(
    program: Program, expressions: Mapping[str, Written], message: str | None, label: str
) -> dict[str, str]:
    """Under the name `bindings`. Gives the type of each."""
    roots = Roots(message, other_types=f"this step takes records of the type {message}")
    items, kinds = [], {}
    for name, written in expressions.items():
        with program.at(written):
            value = program.value(written.tree, roots)
            kind = kinds[name] = value.recorded_as
            items.append(f"{constant(name)}: ({value.python}, {constant(kind)})")
    arguments = f"{constant(label)}, {{{', '.join(items)}}}"
    program.module.add([f"bindings = {program.runtime('bindings', 'Bindings')}({arguments})"])
    return kinds
