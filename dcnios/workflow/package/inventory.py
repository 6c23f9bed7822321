"""This module gathers what a workflow refers to, while the workflow is read for one environment."""

import os
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from dcnios.config.nodes import Items, Node, Scalar, value_of
from dcnios.config.yaml import read_document
from dcnios.errors import Position
from dcnios.workflow.macros import DEEPEST, Macro, Macros, Places, pieces

OUTSIDE = "\0"
"""This character stands for text that is not typed in a workflow file."""

_LONGEST = 1 << 16


@dataclass
class Trace:
    text: str = ""
    files: dict[tuple[Path, str], bool] = field(default_factory=dict)
    """This says for each `${file:…}`, by its folder and path, whether it may be missing."""
    object_files: set[Path] = field(default_factory=set)
    parameters: dict[Position, str] = field(default_factory=dict)
    """These are the parameters that it uses, innermost first, each with its own text."""

    def absorb(self, other: "Trace") -> str:
        self.files |= other.files
        self.object_files |= other.object_files
        self.parameters |= other.parameters
        return other.text


class Tracer:
    """This ignores `--set` and follows every default, since the zip may be used with other values."""

    def __init__(self) -> None:
        self._known: dict[tuple[Macros, str], Trace] = {}

    def trace(self, text: str, folder: Path, macros: Macros, depth: int = 0) -> Trace:
        found, parts = Trace(), []
        # Filling it in reports the mistake.
        with suppress(ValueError):
            for piece in pieces(text) if depth <= DEEPEST else ():
                parts.append(
                    piece if isinstance(piece, str) else self._follow(piece, folder, macros, depth, found)
                )
        found.text = "".join(parts)[:_LONGEST]
        return found

    def _follow(self, macro: Macro, folder: Path, macros: Macros, depth: int, found: Trace) -> str:
        source, key, default = macro
        fallback = self.trace(default, folder, macros, depth + 1) if default else Trace()
        typed = found.absorb(replace(fallback, files=dict.fromkeys(fallback.files, True)))
        if source in ("param", "lay") and key in macros.parameters:
            return found.absorb(self._parameter(key, macros, depth)) or typed or OUTSIDE
        if source == "file":
            found.files[folder, key] = default is not None
        elif source == "value" and macros.objects and (file := macros.objects.file_of(key)):
            found.object_files.add(file)
        return typed or OUTSIDE

    def _parameter(self, name: str, macros: Macros, depth: int) -> Trace:
        if (macros, name) not in self._known:
            self._known[macros, name] = Trace()  # This ends the search if it refers to itself.
            text, folder, scope, position = macros.parameters[name]
            found = self._known[macros, name] = self.trace(text, folder, scope or macros, depth + 1)
            found.parameters[position] = found.text
        return self._known[macros, name]


class FileReference(NamedTuple):
    path: Path
    folder: Path
    """This is the folder of the file that names it."""
    written: str
    position: Position
    is_optional: bool


class Use(NamedTuple):
    """This describes the value of one key."""

    position: Position
    keys: tuple[str, ...]
    """These keys lead to the value, such as `headers` and `Accept`."""
    is_secret: bool
    trace: Trace
    files: set[Path]


class Inventory:
    def __init__(self, places: Places) -> None:
        self.documents: dict[Path, Node] = {}
        """The workflow file comes first, and then those that it includes or calls."""
        self.environments: list[str] = []
        self.references: list[FileReference] = []
        self.credentials: set[Path] = set()
        self.nifi_paths: list[Path] = []
        self.records: list[tuple[Path, object]] = []
        """These are the first records of the files under `values`."""
        self.uses: list[Use] = []
        self.filled: Collection[Position] = ()
        self._places = places
        self._tracer = Tracer()

    def begin(self, path: Path, document: Node, filled: Collection[Position]) -> None:
        self.documents[path], self.filled = document, filled

    def add_file(
        self, folder: Path, written: str, position: Position, secret: bool = False, is_optional: bool = False
    ) -> Path:
        path = Path(os.path.normpath(self._places.for_cli(folder, written)))
        self.references.append(
            FileReference(path, folder, os.path.expanduser(written), position, is_optional)
        )
        if secret:
            self.credentials.add(path)
        return path

    def add_text(
        self, node: Scalar, folder: Path, macros: Macros, keys: tuple[str, ...], secret: bool
    ) -> None:
        trace = self._tracer.trace(node.text, folder, macros)
        files = {
            self.add_file(*place, node.position, is_optional=is_optional)
            for place, is_optional in trace.files.items()
        }
        self.uses.append(Use(node.position, keys, secret, trace, files | trace.object_files))

    def add_modules_of(self, format_file: Path, position: Position) -> None:
        """A YAML format file may name ASN.1 modules."""
        if format_file.suffix.lower() in (".yaml", ".yml"):
            named = value_of(read_document(format_file, position.file), "asn1")
            for module in named.items if isinstance(named, Items) else (named,):
                if isinstance(module, Scalar):
                    self.add_file(format_file.parent, module.text, position)
