"""What a workflow refers to, gathered while it is read for one environment."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from dcnios.errors import Position
from dcnios.nodes import Items, Node, Scalar, read_document, value_of
from dcnios.workflow.macros import Macros
from dcnios.workflow.packing.tracing import Trace, Tracer
from dcnios.workflow.places import Places


class Reference(NamedTuple):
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
        self.references: list[Reference] = []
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
        self.references.append(Reference(path, folder, os.path.expanduser(written), position, is_optional))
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
