"""Mistakes that show only when a grammar is taken as a whole."""

from collections.abc import Iterator

from dcnios.errors import Problem
from dcnios.formats.grammar import MAX_ELEMENT_NESTING, Grammar, Group, Pattern, Reference, Separated
from dcnios.formats.regex.tree import can_be_empty
from dcnios.formats.structure import Structure


def find_errors(grammar: Grammar) -> Iterator[Problem]:
    """Copes with references to missing elements, so that it can run beside other mistakes."""
    yield from _Nesting(grammar).problems
    for element in grammar.elements.values():
        if isinstance(element, Separated):
            if _can_read_nothing(element):
                message = f"'{element.name}' can match no text at all. Give it a terminator."
                yield Problem(element.position, "name", message)
            continue
        for reference in element.references:
            if reference.mapping and isinstance(grammar.elements.get(reference.element), Group):
                message = "A mapping on a Sequence or Choice is not supported yet. Map its records."
                yield Problem(reference.position, "mapping", message)


def find_warnings(structure: Structure) -> Iterator[Problem]:
    elements = structure.grammar.elements
    for name in elements.keys() - structure.reachable():
        message = f"'{name}' cannot be reached from the start-element."
        yield Problem(elements[name].position, "name", message, "warning")
    for reference in structure.references:
        element = elements[reference.element]
        if isinstance(element, Separated) and not structure.mapping(reference):
            message = f"'{element.name}' has no mapping, so it is checked but gives no record."
            yield Problem(element.position, "name", message, "warning")
        if reference.most != 1 and structure.can_be_empty(element.name):
            message = f"'{element.name}' is repeated, but can match nothing."
            yield Problem(reference.position, "referenced-element", message, "warning")


def _can_read_nothing(record: Separated) -> bool:
    extents = [part.extent for part in record.parts] + [record.terminator]
    if len(record.parts) > 1:
        extents.append(record.separator)
    return all(isinstance(extent, Pattern) and can_be_empty(extent.tree) for extent in extents)


class _Nesting:
    """Finds cycles, and chains of references that are too long."""

    def __init__(self, grammar: Grammar) -> None:
        self.problems: list[Problem] = []
        self._elements = grammar.elements
        self._heights: dict[str, int] = {}
        self._too_deep = False
        self._height(grammar.start, ())

    def _height(self, reference: Reference, above: tuple[str, ...]) -> int:
        name = reference.element
        element = self._elements.get(name)
        if name in above:
            cycle = " > ".join((*above[above.index(name) :], name))
            self._complain(reference, f"Recursion is not supported yet: {cycle}.")
            return 0
        if len(above) + self._heights.get(name, 1) > MAX_ELEMENT_NESTING:
            if not self._too_deep:
                self._complain(reference, f"Elements nest more than {MAX_ELEMENT_NESTING} deep.")
            self._too_deep = True
            return 0
        if name not in self._heights:
            children = element.references if isinstance(element, Group) else ()
            self._heights[name] = 1 + max(
                (self._height(child, (*above, name)) for child in children), default=0
            )
        return self._heights[name]

    def _complain(self, reference: Reference, message: str) -> None:
        self.problems.append(Problem(reference.position, "referenced-element", message))
