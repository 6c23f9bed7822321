"""This module checks the keys of workflow files, format files and grammars.

It finds unknown, misspelt, repeated and missing keys, and reports each with its position.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from dcnios.config.nodes import Node, Pairs, Scalar, is_empty
from dcnios.errors import InvalidFile, Position, Problem, nearest, suggestion

Report = Callable[[Position, str, str], None]
"""A function of this type takes the position, the key and the message of one mistake."""

Entry = tuple[Scalar, Node]

_EXPECTED_KEYS = "Expected keys with values, like 'name: value'."


class DeclaredKey(NamedTuple):
    """A file may use this key. `doc` is shown if the key is required and missing."""

    name: str
    required: bool = False
    doc: str = ""
    aliases: tuple[str, ...] = ()


class FoundKeys(NamedTuple):
    """Both tables use the declared names. `misspelt` holds the values of unknown keys that resemble one."""

    given: dict[str, Entry]
    misspelt: dict[str, Node]


def read_entries(
    node: Node | None, key: str, report: Report, same: Callable[[str], str] = str
) -> list[Entry]:
    """Return the entries of a mapping without repeats. Two keys are one if `same` makes them equal."""
    if not isinstance(node, Pairs):
        if node and not is_empty(node):
            report(node.position, key, _EXPECTED_KEYS)
        return []
    found: dict[str, Entry] = {}
    for name, value in node.pairs:
        if earlier := found.get(same(name.text)):
            report(name.position, name.text, f"This key is on line {earlier[0].position.line} too.")
        found.setdefault(same(name.text), (name, value))
    for name, value in node.inherited:
        found.setdefault(same(name.text), (name, value))
    return list(found.values())


def read_keys(
    node: Node,
    keys: Sequence[DeclaredKey],
    report: Report,
    owner: str = "",
    same: Callable[[str], str] = str,
    partial: bool = False,
) -> FoundKeys:
    """Match the entries of a mapping to `keys`. A key without a value counts as not given.

    Messages name `owner`, if there is one. With `partial`, other keys are left for another call to check.
    """
    names = {same(spelling): key.name for key in keys for spelling in (key.name, *key.aliases)}
    found = FoundKeys({}, {})
    for written, value in read_entries(node, owner, report, lambda text: names.get(same(text), text)):
        name = names.get(same(written.text))
        if name is None and not partial:
            if meant := _report_unknown(written, [key.name for key in keys], report, owner):
                found.misspelt[meant] = value
        elif name is not None and not (isinstance(value, Scalar) and value.is_absent):
            found.given[name] = written, value
    if isinstance(node, Pairs) or is_empty(node):
        for key in keys:
            if key.required and key.name not in found.given and key.name not in found.misspelt:
                message = f"{owner} needs this key" if owner else "This key is required"
                report(node.position, key.name, f"{message}: {key.doc}" if key.doc else f"{message}.")
    return found


def _report_unknown(key: Scalar, known: list[str], report: Report, owner: str) -> str | None:
    """Report an unknown key, and return the known key that it resembles."""
    # Where the space after a colon is missing, the key holds the value, which may be a secret.
    shown = re.sub(r"(?s)([:=]).+", r"\1…", key.text)
    message = f"{owner} has no such key." if owner else "Unknown key."
    report(key.position, shown, message + suggestion(shown, known))
    return nearest(shown, known)


class KeyReader:
    """This reads a YAML file that has no macros, and collects its mistakes."""

    def __init__(self) -> None:
        self._problems: list[Problem] = []

    def report(self, node: Node, key: str, message: str) -> None:
        self._add(node.position, key, message)

    def stop_if_wrong(self) -> None:
        if self._problems:
            raise InvalidFile(self._problems)

    def entries(self, node: Node, key: str) -> list[Entry]:
        """Return the entries of a mapping whose keys the user chooses."""
        return read_entries(node, key, self._add) if self._has_entries(node, key) else []

    def section(
        self, node: Node, key: str, required: Sequence[str], optional: Sequence[str] = ()
    ) -> dict[str, Node]:
        """Return the values of a mapping whose keys are fixed."""
        if not self._has_entries(node, key):
            return {}
        keys = [DeclaredKey(name, name in required) for name in (*required, *optional)]
        given = read_keys(node, keys, self._add).given
        return {name: value for name, (_, value) in given.items()}

    def text(self, node: Node, key: str) -> str:
        if not isinstance(node, Scalar) or not node.text:
            self.report(node, key, "Expected a single value.")
            return ""
        return node.text

    def _has_entries(self, node: Node, key: str) -> bool:
        if isinstance(node, Pairs) and (node.pairs or node.inherited):
            return True
        self.report(node, key, _EXPECTED_KEYS)
        return False

    def _add(self, position: Position, key: str, message: str) -> None:
        self._problems.append(Problem(position, key, message))
