"""This module keeps a message that waited on a cluster's dead node from overwriting newer ones.

No flow can see that node's queues. So a source that runs on the primary node notes when and where it took
each message, and an ordered destination fails one that a newer message from another node has overtaken.
"""

from dcnios.flow import retrying
from dcnios.flow.graph import Graph
from dcnios.flow.ordering import ENTER
from dcnios.flow.target import read_text

_NOTE, _CHECK = "Note origin", "Check origin"


def note_origin(graph: Graph, port: str) -> None:
    """Add the note before a source's output port, unless it runs on every node and so has no order."""
    taken = [edge for edge in graph.edges if edge.target == port]
    places = {node.settings.get("executionNode") for node in graph.nodes.values()}
    if taken and "PRIMARY" in places and "ALL" not in places:
        graph.add_aside("ordering/origin", source=graph.name, following=port)
        for edge in taken:
            edge.target = _NOTE


def fail_latecomers(graph: Graph) -> None:
    """Add the check to a destination that has its gates, where its messages have reached one node."""
    for edge in graph.edges:
        if edge.target == ENTER and graph.nodes[edge.source].type == "Input":
            edge.target = _CHECK
    graph.add_aside(
        "ordering/latecomers",
        script=read_text("ordering/Latecomers.groovy"),
        first_failure=retrying.first_failure_attribute(graph.name),
    )
