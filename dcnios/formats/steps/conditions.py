"""Compiles Filter's `where` and the connections' `when`."""

from collections.abc import Mapping, Sequence

from dcnios.formats.dictionary import Dictionary, Simple
from dcnios.formats.expressions.syntax import Written
from dcnios.formats.generate.module import constant
from dcnios.formats.steps.program import Program, Report, Roots


def filter_source(where: Written, label: str, dictionary: Dictionary, report: Report) -> str:
    """A record step."""
    program = Program(dictionary, report)
    condition = _condition(program, where, label)
    program.module.add([f"run = {program.runtime('conditions', 'Filter')}({condition}).run"])
    return program.module.source()


def routing_source(
    conditions: Mapping[str, Written],
    labels: Mapping[str, str],
    rest: Sequence[str] | None,
    dictionary: Dictionary,
    report: Report,
) -> str:
    """For the `route` job. `conditions` are by output. What meets none goes to `rest`; None parks it."""
    program = Program(dictionary, report)
    items = [
        f"{constant(name)}: {_condition(program, when, labels[name])}" for name, when in conditions.items()
    ]
    subjects = (
        root for root in ("message", "event") if any(each.reads(root) for each in conditions.values())
    )
    program.module.add(
        [
            f"conditions = {{{', '.join(items)}}}",
            f"rest = {constant(None if rest is None else tuple(rest))}",
            f"subject = {constant(next(subjects, 'attr'))}",
        ]
    )
    return program.module.source()


def _condition(program: Program, written: Written, label: str) -> str:
    formulas = "{}"
    with program.at(written):
        if written.reads("event"):
            formulas = f"{{None: {program.condition(written.tree, Roots(values={'event': Simple.ANY}))}}}"
        else:
            formulas = program.by_type(written.tree, lambda roots: program.condition(written.tree, roots))
    return f"{program.runtime('conditions', 'Condition')}({constant(label)}, {formulas})"
