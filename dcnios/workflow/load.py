"""This module loads a workflow file with all that it calls, and reports all their mistakes at once."""

import os
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from dcnios.compiler.dictionary import UNKNOWN, Branch, Dictionary, extended
from dcnios.compiler.format import dictionary_of
from dcnios.config.nodes import Node
from dcnios.config.yaml import read_document
from dcnios.errors import InvalidFile, Position, Problem
from dcnios.flow.group import ERROR, IN
from dcnios.flow.links import Link
from dcnios.workflow import keys
from dcnios.workflow.connections import check_graph
from dcnios.workflow.contents import Contents, expand_calls
from dcnios.workflow.elements import ElementReader
from dcnios.workflow.fields import read_fields
from dcnios.workflow.file import FileUse, Unreadable, WorkflowFile
from dcnios.workflow.macros import Macros, Places
from dcnios.workflow.model import (
    CompileContext,
    Connection,
    Content,
    Element,
    Identity,
    Kinds,
    SourceKind,
    Step,
    Workflow,
)
from dcnios.workflow.package.inventory import Inventory
from dcnios.workflow.partitioning import with_partitions
from dcnios.workflow.reading import LoadContext
from dcnios.workflow.routing import with_routes
from dcnios.workflow.wiring import Reachability, contents_of, links_of


def read_dictionary(elements: Sequence[Element], reading: LoadContext) -> Dictionary:
    clashes: list[Problem] = []
    merged = dictionary_of(filter(None, reading.formats.values()), clashes)
    for clash in clashes:
        reading.report(clash.position, clash.key, clash.message)
    steps = (step for element in elements for step in element.steps if step.is_sound)
    added = (s.kind.declarations(s.settings) for s in steps)
    return extended(merged, (each for declarations in added for each in declarations))


def compile_elements(
    elements: Sequence[Element],
    connections: Sequence[Connection],
    dictionary: Dictionary,
    reading: LoadContext,
) -> tuple[Element, ...]:
    if None in reading.formats.values():  # Every use of the broken format would seem wrong too.
        return tuple(elements)
    gets: dict[str, Content] = {}
    reach = Reachability((), ())
    links: list[Link] = []
    if not reading.errors:
        # Which steps can empty a message is not known yet, and does not matter here.
        bare = [replace(e, steps=tuple(replace(s, rejects_to=None) for s in e.steps)) for e in elements]
        steps, links = [step for each in bare for step in each.groups], links_of(bare, connections)
        gets, reach = contents_of(steps, links), Reachability(steps, links)

    def compiled(step: Step, known: Dictionary = dictionary) -> Step:
        if not step.is_sound:
            return step
        content = gets.get(step.name, Content.EITHER)
        context = CompileContext(step, known, content, reading.report, reach.upstream, reach.downstream)
        return replace(step, settings=step.kind.compiled(step.settings, context))

    # `gets` lists each step after those that send to it, so it is known which branches arrive.
    arriving: dict[str, dict[Branch, None]] = {name: {} for name in gets}
    by_name = {step.name: step for element in elements for step in element.groups}
    leaving = defaultdict(list)
    for link in (each for each in links if each.target_port == IN):
        leaving[link.source].append(link)
    for name in gets:
        known = dictionary.with_arriving(arriving[name])
        by_name[name] = step = compiled(by_name[name], known)
        given = step.kind.branches_given(step.settings, known) if step.is_sound else ()
        for link in leaving[name]:
            branches = known.arriving if link.source_port == ERROR else given
            arriving[link.target] |= dict.fromkeys(branches or (UNKNOWN,))
    return tuple(
        element.with_steps(lambda step: by_name[step.name] if gets else compiled(step))
        for element in elements
    )


@dataclass(frozen=True)
class LoadRequest:
    """This is what the command line says about the file to load."""

    path: Path
    environment: str | None = None
    given: Mapping[str, str] = field(default_factory=dict)
    is_offline: bool = False
    """If this is true, values that only serve to reach a service may be absent."""
    may_lack_secrets: bool = False
    """If this is true, a secret that this machine lacks is a warning. The workflow cannot be deployed."""
    opens_databases: bool = True
    """If this is false, a value that needs a query is a mistake."""
    places: Places = field(default_factory=Places)
    inventory: Inventory | None = None
    """`pack` passes this, to gather what the file refers to."""
    records: dict[object, Any] = field(default_factory=dict, repr=False)
    """This keeps what `values` has read, since a command may load its file twice."""
    own_groups: frozenset[str] = frozenset()
    """These steps are not joined to the step before them."""


