"""Mistakes that show only when a grammar is taken as a whole."""

from collections.abc import Iterator

from dcnios.errors import Problem
from dcnios.formats.grammar import MAX_ELEMENT_NESTING, Grammar, Group, Record, Reference
from dcnios.formats.record_checks import find_record_errors
from dcnios.formats.structure import Structure


def find_errors(grammar: Grammar) -> Iterator[Problem]:
    """Copes with references to missing elements, so that it can run beside other mistakes."""
    yield from _Nesting(grammar).problems
    structure = Structure(grammar)
    endless = structure.endless()
    for element in grammar.elements.values():
        if isinstance(element, Record):
            yield from find_record_errors(element, grammar)
        elif structure.begins_with_itself(element):
            message = f"'{element.name}' can begin with itself. A record must be read before it recurs."
            yield Problem(element.position, "name", message)
    if endless:
        message = f"'{endless[-1].name}' can never end. Give its recursion a min-occurs of 0, or a Choice."
        yield Problem(endless[-1].position, "name", message)
    yield from _clashing_members(structure)


def find_warnings(structure: Structure) -> Iterator[Problem]:
    elements = structure.grammar.elements
    for name in elements.keys() - structure.reachable():
        message = f"'{name}' cannot be reached from the start-element."
        yield Problem(elements[name].position, "name", message, "warning")
    for element in structure.outside_messages():
        if isinstance(element, Record) and element.parts:
            message = f"'{element.name}' has no mapping, so it is checked but gives no record."
            yield Problem(element.position, "name", message, "warning")
    for reference in structure.references:
        if reference.most != 1 and structure.can_be_empty(reference.element):
            message = f"'{reference.element}' is repeated, but can match nothing."
            yield Problem(reference.position, "referenced-element", message, "warning")
    entered = structure.states()
    for record in structure.records():
        for state in record.states:
            if state not in entered:
                message = f"'{record.name}' waits for the state '{state}', which no action enters."
                yield Problem(record.position, "states", message, "warning")


def _clashing_members(structure: Structure) -> Iterator[Problem]:
    for element in structure.in_messages():
        names = set() if isinstance(element, Group) else {part.name for part in element.parts}
        for reference in filter(structure.is_member, element.references):
            if reference.name in names:
                message = (
                    f"'{element.name}' has two members called '{reference.name}'. Rename this reference."
                )
                yield Problem(reference.position, "name", message)
            names.add(reference.name)


class _Nesting:
    """Finds chains of references that are too long. How deep a recursion goes shows only in the input."""

    def __init__(self, grammar: Grammar) -> None:
        self.problems: list[Problem] = []
        self._elements = grammar.elements
        self._heights: dict[str, int] = {}
        self._height(grammar.start, ())

    def _height(self, reference: Reference, above: tuple[str, ...]) -> int:
        name = reference.element
        if name in above or name not in self._elements:
            return 0
        if len(above) + self._heights.get(name, 1) > MAX_ELEMENT_NESTING:
            if not self.problems:
                message = f"Elements nest more than {MAX_ELEMENT_NESTING} deep."
                self.problems.append(Problem(reference.position, "referenced-element", message))
            return 0
        if name not in self._heights:
            heights = (self._height(child, (*above, name)) for child in self._elements[name].references)
            self._heights[name] = 1 + max(heights, default=0)
        return self._heights[name]
