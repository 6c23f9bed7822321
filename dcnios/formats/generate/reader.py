"""Writes a reader: a function for each element with references, steered by how the next record starts."""

import functools
from collections.abc import Callable, Sequence

from dcnios.formats.generate.module import Module, constant, indent
from dcnios.formats.generate.records import RecordReader
from dcnios.formats.generate.runs import run_layout
from dcnios.formats.generate.sinks import JsonSink, Sink, member_key, record_members
from dcnios.formats.grammar import (
    MAX_ELEMENT_NESTING,
    MAX_RECORD_LENGTH,
    MAX_RECORD_SECONDS,
    DelimitedRecord,
    Element,
    Grammar,
    Group,
    ListTerminal,
    Mapping,
    Pattern,
    Record,
    Reference,
    is_choice,
)
from dcnios.formats.regex import tree
from dcnios.formats.regex.python import Renderer
from dcnios.formats.structure import Structure

_BODY = "'{' + ','.join(members) + '}'"


def reader_source(
    grammar: Grammar,
    *,
    sink: Callable[[Module], Sink] = JsonSink,
    runs: bool = True,
    max_record: int = MAX_RECORD_LENGTH,
    max_seconds: float = MAX_RECORD_SECONDS,
) -> str:
    """Without `runs`, every record takes the general path; the result is the same."""
    module = Module()
    ReaderWriter(grammar, module, sink(module), runs).write(max_record, max_seconds)
    return module.source()


