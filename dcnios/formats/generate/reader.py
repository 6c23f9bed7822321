"""Writes a reader: a function for each Sequence and Choice, which steers by how the next record starts."""

import functools

from dcnios.formats.generate.delimited import Delimited
from dcnios.formats.generate.module import Module, constant, indent
from dcnios.formats.generate.sinks import JsonSink, Sink
from dcnios.formats.generate.values import converter
from dcnios.formats.grammar import MAX_RECORD_LENGTH, Grammar, Group, Pattern, Reference, Separated
from dcnios.formats.regex import tree
from dcnios.formats.regex.python import Renderer
from dcnios.formats.structure import Structure

_BLANK_LINE = r"[ \t]*(?:\r?\n|\Z)"


def reader_source(grammar: Grammar, *, runs: bool = True, max_record: int = MAX_RECORD_LENGTH) -> str:
    """Without `runs`, every record takes the general path; the result is the same."""
    module = Module()
    ReaderWriter(grammar, module, JsonSink(module), runs).write(max_record)
    return module.source()


class ReaderWriter:
    def __init__(self, grammar: Grammar, module: Module, sink: Sink, runs: bool) -> None:
        self._grammar = grammar
        self._module = module
        self._sink = sink
        self._runs = runs
        self._structure = Structure(grammar)
        self._records = {record.name: record for record in self._structure.records()}
        self._layouts = {name: Delimited(record) for name, record in self._records.items()}
        # Each takes an element's name, defines something in the module once, and returns its identifier.
        self._start = functools.cache(self._define_start)
        self._fields = functools.cache(self._define_fields)
        self._run = functools.cache(self._define_run)
        self._group = functools.cache(self._define_group)

    def write(self, max_record: int) -> None:
        scanner = self._module.runtime("scanner", "Scanner")
        body = [
            f"scan = {scanner}(read, {max_record}, {self._define_blank_line()}, {not self._reads_bom()})",
            f"out = {self._sink.opening()}",
            *self._occurrences(self._grammar.start),
            "scan.require_end()",
            "out.flush()",
            "return out.count",
        ]
        self._module.add(["def read_records(read, write):", *indent(body)])

    def _define_group(self, name: str) -> str:
        group = self._grammar.elements[name]
        assert isinstance(group, Group)
        if group.is_choice:
            body = self._choice(group)
        else:
            body = [line for reference in group.references for line in self._occurrences(reference)]
        function = self._module.identifier(f"read {name}")
        self._module.add([f"def {function}(scan, out):", *indent(body or ["pass"])])
        return function

    def _choice(self, group: Group) -> list[str]:
        lines = []
        for reference in group.references:
            lines.append(f"if scan.sees({self._start(reference.element)}):")
            lines += indent([*self._occurrences(reference, seen=True), "return"])
        return lines if self._structure.can_be_empty(group.name) else [*lines, "raise scan.unexpected()"]

    def _occurrences(self, reference: Reference, seen: bool = False) -> list[str]:
        """`seen` says that the first occurrence is known to come next."""
        start = self._start(reference.element)
        required = not self._structure.is_optional(reference)
        if reference.most == 1:
            once = self._once(reference)
            if seen:
                return once
            return (
                [f"scan.require({start})", *once] if required else [f"if scan.sees({start}):", *indent(once)]
            )
        below_most = "" if reference.most is None else f"count < {reference.most} and "
        body = [*self._as_run(reference), *self._once(reference), "count += 1"]
        lines = ["count = 0", f"while {below_most}scan.sees({start}):", *indent(body)]
        if required:
            lines += [f"if count < {reference.least}:", "    raise scan.unexpected()"]
        return lines

    def _once(self, reference: Reference) -> list[str]:
        name = reference.element
        if name not in self._records:
            return [f"{self._group(name)}(scan, out)"]
        mapping = self._structure.mapping(reference)
        consume = self._sink.one(mapping, self._records[name].parts) if mapping else []
        return [f"values = scan.record({self._fields(name)})", *consume]

    def _as_run(self, reference: Reference) -> list[str]:
        name = reference.element
        if not self._runs or reference.most is not None or name not in self._records or not self._run(name):
            return []
        mapping = self._structure.mapping(reference)
        consume = self._sink.many(mapping, self._records[name].parts) if mapping else []
        return [
            f"columns = scan.columns({self._run(name)})",
            "if columns:",
            *indent([*consume, "count += len(columns[0])", "continue"]),
        ]

    def _define_start(self, name: str) -> str:
        layouts = [self._layouts[record.name] for record in self._structure.first_records(name)]
        pattern = Renderer()(tree.either(*(layout.detection for layout in layouts))) if layouts else "(?!)"
        arguments = constant((pattern, tuple(layout.expected() for layout in layouts)))
        return self._module.define(f"start of {name}", self._module.runtime("layouts", "Start") + arguments)

    def _define_fields(self, name: str) -> str:
        fields = []
        for part, field in zip(
            self._records[name].parts, self._layouts[name].fields(Renderer()), strict=True
        ):
            texts = (field.content, field.delimiter, field.expected, field.expected_delimiter)
            arguments = [
                constant(f"{name}.{part.name}"),
                converter(self._module, part),
                *map(constant, texts),
            ]
            fields.append(f"{self._module.runtime('layouts', 'Field')}({', '.join(arguments)}),")
        return self._module.define(f"fields of {name}", "\n".join(["(", *indent(fields), ")"]))

    def _define_run(self, name: str) -> str | None:
        run = self._layouts[name].run()
        if run is None:
            return None
        arguments = ", ".join(
            [*map(constant, (run.record, run.separator, run.terminator)), self._fields(name)]
        )
        return self._module.define(f"run of {name}", f"{self._module.runtime('layouts', 'Run')}({arguments})")

    def _define_blank_line(self) -> str:
        """A blank line is skipped only if no record can read it."""
        render = Renderer()
        unread = "".join(f"(?!{layout.whole(render)})" for layout in self._layouts.values())
        pattern = constant(f"(?={_BLANK_LINE}){unread}{_BLANK_LINE}")
        return self._module.define("blank line", f"{self._module.library('re', 'compile')}({pattern})")

    def _reads_bom(self) -> bool:
        return any(map(_begins_with_bom, self._structure.first_records(self._grammar.start.element)))


def _begins_with_bom(record: Separated) -> bool:
    patterns = (record.detection, record.parts[0].extent)
    return any(isinstance(pattern, Pattern) and tree.names(pattern.tree, "\ufeff") for pattern in patterns)
