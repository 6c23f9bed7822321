"""What follows from the references between elements. The grammar must be free of cycles."""

import functools

from dcnios.formats.grammar import Grammar, Group, Mapping, Reference, Separated


class Structure:
    def __init__(self, grammar: Grammar) -> None:
        self.grammar = grammar
        # Elements are shared, so without a memory the work would double with each level.
        self.can_be_empty = functools.cache(self._can_be_empty)
        self.first_records = functools.cache(self._first_records)
        self.references = self._reachable_references()

    def is_optional(self, reference: Reference) -> bool:
        return reference.least == 0 or self.can_be_empty(reference.element)

    def reachable(self) -> list[str]:
        return list(dict.fromkeys(reference.element for reference in self.references))

    def records(self) -> list[Separated]:
        elements = (self.grammar.elements[name] for name in self.reachable())
        return [element for element in elements if isinstance(element, Separated)]

    def mapping(self, reference: Reference) -> Mapping | None:
        element = self.grammar.elements[reference.element]
        return reference.mapping or (element.mapping if isinstance(element, Separated) else None)

    def _can_be_empty(self, name: str) -> bool:
        element = self.grammar.elements[name]
        if not isinstance(element, Group):
            return False
        return (any if element.is_choice else all)(map(self.is_optional, element.references))

    def _first_records(self, name: str) -> tuple[Separated, ...]:
        """The records that the element can begin with, in the order in which they are tried."""
        element = self.grammar.elements[name]
        if not isinstance(element, Group):
            return (element,)
        first: dict[str, Separated] = {}
        for reference in element.references:
            first |= {record.name: record for record in self.first_records(reference.element)}
            if not element.is_choice and not self.is_optional(reference):
                break
        return tuple(first.values())

    def _reachable_references(self) -> list[Reference]:
        references = [self.grammar.start]
        seen = set()
        for reference in references:
            element = self.grammar.elements[reference.element]
            if isinstance(element, Group) and element.name not in seen:
                seen.add(element.name)
                references.extend(element.references)
        return references
