"""Leads the connections of Workflow elements to and from the ports of the files that they call."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from dcnios.errors import Position
from dcnios.flow.boundaries import FAILURES, INPUT, OUTPUT, inside
from dcnios.workflow.calls import Boundary, Called, End
from dcnios.workflow.elements import ElementReader
from dcnios.workflow.model import Connection, Role
from dcnios.workflow.reading import Reading

Connections = Mapping[Connection, Position]


def open_calls(
    calls: Sequence[Called], connections: Connections, reader: ElementReader, reading: Reading
) -> Connections:
    """Adds the ports to the reader's elements."""
    if not calls:
        return connections
    if reading.errors:
        return {
            each: at for each, at in connections.items() if reader.named.keys() >= {each.source, each.target}
        }
    return _Opening(calls, connections, reader, reading).opened()


class _Opening:
    def __init__(
        self, calls: Sequence[Called], connections: Connections, reader: ElementReader, reading: Reading
    ) -> None:
        self._calls = {call.name: call for call in calls}
        self._connections = dict(connections)
        self._reader = reader
        self._reading = reading
        self._handled = {each.source for each in connections if each.on_error}
        self._routed = {each.source for each in connections if each.when and not each.on_error}
        self._sending = {each.source for each in connections if not each.on_error}

    def opened(self) -> Connections:
        for call in self._calls.values():
            if call.name in self._handled:
                self._pass_failures_on(call)
        named = {name for each in self._connections for name in (each.source, each.target)}
        ends = {}
        for call in self._calls.values():
            for port in (inside(call.path, port) for port in (INPUT, OUTPUT, FAILURES)):
                if port == inside(call.path, OUTPUT) and port in named and call.name not in self._sending:
                    self._refuse_undelivered(port, call)
                    ends[port] = f"End of {call.name}"
                    self._reader.add_plumbing(ends[port], End(), call.path, call.position)
                elif port in named:
                    self._reader.add_plumbing(port, Boundary(), call.path, call.position)
        opened: dict[Connection, Position] = {}
        for each, position in self._connections.items():
            called = self._calls.get(each.target)
            each = replace(
                each, target=inside(called.path, INPUT) if called else ends.get(each.target, each.target)
            )
            found = self._from_ports(each, named)
            if not found:
                message = f"No message can fail in '{each.source}', so this link carries none."
                self._reading.report(position, "link", message, "warning")
            opened |= dict.fromkeys(found, position)
        return opened

    def _from_ports(self, connection: Connection, ports: set[str]) -> list[Connection]:
        if not (call := self._calls.get(connection.source)):
            return [connection]
        output, failures = inside(call.path, OUTPUT), inside(call.path, FAILURES)
        # What meets none of the conditions on its connections is a failure of the call too.
        found = (
            [replace(connection, source=output)]
            if not connection.on_error or call.name in self._routed
            else []
        )
        if connection.on_error and failures in ports:
            found.append(replace(connection, source=failures, on_error=False))
        return found

    def _pass_failures_on(self, call: Called) -> None:
        for name in self._unhandled(call):
            self._handled.add(name)
            self._connections[Connection(name, inside(call.path, FAILURES), True)] = call.position

    def _unhandled(self, call: Called) -> list[str]:
        """What can fail directly within a call, and has no error link there."""
        fallible = [
            each.name
            for each in self._reader.elements
            if each.within == call.path and (each.can_fail or each.name in self._routed)
        ]
        inner = (each for each in self._calls.values() if each.path[:-1] == call.path)
        fallible += [each.name for each in inner if each.name in self._routed or self._unhandled(each)]
        fallible += [inside(call.path, INPUT)] * (inside(call.path, INPUT) in self._routed)
        return [name for name in fallible if name not in self._handled]

    def _refuse_undelivered(self, port: str, call: Called) -> None:
        for each in (each for each in self._connections if each.target == port):
            sender = self._reader.named.get(each.source)
            if each.source in self._calls and not each.on_error:
                self._refuse_undelivered(inside(self._calls[each.source].path, OUTPUT), call)
            elif each.on_error or not sender or sender.kind.role is not Role.DESTINATION:
                message = (
                    f"What '{each.source}' sends to '{OUTPUT}' would be lost. Add a connection from here."
                )
                self._reading.report(call.position, "name", message)
