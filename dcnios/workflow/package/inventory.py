"""What a workflow refers to, gathered while it is read for one environment."""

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
"""Stands for what is not typed in a workflow file."""

_LONGEST = 1 << 16


@dataclass
class Trace:
    text: str = ""
    files: dict[tuple[Path, str], bool] = field(default_factory=dict)
    """Each `${file:…}` by its folder and path, and whether it may be missing."""
    object_files: set[Path] = field(default_factory=set)
    parameters: dict[Position, str] = field(default_factory=dict)
    """Those that it uses, innermost first, each with its own text."""

    def take_in(self, other: "Trace") -> str:
        self.files |= other.files
        self.object_files |= other.object_files
        self.parameters |= other.parameters
        return other.text


class Tracer:
    """It ignores `--set`, and follows every default, since the zip may be used with other values."""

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
        typed = found.take_in(replace(fallback, files=dict.fromkeys(fallback.files, True)))
        if source in ("param", "lay") and key in macros.parameters:
            return found.take_in(self._parameter(key, macros, depth)) or typed or OUTSIDE
        if source == "file":
            found.files[folder, key] = default is not None
        elif source == "value" and macros.objects and (file := macros.objects.file_of(key)):
            found.object_files.add(file)
        return typed or OUTSIDE

    def _parameter(self, name: str, macros: Macros, depth: int) -> Trace:
        if (macros, name) not in self._known:
            self._known[macros, name] = Trace()  # For one that refers to itself.
            text, folder, scope, position = macros.parameters[name]
            found = self._known[macros, name] = self.trace(text, folder, scope or macros, depth + 1)
            found.parameters[position] = found.text
        return self._known[macros, name]


class FileReference(NamedTuple):
    path: Path
    folder: Path
    """That of the file which names it."""
    written: str
    position: Position
    is_optional: bool


class Use(NamedTuple):
    """A key's value."""

    position: Position
    keys: tuple[str, ...]
    """Such as `headers` and `Accept`."""
    is_secret: bool
    trace: Trace
    files: set[Path]


class Inventory:
    def __init__(self, places: Places) -> None:
        self.documents: dict[Path, Node] = {}
        """The workflow file first, and then those that it includes or calls."""
        self.environments: list[str] = []
        self.references: list[FileReference] = []
        self.credentials: set[Path] = set()
        self.nifi_paths: list[Path] = []
        self.records: list[tuple[Path, object]] = []
        """The first ones of the files under `values`."""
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
