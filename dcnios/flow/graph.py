"""This module chains templates into the processors and connections of one group.

Some of them may lie inside gates. A gate is a nested group that admits one FlowFile at a time. NiFi opens it
only while no queue inside it holds anything, so it needs no state and outlasts a restart.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from dcnios.flow import appearance, components, layout, text
from dcnios.flow.components import Edge, Node
from dcnios.flow.schedule import Schedule
from dcnios.flow.target import Json, Target, TemplateSlot, component_types, read_template
from dcnios.sidecar.host import table_store

SET_UP = "Set up: "
"""This starts the name of a processor that prepares what the group's services need."""

# Once NiFi has restarted, a replace unsets what a definition leaves out. These processors then take the
# missing value for another one than their default, and change their relationships.
SPELT_OUT = {
    "RouteOnAttribute": {"Routing Strategy": "Route to Property name"},
    "UpdateAttribute": {"Store State": "Do not store state"},
}
FOR_EVER = 1_000_000_000
_GATE_TITLE = "One at a time"

Queue = tuple[Node, Node, Edge]


def port_to(node: str) -> str:
    """Name the port of a gate through which messages reach this node."""
    return f"to {node}"


class NestedGroups:
    """Put each node inside as many gates as `depths` says, and add ports where connections cross them."""

    def __init__(
        self, name: str, nodes: Mapping[str, Node], edges: Sequence[Edge], depths: Mapping[str, int]
    ) -> None:
        self._name = name
        self._keys = [name + "\n" * depth for depth in range(max(depths.values(), default=0) + 1)]
        self._nodes = {key: replace(n, group=self._keys[depths.get(key, 0)]) for key, n in nodes.items()}
        self._ports: dict[str, Node] = {}
        self._queues: list[dict[str, Queue]] = [{} for _ in self._keys]
        for edge in edges:
            self._connect(edge)

    def contents(self, target: Target, depth: int = 0) -> Json:
        key = self._keys[depth]
        group = components.empty_group(key, _GATE_TITLE if depth else self._name)
        own = [node for node in (*self._nodes.values(), *self._ports.values()) if node.group == key]
        sizes = {node.name: node.size for node in own} | dict.fromkeys(
            self._keys[depth + 1 :][:1], layout.GROUP
        )
        queues = self._queues[depth]
        boxes = [
            [end.name if end.group == key else end.group for end in ends] for *ends, _ in queues.values()
        ]
        lanes = dict.fromkeys(sizes, appearance.PATH) | {node.name: node.purpose.lane for node in own}
        places = layout.lay_out(
            sizes,
            [(source, destination) for source, destination in boxes],
            lanes={name: lane.number for name, lane in lanes.items()},
        )
        for lane in sorted(set(lanes.values())):
            backdrop = appearance.backdrop(lane, *places.lanes[lane.number])
            group["labels"].append(components.label(backdrop, str(lane.number), key))
        for node in own:
            group[node.section].append(node.on_canvas(target, places.corners[node.name]))
        for (queue, (source, destination, edge)), bends in zip(queues.items(), places.bends, strict=True):
            ends = (source.reference(), destination.reference())
            group["connections"].append(components.connection(edge, queue, key, ends, list(bends)))
        for inner in self._keys[depth + 1 :][:1]:
            gate = {
                "groupIdentifier": group["identifier"],
                "position": components.point(places.corners[inner]),
                "comments": "",
                "flowFileConcurrency": "SINGLE_FLOWFILE_PER_NODE",
            }
            group["processGroups"].append(self.contents(target, depth + 1) | gate)
        return group

    def _connect(self, edge: Edge) -> None:
        """The outermost part of a connection that is cut keeps its limit and its load balancing."""
        source, destination = self._nodes[edge.source], self._nodes[edge.target]
        start, end = self._keys.index(source.group), self._keys.index(destination.group)
        ports = [self._port(depth, edge, "Output") for depth in range(start, end, -1)]
        ports += [self._port(depth, edge, "Input") for depth in range(start + 1, end + 1)]
        depths = range(start, end + 1) if start <= end else range(start, end - 1, -1)
        for depth, (here, there) in zip(depths, pairwise([source, *ports, destination]), strict=True):
            part = edge if here is source else replace(edge, relationships=[""], ordinal=0)
            if depth > min(start, end):
                part = replace(part, queue=None, load_balancing=Edge.load_balancing)
            self._queues[depth][components.queue_identifier(here, part)] = (here, there, part)

    def _port(self, depth: int, edge: Edge, direction: str) -> Node:
        port = Node(self._keys[depth], port_to(edge.target), direction)
        port.purpose = self._nodes[edge.target].purpose
        return self._ports.setdefault(port.identifier, port)


