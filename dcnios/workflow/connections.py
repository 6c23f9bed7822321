"""This module reads the `connection` key, and checks the graph that the connections make."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from itertools import combinations, pairwise

from dcnios.config.nodes import fold
from dcnios.errors import Position, Problem, nearest, suggestion
from dcnios.flow.group import ERROR, IN, OUT
from dcnios.flow.links import INPUT, OUTPUT, QueueLimit
from dcnios.workflow.elements import ElementReader, NamedElement
from dcnios.workflow.fields import Values
from dcnios.workflow.model import Connection, DestinationKind, Element, Role, SourceKind
from dcnios.workflow.reading import LoadContext

_NORMAL = "normal"
_CALLED_ONLY = " That name is for a file that a Workflow element calls, so give the calling file."


@dataclass(frozen=True)
class Connectable:
    """This says which connections a name accepts."""

    position: Position
    takes: bool = False
    """This is true if it is of no use unless a connection leads to it."""
    gives: bool = False
    """This is true if its messages wait unless a connection leads from it."""
    refusals: Mapping[str, str] = field(default_factory=dict)
    """These are the reasons why it cannot stand under `from` or `to`."""
    links: Collection[str] | None = ()
    """A connection's `link` can name these outputs. With None, only NiFi knows them."""
    entrances: Collection[str] | None = ()
    """A connection's `port` can name these inputs."""


def links_of_element(element: Element) -> list[str] | None:
    """List the named outputs of all of an element's steps, or return None if some are not known."""
    named = [step.kind.links(step.settings) if step.is_sound else None for step in element.steps]
    return None if None in named else list(dict.fromkeys(name for each in named for name in each or ()))


def unknown_link(connection: Connection, links: Collection[str]) -> str:
    choices = [_NORMAL, ERROR, *(name for name in links if name != OUT)]
    return f"'{connection.source}' has no link '{connection.link}'.{suggestion(connection.link, choices)}"


def connectable(name: str, named: NamedElement, element: Element) -> Connectable:
    kind, refusals = named.kind, {}
    if kind.role is Role.SOURCE:
        refusals["to"] = f"'{name}' is a source, and takes no messages."
    if not kind.can_send:
        refusals["from"] = f"The flow of '{name}' has no output port."
    gives = kind.role is Role.SOURCE and kind.can_send
    own = next(step for step in element.steps if step.name == element.name)
    entrances = kind.entrances(own.settings) if own.is_sound else None
    takes = kind.role is Role.DESTINATION
    return Connectable(named.position, takes, gives, refusals, links_of_element(element), entrances)


def _connection(entry: Values) -> Connection:
    link, queue = entry["link"], entry["queue"]
    return Connection(
        entry["from"],
        entry["to"],
        fold(link) == ERROR,
        entry["when"],
        "" if fold(link) in (_NORMAL, ERROR) or link == OUT else link,
        entry["port"] or IN,
        QueueLimit(queue["messages"], queue["size"]) if queue else None,
        entry.where("link"),
    )


def _wrong_name(connection: Connection, source: Connectable, target: Connectable) -> tuple[str, str] | None:
    """Return the key and the message, if a connection names a link or a port that is not there."""
    link, port = connection.link, connection.port
    if link and source.links is not None and link not in source.links:
        return "link", unknown_link(connection, source.links)
    if link and connection.when:
        return "when", "A named link takes no condition. Put 'when' on a later connection."
    if target.entrances is not None and port not in (target.entrances or [IN]):
        fact = "has several input ports. Give one under 'port'" if port == IN else f"has no port '{port}'"
        return "port", f"'{connection.target}' {fact}.{suggestion(port, target.entrances)}"
    return None


def read_connections(
    entries: Sequence[Values], named: Mapping[str, Connectable], reading: LoadContext
) -> dict[Connection, Position]:
    found: dict[Connection, Position] = {}
    for entry in entries:
        for key in ("from", "to"):
            if entry[key] and entry[key] not in named:
                advice = _CALLED_ONLY if entry[key] in (INPUT, OUTPUT) else suggestion(entry[key], named)
                is_misspelt = advice != _CALLED_ONLY and nearest(entry[key], named)
                if is_misspelt or not reading.lost_elements:
                    reading.report(entry.where(key), key, f"No element is named '{entry[key]}'.{advice}")
        if entry["from"] not in named or entry["to"] not in named:
            continue
        connection = _connection(entry)
        if refusal := named[connection.target].refusals.get("to"):
            reading.report(entry.where("to"), "to", refusal)
        elif wrong := _wrong_name(connection, named[connection.source], named[connection.target]):
            reading.report(entry.where(wrong[0]), *wrong)
        elif (not (connection.on_error or connection.link) or connection.source == OUTPUT) and (
            refusal := named[connection.source].refusals.get("from")
        ):
            reading.report(entry.where("from"), "from", refusal)
        elif connection in found:
            message = f"Line {found[connection].line} has this connection too, and messages would go twice."
            message += " Join the conditions with ||." if connection.when else ""
            reading.report(entry.position, "connection", message)
        else:
            found[connection] = entry.position
        if connection.when and (macro := reading.secret_macros.get(connection.when.position)):
            fact = f"{macro} looks like a secret, and NiFi shows a condition."
            reading.report(entry.where("when"), "when", f"{fact} If it is not a secret, rename it.")
    return found


