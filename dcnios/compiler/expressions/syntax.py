"""From an expression's text to its tree."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, reduce
from typing import TYPE_CHECKING, Any

from dcnios.errors import Position
from dcnios.sidecar.codecs.errors import quoted

if TYPE_CHECKING:
    from lark import Lark

MAX_LENGTH = 4000
MAX_DEPTH = 50

_GRAMMAR = r"""
?start: either
!?either: both | either "||" both -> binary
!?both: bit_or | both "&&" bit_or -> binary
!?bit_or: bit_xor | bit_or "|" bit_xor -> binary
!?bit_xor: bit_and | bit_xor "^" bit_and -> binary
!?bit_and: equality | bit_and "&" equality -> binary
!?equality: order | equality ("==" | "===" | "!=") order -> binary
!?order: shift | order ("<" | ">" | "<=" | ">=") shift -> binary
!?shift: sum | shift ("<<" | ">>") sum -> binary
!?sum: product | sum ("+" | "-") product -> binary
!?product: prefixed | product ("*" | "/" | "%") prefixed -> binary
!?prefixed: atom | ("~" | "!" | "-") prefixed -> unary
?atom: NUMBER -> number
    | STRING -> string
    | NAME -> name
    | NAME "(" (either ("," either)*)? ")" -> call
    | atom "[" either "]" -> index
    | atom "." NAME -> member
    | "(" either ")"
NUMBER: /0[xX][0-9A-Fa-f]+|[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]{1,3})?/
STRING: /"([^"\\]|\\.)*"|'([^'\\]|\\.)*'/
NAME: /[^\W\d]\w*(\.\w+)*/
%ignore /\s+/
"""
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f", '"': '"', "'": "'", "\\": "\\"}


@dataclass(frozen=True)
class NumberLiteral:
    digits: str


@dataclass(frozen=True)
class TextLiteral:
    value: str


@dataclass(frozen=True)
class Name:
    """`a.b["c d"]` has three steps."""

    path: tuple[str, ...]

    def __str__(self) -> str:
        return spelt(self.path)


@dataclass(frozen=True)
class Call:
    """A function or an operator, with what it is applied to."""

    name: str
    arguments: tuple["Node", ...]


Node = NumberLiteral | TextLiteral | Name | Call


@dataclass(frozen=True)
class Written:
    """An expression in a workflow file."""

    text: str
    tree: Node = field(repr=False)
    position: Position = field(compare=False, repr=False)
    key: str = field(compare=False, repr=False)

    def reads(self, root: str) -> bool:
        return any(name.path[0] == root for name in names_in(self.tree))


def parse(text: str) -> Node:
    """Raises ValueError."""
    # Most grammars have no formula, and should not wait for this import.
    from lark import UnexpectedInput, UnexpectedToken

    if len(text) > MAX_LENGTH:
        raise ValueError(f"a formula may be at most {MAX_LENGTH} characters long")
    try:
        return _node(_parser().parse(text), 0)
    except UnexpectedInput as error:
        if isinstance(error, UnexpectedToken) and error.token.type == "$END":
            raise ValueError("the formula ends too soon") from None
        place = error.pos_in_stream or 0
        raise ValueError(f"did not expect {quoted(text[place:])} at character {place + 1}") from None


def nodes_in(node: Node) -> Iterator[Node]:
    yield node
    if isinstance(node, Call):
        for argument in node.arguments:
            yield from nodes_in(argument)


def names_in(node: Node) -> Iterator[Name]:
    return (each for each in nodes_in(node) if isinstance(each, Name))


def spelt(path: Sequence[str]) -> str:
    steps = (f".{step}" if re.fullmatch(r"\w+", step) else f"[{quoted(step)}]" for step in path)
    return "".join(steps).removeprefix(".")


@cache
def _parser() -> "Lark":
    from lark import Lark

    return Lark(_GRAMMAR, parser="lalr", lexer="basic")


def _node(tree: Any, depth: int) -> Node:
    if depth > MAX_DEPTH:
        raise ValueError(f"a formula may be at most {MAX_DEPTH} operations deep")
    match str(tree.data), tree.children:
        case "number", [digits]:
            return NumberLiteral(str(digits))
        case "string", [text]:
            return TextLiteral(_unescaped(text[1:-1]))
        case "name", [path]:
            return Name(tuple(path.split(".")))
        case "member", [owner, path]:
            steps = path.split(".")
            return reduce(_indexed, map(TextLiteral, steps), _node(owner, depth + len(steps)))
        case "index", [owner, index]:
            return _indexed(_node(owner, depth + 1), _node(index, depth + 1))
        case "binary", [left, operator, right]:
            name, operands = str(operator).replace("===", "=="), [left, right]
        case _:
            name, operands = str(tree.children[0]), tree.children[1:]
    return Call(name, tuple(_node(operand, depth + 1) for operand in operands))


def _indexed(owner: Node, index: Node) -> Node:
    if isinstance(owner, Name) and isinstance(index, TextLiteral):
        return Name((*owner.path, index.value))
    return Call("[]", (owner, index))


def _unescaped(text: str) -> str:
    def character(match: re.Match[str]) -> str:
        if match[1]:
            return chr(int(match[1], 16))
        if match[2] not in _ESCAPES:
            raise ValueError(f"unknown escape {quoted(match[0])} in a string")
        return _ESCAPES[match[2]]

    units = re.sub(r"\\(?:u([0-9A-Fa-f]{4})|(.))", character, text)
    try:
        return units.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeDecodeError:
        raise ValueError("a string holds half of a surrogate pair") from None
