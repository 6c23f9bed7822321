"""A generated reader makes either Python values or their JSON text. This module has the code for each.

Every method takes and returns Python source. A message with references gathers in the variable `body`.
"""

import itertools
import json
from collections.abc import Iterator

from dcnios.compiler.grammar.model import Mapping
from dcnios.compiler.module import Module, constant
from dcnios.sidecar.codecs.base import record_at

Shape = dict[str, "Shape"] | str
"""This is an object whose members are known, or an expression for any value."""


class ValueOutput:
    body = "body"
    """This is the expression for what has been gathered."""
    locates = True
    """Values go on to further steps, which may have to say where a record came from."""

    def __init__(self, module: Module) -> None:
        self._module = module

    def text(self, value: str, nullable: bool) -> str:
        return value

    def number(self, spelling: str) -> str:
        """Convert JSON's spelling of a number, or None."""
        return f"((held := {spelling}) and {number_parser(self._module)}(held))"

    def integer(self, digits: str, zero_filled: bool) -> str:
        return f"int({digits})"

    def decimal(self, spelling: str, has_point: bool = False) -> str:
        """Convert JSON's spelling of a number that has no exponent."""
        exact = self._module.library("dcnios.sidecar.types.exact_json", "to_decimal")
        if has_point:
            return f"{exact}({spelling})"
        text, first = (spelling, spelling) if spelling.isidentifier() else ("held", f"(held := {spelling})")
        return f'({exact}({text}) if "." in {first} else {number_parser(self._module)}({text}))'

    def array(self, items: str) -> str:
        return items

    def value(self, shape: Shape) -> str:
        if isinstance(shape, str):
            return shape
        return "{" + ", ".join(f"{constant(name)}: {self.value(each)}" for name, each in shape.items()) + "}"

    def message(self, mapping: Mapping, shape: Shape) -> str:
        message, branches = record_at((mapping.message, *mapping.path), shape)
        return f"({constant(message)}, {self.value(branches)})"

    def opened(self, members: dict[str, Shape]) -> str:
        """Return the first value of `body`."""
        return self.value(members)

    def add(self, name: str, value: str) -> str:
        """Return the statement that adds a member to `body`."""
        return f"body[{constant(name)}] = {value}"


def number_parser(module: Module) -> str:
    return module.library("dcnios.sidecar.types.exact_json", "parse_number")


class JsonOutput:
    """This has the methods of ValueOutput.

    Expressions go inside an f-string, so for Python 3.9 they must hold no single quote or backslash.
    """

    # Each member in `body` has a comma before it.
    body = '("{" + body[1:] + "}")'
    locates = False

    def __init__(self, module: Module) -> None:
        self._module = module

    def text(self, value: str, nullable: bool) -> str:
        encode = self._module.library("json.encoder", "encode_basestring")
        return (
            f'("null" if (held := {value}) is None else {encode}(held))' if nullable else f"{encode}({value})"
        )

    def number(self, spelling: str) -> str:
        return f'({spelling} or "null")'

    def integer(self, digits: str, zero_filled: bool) -> str:
        return f'({digits}.lstrip("0") or "0")' if zero_filled else digits

    def decimal(self, spelling: str, has_point: bool = False) -> str:
        return spelling

    def array(self, items: str) -> str:
        return f'("[" + ",".join({items}) + "]")'

    def value(self, shape: Shape) -> str:
        return _joined(*_pieces(shape))

    def message(self, mapping: Mapping, shape: Shape) -> str:
        message, branches = record_at((mapping.message, *mapping.path), shape)
        return _joined(*_pieces({message: branches}), constant("\n"))

    def opened(self, members: dict[str, Shape]) -> str:
        return _joined(*_members(members, ","))

    def add(self, name: str, value: str) -> str:
        return f"body += {self.opened({name: value})}"


Output = ValueOutput | JsonOutput


def _pieces(shape: Shape) -> list[str]:
    return [f"f'{{({shape})}}'"] if isinstance(shape, str) else ["'{'", *_members(shape, ""), "'}'"]


def _members(members: dict[str, Shape], first_comma: str) -> Iterator[str]:
    commas = itertools.chain([first_comma], itertools.repeat(","))
    for comma, (name, shape) in zip(commas, members.items(), strict=False):
        yield constant(f"{comma}{json.dumps(name, ensure_ascii=False)}:")
        yield from _pieces(shape)


def _joined(*literals: str) -> str:
    """Python compiles adjacent literals into one f-string, and only those with an `f` can hold code."""
    return " ".join(literals) or "''"
