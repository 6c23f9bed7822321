"""Reads `connection`, and checks the graph that it makes."""

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from dcnios.errors import Position, suggestion
from dcnios.workflow.elements import Named
from dcnios.workflow.fields import Values
from dcnios.workflow.model import Connection, Role
from dcnios.workflow.reading import Reading


def read_connections(
    entries: Sequence[Values], named: Mapping[str, Named], reading: Reading
) -> tuple[Connection, ...]:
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
        connection = Connection(entry["from"], entry["to"], entry["link"] == "error")
        if named[connection.target].role is Role.SOURCE:
            reading.report(
                entry.where("to"), "to", f"'{connection.target}' is a source, and takes no messages."
            )
        elif connection in found:
            message = f"Line {found[connection].line} has this connection too, and messages would go twice."
            reading.report(entry.position, "connection", message)
        else:
            found[connection] = entry.position
    _refuse_cycles(found, reading)
    if not reading.errors:
        _warn_of_loose_ends(named, mentioned, reading)
    return tuple(found)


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
    for name, (role, position) in named.items():
        if role is Role.SOURCE and ("from", name) not in mentioned:
            message = f"'{name}' is connected to nothing, so its messages will wait in NiFi."
            reading.report(position, "name", message, "warning")
        elif role is Role.DESTINATION and ("to", name) not in mentioned:
            reading.report(position, "name", f"Nothing is connected to '{name}'.", "warning")
