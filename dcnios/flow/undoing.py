"""This module lets a step undo what it has stored about a message, once a later step has given that up.

Each later group sends a copy of such a message to the step's job. The message itself is parked, dropped or
takes the error link, as it would in any other group.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dcnios.flow.bundler import JobName
from dcnios.flow.components import Edge
from dcnios.flow.group import FAILED, HAND_OVER, NEVER, PARKING, PUT_BACK, SELECT, StepGroup
from dcnios.flow.text import Secret

PARK = "park"
"""By this route, `failures park` parks a retrying message in a group that has something to undo."""

_TO_UNDO = "to undo"
_COPIERS = {PARKING: "Copy parked", HAND_OVER: "Copy handed over"}


@dataclass(frozen=True)
class Undo:
    name: str
    job: JobName
    settings: Mapping[str, Any]
    secrets: Mapping[str, Secret]
    stamp: str
    """The step needs this attribute to tell a message that NiFi offers again from a second copy of it."""


def add_stamps(group: StepGroup, own: Sequence[Undo]) -> None:
    if own:
        stamps = {each.stamp: f"${{{each.stamp}:replaceEmpty(${{uuid}})}}" for each in own}
        group.add("parts/stamp-copy", attributes=stamps)


def add_undoing(group: StepGroup, earlier: Sequence[Undo]) -> None:
    """Add the jobs of earlier steps to a group that is closed."""
    if not earlier or SELECT not in group.nodes:
        return
    sources = [(SELECT, "drop")]
    for end, copier in ((end, name) for end, name in _COPIERS.items() if end in group.nodes):
        for edge in group.edges:
            if edge.target == end and edge.name != PUT_BACK:
                edge.target = copier
        group.add_aside("parts/copy-failure", name=copier, then=end)
        sources.append((copier, "merged"))
    for source, way in sources:
        group.nodes[source].ended.remove(way)
    group.nodes[SELECT].properties[PARK] = NEVER
    group.edges.append(Edge(SELECT, [PARK], _COPIERS[PARKING], name=FAILED))
    for ordinal, undo in enumerate(earlier):
        first = len(group.edges)
        copies = [Edge(source, [way], ordinal=ordinal, queue=0) for source, way in sources]
        group.sidecar_aside(undo.name, undo.job, undo.settings, undo.secrets, copies)
        for edge in group.edges[first:]:
            edge.name = _TO_UNDO
