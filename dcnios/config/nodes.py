"""A node is a value from a user's file. It knows its position, and keeps its text as it was typed."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import starmap

from dcnios.errors import Position

MOST_NODES = 200_000
NOT_IN_A_FLOW = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
CHARACTERS_PER_NODE = 100


@dataclass(frozen=True)
class Scalar:
    position: Position
    text: str = field(repr=False)
    plain: bool

    @property
    def is_absent(self) -> bool:
        return self.plain and not self.text


@dataclass(frozen=True)
class Items:
    position: Position
    items: tuple["Node", ...]


@dataclass(frozen=True)
class Pairs:
    position: Position
    pairs: tuple[tuple[Scalar, "Node"], ...]
    inherited: tuple[tuple[Scalar, "Node"], ...] = ()
    """These come from YAML's `<<`, `extends` or `include`. The earlier of two wins."""


Node = Scalar | Items | Pairs


def is_empty(node: Node) -> bool:
    return isinstance(node, Scalar) and node.plain and node.text in ("", "~", "null")


def fold(name: str) -> str:
    """Return a name without what spellings may differ in: letter case, hyphens and underscores."""
    return re.sub(r"[-_]", "", name.casefold())


def value_of(node: Node, key: str) -> Node | None:
    """Return the value of a fixed key, however the key is spelt."""
    pairs = (*node.pairs, *node.inherited) if isinstance(node, Pairs) else ()
    found = next((value for name, value in pairs if fold(name.text) == key), None)
    return None if isinstance(found, Scalar) and found.is_absent else found


def merged(own: Node, other: Node, same: Callable[[str], str] = fold) -> Node:
    """Add the keys of `other` that `own` lacks, at every level. A list is never merged."""
    if not isinstance(own, Pairs) or not isinstance(other, Pairs):
        return own
    others = (*other.pairs, *other.inherited)
    theirs = {same(name.text): value for name, value in reversed(others)}

    def completed(name: Scalar, value: Node) -> tuple[Scalar, Node]:
        # Deeper keys are names that users choose, so their letter case counts.
        return name, merged(value, theirs[same(name.text)], str) if same(name.text) in theirs else value

    inherited = (*starmap(completed, own.inherited), *others)
    return Pairs(own.position, tuple(starmap(completed, own.pairs)), inherited)


def size_of(node: Node) -> int:
    """Return how much the node counts towards MOST_NODES."""
    if isinstance(node, Scalar):
        return 1 + len(node.text) // CHARACTERS_PER_NODE
    pairs = (*node.pairs, *node.inherited) if isinstance(node, Pairs) else ()
    children = node.items if isinstance(node, Items) else (each for pair in pairs for each in pair)
    return 1 + sum(map(size_of, children))
