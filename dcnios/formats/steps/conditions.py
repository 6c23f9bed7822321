"""Compiles Filter's `where` and the connections' `when`."""

from dcnios.formats.dictionary import Dictionary, Simple
from dcnios.formats.expressions.syntax import Written, names_in
from dcnios.formats.generate.module import constant
from dcnios.formats.steps.program import Block, Expression, Program, Report, Roots, Variable
from dcnios.sidecar.transforms.formula import Condition
from dcnios.sidecar.transforms.missing_fields import OpenField


def compile_condition(written: Written, label: str, dictionary: Dictionary, report: Report) -> Condition:
    """Compile it once for each message type that it names, and once for all other types."""
    program, body = Program(dictionary, report), Block()
    fields: list[OpenField] = []

    def add_test(roots: Roots, block: Block) -> None:
        expression = Expression(program, written.tree, roots, block)
        block.add(f"results.append({expression.watched_condition()})")
        fields.extend(expression.scope.open_fields.values())

    with program.at(written):
        if written.reads("event"):
            add_test(Roots(variables={"event": Variable("source", Simple.ANY)}), body)
        else:
            paths = (name.path for name in names_in(written.tree))
            for message in dict.fromkeys(path[1] for path in paths if path[0] == "message" and path[1:]):
                with body.under(f"if message == {constant(message)}:") as block:
                    add_test(Roots(message), block)
                    block.add("continue")
            add_test(Roots(), body)
    return Condition(label, program.formula(body), tuple(fields))
