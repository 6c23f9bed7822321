"""Reads `connection`, and checks the graph that it makes."""

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from dcnios.errors import Position, suggestion
from dcnios.workflow.elements import ElementReader, Named
from dcnios.workflow.fields import Values
from dcnios.workflow.model import Connection, Element, Role
from dcnios.workflow.reading import Reading


def read_connections(
    entries: Sequence[Values], reader: ElementReader, reading: Reading
) -> tuple[Connection, ...]:
    named = reader.named
    found: dict[Connection, Position] = {}
    mentioned = set()
    for entry in entries:
        mentioned |= {(key, entry[key]) for key in ("from", "to") if entry["link"] != "error" or key == "to"}
        for key in ("from", "to"):
            if entry[key] and entry[key] not in named:
                advice = suggestion(entry[key], named)
                if advice.endswith("?") or not reading.lost_elements:
                    reading.report(entry.where(key), key, f"No element is named '{entry[key]}'.{advice}")
        if entry["from"] not in named or entry["to"] not in named:
            continue
        connection = Connection(entry["from"], entry["to"], entry["link"] == "error", entry["when"])
        if named[connection.target].kind.role is Role.SOURCE:
            reading.report(
                entry.where("to"), "to", f"'{connection.target}' is a source, and takes no messages."
            )
        elif not (connection.on_error or named[connection.source].kind.can_send):
            reading.report(
                entry.where("from"), "from", f"The flow of '{connection.source}' has no output port."
            )
        elif connection in found:
            message = f"Line {found[connection].line} has this connection too, and messages would go twice."
            message += " Join the conditions with ||." if connection.when else ""
            reading.report(entry.position, "connection", message)
        else:
            found[connection] = entry.position
    outside = {} if reading.errors or reading.excused else _links_outside_nifi(reader)
    _refuse_cycles({**outside, **found}, reading)
    if not reading.errors:
        _warn_of_idle_error_links(found, reader.elements, reading)
        _warn_of_loose_ends(named, mentioned, reading)
    return tuple(found)


def _links_outside_nifi(reader: ElementReader) -> dict[Connection, Position]:
    """From a destination to a source that takes what it writes."""
    steps = [step for element in reader.elements for step in element.steps if step.name == element.name]
    sources = [step for step in steps if step.kind.role is Role.SOURCE]
    return {
        Connection(step.name, source.name, False): reader.named[step.name].position
        for step in steps
        for source in sources
        if step.kind.feeds(step.settings, source)
    }


def _warn_of_idle_error_links(
    found: Mapping[Connection, Position], elements: Sequence[Element], reading: Reading
) -> None:
    fallible = {element.name for element in elements if any(step.kind.can_fail for step in element.steps)}
    for connection, position in found.items():
        if connection.on_error and connection.source not in fallible:
            message = f"No message can fail in '{connection.source}', so this link carries none."
            reading.report(position, "link", message, "warning")


def _refuse_cycles(found: Mapping[Connection, Position], reading: Reading) -> None:
    graph: TopologicalSorter[str] = TopologicalSorter()
    for connection in found:
        graph.add(connection.target, connection.source)
    try:
        graph.prepare()
    except CycleError as error:
        cycle = error.args[1]
        position = next(place for c, place in found.items() if [c.source, c.target] == cycle[-2:])
        reading.report(position, "connection", f"Messages would go round for ever: {' -> '.join(cycle)}.")


def _warn_of_loose_ends(
    named: Mapping[str, Named], mentioned: set[tuple[str, str]], reading: Reading
) -> None:
    for name, (kind, position) in named.items():
        if kind.role is Role.SOURCE and kind.can_send and ("from", name) not in mentioned:
            message = f"'{name}' is connected to nothing, so its messages will wait in NiFi."
            reading.report(position, "name", message, "warning")
        elif kind.role is Role.DESTINATION and ("to", name) not in mentioned:
            reading.report(position, "name", f"Nothing is connected to '{name}'.", "warning")
