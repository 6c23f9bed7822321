"""This module holds the state of loading a workflow, which fields use, and the problems found so far."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NoReturn

from dcnios.compiler.format import Format
from dcnios.config.keys import read_entries
from dcnios.config.nodes import MOST_NODES, NOT_IN_A_FLOW, Items, Node, Pairs, Scalar, is_empty, size_of
from dcnios.config.yaml import read_document
from dcnios.errors import InvalidFile, Position, Problem
from dcnios.flow.text import Lookup, Text
from dcnios.workflow.macros import (
    PLACEHOLDER,
    LimitExceeded,
    Macros,
    MissingSecret,
    MissingValue,
    NeedsDatabase,
    Places,
    Reported,
)
from dcnios.workflow.package.inventory import Inventory

MOST_ERRORS = 200
DEEPEST_FILE = 10

_BYTES_PER_VALUE = 20
_SECRET = re.compile(r"(?i)(passw(or)?d|secret|token|(api|secret|private)_?key)$")


@dataclass
class LoadContext:
    """A mistake in one value is a ValueError, which `at` turns into a problem with a place."""

    folders: dict[str, Path]
    """This gives each file's folder, by the name that the file has in positions."""
    macros: Macros
    is_local: bool = True
    formats: dict[str, Format | None] = field(default_factory=dict)
    format_files: dict[str, Path] = field(default_factory=dict)
    filled: dict[Position, str] = field(default_factory=dict)
    """This holds each value that has been read, with its macros filled in."""
    secret_macros: dict[Position, str] = field(default_factory=dict)
    """These values hold an environment variable that is named like a secret."""
    problems: list[Problem] = field(default_factory=list)
    errors: int = 0
    lost_elements: bool = False
    """This is true if some elements could not be read. A connection to one is then not reported."""
    is_offline: bool = False
    """This is true if no service will be reached. Values that only serve to reach one may be absent."""
    may_lack_secrets: bool = False
    """This is true in `validate`, which may run where an environment's secrets are not known."""
    excused: list[Problem] = field(default_factory=list)
    is_checking: bool = False
    """This is true if nothing will be built. A key that needs a database server may go unchecked."""
    asks_servers: bool = True
    """If this is false, an object's `sample` replaces a database server."""
    opens_databases: bool = True
    context: dict[str, str | None] = field(default_factory=dict)
    """These are the fields of the object Context."""
    records: dict[object, Any] = field(default_factory=dict)
    """These are the records that objects under `values` have read, by their settings."""
    places: Places = field(default_factory=Places)
    inventory: Inventory | None = None
    own_groups: frozenset[str] = frozenset()
    """These steps are not joined to the step before them."""
    _unchecked: set[Position] = field(default_factory=set)
    _keys: tuple[str, ...] = ()
    _is_excusing: bool = False
    _repeated: int = 0

    def report(self, position: Position, key: str, message: str, severity: str = "error") -> None:
        if position in self._unchecked:  # A finding there would be about a stand-in.
            return
        self.problems.append(Problem(position, key, self.places.as_shown(message), severity))
        self.errors += severity == "error"
        if self.errors >= MOST_ERRORS:
            self.give_up(Position(position.file), "", f"Checking stopped after {MOST_ERRORS} errors.")

    def give_up(self, position: Position, key: str, message: str) -> NoReturn:
        raise InvalidFile([*self.problems, Problem(position, key, message)]) from None

    @contextmanager
    def at(self, node: Node, key: str, is_outward: bool = False) -> Iterator[None]:
        before = self._is_excusing, self._keys
        self._keys += (key,)
        self._is_excusing |= is_outward and (self.is_offline or self.may_lack_secrets)
        try:
            yield
        except LimitExceeded as error:
            self.give_up(node.position, key, str(error))
        except Reported:
            self.errors += 1
        except (ValueError, NeedsDatabase) as error:
            excusable = MissingValue | NeedsDatabase if self.is_offline else MissingSecret
            if self._is_excusing and isinstance(error, excusable):
                self.excused.append(Problem(node.position, key, self.places.as_shown(str(error))))
                if not self.is_offline:
                    self.leave_unchecked(node, error)
            elif self.is_checking and isinstance(error, NeedsDatabase):
                self.leave_unchecked(node, error)
                self.errors += 1  # No later check may rely on this value.
            else:
                self.report(node.position, key, str(error))
        finally:
            self._is_excusing, self._keys = before

    def leave_unchecked(self, node: Node, cause: Exception) -> None:
        self.report(node.position, self._keys[-1], f"Not checked. {cause}", "warning")
        self._unchecked.add(node.position)

    def empty_macro(self, node: Node) -> Text | None:
        """Return the text of a value that consists of macros, if they fill in as nothing."""
        if isinstance(node, Scalar) and node.text.startswith("${"):
            with suppress(ValueError, Reported, NeedsDatabase):  # Reading the value reports the mistake.
                if not self.macros.expand(node.text, self.folder_of(node)).parts:
                    return self.fixed_text(node)
        return None

    @contextmanager
    def in_value_object(self, macros: Macros) -> Iterator[None]:
        """Read an object's keys while another key is being read. The CLI itself opens their paths."""
        before = self.macros, self.is_local, self.excused, self._is_excusing, self._keys
        self.macros, self.is_local, self.excused, self._is_excusing, self._keys = macros, True, [], False, ()
        try:
            yield
        finally:
            self.macros, self.is_local, self.excused, self._is_excusing, self._keys = before

    def per_message_text(self, node: Node, secret: bool = False, is_free: bool = True) -> Text:
        """In free text, such as a script or a mail, only the whole of a value can be a placeholder."""
        if not isinstance(node, Scalar):
            raise ValueError("Expected a single value. Put it in quotes if it starts with { or [.")
        found = (PLACEHOLDER.fullmatch if secret or is_free else PLACEHOLDER.search)(node.text)
        if found and "</" not in node.text:
            shown = "This" if secret else found[0]
            raise ValueError(f"{shown} is a placeholder from a sample file. Replace it with your own value.")
        _refuse_unprintable(node.text)
        if self.inventory:
            self.inventory.add_text(node, self.folder_of(node), self.macros, self._keys, secret)
        text = self.macros.expand(node.text, self.folder_of(node))
        _refuse_unprintable(str(text) + "".join(lookup.default or "" for lookup in text.lookups))
        self.filled[node.position] = "".join(map(_spelt, text.parts))
        for interpolation in text.fillings:
            if (
                interpolation.source == "env"
                and interpolation.end > interpolation.start
                and _SECRET.search(interpolation.key)
            ):
                self.secret_macros[node.position] = str(interpolation)
        return text

    def text(self, node: Node, secret: bool = False) -> str:
        return str(self.fixed_text(node, secret))

    def fixed_text(self, node: Node, secret: bool = False, is_free: bool = False) -> Text:
        text = self.per_message_text(node, secret, is_free)
        if text.lookups:
            raise ValueError(f"{text.lookups[0]} differs from message to message, and this key cannot.")
        return text

    def folder_of(self, node: Node) -> Path:
        return self.folders[node.position.file]

    def own_file(self, node: Node, secret: bool = False) -> Path:
        """Return the file that a value names, for the CLI to open.

        `pack` takes it along, unless it is secret.
        """
        folder, written = self.folder_of(node), self.text(node)
        if self.inventory:
            self.inventory.add_file(folder, written, node.position, secret)
        return Path(os.path.normpath(self.places.for_cli(folder, written)))

    def shown_file(self, node: Node) -> str:
        return os.path.normpath(Path(node.position.file).parent / os.path.expanduser(self.text(node)))

    def nifi_path(self, node: Node, written: str) -> str:
        """Return the path in a value, for NiFi to open."""
        path = os.path.normpath(self.places.for_nifi(self.folder_of(node), written))
        if self.inventory:
            self.inventory.nifi_paths.append(Path(path))
        return path

    def read_named_file(self, node: Node, key: str, trail: tuple[Path, ...]) -> tuple[Node, Path] | None:
        """Return the YAML file that a value names, and its real path. `trail` leads to that file."""
        with self.at(node, key):
            path, shown = self.own_file(node), self.shown_file(node)
            if not os.path.isfile(path):
                raise ValueError(f"There is no file {path}.")
            if path.resolve() in trail:
                raise ValueError(f"{shown} leads back to this file, so this would never end.")
            if len(trail) > DEEPEST_FILE:
                raise ValueError(f"Files may include and call each other up to {DEEPEST_FILE} levels deep.")
            self.folders[shown] = path.parent
            try:
                document = read_document(path, shown)
            except InvalidFile as error:
                self.problems += error.problems
                self.errors += 1
            else:
                if self.inventory:
                    self.inventory.documents[path] = document
                self.repeat(document, path.stat().st_size // _BYTES_PER_VALUE)
                return document, path.resolve()
        return None

    def repeat(self, node: Node, at_least: int = 0) -> None:
        """Count what is inherited, included or called, since a few lines can stand for any amount."""
        self._repeated += max(size_of(node), at_least)
        if self._repeated > MOST_NODES:
            raise LimitExceeded(
                f"A workflow may inherit, include and call up to {MOST_NODES:,} values in all."
            )

    @contextmanager
    def in_called_file(self, call: str) -> Iterator[None]:
        """Read a called file, which has macros and format names of its own."""
        before = self.macros, self.formats, self.format_files, self.lost_elements
        self.formats, self.format_files, self.lost_elements = {}, {}, False
        yield
        inner = {f"{call}/{name}": each for name, each in self.formats.items()}
        self.macros, self.formats, self.format_files, self.lost_elements = before
        self.formats |= inner

    def items(self, node: Node | None, key: str) -> tuple[Node, ...]:
        if isinstance(node, Items):
            return node.items
        if node and not is_empty(node):
            self.report(node.position, key, "Expected a list. Start each entry with '- '.")
        return ()

    def pairs(
        self, node: Node | None, key: str, same: Callable[[str], str] = str
    ) -> list[tuple[Scalar, Node]]:
        return read_entries(node, key, self.report, same)

    def refuse_repeats(self, node: Node) -> None:
        """Report repeated keys at every level of what is inherited, where they would look like overrides."""
        if isinstance(node, Pairs):
            for _, value in self.pairs(replace(node, inherited=()), ""):
                self.refuse_repeats(value)


def _spelt(part: str | Lookup) -> str:
    return (
        str(part) if isinstance(part, str) or part.default is None else f"{str(part)[:-1]}:-{part.default}}}"
    )


def _refuse_unprintable(text: str) -> None:
    if NOT_IN_A_FLOW.search(text):
        raise ValueError("This value holds a control character, or bytes that are not UTF-8.")
