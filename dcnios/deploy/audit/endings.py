"""Reads where the parts of inputs ended: at a count, in a failure, or in an emptied queue."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from dcnios.deploy.audit import trails
from dcnios.deploy.audit.search import input_of
from dcnios.deploy.audit.trails import Ending, Trail
from dcnios.deploy.counters import counting_processors, is_generic
from dcnios.deploy.live import Live, LiveGroup, Queue
from dcnios.flow import counting, retrying
from dcnios.flow import group as names
from dcnios.flow.links import ROUTE_KINDS
from dcnios.nifi.provenance import Event
from dcnios.sidecar.messages import RECORDS_READ
from dcnios.sidecar.transforms.filtered import AMOUNT

_FIRST_OF_A_SPLIT = ("Split coarsely", "Split into thousands", "Find documents")
"""An empty message ends at these processors, and leaves no parts."""

Read = Callable[[str], list[Event]]
"""The events of a component, oldest first."""


@dataclass(frozen=True)
class Failure:
    group: LiveGroup
    event: Event


class Endings:
    def __init__(self, live: Live, read: Read, wanted: Mapping[str, Trail]) -> None:
        self._live = live
        self._read = read
        self._wanted = wanted
        self._merged: dict[str, set[str]] = defaultdict(set)
        self._counts_whole = {name: _parses_whole(groups) for name, groups in live.elements.items()}
        self.retried: dict[str, Failure] = {}
        """By uuid, the messages whose last failure was a passing one."""
        self.settled: set[str] = set()
        """The uuids of the messages that were parked, or thrown out of a queue."""
        self.sent_back: set[str] = set()
        """The inputs of which `failures retry` sent something back."""

    def note_all(self) -> None:
        groups = self._live.groups.values()
        for group in (each for each in groups if each.mark.kind == "Merge"):
            self._read_merges(group)
        for group in groups:
            emptied = self._read_emptied(group)
            if is_generic(group):
                self._read_generic(group)
            else:
                self._read_counts(group)
                self._read_splits(group)
                self._read_failures(group, emptied)
        for source in (each for each in groups if each.mark.role == "Source"):
            self._read_retries_of_source(source)

    def trails_of(self, input_id: str) -> Iterator[Trail]:
        """A merged message has an id of its own, and stands for all that went into it."""
        if input_id in self._wanted:
            yield self._wanted[input_id]
        found = {each.id: each for part in self._merged.get(input_id, ()) for each in self.trails_of(part)}
        yield from found.values()

    def note(self, outcome: str, group: LiveGroup, event: Event, reason: str = "", count: int = 1) -> None:
        for trail in self.trails_of(input_of(event)):
            merged = trail.id != input_of(event)
            trail.note(Ending(outcome, group.mark.element, count, event.time, reason.strip(), merged))
        self.note_records(event)

    def note_records(self, event: Event) -> None:
        trail = self._wanted.get(input_of(event))
        if trail and event.attributes.get(RECORDS_READ, "").isdecimal():
            # A Parse after a Split has seen only a part.
            is_whole = self._counts_whole[trail.source] or "fragment.index" not in event.attributes
            trail.records = int(event.attributes[RECORDS_READ]) if is_whole else trail.records

    def _events(self, group: LiveGroup, named: Callable[[str], bool]) -> list[Event]:
        return [event for each in group.components if named(each.name) for event in self._read(each.id)]

    def _read_merges(self, group: LiveGroup) -> None:
        events = self._events(group, lambda name: name == "MergeContent")
        joined = {event.uuid: event for event in events if event.type == "DROP"}
        for event in (each for each in events if each.type == "JOIN"):
            self._merged[event.uuid] |= {input_of(joined[each]) for each in event.parents if each in joined}
        for event in joined.values():
            self.note_records(event)

    def _read_counts(self, group: LiveGroup) -> None:
        if group.mark.kind in ROUTE_KINDS:
            return  # What a route leaves out has gone along a connection without a condition.
        for tally, processor in counting_processors(group):
            for event in self._read(processor.id) if tally != counting.RECEIVED else ():
                reason = event.attributes.get("error", "") if tally == counting.REJECTED else ""
                amount = int(event.attributes.get(AMOUNT, 1)) if tally == counting.FILTERED else 1
                self.note(tally, group, event, reason, amount)

    def _read_splits(self, group: LiveGroup) -> None:
        for event in self._events(group, _FIRST_OF_A_SPLIT.__contains__):
            if event.type == "DROP" and not event.size:
                self.note(trails.EMPTY, group, event)

    def _read_generic(self, group: LiveGroup) -> None:
        """What a user's own flow does with a message is its business."""
        if group.mark.role != "Source":
            ended = (event for event in self._events(group, lambda _: True) if event.type == "DROP")
            for event in {input_of(event): event for event in ended}.values():
                self.note(trails.HANDED_OVER, group, event, event.details)

    def _read_emptied(self, group: LiveGroup) -> set[str]:
        queues = filter(_may_hold_long, self._live.queues_of(group))
        in_queues = [event for queue in queues for event in self._read(queue.id)]
        # A message that goes to another node is dropped on this one, and has another uuid there.
        moved = {event.uuid for event in in_queues if event.type == "SEND"}
        events = [e for e in in_queues if e.type in ("DROP", "EXPIRE") and e.uuid not in moved]
        for event in events:
            self.note(trails.DROPPED, group, event, event.details)
        self.settled |= {event.uuid for event in events}
        return {event.uuid for event in events}

    def _read_failures(self, group: LiveGroup, emptied: set[str]) -> None:
        attempts = retrying.attempts_attribute(group.name)
        failures = self._events(group, lambda name: name.startswith(names.EXPLAIN))
        selected = self._events(group, lambda name: name == names.SELECT) if failures else []
        # A File source's steps hand a bad file to the archive, which counts it as rejected.
        rejects = any(
            link.source == group.name and link.target_port == names.REJECTED for link in self._live.links
        )
        parked: dict[str, Event] = {}
        for event in sorted(
            [*failures, *(each for each in selected if each.type == "ROUTE")],
            key=lambda event: (event.time, event.number),
        ):
            was_retrying = self.retried.pop(event.uuid, None)
            reason = event.attributes.get("error", "")
            if event.type == "ROUTE" and event.relationship not in ("retry", "drop"):
                parked |= {event.uuid: event} if was_retrying else {}
            elif event.type == "ROUTE":
                parked.pop(event.uuid, None)
                if event.relationship == "drop":
                    self.note(trails.DROPPED, group, event, reason)
                else:
                    self.sent_back |= {trail.id for trail in self.trails_of(input_of(event))}
            elif event.attributes.get(attempts, "0") != "0":
                self.retried[event.uuid] = Failure(group, event)
            elif event.attributes.get(names.GIVEN_UP_TO) != names.ERROR:
                parked[event.uuid] = event
            elif not rejects:
                self.note(trails.FAILED, group, event, reason)
        for uuid in parked.keys() - emptied:
            self.note(trails.PARKED, group, parked[uuid], parked[uuid].attributes.get("error", ""))
        self.settled |= parked.keys()

    def _read_retries_of_source(self, source: LiveGroup) -> None:
        """Inside a source, a message is retrying until it has been counted."""
        waiting = {input_of(each.event): each.event for each in self.retried.values() if each.group is source}
        if waiting.keys() & self._wanted.keys():
            counted = {input_of(e) for _, each in counting_processors(source) for e in self._read(each.id)}
            for event in (waiting[key] for key in waiting.keys() - counted):
                if event.uuid not in self.settled:
                    self.note(trails.RETRYING, source, event, event.attributes.get("error", ""))


def _parses_whole(groups: list[LiveGroup]) -> bool:
    kinds = (group.mark.kind for group in groups)
    return next((kind for kind in kinds if kind in ("Parse", "Split", "Merge")), None) == "Parse"


def _may_hold_long(queue: Queue) -> bool:
    """Only such a queue is worth a query: who empties a group, empties these."""
    is_entrance = queue.definition["source"]["type"].endswith("_PORT")
    return is_entrance or queue.name in (names.PARKED, names.RETRYING, names.CHECKED, names.FAILED)
