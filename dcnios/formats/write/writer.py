"""Writes a writer: the grammar's reader, which proves the output, and a table of the elements."""

from collections import defaultdict
from collections.abc import Iterator

from dcnios.errors import InvalidFile, Problem
from dcnios.formats.generate.module import Module, constant
from dcnios.formats.generate.reader import ReaderWriter
from dcnios.formats.generate.sinks import JsonSink
from dcnios.formats.grammar import (
    MAX_RECORD_LENGTH,
    MAX_RECORD_SECONDS,
    Element,
    Grammar,
    Mapping,
    Record,
    Reference,
    is_choice,
)
from dcnios.formats.structure import Structure
from dcnios.formats.write.assurance import assurance
from dcnios.formats.write.layouts import LayoutWriter, fixed_text

_RUNTIME = (
    "assurance",
    "dates",
    "document",
    "fields",
    "layouts",
    "numbers",
    "quoting",
    "structure",
    "values",
)


def writer_source(grammar: Grammar, *, runs: bool = True) -> str:
    """Raises InvalidFile. Without `runs`, every record is written alone; the result is the same."""
    module = Module()
    ReaderWriter(grammar, module, _GivenLines(module), True).write(MAX_RECORD_LENGTH, MAX_RECORD_SECONDS)
    module.add(_Table(grammar, module).statements(runs))
    return module.source()


class _GivenLines(JsonSink):
    """The writer hands the reader its `JsonLines`, to see what was read before a fault."""

    def opening(self) -> str:
        return "write"


class _Table:
    def __init__(self, grammar: Grammar, module: Module) -> None:
        self._grammar = grammar
        self._module = module
        self._structure = Structure(grammar)
        self._elements = {name: number for number, name in enumerate(self._structure.reachable())}
        self._links = {id(reference): number for number, reference in enumerate(self._structure.references)}
        self._imports = {f"from dcnios.sidecar.writing import {name} as writing_{name}" for name in _RUNTIME}
        self._problems: list[Problem] = []
        self._mapped_to: defaultdict[Mapping | None, set[str]] = defaultdict(set)
        for reference in self._structure.references:
            self._mapped_to[self._structure.mapping(reference)].add(reference.element)
        self._with_bodies = {element.name for element in self._structure.in_messages()}
        self._required = self._required_without_message()
        self._silent = self._structure.closure(self._can_be_silent)

    def statements(self, runs: bool) -> list[str]:
        elements = [self._grammar.elements[name] for name in self._elements]
        references = self._structure.references
        lines = [
            "writing_elements = [",
            *(f"{self._element(element)}," for element in elements),
            "]",
            "writing_links = [",
            *(f"{self._link(reference)}," for reference in references),
            "]",
        ]
        for number, element in enumerate(elements):
            lines.append(f"writing_elements[{number}].links = {self._list(element.references)}")
        for number, reference in enumerate(references):
            lines.append(f"writing_links[{number}].openers = {self._list(self._openers(reference))}")
        bodies = self._structure.in_messages()
        is_flat = not any(self._structure.is_member(inner) for body in bodies for inner in body.references)
        if is_flat:
            lines += self._assurances(elements)
        if not self._with_bodies:
            self._refuse(elements[0], "Nothing in it has a mapping, so there are no records to write.")
        if self._problems:
            raise InvalidFile(self._problems)
        encoding = constant("latin-1" if self._grammar.is_bytewise else "utf-8")
        writer = f"writing_document.Writer(writing_links[0], {encoding}, read_records, {runs}, {is_flat})"
        entries = [f"{name} = writing_writer.{name}" for name in ("write_records", "write_batches")]
        return [*sorted(self._imports), *lines, f"writing_writer = {writer}", *entries]

    def _assurances(self, elements: list[Element]) -> Iterator[str]:
        for element in elements:
            rivals: list[Record] = []
            for reference in element.references:
                record = self._grammar.elements[reference.element]
                # Only a run within a Choice that repeats is at risk from the alternatives before it.
                repeats = reference.most is None or (reference.most == 1 and is_choice(element))
                if repeats and isinstance(record, Record) and self._structure.mapping(reference):
                    before = [] if reference.most is None else rivals
                    if expression := assurance(self._grammar, self._module, record, before):
                        yield f"writing_links[{self._links[id(reference)]}].assurance = {expression}"
                rivals += self._structure.first_records(reference.element)

    def _element(self, element: Element) -> str:
        layout = self._layout(element) if isinstance(element, Record) else "None"
        return f"writing_structure.Element({constant(element.name)}, {is_choice(element)}, {layout})"

    def _layout(self, record: Record) -> str:
        if record.name in self._required:
            for part in record.parts:
                if fixed_text(self._grammar, part) is None and part.null_output is None:
                    advice = "Give it a mapping, or give the part a null-output-value."
                    self._refuse(record, f"It must occur, but no record holds its part {part.name}. {advice}")
                    break
        try:
            return LayoutWriter(self._grammar, record, self._imports).expression()
        except ValueError as error:
            if record.name in self._required | self._with_bodies:
                self._refuse(record, str(error))
            return "None"

    def _link(self, reference: Reference) -> str:
        mapping = self._structure.mapping(reference)
        arguments = (
            reference.name,
            0 if self._structure.is_optional(reference) else reference.least,
            reference.most,
            (mapping.message, *mapping.path) if mapping else (),
            self._structure.is_member(reference),
            bool(mapping) and len(self._mapped_to[mapping]) > 1,
        )
        element = f"writing_elements[{self._elements[reference.element]}]"
        return f"writing_structure.Link({element}, {', '.join(map(constant, arguments))})"

    def _list(self, references: tuple[Reference, ...]) -> str:
        return f"[{', '.join(f'writing_links[{self._links[id(each)]}]' for each in references)}]"

    def _openers(self, start: Reference) -> tuple[Reference, ...]:
        openers, seen, pending = [], set(), [start]
        while pending:
            reference = pending.pop()
            if self._structure.mapping(reference):
                openers.append(reference)
            elif reference.element not in seen:
                seen.add(reference.element)
                pending += list(self._leading(self._grammar.elements[reference.element]))[::-1]
        return tuple(openers)

    def _leading(self, element: Element) -> Iterator[Reference]:
        for reference in element.references:
            yield reference
            if not is_choice(element) and not self._is_silent(reference, self._silent):
                return

    def _is_silent(self, reference: Reference, silent: set[str]) -> bool:
        if self._structure.is_optional(reference):
            return True
        return not self._structure.mapping(reference) and reference.element in silent

    def _can_be_silent(self, element: Element, silent: set[str]) -> bool:
        """Whether it can occur with no message inside."""
        answers = (self._is_silent(reference, silent) for reference in element.references)
        return any(answers) if is_choice(element) else all(answers)

    def _required_without_message(self) -> set[str]:
        required: set[str] = set()
        pending = [self._grammar.start]
        for reference in pending:
            element = self._grammar.elements[reference.element]
            if reference.least and not self._structure.mapping(reference) and element.name not in required:
                required.add(element.name)
                pending += [] if is_choice(element) else element.references
        return required

    def _refuse(self, element: Element, reason: str) -> None:
        self._problems.append(
            Problem(element.position, "name", f"{element.name} cannot be written. {reason}")
        )
