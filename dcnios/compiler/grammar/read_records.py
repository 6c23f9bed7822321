"""This module generates the code that reads one record: by one pattern if it can, and else field by field."""

import functools
import re
from collections.abc import Callable
from dataclasses import astuple

from dcnios.compiler.grammar.model import (
    INITIAL_STATE,
    Calculated,
    Grammar,
    GrammarExpression,
    ListTerminal,
    MultiPart,
    Part,
    Quoting,
    RecordElement,
)
from dcnios.compiler.grammar.read_fields import Conversions
from dcnios.compiler.grammar.read_output import Output, Shape
from dcnios.compiler.grammar.read_patterns import DelimitedPatterns, FieldPatterns, patterns_of
from dcnios.compiler.grammar.record_types import compile_over
from dcnios.compiler.module import Module, constant, indent
from dcnios.compiler.regex import tree
from dcnios.compiler.regex.python import Renderer

Template = Callable[[dict[str, Shape]], str]
"""This makes an expression of a record's members."""

# A field that does not match takes the rest of the text, which puts the record's end past the horizon.
# So no field is tried twice, and the whole pattern reads just what its fields would, one after another.
_GIVE_UP = "(?s:.*)"


class RecordReader:
    def __init__(self, record: RecordElement, grammar: Grammar, module: Module, output: Output) -> None:
        self.patterns = patterns_of(record, grammar)
        self._record = record
        self._is_binary = grammar.is_binary
        self._module = module
        self._output = output
        self._conversions = Conversions(module, self.patterns, output)
        self._total = record.length if isinstance(record, MultiPart) else None
        self._is_measured = bool(self._total) or any(isinstance(p.extent, Calculated) for p in record.parts)
        self._has_pattern = not (self._is_measured or isinstance(record, ListTerminal))
        self._has_states = any(
            isinstance(each, RecordElement) and each.actions for each in grammar.elements.values()
        )
        start = (record.name, Renderer()(self.patterns.detection), self.patterns.expected(), record.states)
        self.start = module.define(
            f"start of {record.name}", self._call("RecordStart", f"*{constant(start)}")
        )

    def statements(self, template: Template, again: str) -> list[str]:
        """Read the record into `body`, or return None if it is not there. `again` starts over."""
        actions = [
            f"scan.{action.verb}_state({constant(action.state) if action.state else ''})"
            for action in self._record.actions
        ]
        by_fields = [
            f"if not scan.sees({self.start}):",
            "    return None",
            *actions,
            f"values = {self._define_layout()}.read(scan)",
            f"body = {template(self._members())}",
        ]
        if not self._has_pattern:
            return by_fields
        pattern, groups, members = self._pattern
        is_wrong_state = f"scan.state not in {constant(self._record.states)} or " * self._checks_state()
        match = self._module.shared(f"match {self._record.name}", f"{pattern}.match")
        is_whole = f"{'scan.position < ' * self._can_be_empty()}(end := match.end()) < scan.horizon"
        return [
            f"if {is_wrong_state}(match := {match}(scan.text, scan.position)) is None:",
            f"    scan.tried = ({self.start}, scan.tried)",
            "    return None",
            "body = None",
            f"if {is_whole}:",
            "    try:",
            f"        {groups} = match.groups()",
            f"        body = {template(members)}",
            f"    except {self._module.runtime('errors', 'BadValue')}:",
            "        pass",
            "    else:",
            *indent(indent([*actions, "scan.position, scan.tried = end, None"])),
            "if body is None:",
            *indent(["if scan.settle():", f"    return {again}", *by_fields]),
        ]

    def run(self, template: Template, into: str) -> str | None:
        """Return an expression that reads many such records with the same pattern, and gives their number."""
        if not self._has_pattern or self._record.actions or self._record.references or self._can_be_empty():
            return None
        pattern, groups, members = self._pattern
        convert = self._module.shared("convert", f"lambda rows: [{template(members)} for {groups} in rows]")
        return f"scan.run({pattern}, {convert}, {into})"

    def _checks_state(self) -> bool:
        return self._has_states or INITIAL_STATE not in self._record.states

    def _can_be_empty(self) -> bool:
        patterns = self.patterns
        if isinstance(patterns, DelimitedPatterns) and not tree.can_be_empty(patterns.terminator):
            return False
        return all(tree.can_be_empty(patterns.content(part)) for part in patterns.parts)

    def _members(self) -> dict[str, Shape]:
        """Return the members in terms of `values`."""
        finished, parts = self._conversions.finished, self._record.parts
        if isinstance(self._record, ListTerminal):
            return {parts[0].name: self._output.array(f"[{finished(parts[0], 'item')} for item in values]")}
        return {part.name: finished(part, f"values[{index}]") for index, part in enumerate(parts)}

    @functools.cached_property
    def _pattern(self) -> tuple[str, str, dict[str, Shape]]:
        """Return the names of the record's pattern and of its groups, and the members in their terms."""
        render = Renderer()
        pattern = render(tree.Lookahead(self.patterns.detection))
        members: dict[str, Shape] = {}
        pending = ""
        for index, part in enumerate(self.patterns.parts):
            field, group = self.patterns.lean_field(index, render), f"text{index}"
            shortcuts = self._conversions.shortcuts(part, f"plain{index}")
            spellings = "".join(f"{each.pattern}|" for each in shortcuts)
            pending += f"(?:{spellings}(?P<{group}>{field.content})){field.delimiter}"
            # Fields that can match in only one way share the next field's fallback.
            is_fixed = isinstance(part.extent, int) and not field.delimiter
            is_open = part.quoting == Quoting() and self.patterns.open_class(part)
            if shortcuts or part is self.patterns.parts[-1] or not (is_fixed or is_open):
                pattern, pending = f"{pattern}(?:{pending}|{_GIVE_UP})", ""
            if self._record.parts:
                tests = "".join(f"{each.value} if {each.group} is not None else " for each in shortcuts)
                members[part.name] = tests + self._conversions.value(part, group)
        # The scanner decides what a blank line and the end of the input mean.
        pattern += r"|\Z" if self._is_binary else rf"|(?=[ \t]*(?:\r?\n|\Z)){_GIVE_UP}"
        compiled = f"{self._module.library('re', 'compile')}({constant(pattern)})"
        groups = "".join(f"{name}, " for name in re.findall(r"\(\?P<(\w+)>", pattern))
        return self._module.define(f"pattern of {self._record.name}", compiled), f"({groups})", members

    def _define_layout(self) -> str:
        if isinstance(self._record, ListTerminal):
            return self._define_list()
        if self._is_measured:
            return self._define_measured()
        pairs = zip(self.patterns.parts, self.patterns.fields(Renderer()), strict=True)
        fields = self._define_tuple("fields", [self._field(part, patterns) for part, patterns in pairs])
        return self._module.shared(f"layout of {self._record.name}", self._call("RecordFields", fields))

    def _define_list(self) -> str:
        patterns, (part,) = self.patterns, self._record.parts
        assert isinstance(patterns, DelimitedPatterns)
        item = self._field(part, patterns.open_field(0, Renderer()))
        separator = self._delimiter(part, patterns.separator_before(part.name, Renderer()))
        ends = map(constant, patterns.list_ends(Renderer()))
        return self._module.define(
            f"items of {self._record.name}", self._call("ListItems", item, separator, *ends)
        )

    def _define_measured(self) -> str:
        patterns, parts = self.patterns, self.patterns.parts
        steps = self._define_tuple("steps", [self._step(index) for index in range(len(parts))])
        terminator = "None"
        if isinstance(patterns, DelimitedPatterns):
            terminator = self._delimiter(parts[-1], patterns.ending(Renderer()))
        uses = compile_over(self._total, parts, "Long").uses if self._total else ()
        known_after = max((index + 1 for index, part in enumerate(parts) if part.name in uses), default=0)
        total = self._formula(self._total, parts, "Long")
        subject = constant(f"record {self._record.name}")
        arguments = (subject, steps, terminator, total, str(known_after), str(patterns.ends_line))
        return self._module.define(f"layout of {self._record.name}", self._call("MeasuredRecord", *arguments))

    def _step(self, index: int) -> str:
        patterns, part = self.patterns, self.patterns.parts[index]
        if isinstance(patterns, DelimitedPatterns):
            field = self._field(part, patterns.open_field(index, Renderer()))
            separator = self._delimiter(part, patterns.separator_before(part.name, Renderer()))
        else:
            field, separator = self._field(part, patterns.field(index, Renderer())), "None"
        length = exists = "None"
        if isinstance(part.extent, Calculated):
            length = self._formula(part.extent.length, patterns.parts[:index], "Long")
            exists = self._formula(part.extent.exists, patterns.parts[:index], "Boolean")
        return self._call("MeasuredField", field, separator, length, exists, constant(part.null_input))

    def _formula(self, expression: GrammarExpression | None, parts: tuple[Part, ...], wanted: str) -> str:
        if expression is None:
            return "None"
        formula = compile_over(expression, parts, wanted)
        self._module.imports(formula.imports)
        return self._call("FieldFormula", constant(expression.source), f"lambda values: {formula.python}")

    def _field(self, part: Part, patterns: FieldPatterns) -> str:
        convert = self._module.shared("convert", f"lambda text: {self._conversions.parsed(part, 'text')}")
        return self._field_of(part, convert, patterns)

    def _delimiter(self, part: Part, patterns: FieldPatterns) -> str:
        return self._field_of(part, "str", patterns)

    def _field_of(self, part: Part, convert: str, patterns: FieldPatterns) -> str:
        name = f"{self._record.name}.{part.name}" if part.name else self._record.name
        return self._call(
            "FieldReader", constant(f"field {name}"), convert, *map(constant, astuple(patterns))
        )

    def _call(self, name: str, *arguments: str) -> str:
        return f"{self._module.runtime('grammar.read_fields', name)}({', '.join(arguments)})"

    def _define_tuple(self, noun: str, items: list[str]) -> str:
        lines = ["(", *indent(f"{item}," for item in items), ")"]
        return self._module.shared(f"{noun} of {self._record.name}", "\n".join(lines))