class ReaderWriter:
    """`collect` says that a message surrounds what is read. Its members then gather in `members`, as JSON."""

    def __init__(self, grammar: Grammar, module: Module, sink: Sink, runs: bool) -> None:
        self._grammar = grammar
        self._module = module
        self._sink = sink
        self._runs = runs
        self._structure = Structure(grammar)
        self._records = {each.name: RecordReader(each, grammar, module) for each in self._structure.records()}
        self._states = self._structure.states()
        # Elements may recur, so a function is named when it is first called and written later.
        self._unwritten: list[tuple[str, Callable[[], list[str]]]] = []
        # Each defines something in the module once, and returns its identifier.
        self._start = functools.cache(self._define_start)
        self._run = functools.cache(self._define_run)
        self._function = functools.cache(self._name_function)

    def write(self, max_record: int, max_seconds: float) -> None:
        grammar = self._grammar
        scanner = self._module.runtime("scanner", "Scanner")
        skips_bom = not (grammar.is_binary or self._reads_bom())
        options = (max_record, self._define_blank_line(), skips_bom, grammar.is_bytewise, grammar.is_binary)
        scan = f"{scanner}(read, {', '.join(map(str, options))})"
        body = ["depth = 0", "scan.begin()", *self._occurrences(grammar.start, collect=False)]
        guard = [f"if depth > {MAX_ELEMENT_NESTING}:", f"    raise scan.too_deep({MAX_ELEMENT_NESTING})"]
        for function, statements in self._unwritten:
            self._module.add(self._sink.function(function, [*guard, *statements()]))
        self._module.add(self._sink.entry(scan, [*body, "scan.require_end()"], max_seconds))

    def _name_function(self, name: str, mapping: Mapping | None, collect: bool) -> str:
        element = self._grammar.elements[name]

        def statements() -> list[str]:
            if mapping:
                return self._message(element, mapping)
            if collect:
                return [*self._members(element, element.references), f"return {_BODY}"]
            return [*self._own_text(element), *self._children(element, element.references, collect=False)]

        self._unwritten.append((self._module.identifier(f"read {name}"), statements))
        return self._unwritten[-1][0]

    def _message(self, element: Element, mapping: Mapping) -> list[str]:
        """A message leaves as soon as its last member is read. Those within it wait until then."""
        references = element.references
        ends = [index + 1 for index, child in enumerate(references) if self._structure.is_member(child)]
        end = len(references) if ends and is_choice(element) else max(ends, default=0)
        members = self._members(element, references[:end])
        if end:
            members = [
                f"outer = scan.begin_message({constant(element.name)})",
                *members,
                "scan.end_message(outer)",
            ]
        lines = [*members, *self._sink.whole(mapping, _BODY)]
        if any(map(self._structure.gives_messages, references[:end])):
            lines = self._sink.with_inner_last(members, self._sink.whole(mapping, _BODY))
        return [*lines, *self._children(element, references[end:], collect=False)]

    def _members(self, element: Element, references: Sequence[Reference]) -> list[str]:
        own = record_members(self._module, element) if isinstance(element, Record) and element.parts else ""
        return [
            *self._own_text(element),
            f"members = [{own}]",
            *self._children(element, references, collect=True),
        ]

    def _own_text(self, element: Element) -> list[str]:
        return self._records[element.name].statements() if isinstance(element, Record) else []

    def _children(self, element: Element, references: Sequence[Reference], collect: bool) -> list[str]:
        if not (references and is_choice(element)):
            return [line for reference in references for line in self._occurrences(reference, collect)]
        # A loop that is left, since a long chain of `elif` is more than Python's compiler can take.
        lines = []
        for reference in references:
            lines.append(f"if scan.sees({self._start(reference.element)}):")
            lines += indent([*self._occurrences(reference, collect, seen=True), "break"])
        return ["while True:", *indent([*lines, "raise scan.unexpected()"])]

    def _occurrences(self, reference: Reference, collect: bool, seen: bool = False) -> list[str]:
        """`seen` says that the first occurrence is known to come next."""
        start = self._start(reference.element)
        required = not self._structure.is_optional(reference)
        collect = collect and self._structure.is_member(reference)
        key = member_key(reference.name)
        if reference.most == 1:
            once = (
                [f"members.append({constant(key)} + {self._call(reference, True)})"]
                if collect
                else self._once(reference)
            )
            if seen:
                return once
            return (
                [f"scan.require({start})", *once] if required else [f"if scan.sees({start}):", *indent(once)]
            )
        below_most = "" if reference.most is None else f"count < {reference.most} and "
        body = (
            [f"items.append({self._call(reference, True)})"]
            if collect
            else [*self._as_run(reference), *self._once(reference)]
        )
        lines = ["count = 0", f"while {below_most}scan.sees({start}):", *indent([*body, "count += 1"])]
        if required:
            lines += [f"if count < {reference.least}:", "    raise scan.unexpected()"]
        if collect:
            return ["items = []", *lines, f"members.append({constant(key + '[')} + ','.join(items) + ']')"]
        return lines

    def _call(self, reference: Reference, collect: bool) -> str:
        function = self._function(reference.element, self._structure.mapping(reference), collect)
        return self._sink.call(function)

    def _once(self, reference: Reference) -> list[str]:
        record = self._grammar.elements[reference.element]
        if isinstance(record, Group | ListTerminal) or record.references or not record.parts:
            return [self._call(reference, False)]
        mapping = self._structure.mapping(reference)
        return [*self._own_text(record), *(self._sink.one(mapping, record.parts) if mapping else [])]

    def _as_run(self, reference: Reference) -> list[str]:
        """Hands a repeated record, or the alternatives of a repeated Choice, to a fast path."""
        if not self._runs or reference.most is not None:
            return []
        element = self._grammar.elements[reference.element]
        if not is_choice(element):
            return self._run_of(reference)
        if self._structure.mapping(reference):
            return []
        lines: list[str] = []
        rivals: tuple[str, ...] = ()
        for alternative in element.references:
            lines += self._run_of(alternative, rivals) if alternative.most == 1 else []
            rivals += tuple(each.name for each in self._structure.first_records(alternative.element))
        return lines

    def _run_of(self, reference: Reference, rivals: tuple[str, ...] | None = None) -> list[str]:
        """An alternative of a Choice has `rivals`, the records that are looked for before it."""
        record = self._grammar.elements[reference.element]
        if not (isinstance(record, Record) and (run := self._run(record.name, rivals or ()))):
            return []
        reading = f"scan.columns({run})"
        if rivals is not None:
            is_allowed = f"depth < {MAX_ELEMENT_NESTING} and scan.state in {constant(record.states)}"
            reading = f"{is_allowed} and scan.sees_many({run}) and {reading}"
        mapping = self._structure.mapping(reference)
        consume = self._sink.many(mapping, record.parts) if mapping else []
        return [
            f"columns = {reading}",
            "if columns:",
            *indent([*consume, "count += len(columns[0])", "del columns", "continue"]),
        ]

    def _define_run(self, name: str, rivals: tuple[str, ...]) -> str | None:
        reader = self._records[name]
        before = [self._records[rival].patterns.record for rival in rivals]
        layout = run_layout(reader.patterns.record, self._grammar, before)
        if layout is None:
            return None
        return self._module.define(f"run of {name}", layout.expression(self._module, reader.fields))

    def _define_start(self, name: str) -> str:
        """An expression for how the element starts in the current state."""
        records = self._structure.first_records(name)
        starts = {state: self._start_in(state, records) for state in self._states}
        if len(starts) == 1:
            return self._module.define(f"start of {name}", *starts.values())
        items = ", ".join(f"{constant(state)}: {start}" for state, start in starts.items())
        return self._module.define(f"starts of {name}", f"{{{items}}}") + "[scan.state]"

    def _start_in(self, state: str, records: Sequence[Record]) -> str:
        detections, expected = [], []
        for record in records:
            patterns = self._records[record.name].patterns
            if state in record.states:
                detections.append(patterns.detection)
                expected.append(patterns.expected())
            else:
                expected.append(f"{record.name} (which is not recognised in the state {state})")
        pattern = Renderer()(tree.either(*detections)) if detections else "(?!)"
        return self._module.runtime("layouts", "Start") + constant((pattern, tuple(expected)))

    def _define_blank_line(self) -> str:
        """A blank line is skipped only if no record can read it."""
        render = Renderer()
        unread = "".join(f"(?!{record.patterns.whole(render)})" for record in self._records.values())
        separators = [
            each.separator.tree for each in self._structure.records() if isinstance(each, DelimitedRecord)
        ]
        spaces = "".join(
            char for char in " \t" if all(tree.literal_text(each) != char for each in separators)
        )
        blank = (f"[{spaces}]*" if spaces else "") + r"(?:\r?\n|\Z)"
        pattern = constant("(?!)" if self._grammar.is_binary else f"(?={blank}){unread}{blank}")
        return self._module.define("blank line", f"{self._module.library('re', 'compile')}({pattern})")

    def _reads_bom(self) -> bool:
        mark = "\xef" if self._grammar.is_bytewise else "\ufeff"
        records = self._structure.first_records(self._grammar.start.element)
        extents = [part.extent for record in records for part in record.parts[:1]]
        patterns = [*(record.detection for record in records), *extents]
        return any(isinstance(pattern, Pattern) and tree.names(pattern.tree, mark) for pattern in patterns)
