"""What a grammar adds to the data dictionary."""

from dataclasses import replace

from dcnios.formats.dictionary import Array, Declaration, Member, Named, Record, Simple, Type
from dcnios.formats.grammar import (
    BinaryIntegerType,
    BytesType,
    DateType,
    DecimalType,
    Element,
    Group,
    IntegerType,
    ListTerminal,
    Reference,
    ValueType,
)
from dcnios.formats.structure import Structure


def declarations(structure: Structure) -> list[Declaration]:
    found = []
    for reference in structure.references:
        if mapping := structure.mapping(reference):
            element = structure.grammar.elements[reference.element]
            position = reference.position if reference.mapping else element.position
            body = replace(_body(structure, element), label=_name(structure, element.name))
            found.append(Declaration((mapping.message, *mapping.path), body, position))
    return found


def named_types(structure: Structure) -> list[Member]:
    """The elements that lie within a message."""
    references = (each for outer in structure.in_messages() for each in outer.references)
    names = dict.fromkeys(each.element for each in references if structure.is_member(each))
    return [
        Member(_name(structure, element.name), _body(structure, element), False, element.position)
        for element in map(structure.grammar.elements.__getitem__, names)
    ]


def _name(structure: Structure, element: str) -> str:
    return f"{structure.grammar.namespace}.{element}"


def _body(structure: Structure, element: Element) -> Record:
    members = [_reference(structure, each) for each in element.references if structure.is_member(each)]
    if isinstance(element, ListTerminal):
        members[:0] = [Member(part.name, Array(simple_type(part.value))) for part in element.parts]
    elif not isinstance(element, Group):
        members[:0] = [Member(part.name, simple_type(part.value), part.is_nullable) for part in element.parts]
    is_choice = isinstance(element, Group) and element.is_choice
    return Record(tuple(members), is_choice)


def _reference(structure: Structure, reference: Reference) -> Member:
    of: Type = Named(_name(structure, reference.element))
    if reference.most == 1:
        return Member(reference.name, of, structure.is_optional(reference))
    return Member(reference.name, Array(of))


def simple_type(value: ValueType) -> Simple:
    match value:
        case IntegerType() | BinaryIntegerType():
            return Simple.LONG
        case DecimalType(exact=exact):
            return Simple.DECIMAL if exact else Simple.DOUBLE
        case DateType(with_time=with_time):
            return Simple.DATE_TIME if with_time else Simple.DATE
        case BytesType(as_hex=False):
            return Simple.BYTE_STRING
    return Simple.STRING
