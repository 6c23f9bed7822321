"""Checks a mapping against the data dictionary, and compiles it to its part of a loop over records."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from dcnios.compiler.dictionary import Array, Branches, Dictionary, Simple, Type
from dcnios.compiler.expressions.signatures import ANY, ARRAY, a
from dcnios.compiler.expressions.syntax import TextLiteral, Written, names_in, nodes_in
from dcnios.compiler.mapping.assignments import (
    Assign,
    Check,
    CreateStatement,
    For,
    If,
    Scenario,
    Step,
    Word,
    add_assignment,
    fields_moved,
    fields_set,
    reads_target,
    target_path,
)
from dcnios.compiler.mapping.loop import LEAVE_OUT, LoopPart
from dcnios.compiler.mapping.program import Block, CompiledExpression, Report, Roots, StepCompiler, Variable
from dcnios.compiler.mapping.totals import Totals, is_total
from dcnios.compiler.module import constant
from dcnios.sidecar.transforms.formula import OpenField
from dcnios.sidecar.transforms.mapping import LoopStep

_RESERVED = ("source", "target", "message", "output", "attr", "event", "total", "true", "false", "null")
_SHOWN_LENGTH = 80
_MOST_LOOPS = 16  # Python allows 20 nested blocks, and the code around the steps has some.


def compile_map(
    scenarios: Sequence[Scenario], label: str, dictionary: Dictionary, report: Report, traces: bool = False
) -> LoopPart:
    program = StepCompiler(dictionary, report, label)
    totals = Totals(program)
    compiler = _Scenarios(program, totals)
    blocks = [(each.at, compiler.scenario(each, number)) for number, each in enumerate(scenarios, 1)]
    _refuse_shadowed(scenarios, report)
    changed = [name for each in scenarios for name in fields_set(each.steps)]
    copies = None if None in changed else dict.fromkeys(filter(None, changed))
    fields = {f"{label}, {key}": each for key, each in compiler.open_fields.items()}
    moves = tuple(move for each in scenarios for move in fields_moved(each.steps))
    step = LoopStep(label, fields, tuple(compiler.checks_of_totals), copies, moves=moves)
    return map_part(step, program, blocks, totals, any(map(_gives_several, scenarios)), traces)


def map_part(
    step: LoopStep,
    program: StepCompiler,
    scenarios: Sequence[tuple[str | None, Block]],
    totals: Totals,
    gives_several: bool,
    traces: bool,
) -> LoopPart:
    """A scenario that takes a record sets `message` to None, so that no later one does."""

    def lines_at(moment: str | None, after_each: Sequence[str]) -> list[str]:
        return [line for at, block in scenarios if at == moment for line in (*block.lines, *after_each)]

    each = ["result = record", *totals.of_input(), *lines_at(None, ())]
    start, end = (lines_at(moment, totals.of_output()) for moment in ("start", "end"))
    source = program.module.source()
    return LoopPart(
        step, source, each, start, end, totals.variables, totals.of_output(), gives_several, traces
    )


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
    def __init__(self, program: StepCompiler, totals: Totals) -> None:
        self.open_fields: dict[str, tuple[OpenField, ...]] = {}
        self.checks_of_totals: list[str] = []
        self._program = program
        self._totals = totals

    def scenario(self, scenario: Scenario, number: int) -> Block:
        label = f"scenario '{scenario.name}'" if scenario.name else f"scenario {number}"
        message = scenario.message.text if scenario.message else ""
        shape = self._message_type(scenario.message, "message") if scenario.message else None
        if scenario.message and not shape:
            return Block()
        roots = Roots(
            message=None if scenario.at else message,
            other_types=f"this scenario takes {message} records",
            variables={"source": Variable("source", shape)} if shape and not scenario.at else {},
            has_records=not scenario.at,
            total=None if scenario.at == "start" else self._totals.register,
        )
        if not scenario.at and _checks_total(scenario.steps):
            self.checks_of_totals.append(label)
        outer = Block()
        with (
            outer.under("if True:" if scenario.at else f"if message == {constant(message)}:") as typed,
            typed.under(f"if {self._when(scenario.when, label, roots, typed)}:") as block,
        ):
            block.add("message = None", *["created = []"] * bool(scenario.created_types))
            block.add(f"target = {'source.copy()' if scenario.update else '{}'}")
            roots = _with_target(roots, "target", shape) if shape else roots
            roots.assigned.update([()] * scenario.update)
            self._add_steps(scenario.steps, f"{label}, step ", roots, block)
            if any("copies" in line for line in block.lines):
                block.lines.insert(0, "copies = {}")
            block.add(*_output_lines(scenario, constant(message)))
        return outer

    def _when(self, when: Written | None, label: str, roots: Roots, block: Block) -> str:
        if when:
            with self._program.at(when):
                block.add(f"step = {constant(f'{label}, when')}")
                expression = CompiledExpression(self._program, when.tree, roots, block)
                test = expression.watched_condition()
                if expression.scope.open_fields:
                    self.open_fields[label] = tuple(expression.scope.open_fields.values())
                return test
        return "True"

    def _add_steps(
        self, steps: Sequence[Step], label: str, roots: Roots, block: Block, first: int = 1
    ) -> None:
        for number, step in enumerate(steps, first):
            place = f"{label}{number}"
            block.add(f"step = {constant(_labelled(place, step))}")
            self._add_step(step, f"{place}.", roots, block)

    def _add_step(self, step: Step, label: str, roots: Roots, block: Block) -> None:
        match step:
            case Assign():
                with self._program.at(step.value):
                    self._add_assignment(step, roots, block)
            case Check(condition, error):
                test, operands = self._condition(condition, roots, block)
                failure = self._program.module.library("dcnios.sidecar.transforms.mapping", "failed_check")
                block.add(f"if not {test}:")
                block.add(f"    raise {failure}({constant(error or 'the check failed')}, {operands})")
            case If(condition, steps, otherwise):
                test, _ = self._condition(condition, roots, block)
                with block.under(f"if {test}:") as then:
                    self._add_steps(steps, label, roots, then)
                with block.under("else:") as other:
                    self._add_steps(otherwise, label, roots, other, len(steps) + 1)
            case CreateStatement(message, steps) if shape := self._message_type(message, "create"):
                target = self._program.module.identifier("target")
                block.add(f"{target} = {{}}", f"created.append(({constant(message.text)}, {target}))")
                self._add_steps(steps, label, _with_target(roots, target, shape), block)
            case For():
                with self._program.at(step.items):
                    self._add_loop(step, label, roots, block)

    def _add_assignment(self, step: Assign, roots: Roots, block: Block) -> None:
        if "target" not in roots.variables:
            raise ValueError("there is no target; give the scenario the 'message' that it makes")
        _check_assigned(step.value, roots)
        names = takewhile(lambda each: isinstance(each, TextLiteral), target_path(step.target.tree))
        try:
            add_assignment(self._program, step, roots, block)
        finally:  # A mistake in this step must not show as a mistake in later ones.
            roots.assigned.add(tuple(each.value for each in names if isinstance(each, TextLiteral)))

    def _add_loop(self, step: For, label: str, roots: Roots, block: Block) -> None:
        _check_assigned(step.items, roots)
        items = CompiledExpression(self._program, step.items.tree, roots, block).value()
        if items.type not in (ARRAY, ANY):
            raise ValueError(f"a loop needs an Array, and this gives {a(items.type)}")
        if roots.loops == _MOST_LOOPS:
            raise ValueError(f"loops may be nested at most {_MOST_LOOPS} deep")
        shape: Type = Simple.ANY
        if isinstance(items.shape, Array):
            shape = self._program.dictionary.resolve(items.shape.item)
        item = Variable(self._program.module.identifier("item"), shape, reads_target(step.items.tree, roots))
        index = Variable(self._program.module.identifier("index"), Simple.LONG)
        variables = dict(roots.variables)
        for name, variable in ((step.item, item), (step.index, index)):
            if name and (name.text in (*_RESERVED, *variables) or not name.text.isidentifier()):
                self._program.report(
                    name.position, "for", f"'{name.text}' is taken, or is no name. Choose another."
                )
            elif name:
                variables[name.text] = variable
        inner = replace(roots, variables=variables, loops=roots.loops + 1, is_in_loop=True)
        # The loop runs over a copy, since its steps may add to the array.
        array = self._program.module.fill("@conversions.as_type({0}, 'Array', 'in')", items.python)
        with block.under(f"for {index.python}, {item.python} in enumerate(tuple({array} or ())):") as loop:
            self._add_steps(step.steps, label, inner, loop)

    def _condition(self, condition: Written, roots: Roots, block: Block) -> tuple[str, str]:
        """Return Python for the test, and for a dict of its operands."""
        with self._program.at(condition):
            if "target" in roots.variables:
                _check_assigned(condition, roots)
            expression = CompiledExpression(self._program, condition.tree, roots, block)
            test = expression.condition()
            operands = (f"{constant(name)}: {each}" for name, each in expression.scope.operands.items())
            return test, f"{{{', '.join(operands)}}}"
        return "True", "{}"

    def _message_type(self, name: Word, key: str) -> Branches | None:
        try:
            return self._program.message_type(name.text)
        except ValueError as error:
            self._program.report(name.position, key, str(error))
            return None


def _checks_total(steps: Sequence[Step]) -> bool:
    for step in steps:
        match step:
            case Check(condition) if any(map(is_total, nodes_in(condition.tree))):
                return True
            case If(_, then, otherwise) if _checks_total([*then, *otherwise]):
                return True
            case For() | CreateStatement() if _checks_total(step.steps):
                return True
    return False


def _with_target(roots: Roots, python: str, shape: Type) -> Roots:
    variables = {**roots.variables, "target": Variable(python, shape, can_change=True)}
    return replace(roots, variables=variables, assigned=set(), is_in_loop=False)


def _gives_several(scenario: Scenario) -> bool:
    return bool(scenario.at or scenario.created_types or (scenario.forward and scenario.steps))


def _output_lines(scenario: Scenario, message: str) -> list[str]:
    """Nothing is given until every step has succeeded."""
    is_several = _gives_several(scenario)
    own = f"given.append(({message}, target))" if is_several else f"result = {message}, target"
    lines = ["result = None"] * is_several
    if scenario.update:
        lines.append(own)
    else:
        lines += [*["given.append(record)"] * (scenario.forwards and is_several), f"if target: {own}"]
    if not (scenario.at or scenario.update or scenario.forwards):
        lines.append(f"{'elif not created' if scenario.created_types else 'else'}: {LEAVE_OUT}")
    return [*lines, *["given += created"] * bool(scenario.created_types)]


def _check_assigned(expression: Written, roots: Roots) -> None:
    for name in names_in(expression.tree):
        path, assigned = name.path[1:], roots.assigned
        if name.path[0] == "target" and not any(each[: len(path)] == path[: len(each)] for each in assigned):
            raise ValueError(
                f"no step before this one sets {name}; read source instead, or add 'update: true'"
            )


def _labelled(place: str, step: Step) -> str:
    match step:
        case Assign(target, value):
            text = f"{target.text} := {value.text}"
        case Check(condition) | If(condition):
            text = f"{type(step).__name__.lower()}: {condition.text}"
        case _:
            text = f"for: {step.item.text}" if isinstance(step, For) else "create"
    line = " ".join(text.split())
    return f"{place} ({line[:_SHOWN_LENGTH]}{'...' if len(line) > _SHOWN_LENGTH else ''})"
