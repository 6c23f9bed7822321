"""Keys whose value is an expression."""

import json
import re
from dataclasses import dataclass, replace

from dcnios.formats.expressions.syntax import Written, parse
from dcnios.nodes import Node, Scalar
from dcnios.workflow.fields import Field
from dcnios.workflow.macros import Absent
from dcnios.workflow.reading import Reading

_MACRO = r"\$?\$\{[^{}]*(?:\{[^{}]*\}[^{}]*)*\}"
_PIECE = re.compile(rf"""{_MACRO}|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""")
_BARE_VALUE = re.compile(r"-?[0-9]+(\.[0-9]+)?|true|false")


@dataclass(frozen=True)
class Expression(Field):
    def parse(self, node: Node, reading: Reading) -> Written:
        text = with_macros(node, reading)
        return Written(text, parse(text), node.position, self.name)


def with_macros(node: Node, reading: Reading) -> str:
    """A macro's value stays a value: it cannot end a string, or add an operator."""
    if not isinstance(node, Scalar):
        raise ValueError("Expected an expression. Put all of it in quotes if it holds ': ' or starts with [.")

    def value(macro: str) -> str:
        if re.match(r"\$\{(attr|msg|date):", macro):
            raise ValueError("An expression reads a message by attr.NAME, message.PATH or event.PATH.")
        try:
            return reading.text(replace(node, text=macro))
        except Absent as error:
            raise ValueError(error) from None  # No expression can do without it.

    def escaped(macro: re.Match[str]) -> str:
        return json.dumps(value(macro[0]))[1:-1].replace("'", r"\'")

    def filled(piece: re.Match[str]) -> str:
        if not piece[0].startswith("$"):
            return re.sub(_MACRO, escaped, piece[0])
        if not _BARE_VALUE.fullmatch(bare := value(piece[0]).strip()):
            raise ValueError(f'{piece[0]} is not a number, true or false. For text, write "{piece[0]}".')
        return bare

    reading.filled[node.position] = _PIECE.sub(filled, node.text).strip()
    return reading.filled[node.position]
