"""Reads a workflow file with all that it calls, and reports all that is wrong with them at once."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dcnios.errors import InvalidFile, Position
from dcnios.nodes import Node, read_document
from dcnios.workflow import keys
from dcnios.workflow.compiling import compile_elements, read_dictionary
from dcnios.workflow.connections import check_graph
from dcnios.workflow.contents import Contents
from dcnios.workflow.elements import ElementReader
from dcnios.workflow.fields import read_fields
from dcnios.workflow.file import Unreadable, Use, WorkflowFile
from dcnios.workflow.macros import Macros
from dcnios.workflow.model import Identity, Kind, Workflow
from dcnios.workflow.opening import open_calls
from dcnios.workflow.reading import Reading
from dcnios.workflow.routing import with_routes


@dataclass(frozen=True)
class Request:
    """What the command line says."""

    path: Path
    environment: str | None = None
    given: Mapping[str, str] = field(default_factory=dict)
    is_offline: bool = False
    """Whether what only serves to reach a service may be absent."""


TestReader = Callable[[Node, ElementReader, Reading], None]


def load_identity(request: Request, kinds: Sequence[Kind]) -> Identity:
    """Leaves the elements' own keys unread, so that stopping a flow needs none of its secrets."""
    file, reading = _open(request, kinds, whole=False)
    names = [
        read_fields(node, [keys.ELEMENT_NAME], reading, kind.name, only=True)["name"]
        for kind, node in file.element_nodes()
    ]
    return _identity(request, file, reading, names)


def load_workflow(request: Request, kinds: Sequence[Kind], read_tests: TestReader | None = None) -> Workflow:
    """Without `read_tests`, the tests stay unread, so that deploying needs none of their files."""
    file, reading = _open(request, kinds, whole=True)
    contents = Contents(kinds, reading)
    names, reader = list(contents.read(file)), contents.reader
    connections = check_graph(
        open_calls(contents.calls, contents.connections, reader, reading), reader, reading
    )
    if not reading.errors:
        reading.problems += contents.loose_ends
    if read_tests and file.top["tests"]:
        read_tests(file.top["tests"], reader, reading)
    for name, advice in file.unknown_parameters().items():
        reading.report(Position(str(request.path)), "--set", f"The file has no parameter '{name}'.{advice}")
    dictionary = read_dictionary(reader.elements, reading)
    elements = compile_elements(with_routes(reader, connections), connections, dictionary, reading)
    if not reader.named and not reading.errors:
        reading.report(file.nifi.position, "nifi", "There is no source or destination to deploy.")
    identity = _identity(request, file, reading, names)
    warnings = tuple(sorted(set(reading.problems)))
    return Workflow(identity, elements, connections, file.nifi["python"], warnings, dictionary)


def _open(request: Request, kinds: Sequence[Kind], whole: bool) -> tuple[WorkflowFile, Reading]:
    path, shown = Path(os.path.abspath(request.path)), str(request.path)
    document = read_document(request.path, shown)
    reading = Reading({shown: path.parent}, Macros({}, request.given), is_offline=request.is_offline)
    use = Use((path.resolve(),), request.environment, request.given)
    try:
        return WorkflowFile(document, use, kinds, reading, whole), reading
    except Unreadable:
        raise InvalidFile(reading.problems) from None


def _identity(request: Request, file: WorkflowFile, reading: Reading, names: Sequence[str]) -> Identity:
    if reading.errors:
        raise InvalidFile(reading.problems)
    return Identity(str(request.path), file.top["name"], request.environment, file.nifi, tuple(names))
