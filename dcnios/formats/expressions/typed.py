"""A piece of an expression as Python, with its type, and where names come from."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Protocol

from dcnios.formats.dictionary import Array, Branches, Dictionary, Enumeration, Record, Simple, Type
from dcnios.formats.expressions.signatures import ARRAY, BRANCH, DATE_TIME, NULL, STRING, WIDENINGS
from dcnios.formats.expressions.syntax import Call, Name

CSV_ROW = Record((), others=Simple.STRING)


@dataclass(frozen=True)
class Typed:
    python: str
    """It needs no brackets around it."""
    type: str
    nullable: str = ""
    """Names it for a message, if it can be null."""
    shape: Type | None = None
    """Its type in the data dictionary, if it comes from a record."""
    elsewhere: bool = False
    """Whether it reads another message type than the record's, so that any test of it is false."""

    @property
    def recorded_as(self) -> str:
        """A day is computed with as a time, and stays a day."""
        return "Date" if self.shape is Simple.DATE else self.type


class Scope(Protocol):
    """A mistake is a ValueError."""

    dictionary: Dictionary

    def name(self, name: Name) -> Typed: ...

    def exists(self, name: Name) -> Typed: ...

    def total(self, call: Call) -> Typed:
        """For `count` and `sum`."""

    def shared(self, python: str) -> str:
        """Return Python for a constant, which the scope may compute ahead of time."""


def type_name(shape: Type) -> str:
    """What an expression makes of a type of the data dictionary."""
    match shape:
        case Record() | Branches():
            return BRANCH
        case Array():
            return ARRAY
        case Enumeration():
            return STRING
    return DATE_TIME if shape is Simple.DATE else str(shape)


def member(dictionary: Dictionary, owner: Type, name: str, shown: str) -> Type:
    """`shown` names the owner in a message."""
    if owner is Simple.ANY:
        return owner
    if not isinstance(owner, Record | Branches):
        raise ValueError(f"{shown} is {a(type_name(owner))}, and has no field {name!r}")
    members = {each.name: each.type for each in owner.members}
    found = members.get(name) or (owner.others if isinstance(owner, Record) else None)
    if found is None:
        raise ValueError(f"{shown} has no {name!r}{suggestion(name, members) or _choices(members)}")
    return dictionary.resolve(found)


def fits(given: str, wanted: str) -> bool:
    return given == wanted or (given, wanted) in WIDENINGS


def a(kind: str) -> str:
    return kind if kind == NULL else f"an {kind}" if kind[0] == "A" else f"a {kind}"


def suggestion(word: str, known: Iterable[str]) -> str:
    spellings = {name.lower(): name for name in known}
    close = get_close_matches(word.lower(), spellings, n=1)
    return f"; did you mean {spellings[close[0]]}?" if close else ""


def _choices(names: Iterable[str]) -> str:
    listed = list(names)
    return f"; it has {', '.join(listed)}" if 0 < len(listed) <= 20 else ""
