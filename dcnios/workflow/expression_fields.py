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
_MEANT_AS_TEXT = re.compile(r"\A0[0-9]+\Z|\b[0-9]{4}-[0-9]{2}-[0-9]{2}\b")


@dataclass(frozen=True)
class Expression(Field):
    def parse(self, node: Node, reading: Reading) -> Written:
        return written(with_macros(node, reading), node, self.name)


def written(text: str, node: Node, key: str) -> Written:
    """YAML takes one pair of quotes away, after which a code or a date would be computed as a number."""
    if found := _MEANT_AS_TEXT.search(_PIECE.sub('""', text)):
        advice = f"""For text, write "{found[0]}", and '"{found[0]}"' if that is the whole value."""
        raise ValueError(f"{found[0]} would be read as a number. {advice}")
    return Written(text, parse(text), node.position, key)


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