def loose_ends(entries: Sequence[Values], named: Mapping[str, Connectable]) -> Iterator[Problem]:
    senders = {entry["from"] for entry in entries if fold(entry["link"]) != ERROR}
    linked = {(entry["from"], entry["link"]) for entry in entries}
    receivers = {entry["to"] for entry in entries}
    for name, ends in named.items():
        if ends.gives and name not in senders:
            message = f"'{name}' is connected to nothing, so its messages will wait in NiFi."
            yield Problem(ends.position, "name", message, "warning")
        elif ends.takes and name not in receivers:
            yield Problem(ends.position, "name", f"Nothing is connected to '{name}'.", "warning")
        for link in (each for each in ends.links or () if each != OUT and (name, each) not in linked):
            message = f"No connection has the link '{link}' of '{name}', so its messages will wait in NiFi."
            yield Problem(ends.position, "name", message, "warning")


def check_graph(
    found: Mapping[Connection, Position], reader: ElementReader, reading: LoadContext
) -> tuple[Connection, ...]:
    outside = {} if reading.errors or reading.excused else _links_outside_nifi(reader)
    _refuse_cycles({**outside, **found}, reading)
    _refuse_competing_sources(reader, reading)
    if not reading.errors:
        _warn_of_idle_error_links(found, reader.elements, reading)
    return tuple(found)


def _links_outside_nifi(reader: ElementReader) -> dict[Connection, Position]:
    """Return a connection from each destination to each source that takes what it writes."""
    steps = [step for element in reader.elements for step in element.steps if step.name in reader.named]
    sources = [step for step in steps if step.kind.role is Role.SOURCE]
    return {
        Connection(step.name, source.name, False): reader.named[step.name].position
        for step in steps
        if isinstance(step.kind, DestinationKind)
        for source in sources
        if step.kind.feeds(step.settings, source)
    }


def _refuse_competing_sources(reader: ElementReader, reading: LoadContext) -> None:
    steps = (step for element in reader.elements for step in element.steps if step.kind.role is Role.SOURCE)
    sources = [step for step in steps if step.is_sound and not step.absent]
    refused = set()
    for earlier, later in combinations(sources, 2):
        if later.name in refused or not isinstance(later.kind, SourceKind):
            continue
        if shared := later.kind.competes_with(later.settings, earlier):
            refused.add(later.name)
            message = (
                f"'{later.name}' and '{earlier.name}' could take the same file, such as {shared}. Give them "
                "other folders or patterns. To send each file two ways, give one source two connections."
            )
            reading.report(later.position, "input", message)


def _warn_of_idle_error_links(
    found: Mapping[Connection, Position], elements: Sequence[Element], reading: LoadContext
) -> None:
    fallible = {element.name for element in elements if element.can_fail}
    fallible |= {connection.source for connection in found if connection.when and not connection.on_error}
    for connection, position in found.items():
        if connection.on_error and connection.source not in fallible:
            message = f"No message can fail in '{connection.source}', so this link carries none."
            reading.report(position, "link", message, "warning")


def _refuse_cycles(found: Mapping[Connection, Position], reading: LoadContext) -> None:
    graph: TopologicalSorter[str] = TopologicalSorter()
    for connection in found:
        graph.add(connection.target, connection.source)
    try:
        graph.prepare()
    except CycleError as error:
        cycle = error.args[1]
        places = {(each.source, each.target): place for each, place in found.items()}
        on_cycle = {pair: places[pair] for pair in pairwise(cycle)}
        # A caller's connections come after those of the files that it calls.
        outermost = next(places[pair].file for pair in reversed(places) if pair in on_cycle)
        position = next(place for place in reversed(on_cycle.values()) if place.file == outermost)
        reading.report(position, "connection", f"Messages would loop for ever: {' -> '.join(cycle)}.")
