"""A regular expression as a tree, and what can be learnt from it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from dcnios.formats.regex.charsets import Charset


@dataclass(frozen=True)
class Chars:
    """One character of a set. `named` are those spelt out, not those in a range or a negation."""

    members: Charset
    named: frozenset[str] = field(default=frozenset(), compare=False)


@dataclass(frozen=True)
class Series:
    items: tuple["Node", ...]


@dataclass(frozen=True)
class Either:
    items: tuple["Node", ...]


@dataclass(frozen=True)
class Repeat:
    item: "Node"
    least: int
    most: int | None
    lazy: bool = False


@dataclass(frozen=True)
class Atomic:
    item: "Node"


@dataclass(frozen=True)
class Lookahead:
    """With `behind`, it looks back instead, and its item has one length."""

    item: "Node"
    negative: bool = False
    behind: bool = False


@dataclass(frozen=True)
class Capture:
    """A group that is referred back to."""

    item: "Node"
    number: int


@dataclass(frozen=True)
class BackReference:
    number: int
    any_case: bool


@dataclass(frozen=True)
class End:
    """The end of the input or, with `of_line`, of a line as well."""

    of_line: bool


Node = Chars | Series | Either | Repeat | Atomic | Lookahead | End | Capture | BackReference


def literal(char: str) -> Chars:
    return Chars(Charset.of(char), frozenset(char))


def series(*items: Node) -> Node:
    flat = tuple(inner for item in items for inner in (item.items if isinstance(item, Series) else (item,)))
    return flat[0] if len(flat) == 1 else Series(flat)


def either(*items: Node) -> Node:
    distinct = tuple(dict.fromkeys(items))
    return distinct[0] if len(distinct) == 1 else Either(distinct)


def walk(node: Node) -> Iterator[Node]:
    yield node
    if isinstance(node, Series | Either):
        for item in node.items:
            yield from walk(item)
    elif isinstance(node, Repeat | Atomic | Lookahead | Capture):
        yield from walk(node.item)


def with_children(node: Node, change: Callable[[Node], Node]) -> Node:
    if isinstance(node, Series):
        return series(*map(change, node.items))
    if isinstance(node, Either):
        return either(*map(change, node.items))
    if isinstance(node, Repeat | Atomic | Lookahead | Capture):
        return replace(node, item=change(node.item))
    return node


def can_be_empty(node: Node) -> bool:
    match node:
        case Chars():
            return False
        case Series(items):
            return all(map(can_be_empty, items))
        case Either(items):
            return any(map(can_be_empty, items))
        case Repeat(item, least):
            return least == 0 or can_be_empty(item)
        case Atomic(item) | Capture(item):
            return can_be_empty(item)
    return True


def looks_back(node: Node) -> bool:
    return any(
        isinstance(inner, BackReference) or (isinstance(inner, Lookahead) and inner.behind)
        for inner in walk(node)
    )


def only_length(node: Node) -> int | None:
    """The length of all that the pattern matches, if that is always the same."""
    match node:
        case Chars():
            return 1
        case Series(items):
            lengths = list(map(only_length, items))
            return None if None in lengths else sum(filter(None, lengths))
        case Either(items):
            distinct = set(map(only_length, items))
            return distinct.pop() if len(distinct) == 1 else None
        case Repeat(item, least, most):
            length = only_length(item)
            return least * length if least == most and length is not None else None
    return None


def can_meet(node: Node, char: str) -> bool:
    return any(isinstance(inner, Chars) and char in inner.members for inner in walk(node))


def names(node: Node, char: str) -> bool:
    return any(isinstance(inner, Chars) and char in inner.named for inner in walk(node))


def literal_text(node: Node) -> str | None:
    """The only text that the pattern matches, if it is plain text."""
    items = node.items if isinstance(node, Series) else (node,)
    chars = [item.members.only() if isinstance(item, Chars) else None for item in items]
    return None if None in chars else "".join(filter(None, chars))
