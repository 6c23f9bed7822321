"""What each element has done during a run."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter

from dcnios.deploy.counters import Counters, counting_processors, own_group
from dcnios.deploy.live import Live, LiveGroup, Queue
from dcnios.deploy.run.flight import all_queues, on_the_way
from dcnios.deploy.run.meter import Meter
from dcnios.flow import counting
from dcnios.flow.boundaries import is_port
from dcnios.flow.group import ERROR, IN, RETRYING


@dataclass(frozen=True)
class Task:
    name: str
    role: str
    kind: str
    came: int
    done: int
    waiting: int
    """Queued, or being worked on."""
    retrying: int
    handled: int
    """Failures that took an error link."""
    unhandled: int
    parked_earlier: int

    @property
    def failed(self) -> int:
        return self.handled + self.unhandled


class Tally:
    """The exit status rests on queues alone, which every user may read and NiFi never forgets."""

    def __init__(self, before: Live | None, counters: Counters | None, live: Live) -> None:
        """`before` and `counters` are from before the apply, which may itself let messages move on."""
        self._earlier = Counter({name: g.parked for name, g in before.groups.items()} if before else {})
        self._last_parked = self._earlier.copy()
        self.parked: Counter[str] = Counter()
        """By group, during this run."""
        self._rejecting: set[str] = set()
        self._counters_before = self.counters = counters
        self._meters = {
            queue.id: Meter(queue.entered.messages, time.monotonic()) for queue in all_queues(live)
        }
        self._live = live
        self._order = _in_order_of_flow(live)

    def see(self, live: Live) -> None:
        self._live, now = live, time.monotonic()
        for queue in all_queues(live):
            self._meters[queue.id].read(queue.entered.messages, now)
        for name, group in live.groups.items():
            self.parked[name] += max(group.parked - self._last_parked[name], 0)
            self._last_parked[name] = group.parked
            if waits_to_be_counted(group, counting.REJECTED):
                self._rejecting.add(group.mark.element)

    def tasks(self, faults: Counter[str]) -> list[Task]:
        """`faults` are those of each element that belong to no message."""
        elements = ((name, self._live.elements[name]) for name in self._order)
        return [self._task(groups, faults[name]) for name, groups in elements if _is_users(groups)]

    def _task(self, groups: Sequence[LiveGroup], faults: int) -> Task:
        live, own = self._live, own_group(groups)
        is_source = own.mark.role == "Source"
        held = self._holding(groups)
        retrying = sum(queue.messages for queue in held if queue.name == RETRYING)
        waiting = sum(queue.messages for queue in held) - retrying
        parked = sum(self.parked[group.name] for group in groups)
        linked = [group for group in groups if has_error_link(live, group)]
        handled = self._passed(queue for group in linked for queue in _queues_to(group, ERROR))
        rejected = max(self._counted(groups, counting.REJECTED), int(own.name in self._rejecting))
        unhandled = parked + (0 if linked else rejected)
        if is_source:
            came = self._counted(groups, counting.RECEIVED)
            done = max(came - handled - unhandled - waiting - retrying, 0)
        else:
            done = self._counted(groups, counting.DELIVERED)
            entrance = (groups[0].name, IN)
            came = self._passed(
                q for link, q in live.links.items() if (link.target, link.target_port) == entrance
            )
            if groups[0] is own:  # Without alterations, nothing is joined, split or left out.
                came = max(came, done + handled + unhandled)
        earlier = sum(min(self._earlier[group.name], group.parked) for group in groups)
        figures = (came, done, waiting, retrying, handled, unhandled + faults, earlier)
        return Task(own.mark.element, own.mark.role.lower(), own.mark.kind, *figures)

    def _holding(self, groups: Sequence[LiveGroup]) -> list[Queue]:
        """On its way through a source, a poll looks like a message."""
        polls = {q.id for group in groups if group.mark.role == "Source" for q in group.inner_queues}
        queues = (queue for group in groups for queue in self._live.queues_of(group))
        return on_the_way(
            self._live, (q for q in queues if q.id not in polls and q.name != counting.TO_COUNT)
        )

    def _counted(self, groups: Sequence[LiveGroup], tally: str) -> int:
        if not (self.counters and self._counters_before):
            return self._passed(queue for group in groups for queue in _queues_to_count(group, tally))
        now, before = (
            each.of(groups).get(tally, Counter()) for each in (self.counters, self._counters_before)
        )
        return (now - before).total()

    def _passed(self, queues: Iterable[Queue]) -> int:
        return sum(self._meters[queue.id].total for queue in queues)


def has_error_link(live: Live, group: LiveGroup) -> bool:
    """The way from a File source's steps to its error folder is none."""
    return any(
        (link.source, link.source_port, link.target_port) == (group.name, ERROR, IN) for link in live.links
    )


def waits_to_be_counted(group: LiveGroup, tally: str) -> bool:
    return any(queue.count for queue in _queues_to_count(group, tally))


def _in_order_of_flow(live: Live) -> list[str]:
    senders: dict[str, list[str]] = {name: [] for name in live.elements}
    for link in live.links:
        source, target = (live.groups[end].mark.element for end in (link.source, link.target))
        senders[target] += [source] if source != target else []
    return list(TopologicalSorter(senders).static_order())


def _queues_to_count(group: LiveGroup, tally: str) -> list[Queue]:
    counter = dict(counting_processors(group)).get(tally)
    return _queues_to(group, counter.name) if counter else []


def _queues_to(group: LiveGroup, name: str) -> list[Queue]:
    ends = ((queue, queue.definition["destination"]) for queue in group.queues)
    return [q for q, end in ends if (end["name"], end["groupId"]) == (name, group.contents["identifier"])]


def _is_users(groups: Sequence[LiveGroup]) -> bool:
    """A call's ports are not shown, unless a condition on them fails."""
    own = own_group(groups)
    is_plumbing = is_port(own.mark) or own.mark.role == "Alteration"
    return not is_plumbing or any(group.parked for group in groups)
