"""A grammar as its file gives it, with defaults filled in and patterns translated."""

from dataclasses import dataclass

from dcnios.errors import Position
from dcnios.formats.regex.tree import Node

MAX_RECORD_LENGTH = 1 << 20
MAX_ELEMENT_NESTING = 64


@dataclass(frozen=True)
class Pattern:
    source: str
    tree: Node


@dataclass(frozen=True)
class StringType:
    pass


@dataclass(frozen=True)
class IntegerType:
    base: int
    bits: int | None


@dataclass(frozen=True)
class DecimalType:
    point: str
    grouping: str
    exact: bool


@dataclass(frozen=True)
class DateType:
    """`expressions` holds the translation of each of `formats`."""

    formats: tuple[str, ...]
    expressions: tuple[str, ...]
    with_time: bool


ValueType = StringType | IntegerType | DecimalType | DateType


@dataclass(frozen=True)
class Part:
    """`extent` is the pattern of a RegExpr part, or the length of a Fixed one.

    `strip_chars` come off `padded_side`, which is "left", "right" or "both".
    """

    name: str
    extent: Pattern | int
    value: ValueType
    strip_chars: str
    padded_side: str


@dataclass(frozen=True)
class Mapping:
    """`path` leads from the message to the record's fields."""

    message: str
    path: tuple[str, ...]


@dataclass(frozen=True)
class Reference:
    """`most` is None for unlimited. `position` is that of the element's name."""

    element: str
    least: int
    most: int | None
    mapping: Mapping | None
    position: Position


@dataclass(frozen=True)
class Group:
    """A Sequence or a Choice."""

    name: str
    is_choice: bool
    references: tuple[Reference, ...]
    position: Position


@dataclass(frozen=True)
class Separated:
    name: str
    detection: Pattern
    separator: Pattern
    terminator: Pattern
    parts: tuple[Part, ...]
    mapping: Mapping | None
    position: Position


Element = Group | Separated


@dataclass(frozen=True)
class Grammar:
    name: str
    namespace: str
    start: Reference
    elements: dict[str, Element]
