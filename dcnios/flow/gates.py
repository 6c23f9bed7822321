"""Puts some of a step's processors into nested groups that admit one FlowFile at a time.

NiFi opens such a gate only while no queue inside it holds anything, so it needs no state and outlasts a
restart. A connection that crosses a gate gets the ports that it needs.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from dcnios.flow import components, layout
from dcnios.flow.components import Edge, Node
from dcnios.flow.target import Json, Target

_TITLE = "One at a time"

Queue = tuple[Node, Node, Edge]


def port_to(node: str) -> str:
    """Name the port of a gate through which messages reach this node."""
    return f"to {node}"


class NestedGroups:
    """`depths` says inside how many gates a node lies."""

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
        group = components.empty_group(key, _TITLE if depth else self._name)
        own = [node for node in (*self._nodes.values(), *self._ports.values()) if node.group == key]
        sizes = {node.name: node.size for node in own} | dict.fromkeys(
            self._keys[depth + 1 :][:1], layout.GROUP
        )
        queues = self._queues[depth]
        boxes = [
            [end.name if end.group == key else end.group for end in ends] for *ends, _ in queues.values()
        ]
        places = layout.lay_out(sizes, [(source, destination) for source, destination in boxes])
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
        return self._ports.setdefault(port.identifier, port)
