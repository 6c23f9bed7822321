"""This module finds what is still on its way: the FlowFiles that NiFi has seen begin, and not end."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from dcnios.deploy.state import Live, LiveGroup, Queue
from dcnios.flow.components import nested
from dcnios.flow.counting import TO_COUNT
from dcnios.nifi.api import LISTED, Nifi
from dcnios.nifi.client import Json, NotFound
from dcnios.nifi.provenance import ProvenanceEvent
from dcnios.operate.audit.trails import INPUT
from dcnios.operate.counters import is_generic

_INDEXING_MILLISECONDS = 60_000
_SAMPLE_STEP = 20
_ONE_FOR_ONE = ("RouteOnAttribute", "UpdateAttribute", "RetryFlowFile", "_PORT")


class InFlightPart(NamedTuple):
    began: int
    uuid: str
    inputs: set[str]
    """These are the ids of the inputs that it holds."""


def age_of_oldest(nifi: Nifi, live: Live) -> float:
    """Return an upper bound, in milliseconds, for the age of the inputs that still have something queued."""
    oldest = 0.0
    for queue in _occupied(live):
        with suppress(NotFound):
            listed = nifi.list_queue(queue.id)
            if len(listed) < min(queue.count, LISTED):
                return float("inf")  # NiFi does not list what a processor has in hand.
            oldest = max([oldest, *(summary["lineageDuration"] for summary in listed)])
    return oldest


def filling_queues(nifi: Nifi, live: Live) -> Iterator[tuple[LiveGroup, Queue, dict[str, str]]]:
    """Yield the attributes of each split input that has parts near the head of a crowded step's queues."""
    for group in live.groups.values():
        queues = list(_occupied(live, [group]))
        is_crowded = sum(queue.count for queue in queues) > LISTED
        for queue in queues if is_crowded else ():
            with suppress(NotFound):
                listed = nifi.list_queue(queue.id)[::_SAMPLE_STEP]
                found = [nifi.attributes(queue.id, summary) for summary in listed]
                parts = {each[INPUT]: each for each in found if INPUT in each and "fragment.index" in each}
                yield from ((group, queue, attributes) for attributes in parts.values())


def _occupied(live: Live, groups: Iterable[LiveGroup] | None = None) -> Iterator[Queue]:
    for group in groups or live.groups.values():
        inner = group.inner_queues if group.mark.role == "Source" else []
        polls = {queue.id for queue in inner if queue.name != TO_COUNT}
        queues = (queue for queue in live.queues_of(group) if queue.count and not queue.is_parking)
        yield from (queue for queue in queues if queue.id not in polls)


def turning_points(live: Live) -> Iterator[dict[str, str]]:
    """Yield search terms for the events by which FlowFiles begin and end."""
    for group in live.groups.values():
        is_source = group.mark.role == "Source"
        if is_source and is_generic(group):
            continue
        # A message ends on one node, and begins on another. An entrance may have been balanced before.
        for queue in group.queues:
            if queue.is_balanced or queue.definition["source"]["type"] == "INPUT_PORT":
                yield {"ProcessorID": queue.id}
        copied = {q.definition["source"]["id"] for q in group.queues if q.name == TO_COUNT}
        ways, after_batches = _ways(live, group), _after_batches(group)
        for each in _runnables(group):
            terms = {"ProcessorID": each["instanceIdentifier"]}
            if is_source and each["identifier"] in copied:
                yield {**terms, "EventType": "CLONE"}  # Its other events are mostly those of polls.
            elif is_source and not each["name"].startswith("Count ") and not each["type"].endswith("_PORT"):
                continue
            elif each["identifier"] in after_batches or _multiplies_or_ends(each, ways[each["identifier"]]):
                yield terms


def _runnables(group: LiveGroup) -> Iterator[Json]:
    for contents in nested(group.contents):
        yield from (*contents["processors"], *contents["inputPorts"], *contents["outputPorts"])


def _after_batches(group: LiveGroup) -> set[str]:
    """Return the components that follow a batch.

    Only their events show which input each result belongs to.
    """
    ends = ((queue.definition["source"], queue.definition["destination"]) for queue in group.queues)
    return {
        target["id"] for source, target in ends if source.get("name", "").startswith("Unpack results of ")
    }


def _ways(live: Live, group: LiveGroup) -> dict[str, list[str]]:
    """Return, for each component, the relationships of its outgoing connections."""
    ways: dict[str, list[str]] = defaultdict(list)
    for queue in (*group.queues, *(q for link, q in live.links.items() if link.source == group.name)):
        ways[queue.definition["source"]["id"]] += queue.definition["selectedRelationships"] or [""]
    return ways


def _multiplies_or_ends(component: Json, ways: list[str]) -> bool:
    copies = len(set(ways)) < len(ways)
    return bool(copies or component.get("autoTerminatedRelationships")) or not component["type"].endswith(
        _ONE_FOR_ONE
    )


def unended(events: Iterable[ProvenanceEvent]) -> list[InFlightPart]:
    """Return the FlowFiles that began and have not ended, newest first."""
    named: dict[str, str] = {}
    parents: dict[str, Iterable[str]] = {}
    began: dict[str, int] = {}
    ended = set()
    for event in events:
        children = [child for child in event.children if child not in event.parents]
        parents |= dict.fromkeys(children, event.parents)
        for uuid in (event.uuid, *children):
            began[uuid] = min(event.time, began.get(uuid, event.time))
        if INPUT in event.attributes and event.type != "JOIN":
            named[event.uuid] = event.attributes[INPUT]
        # A health report is no part of any input, and says so with an empty id.
        if event.type in ("DROP", "EXPIRE") or event.attributes.get(INPUT) == "":
            ended.add(event.uuid)
    found: dict[str, set[str]] = {}

    def inputs(uuid: str) -> set[str]:
        """Return the inputs that a FlowFile holds. A batch holds those of all its parts."""
        if uuid not in found:
            inherited = map(inputs, parents.get(uuid, ()))
            found[uuid] = {named[uuid]} if uuid in named else set().union(*inherited)
        return found[uuid]

    parts = (
        InFlightPart(began[uuid], uuid, inputs(uuid)) for uuid in (named.keys() | parents.keys()) - ended
    )
    return sorted(parts, reverse=True)


def still_there(parts: Sequence[InFlightPart], live: Live, now: int) -> list[InFlightPart]:
    """Leave out the parts that ended in a processor that was removed, whose events NiFi hides.

    Those parts are the oldest, and they are more than the queues hold.
    """
    room = sum(part.began >= now for part in parts) + sum(queue.count for queue in _occupied(live))
    applies = (datetime.fromisoformat(each.mark.time).timestamp() * 1000 for each in live.history.recorded)
    indexed = max([now - _INDEXING_MILLISECONDS, *applies])
    return [part for number, part in enumerate(parts) if number < room or part.began > indexed]
