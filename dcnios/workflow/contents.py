"""Reads the elements and connections of a file, and of the files that it calls."""

from collections.abc import Sequence
from dataclasses import replace

from dcnios.errors import Position, Problem
from dcnios.flow.boundaries import INPUT, OUTPUT, inside
from dcnios.nodes import Node
from dcnios.workflow import keys
from dcnios.workflow.calls import Call, Called
from dcnios.workflow.connections import Ends, ends_of, loose_ends, read_connections
from dcnios.workflow.elements import ElementReader
from dcnios.workflow.fields import Values, read_fields
from dcnios.workflow.file import Unreadable, Use, WorkflowFile, read_parameters
from dcnios.workflow.model import Connection, Kind
from dcnios.workflow.reading import Reading


class Contents:
    """What a called file names `mail` is `notify/mail` here."""

    def __init__(self, kinds: Sequence[Kind], reading: Reading) -> None:
        self.reader = ElementReader(kinds, reading)
        self.calls: list[Called] = []
        """Each before those within it."""
        self.connections: dict[Connection, Position] = {}
        self.loose_ends: list[Problem] = []
        self._kinds = kinds
        self._reading = reading

    def read(self, file: WorkflowFile, within: tuple[str, ...] = ()) -> dict[str, Ends]:
        """Returns the file's own elements, and those of `input` and `output` that it connects."""
        file.read_formats()
        named: dict[str, Ends] = {}
        for kind, written in file.element_nodes():
            if not (node := file.inheritance.completed(written)):
                self._reading.lost_elements = True
            elif isinstance(kind, Call):
                named = self._read_call(kind, node, file, within) | named
            elif found := self.reader.read(kind, node, file.inheritance, within):
                named.setdefault(found[0], ends_of(*found))
        named = dict(sorted(named.items(), key=lambda item: (bool(item[1].takes), item[1].position)))
        ports = self._ports(named) if within else {}
        entries = file.nifi["connection"] or ()
        found_connections = read_connections(entries, named | ports, self._reading)
        self.loose_ends += loose_ends(entries, named)
        for each, position in found_connections.items():
            ends = {"source": inside(within, each.source), "target": inside(within, each.target)}
            self.connections[replace(each, **ends)] = position  # type: ignore[arg-type]
        used = {name for each in found_connections for name in (each.source, each.target)}
        return named | {name: ends for name, ends in ports.items() if name in used}

    def _ports(self, named: dict[str, Ends]) -> dict[str, Ends]:
        for name in named.keys() & {INPUT, OUTPUT}:
            message = f"In a called file, '{name}' stands for the caller. Choose another name."
            self._reading.report(named[name].position, "name", message)
        nowhere = Position("")
        return {
            INPUT: Ends(nowhere, refusals={"to": "Messages come from 'input'. None can go there."}),
            OUTPUT: Ends(nowhere, refusals={"from": "Messages go to 'output'. None come from there."}),
        }

    def _read_call(
        self, kind: Call, node: Node, caller: WorkflowFile, within: tuple[str, ...]
    ) -> dict[str, Ends]:
        values = read_fields(node, (*keys.CALL, *kind.fields), self._reading, kind.name)
        name, position = values["name"], values.where("name")
        if not name:
            self._reading.lost_elements = True
            return {}
        call = Called((*within, inside(within, name)), position)
        self.reader.count(position)
        self.reader.claim(call.name, position)
        self.calls.append(call)
        errors_before = self._reading.errors
        inner = self._read_called(values, call, caller) if values["file"] else None
        if inner is None or self._reading.errors > errors_before:
            return {name: Ends(position)}
        refusals = {
            "to": f"'{name}' takes no messages, since its file has no connection from '{INPUT}'.",
            "from": f"'{name}' sends no messages, since its file has no connection to '{OUTPUT}'.",
        }
        lacking = {key: refusals[key] for key, port in (("to", INPUT), ("from", OUTPUT)) if port not in inner}
        return {name: Ends(position, takes=INPUT in inner, refusals=lacking)}

    def _read_called(self, values: Values, call: Called, caller: WorkflowFile) -> dict[str, Ends] | None:
        reading = self._reading
        passed = read_parameters(values["parameters"], "parameters", reading, reading.macros)
        if not (found := reading.read_further(values["file"], "file", caller.use.trail)):
            return None
        use = Use((*caller.use.trail, found[1]), caller.use.environment, passed=passed)
        with reading.apart(call.name):
            try:
                file = WorkflowFile(found[0], use, self._kinds, reading, whole=True)
            except Unreadable:
                return None
            inner = self.read(file, call.path)
        if not inner:
            reading.report(values.where("file"), "file", "That file has no source or destination.")
        places = (
            {name.text: name.position for name, _ in reading.pairs(values["parameters"], "")}
            if passed
            else {}
        )
        for name, advice in file.unknown_parameters().items():
            reading.report(places[name], name, f"The called file has no such parameter.{advice}")
        return inner
