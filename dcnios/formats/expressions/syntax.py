"""From an expression's text to its tree."""

import re
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from dcnios.sidecar.records.errors import quoted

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
    | "(" either ")"
NUMBER: /0[xX][0-9A-Fa-f]+|[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]{1,3})?/
STRING: /"([^"\\]|\\.)*"|'([^'\\]|\\.)*'/
NAME: /[^\W\d]\w*(\.\w+)*/
%ignore /\s+/
"""
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f", '"': '"', "'": "'", "\\": "\\"}


@dataclass(frozen=True)
class Number:
    digits: str


@dataclass(frozen=True)
class Text:
    value: str


@dataclass(frozen=True)
class Name:
    path: str


@dataclass(frozen=True)
class Call:
    """A function or an operator, with what it is applied to."""

    name: str
    arguments: tuple["Node", ...]


Node = Number | Text | Name | Call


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


@cache
def _parser() -> "Lark":
    from lark import Lark

    return Lark(_GRAMMAR, parser="lalr", lexer="basic")


def _node(tree: Any, depth: int) -> Node:
    if depth > MAX_DEPTH:
        raise ValueError(f"a formula may be at most {MAX_DEPTH} operations deep")
    match str(tree.data), tree.children:
        case "number", [digits]:
            return Number(str(digits))
        case "string", [text]:
            return Text(_unescaped(text[1:-1]))
        case "name", [path]:
            return Name(str(path))
        case "binary", [left, operator, right]:
            name, operands = str(operator).replace("===", "=="), [left, right]
        case "index", operands:
            name = "[]"
        case _:
            name, operands = str(tree.children[0]), tree.children[1:]
    return Call(name, tuple(_node(operand, depth + 1) for operand in operands))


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