TestReader = Callable[[Node, ElementReader, LoadContext], None]


def load_identity(request: LoadRequest, kinds: Kinds) -> Identity:
    """Leave the elements' own keys unread, so that stopping a flow needs none of its secrets."""
    file, reading = _open(request, kinds, whole=False)
    names = [
        read_fields(node, [keys.ELEMENT_NAME], reading, kind.name, only=True)["name"]
        for kind, node in file.element_nodes()
    ]
    return _identity(request, file, reading, names)


def load_workflow(request: LoadRequest, kinds: Kinds, read_tests: TestReader | None = None) -> Workflow:
    """Without `read_tests`, the tests stay unread, so that deploying needs none of their files.

    With it, the workflow is not for deploying, and no database server is asked for `values`.
    """
    file, reading = _open(request, kinds, whole=True, with_tests=bool(read_tests))
    contents = Contents(kinds, reading)
    names, reader = list(contents.read(file)), contents.reader
    connections = check_graph(
        expand_calls(contents.calls, contents.connections, reader, reading), reader, reading
    )
    if not reading.errors:
        reading.problems += contents.loose_ends
    if read_tests and file.top["tests"]:
        read_tests(file.top["tests"], reader, reading)
    for name, advice in file.unknown_parameters().items():
        reading.report(Position(str(request.path)), "--set", f"The file has no parameter '{name}'.{advice}")
    dictionary = read_dictionary(reader.elements, reading)
    elements = compile_elements(with_routes(reader, connections), connections, dictionary, reading)
    elements = with_partitions(elements, connections, dictionary, reading)
    elements = _with_mentions(elements, connections)
    _refuse_shown_secrets(elements, reading)
    if not reader.named and not reading.errors:
        reading.report(file.nifi.position, "nifi", "There is no source or destination to deploy.")
    identity = _identity(request, file, reading, names)
    warnings = tuple(sorted(set(reading.problems)))

    def with_own_groups(names: frozenset[str]) -> Workflow:
        return load_workflow(replace(request, own_groups=names), kinds, read_tests)

    return Workflow(
        identity, elements, connections, file.nifi["python"], warnings, dictionary, with_own_groups
    )


def _refuse_shown_secrets(elements: Sequence[Element], reading: LoadContext) -> None:
    for path, key in (each for element in elements for each in element.keys.items()):
        if not key.is_secret and key.position and (macro := reading.secret_macros.get(key.position)):
            advice = "Use it in a secret key, such as a Command's 'env'. If it is not a secret, rename it."
            reading.report(
                key.position, path, f"{macro} looks like a secret, and NiFi shows this key. {advice}"
            )


def _with_mentions(elements: Sequence[Element], connections: Sequence[Connection]) -> tuple[Element, ...]:
    texts = [key.text for element in elements for key in element.keys.values()]
    texts += [each.when.text for each in connections if each.when]

    def informed(step: Step) -> Step:
        if step.is_sound and isinstance(step.kind, SourceKind):
            return replace(step, settings=step.kind.with_mentions(step.settings, texts))
        return step

    return tuple(element.with_steps(informed) for element in elements)


def _open(
    request: LoadRequest, kinds: Kinds, whole: bool, with_tests: bool = False
) -> tuple[WorkflowFile, LoadContext]:
    file, shown = request.places.workflow(request.path)
    path, document = Path(os.path.abspath(file)), read_document(file, shown)
    reading = LoadContext(
        {shown: path.parent},
        Macros({}, request.given, request.places),
        is_offline=request.is_offline,
        may_lack_secrets=request.may_lack_secrets,
        is_checking=bool(request.inventory) or (with_tests and not request.is_offline),
        asks_servers=not (with_tests or request.is_offline),
        opens_databases=request.opens_databases,
        context={"Environment": request.environment},
        records=request.records,
        places=request.places,
        inventory=request.inventory,
        own_groups=request.own_groups,
    )
    if request.inventory:
        request.inventory.begin(path, document, reading.filled)
    use = FileUse((path.resolve(),), request.environment, request.given)
    try:
        return WorkflowFile(document, use, kinds, reading, whole), reading
    except Unreadable:
        raise InvalidFile(reading.problems) from None


def _identity(
    request: LoadRequest, file: WorkflowFile, reading: LoadContext, names: Sequence[str]
) -> Identity:
    is_only_unchecked = reading.is_checking and all(each.severity != "error" for each in reading.problems)
    if reading.errors and not is_only_unchecked:
        raise InvalidFile(reading.problems)
    return Identity(str(request.path), file.top["name"], request.environment, file.nifi, tuple(names))
