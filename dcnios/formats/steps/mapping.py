"""Checks a mapping against the data dictionary, and compiles it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from dcnios.formats.dictionary import Array, Branches, Dictionary, Simple, Type
from dcnios.formats.expressions.signatures import ANY, ARRAY
from dcnios.formats.expressions.syntax import Text, Written, names_in
from dcnios.formats.expressions.typed import a
from dcnios.formats.generate.module import constant, indent
from dcnios.formats.steps.assignments import assignment, target_path
from dcnios.formats.steps.program import Program, Report, Roots
from dcnios.formats.steps.scenarios import Assign, Check, Create, For, If, Scenario, Step, Word
from dcnios.formats.steps.totals import Totals

_RESERVED = ("source", "target", "message", "output", "attr", "event", "total", "true", "false", "null")
_SHOWN_LENGTH = 80

Assigned = set[tuple[str, ...]]
"""The paths of a target that steps have set so far. The empty path stands for all."""


def mapping_source(scenarios: Sequence[Scenario], label: str, dictionary: Dictionary, report: Report) -> str:
    """A record step."""
    program = Program(dictionary, report)
    totals = Totals(program)
    compiler = _Scenarios(program, totals)
    compiled = [compiler.scenario(scenario, number) for number, scenario in enumerate(scenarios, 1)]
    _refuse_shadowed(scenarios, report)
    program.module.add(["_scenarios = [", *indent(f"{each}," for each in compiled), "]"])
    mapping = program.runtime("mapping", "Mapping")
    program.module.add([f"run = {mapping}({constant(label)}, _scenarios, {totals.python()}).run"])
    return program.module.source()


def _refuse_shadowed(scenarios: Sequence[Scenario], report: Report) -> None:
    taking_all: dict[str, Scenario] = {}
    for scenario in scenarios:
        if scenario.at or not scenario.message:
            continue
        if earlier := taking_all.get(scenario.message.text):
            message = (
                f"This scenario never runs: the one on line {earlier.position.line} takes all its records."
            )
            report(scenario.position, "scenarios", message)
        elif not scenario.when:
            taking_all[scenario.message.text] = scenario


class _Scenarios:
    def __init__(self, program: Program, totals: Totals) -> None:
        self._program = program
        self._totals = totals

    def scenario(self, scenario: Scenario, number: int) -> str:
        label = f"scenario '{scenario.name}'" if scenario.name else f"scenario {number}"
        message = scenario.message.text if scenario.message else ""
        shape = self._message_type(scenario.message, "message") if scenario.message else None
        if scenario.message and not shape:
            return ""
        roots = Roots(
            message=None if scenario.at else message,
            other_types=f"this scenario takes {message} records",
            values={"source": shape} if shape and not scenario.at else {},
            has_records=not scenario.at,
            total=None if scenario.at == "start" else self._totals.register,
        )
        when = self._condition(scenario.when, roots, set()) if scenario.when else "None"
        roots = replace(roots, values={**roots.values, **({"target": shape} if shape else {})})
        steps = self._steps(scenario.steps, f"{label}, step ", roots, {()} if scenario.update else set())
        arguments = [
            *map(constant, (label, scenario.at, message)),
            when,
            str(scenario.forwards),
            str(scenario.update),
            steps,
        ]
        return f"{self._program.runtime('mapping', 'Scenario')}({', '.join(arguments)})"

    def _steps(
        self, steps: Sequence[Step], label: str, roots: Roots, assigned: Assigned, first: int = 1
    ) -> str:
        compiled = (self._step(step, f"{label}{n}", roots, assigned) for n, step in enumerate(steps, first))
        return f"[{', '.join(compiled)}]"

    def _step(self, step: Step, place: str, roots: Roots, assigned: Assigned) -> str:
        roots = replace(roots, assigned=frozenset(assigned))

        def call(text: str, *arguments: str) -> str:
            name = self._program.runtime("mapping_steps", type(step).__name__)
            return f"{name}({', '.join([constant(_labelled(place, text)), *arguments])})"

        match step:
            case Assign():
                return self._assignment(step, place, roots, assigned)
            case Check(condition, error):
                test = self._condition(condition, roots, assigned)
                return call(f"check: {condition.text}", test, constant(error or "the check failed"))
            case If(condition, steps, otherwise):
                test = self._condition(condition, roots, assigned)
                then = self._steps(steps, f"{place}.", roots, assigned)
                other = self._steps(otherwise, f"{place}.", roots, assigned, len(steps) + 1)
                return call(f"if: {condition.text}", test, then, other)
            case Create(message, steps):
                if not (shape := self._message_type(message, "create")):
                    return ""
                inner = replace(roots, values={**roots.values, "target": shape})
                return call("create", constant(message.text), self._steps(steps, f"{place}.", inner, set()))
        with self._program.at(step.items):
            items, inner = self._loop(step, roots, assigned)
            names = constant((step.item.text, step.index and step.index.text))
            return call(
                f"for: {step.item.text}", names, items, self._steps(step.steps, f"{place}.", inner, assigned)
            )
        return ""

    def _assignment(self, step: Assign, place: str, roots: Roots, assigned: Assigned) -> str:
        with self._program.at(step.value):
            if "target" not in roots.values:
                raise ValueError("there is no target; give the scenario the 'message' that it makes")
            _check_assigned(step.value, assigned)
            names = takewhile(lambda each: isinstance(each, Text), target_path(step.target.tree))
            assigned.add(tuple(each.value for each in names if isinstance(each, Text)))
            label = _labelled(place, f"{step.target.text} := {step.value.text}")
            return assignment(self._program, step, label, roots)
        return ""

    def _loop(self, step: For, roots: Roots, assigned: Assigned) -> tuple[str, Roots]:
        _check_assigned(step.items, assigned)
        items = self._program.value(step.items.tree, roots)
        if items.type not in (ARRAY, ANY):
            raise ValueError(f"a loop needs an Array, and this gives {a(items.type)}")
        item: Type = Simple.ANY
        if isinstance(items.shape, Array):
            item = self._program.dictionary.resolve(items.shape.item)
        values = dict(roots.values)
        for name, shape in ((step.item, item), (step.index, Simple.LONG)):
            if name and (name.text in (*_RESERVED, *values) or not name.text.isidentifier()):
                self._program.report(
                    name.position, "for", f"'{name.text}' is taken, or is no name. Choose another."
                )
            elif name:
                values[name.text] = shape
        return items.python, replace(roots, values=values)

    def _condition(self, condition: Written, roots: Roots, assigned: Assigned) -> str:
        with self._program.at(condition):
            if "target" in roots.values:
                _check_assigned(condition, assigned)
            return self._program.condition(condition.tree, roots)
        return ""

    def _message_type(self, name: Word, key: str) -> Branches | None:
        try:
            return self._program.message_type(name.text)
        except ValueError as error:
            self._program.report(name.position, key, str(error))
            return None


def _check_assigned(expression: Written, assigned: Assigned) -> None:
    for name in names_in(expression.tree):
        path = name.path[1:]
        if name.path[0] == "target" and not any(each[: len(path)] == path[: len(each)] for each in assigned):
            raise ValueError(
                f"no step before this one sets {name}; read source instead, or add 'update: true'"
            )


def _labelled(place: str, text: str) -> str:
    line = " ".join(text.split())
    return f"{place} ({line[:_SHOWN_LENGTH]}{'...' if len(line) > _SHOWN_LENGTH else ''})"
