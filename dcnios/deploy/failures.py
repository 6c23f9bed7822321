"""Parked messages.

Each group that can fail has two processors that are normally off. The first sets the parked messages aside,
so that one which fails again at once is not met twice. The second sends each on, away or back.
"""

from collections import Counter
from collections.abc import Collection, Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from dcnios.deploy import runstate
from dcnios.deploy.live import Component, LiveGroup, Queue, Watch
from dcnios.errors import DcniosError
from dcnios.flow.group import ALWAYS, NEVER, PARKED, PUT_BACK, SELECT, SET_ASIDE, TAKE
from dcnios.nifi.client import Json
from dcnios.nifi.errors import NotFound
from dcnios.nifi.waiting import polls

MOVE_SECONDS = 600


@dataclass(frozen=True)
class Failure:
    id: str
    element: str
    step: str
    time: str
    size: int
    filename: str
    input: str
    reason: str
    attributes: dict[str, str] = field(repr=False)


class Parking:
    """Of one group."""

    def __init__(self, watch: Watch, group: LiveGroup) -> None:
        self._watch = watch
        self._nifi = watch.nifi
        self.group = group
        self._parked = self._queue(PARKED).id

    def summaries(self) -> Generator[Json, None, None]:
        """Each node's oldest first. While one is yielded, it is at the head of the queue and can be read."""
        self._recover()
        page = self._nifi.list_queue(self._parked)
        yield from page
        total = self._count(PARKED)
        if total <= len(page):
            return
        seen = {summary["uuid"]: summary.get("clusterNodeId") for summary in page}
        aside = f"/connections/{self._queue(SET_ASIDE).id}"
        try:
            # Back pressure lets exactly those pass that we have seen.
            self._nifi.update(aside, {"backPressureObjectThreshold": passable(page, seen)[0]})
            with self._running(TAKE):
                fresh = page
                while fresh and len(seen) < total:
                    of_each_node, in_all = passable(page, seen)
                    self._nifi.update(aside, {"backPressureObjectThreshold": of_each_node})
                    for _ in polls(MOVE_SECONDS):
                        if self._count(SET_ASIDE) >= in_all or not self._count(PARKED):
                            break
                    page = self._nifi.list_queue(self._parked)
                    fresh = [each for each in page if each["uuid"] not in seen]
                    seen |= {summary["uuid"]: summary.get("clusterNodeId") for summary in fresh}
                    yield from fresh
        finally:
            self._sort("retry", NEVER)

    def read(self, summary: Json) -> Failure:
        attributes = self._nifi.attributes(self._parked, summary)
        failed_at = datetime.fromtimestamp(int(attributes.get("dcnios.failed_at", 0)) // 1000, UTC)
        return Failure(
            id=summary["uuid"],
            element=self.group.mark.element,
            step=self.group.name,
            time=failed_at.strftime("%Y-%m-%dT%H:%M:%SZ"),
            size=summary["size"],
            filename=summary["filename"],
            input=attributes.get("dcnios.input", ""),
            reason=attributes.get("error", "").strip(),
            attributes=attributes,
        )

    def content(self, summary: Json) -> Iterator[bytes]:
        return self._nifi.content(self._parked, summary)

    def release(self, way: str, ids: Collection[str] | None) -> int:
        """Sends these messages, or all, to `retry` or `drop`. Returns how many."""
        self._recover()
        taken = self._sort(way, ALWAYS if ids is None else f"${{uuid:matches('{'|'.join(ids)}')}}")
        return taken if ids is None else len(ids)

    def _recover(self) -> None:
        """From a command that was interrupted."""
        live = self._watch.look().groups[self.group.name]
        if self._count(SET_ASIDE) or any(
            c.state != "Disabled" for c in live.components if c.name in (TAKE, SELECT)
        ):
            self._switch_off(SELECT)
            self._sort("retry", NEVER)

    def _sort(self, way: str, rule: str) -> int:
        self._nifi.update(f"/connections/{self._queue(SET_ASIDE).id}", {"backPressureObjectThreshold": 0})
        goal = self._count(PARKED, SET_ASIDE, PUT_BACK)
        with self._running(TAKE):
            for _ in polls(MOVE_SECONDS):
                if self._count(SET_ASIDE) >= goal or not self._count(PARKED, PUT_BACK):
                    break
        taken = self._count(SET_ASIDE)
        self._set_rules({way: rule})
        try:
            with self._running(SELECT):
                if not any(not self._count(SET_ASIDE, PUT_BACK) for _ in polls(MOVE_SECONDS)):
                    raise DcniosError(
                        f"NiFi has not moved the parked messages of '{self.group.name}' in time."
                    )
        finally:
            self._set_rules({})
        return taken

    @contextmanager
    def _running(self, name: str) -> Iterator[None]:
        path = self._path(name)
        if self._state(name) == "DISABLED":
            self._nifi.set_run_status(path, "STOPPED")
            # Any update has it validated at once, rather than within five seconds.
            self._nifi.update(path, {"config": {"comments": ""}})
        try:
            faults = runstate.find_faults(self._watch, [replace(self._processor(name), is_idle=False)])
            runstate.raise_faults(self._watch.look(), faults, "cannot move parked messages")
            if self._state(name) != "RUNNING":
                self._nifi.set_run_status(path, "RUNNING")
            yield
        finally:
            self._switch_off(name)

    def _switch_off(self, name: str) -> None:
        if self._state(name) != "DISABLED":
            runstate.stop(self._watch, [self._processor(name)])
            self._nifi.set_run_status(self._path(name), "DISABLED")

    def _set_rules(self, rules: dict[str, str]) -> None:
        properties = {"retry": NEVER, "drop": NEVER, **rules}
        self._nifi.update(self._path(SELECT), {"config": {"properties": properties}})

    def _state(self, name: str) -> str:
        return str(self._nifi.client.get(self._path(name))["component"]["state"])

    def _path(self, name: str) -> str:
        return f"/processors/{self._processor(name).id}"

    def _processor(self, name: str) -> Component:
        return next(each for each in self.group.components if each.name == name)

    def _queue(self, name: str) -> Queue:
        return next(queue for queue in self.group.queues if queue.name == name)

    def _count(self, *names: str) -> int:
        return sum(q.count for q in self._watch.look().groups[self.group.name].queues if q.name in names)


def passable(page: Sequence[Json], seen: Mapping[str, str | None]) -> tuple[int, int]:
    """How many may be set aside on each node, and how many that makes. `seen` gives each message's node.

    Back pressure counts on each node by itself, and a cluster's page takes turns among its nodes. So one
    that is absent from the last two turns has no more.
    """
    by_node = Counter(seen.values())
    last = max((summary["position"] for summary in page), default=0)
    unfinished = {summary.get("clusterNodeId") for summary in page if summary["position"] >= last - 1}
    most = min((by_node[node] for node in unfinished), default=1)
    return most, sum(min(number, most) for number in by_node.values())


def parkings(watch: Watch, element: str | None) -> list[Parking]:
    groups = runstate.groups_of(watch.look(), [element] if element else [])
    return [Parking(watch, group) for group in groups if group.parked]


def matching(
    places: Sequence[Parking], prefixes: Sequence[str]
) -> Generator[tuple[Parking, Json], None, None]:
    """The messages whose id starts with one of these, or all. Raises for an id that is unknown."""
    unmatched = dict.fromkeys(prefix.lower() for prefix in prefixes)
    for parking in places:
        with closing(parking.summaries()) as summaries:
            for summary in summaries:
                hits = [prefix for prefix in unmatched if summary["uuid"].startswith(prefix)]
                if hits or not prefixes:
                    yield parking, summary
                for prefix in hits:
                    del unmatched[prefix]
                if prefixes and not unmatched:
                    return
    if unmatched:
        raise DcniosError(f"No parked message has the id {', '.join(unmatched)}. See `failures list`.")


def read_all(places: Sequence[Parking], prefixes: Sequence[str]) -> Generator[Failure, None, None]:
    for parking, summary in matching(places, prefixes):
        with suppress(NotFound):
            yield parking.read(summary)


def release(places: Sequence[Parking], way: str, prefixes: Sequence[str]) -> int:
    if not prefixes:
        return sum(parking.release(way, None) for parking in places)
    chosen: dict[Parking, list[str]] = {}
    for parking, summary in matching(places, prefixes):
        chosen.setdefault(parking, []).append(summary["uuid"])
    return sum(parking.release(way, ids) for parking, ids in chosen.items())
