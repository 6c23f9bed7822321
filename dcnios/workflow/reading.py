"""What fields need while a file is read, and the list of what is wrong with it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

from dcnios.errors import InvalidFile, Position, Problem
from dcnios.flow.text import Lookup, Text
from dcnios.formats.format import Format
from dcnios.nodes import NOT_IN_A_FLOW, Items, Node, Pairs, Scalar
from dcnios.workflow.macros import PLACEHOLDER, Absent, Macros, Runaway

MOST_ERRORS = 200


@dataclass
class Reading:
    """A mistake in one value is a ValueError, which `at` turns into a problem with a place."""

    folder: Path
    macros: Macros
    is_local: bool = True
    formats: dict[str, Format | None] = field(default_factory=dict)
    format_files: dict[str, Path] = field(default_factory=dict)
    filled: dict[Position, str] = field(default_factory=dict)
    """Each value that has been read, with its macros filled in."""
    problems: list[Problem] = field(default_factory=list)
    errors: int = 0
    lost_elements: bool = False
    """Whether some elements could not be read, so that a connection to one is no further mistake."""
    is_offline: bool = False
    """Whether no service will be reached, so that what only serves to reach one may be absent."""
    excused: list[Problem] = field(default_factory=list)
    _is_excusing: bool = False

    def report(self, position: Position, key: str, message: str, severity: str = "error") -> None:
        self.problems.append(Problem(position, key, message, severity))
        self.errors += severity == "error"
        if self.errors >= MOST_ERRORS:
            self.give_up(Position(position.file), "", f"Checking stopped after {MOST_ERRORS} errors.")

    def give_up(self, position: Position, key: str, message: str) -> NoReturn:
        raise InvalidFile([*self.problems, Problem(position, key, message)]) from None

    @contextmanager
    def at(self, node: Node, key: str, is_outward: bool = False) -> Iterator[None]:
        before = self._is_excusing
        self._is_excusing |= is_outward and self.is_offline
        try:
            yield
        except Runaway as error:
            self.give_up(node.position, key, str(error))
        except ValueError as error:
            if self._is_excusing and isinstance(error, Absent):
                self.excused.append(Problem(node.position, key, str(error)))
            else:
                self.report(node.position, key, str(error))
        finally:
            self._is_excusing = before

    def per_message_text(self, node: Node, secret: bool = False) -> Text:
        if not isinstance(node, Scalar):
            raise ValueError("Expected a single value. Put it in quotes if it starts with { or [.")
        found = (PLACEHOLDER.fullmatch if secret else PLACEHOLDER.search)(node.text)
        if found and "</" not in node.text:
            shown = "This" if secret else found[0]
            raise ValueError(f"{shown} is a placeholder from a sample file. Replace it with your own value.")
        _refuse_unprintable(node.text)
        text = self.macros.expand(node.text)
        _refuse_unprintable(str(text) + "".join(lookup.default or "" for lookup in text.lookups))
        self.filled[node.position] = "".join(map(_spelt, text.parts))
        return text

    def text(self, node: Node, secret: bool = False) -> str:
        text = self.per_message_text(node, secret)
        if text.lookups:
            raise ValueError(f"{text.lookups[0]} differs from message to message, and this key cannot.")
        return str(text)

    def items(self, node: Node | None, key: str) -> tuple[Node, ...]:
        if isinstance(node, Items):
            return node.items
        if node and not is_empty(node):
            self.report(node.position, key, "Expected a list. Start each entry with '- '.")
        return ()

    def pairs(
        self, node: Node | None, key: str, same: Callable[[str], str] = str
    ) -> list[tuple[Scalar, Node]]:
        """Without repeats. Two keys are one if `same` makes them equal."""
        if not isinstance(node, Pairs):
            if node and not is_empty(node):
                self.report(node.position, key, "Expected keys with values, like 'name: value'.")
            return []
        found: dict[str, tuple[Scalar, Node]] = {}
        for name, value in node.pairs:
            if earlier := found.get(same(name.text)):
                self.report(name.position, name.text, f"This key is on line {earlier[0].position.line} too.")
            found.setdefault(same(name.text), (name, value))
        for name, value in node.inherited:
            found.setdefault(same(name.text), (name, value))
        return list(found.values())


def _spelt(part: str | Lookup) -> str:
    return (
        str(part) if isinstance(part, str) or part.default is None else f"{str(part)[:-1]}:-{part.default}}}"
    )


def _refuse_unprintable(text: str) -> None:
    if NOT_IN_A_FLOW.search(text):
        raise ValueError("This value holds a control character, or bytes that are not UTF-8.")


def is_empty(node: Node) -> bool:
    return isinstance(node, Scalar) and node.plain and node.text in ("", "~", "null")