@dataclass(frozen=True)
class FailureRoute:
    """Messages that fail leave a processor by this route. Its other fields are NiFi expressions."""

    edge: Edge
    reason: str
    is_temporary: str | None
    """This is true if trying again may help."""
    result: str | None = None
    """This is the step's result, such as a status code."""
    outage: str | None = None
    """This is true if other messages would fail too, so that they had better wait."""
    not_before: str | None = None
    """This is the earliest time of the next attempt, in milliseconds."""


class Graph:
    """A template's first processor takes what the template before it sent to `next`.

    A relationship may also go to a processor by name, to `end`, to `hold` (it is tried again in place, for
    ever), or to `fail`.
    """

    def __init__(self, name: str, target: Target) -> None:
        self.name = name
        self.target = target
        self.nodes: dict[str, Node] = {}
        self.services: dict[str, Node] = {}
        self.edges: list[Edge] = []
        self.failures: list[FailureRoute] = []
        self.secrets: dict[str, str] = {}
        self.external_services: Json = {}
        self.depths: dict[str, int] = {}
        """This says inside how many gates a node lies."""
        self.entry = ""
        """A message meets this processor first, and starts here again after a failure."""
        self._open: list[Edge] = []

    def add(self, template: str, /, **values: Any) -> None:
        content = read_template(template)
        for name, service in content.get("services", {}).items():
            self.services[name] = self._node(name, service, values)
        for number, (name, entry) in enumerate(content.get("processors", {}).items()):
            node = self._node(name.format_map(values), entry, values)
            node.purpose = appearance.purpose_of(template, name)
            if number == 0:
                self._continue_at(node, self._fill(entry.get("queue"), values))
            self.nodes[node.name] = node
            for relationships, routes in entry.get("to", {}).items():
                for ordinal, route in enumerate(routes if isinstance(routes, list) else [routes]):
                    edge = Edge(node.name, relationships.split(", "), ordinal=ordinal)
                    self._route(edge, self._fill(route, values), values)
            if node.type == "UpdateAttribute" and not self.target.has(node.type):
                self._set_attributes_without_their_bundle(node)
            node.properties |= SPELT_OUT.get(node.type, {})

    def add_aside(self, template: str, /, **values: Any) -> None:
        """Add processors that are not on the messages' path."""
        waiting, self._open = self._open, []
        self.add(template, **values)
        self._open = waiting

    def add_beside(self, template: str, /, **values: Any) -> None:
        """Add processors that another one sends to by name, and whose output goes on to the next step."""
        waiting, self._open = self._open, []
        self.add(template, **values)
        self._open = waiting + self._open

    def add_route(self, edge: Edge, condition: str) -> None:
        """Give a RouteOnAttribute a further route. An edge without a target ends its messages."""
        router = self.nodes[edge.source]
        router.properties |= dict.fromkeys(edge.relationships, f"${{{condition}}}")
        if edge.target:
            self.edges.append(edge)
        else:
            router.ended += edge.relationships

    def add_port(self, name: str, direction: str) -> None:
        self.nodes[name] = Node(self.name, name, direction)
        if direction == "Input":
            self._route(Edge(name, [""]), "next", {})

    def lead_to(self, name: str | None) -> None:
        """Send the open connections to a node, or auto-terminate them if there is none."""
        for edge in self._open:
            if name:
                edge.target = name
            else:
                self.nodes[edge.source].ended += edge.relationships
                self.edges.remove(edge)
        self._open = []

    def resume_from(self, edge: Edge) -> None:
        self._open = [edge]

    def schedule(self, name: str, schedule: Schedule) -> None:
        self.nodes[name].settings.update(schedule.timing())
        incoming = [edge for edge in self.edges if edge.target == name]
        if schedule.node and not incoming:
            self.nodes[name].settings["executionNode"] = schedule.node
        for edge in incoming:
            edge.load_balancing = schedule.load_balancing()

    def missing_bundles(self) -> frozenset[str]:
        types = {
            node.type for node in (*self.nodes.values(), *self.services.values())
        } & component_types().keys()
        return frozenset(component_types()[name].artifact for name in types if not self.target.has(name))

    def contents(self) -> Json:
        group = NestedGroups(self.name, self.nodes, self.edges, self.depths).contents(self.target)
        group["controllerServices"] = [service.as_service(self.target) for service in self.services.values()]
        return group

    def _continue_at(self, node: Node, queue: int | None) -> None:
        if node.type == "Input":
            if node.name in self.nodes:  # The template wires this port in its own way.
                self.lead_to(None)
            return
        if self._open and not self.entry:
            self.entry = node.name
        for edge in self._open:
            edge.queue = edge.queue if queue is None else queue
        self.lead_to(node.name)

    def _route(self, edge: Edge, route: str | dict[str, Any], values: Mapping[str, Any]) -> None:
        route = route if isinstance(route, dict) else {"to": route}
        edge.queue, edge.name = route.get("queue"), route.get("name", "")
        node = self.nodes[edge.source]
        if route.get("to") == "end":
            node.ended += edge.relationships
            return
        self.edges.append(edge)
        if "fail" in route:
            details = map(route.get, ("passing", "result", "outage", "not_before"))
            self.failures.append(FailureRoute(edge, route["fail"], *details))
        elif route["to"] == "next":
            self._open.append(edge)
        elif route["to"] == "hold":
            edge.target, edge.queue = edge.source, 0
            node.settings |= {"retriedRelationships": edge.relationships, "retryCount": FOR_EVER}
        else:
            edge.target = route["to"].format_map(values)

    def _node(self, name: str, entry: Mapping[str, Any], values: Mapping[str, Any]) -> Node:
        settings = self._fill(entry.get("settings", {}), values)
        node = Node(self.name, name, self._fill(entry["type"], values), settings=settings)
        for key, value in entry.get("properties", {}).items():
            if renamed := self.target.property_name(node.type, key):
                slot = value if isinstance(value, TemplateSlot) else TemplateSlot("value", "")
                self._set(node, renamed, slot, values.get(slot.name) if slot is value else value)
        if dynamic := entry.get("dynamic"):
            for key, value in values[dynamic.name].items():
                self._set(node, key, dynamic, value)
        return node

    def _set(self, node: Node, key: str, slot: TemplateSlot, value: Any) -> None:
        descriptor = {
            "name": key,
            "displayName": key,
            "identifiesControllerService": False,
            "sensitive": False,
        }
        if slot.tag == "service" and slot.name in self.services:
            node.properties[key] = self.services[slot.name].identifier
            node.descriptors[key] = {**descriptor, "identifiesControllerService": True}
        elif isinstance(value, text.Secret):
            # NiFi puts a parameter's value in place first, and evaluates expressions afterwards.
            secret = text.expression(value.value) if slot.tag == "expression" else str(value.value)
            node.properties[key] = f"#{{{self._parameter(key, secret)}}}"
            node.descriptors[key] = {**descriptor, "sensitive": True}
        elif value is not None:
            node.properties[key] = str(_escape(slot, value))

    def _parameter(self, key: str, secret: str) -> str:
        """A changed secret is a new parameter, so a rotation is an ordinary change of one group."""
        if key.startswith(table_store.PREFIX):  # The name of a table's part says what it holds.
            self.secrets[key] = secret
            return key
        label = re.sub(r"[^A-Za-z0-9]+", "-", f"{self.name} {key}").strip("-")
        name = f"{label}.{text.short_hash(f'{self.name} {key} {self.target.fingerprint(secret)}')}"
        self.secrets[name] = secret
        return name

    def _fill(self, content: Any, values: Mapping[str, Any]) -> Any:
        if isinstance(content, dict):
            return {key: self._fill(value, values) for key, value in content.items()}
        return _escape(content, values[content.name]) if isinstance(content, TemplateSlot) else content

    def _set_attributes_without_their_bundle(self, node: Node) -> None:
        """RetryFlowFile, of the standard bundle, sets attributes too once it has no tries left."""
        node.type = "RetryFlowFile"
        node.properties |= {"maximum-retries": "${literal(0)}", "retry-attribute": "dcnios.unused"}
        for edge in self.edges:
            if edge.source == node.name:
                edge.relationships = ["retries_exceeded", "retry", "failure"]


def _escape(slot: TemplateSlot, value: Any) -> Any:
    if slot.tag == "expression":
        return text.expression(value)
    return text.plain(value) if slot.tag == "text" else value
