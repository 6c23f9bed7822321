"""Defines what reads one record, whatever its type and options."""

import functools

from dcnios.formats.formulas import compile_over
from dcnios.formats.generate.module import Module, constant, indent
from dcnios.formats.generate.patterns import DelimitedPatterns, FieldPatterns, patterns_of
from dcnios.formats.generate.values import converter
from dcnios.formats.grammar import Calculated, Expression, Grammar, ListTerminal, MultiPart, Part, Record
from dcnios.formats.regex.python import Renderer


class RecordReader:
    def __init__(self, record: Record, grammar: Grammar, module: Module) -> None:
        self.patterns = patterns_of(record, grammar)
        self._record = record
        self._bytewise = grammar.is_bytewise
        self._module = module
        self._total = record.length if isinstance(record, MultiPart) else None

    def statements(self) -> list[str]:
        """They run the record's actions, and leave its values in `values`."""
        actions = [
            f"scan.{action.verb}_state({constant(action.state) if action.state else ''})"
            for action in self._record.actions
        ]
        return [*actions, f"values = {self._reading}"]

    @functools.cached_property
    def fields(self) -> str:
        """The name of a tuple of fields, for a record that is no list and has no formula."""
        pairs = zip(self.patterns.parts, self.patterns.fields(Renderer()), strict=True)
        return self._define_tuple("fields", [self._field(part, patterns) for part, patterns in pairs])

    @functools.cached_property
    def _reading(self) -> str:
        if isinstance(self._record, ListTerminal):
            return f"{self._define_list()}.read(scan)"
        if self._total or any(isinstance(part.extent, Calculated) for part in self._record.parts):
            return f"{self._define_measured()}.read(scan)"
        return f"scan.record({self.fields})"

    def _define_list(self) -> str:
        patterns, (part,) = self.patterns, self._record.parts
        assert isinstance(patterns, DelimitedPatterns)
        item = self._field(part, patterns.open_field(0, Renderer()))
        separator = self._delimiter(part, patterns.separator_before(part.name, Renderer()))
        ends = map(constant, patterns.list_ends(Renderer()))
        return self._module.define(
            f"items of {self._record.name}", self._call("Items", item, separator, *ends)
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
        return self._module.define(f"layout of {self._record.name}", self._call("Measured", *arguments))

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
        return self._call("Step", field, separator, length, exists, constant(part.null_input))

    def _formula(self, expression: Expression | None, parts: tuple[Part, ...], wanted: str) -> str:
        if expression is None:
            return "None"
        formula = compile_over(expression, parts, wanted)
        self._module.imports(formula.imports)
        return self._call("Formula", constant(expression.source), f"lambda values: {formula.python}")

    def _field(self, part: Part, patterns: FieldPatterns) -> str:
        value = converter(self._module, part, self._bytewise)
        if self.patterns.implies_newline(part):
            value = f"{self._module.runtime('options', 'LineEnding')}({value})"
        return self._field_of(part, value, patterns)

    def _delimiter(self, part: Part, patterns: FieldPatterns) -> str:
        return self._field_of(part, f"{self._module.runtime('values', 'String')}()", patterns)

    def _field_of(self, part: Part, value: str, patterns: FieldPatterns) -> str:
        name = constant(f"{self._record.name}.{part.name}" if part.name else self._record.name)
        texts = (patterns.content, patterns.delimiter, patterns.expected, patterns.expected_delimiter)
        return (
            f"{self._module.runtime('layouts', 'Field')}({', '.join([name, value, *map(constant, texts)])})"
        )

    def _call(self, name: str, *arguments: str) -> str:
        return f"{self._module.runtime('varying', name)}({', '.join(arguments)})"

    def _define_tuple(self, noun: str, items: list[str]) -> str:
        lines = ["(", *indent(f"{item}," for item in items), ")"]
        return self._module.define(f"{noun} of {self._record.name}", "\n".join(lines))
