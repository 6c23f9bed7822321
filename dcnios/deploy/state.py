"""This module reads the groups, components and queues that NiFi holds of a workflow right now."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from dcnios.deploy.history import History, LiveCall, WorkflowParts
from dcnios.errors import DcniosError
from dcnios.flow import alarm, health, marks
from dcnios.flow.components import nested
from dcnios.flow.counting import TO_COUNT
from dcnios.flow.graph import SET_UP
from dcnios.flow.group import PARKED, POLLS, PUT_BACK, RETRYING, SELECT, SET_ASIDE, TAKE
from dcnios.flow.links import Link, is_port, port_node
from dcnios.flow.marks import StepMark, WorkflowMark
from dcnios.flow.position import NEXT_POLL, POLL_AGAIN
from dcnios.flow.replay import REPLAY
from dcnios.flow.schedule import ONCE
from dcnios.flow.stored import stored_wiring
from dcnios.kinds.traits import has_trait
from dcnios.nifi.api import Nifi, snapshots
from dcnios.nifi.client import Json
from dcnios.workflow.model import Trait

_SORTS = {"processors": "processor", "inputPorts": "inputPort", "outputPorts": "outputPort"}
_READINGS = 5


class Changed(DcniosError):
    """A part of the workflow has gone since its structure was read."""

    def __init__(self) -> None:
        super().__init__("Another command is changing the workflow. Try again in a moment.")


@dataclass(frozen=True)
class Component:
    """A component is a processor or a port."""

    id: str
    group_id: str
    identifier: str
    """We choose this, so it is the same in every NiFi, and after a replace."""
    name: str
    section: str
    type: str
    state: str
    """This is Running, Stopped, Invalid, Validating or Disabled."""
    threads: int
    tasks: int
    is_intake: bool
    """It brings messages into the flow: nothing leads to it, or it starts a source's next poll."""
    is_idle: bool
    """It is off by design: it is part of the parking or the set-up, disabled, or an unconnected port."""

    @property
    def running(self) -> bool:
        return self.state == "Running"


class Traffic(NamedTuple):
    messages: int
    size: int


@dataclass(frozen=True)
class Queue:
    id: str
    identifier: str
    name: str
    count: int
    definition: Json
    entered: Traffic
    """This covers the last five minutes."""
    status: Json = field(default_factory=dict)

    @property
    def is_parking(self) -> bool:
        return self.name in (PARKED, SET_ASIDE, PUT_BACK)

    @property
    def is_full(self) -> bool:
        return max(self.status.get("percentUseCount") or 0, self.status.get("percentUseBytes") or 0) >= 100

    @property
    def is_standing(self) -> bool:
        return self.name in (health.NEW_STANDING, health.STANDING)

    @property
    def is_balanced(self) -> bool:
        """Return whether its messages travel between nodes, which they do even while all is stopped."""
        return self.definition.get("loadBalanceStrategy") in (
            "ROUND_ROBIN",
            "SINGLE_NODE",
            "PARTITION_BY_ATTRIBUTE",
        )

    @property
    def messages(self) -> int:
        return 0 if self.name in (POLLS, NEXT_POLL, TO_COUNT, *health.EXPIRY_SECONDS) else self.count


class Foreign(NamedTuple):
    """Someone added this connection in NiFi, either beside a link or to a component that is not ours."""

    link: Link
    queue: Queue

    @property
    def label(self) -> str:
        source = self.link.source or f"'{self.link.source_port}'"
        target = self.link.target or f"'{self.link.target_port}'"
        second = "second " if self.link.source and self.link.target else ""
        return f"a {second}connection from {source} to {target}"


@dataclass(frozen=True)
class LiveGroup:
    id: str
    name: str
    mark: StepMark
    contents: Json
    components: tuple[Component, ...]
    queues: tuple[Queue, ...]
    status: Json
    reports: tuple[Queue, ...] = ()
    """These queues hold health reports. They are not among `queues`, since a report is not a message."""

    @property
    def processors(self) -> list[Component]:
        return [each for each in self.components if each.section == "processors" and not each.is_idle]

    @property
    def running(self) -> bool:
        return any(each.running for each in (self.components if is_port(self.mark) else self.processors))

    @property
    def parked(self) -> int:
        return sum(queue.count for queue in self.queues if queue.is_parking)

    @property
    def inner_queues(self) -> list[Queue]:
        """Return the queues in which a polled source works on a poll or on its results."""
        if all(queue.name != POLLS for queue in self.queues):
            return []
        working = [queue for queue in self.queues if not queue.is_parking and queue.name != RETRYING]
        return [queue for queue in working if queue.definition["destination"]["type"] != "OUTPUT_PORT"]

    @property
    def is_polling(self) -> bool:
        """Return whether a source is working on a poll, or on its results."""
        return any(queue.count for queue in self.inner_queues if queue.name != NEXT_POLL)

    @property
    def has_services(self) -> bool:
        return any(group["controllerServices"] for group in nested(self.contents))

    def port(self, name: str) -> Component:
        if is_port(self.mark):
            return self.components[0]
        return next(
            each
            for each in self.components
            if each.section != "processors" and (each.group_id, each.name) == (self.id, name)
        )


@dataclass(frozen=True)
class Live:
    id: str
    title: str
    mark: WorkflowMark
    comments: str
    groups: Mapping[str, LiveGroup]
    links: Mapping[Link, Queue]
    foreign_components: tuple[str, ...]
    """These are the names of what other people have put into the workflow's group."""
    history: History
    calls: Mapping[str, LiveCall]
    """A call comes before the calls within it."""
    foreign: tuple[Foreign, ...]
    dry_runs: tuple[str, ...]
    """These are the ids of the copies that dry runs have left in its group."""
    captions: Mapping[str, Json]
    """These are our labels, by the step that each describes."""

    @cached_property
    def elements(self) -> dict[str, list[LiveGroup]]:
        """Return each element's groups, in the order that a message passes them. Sources come first."""
        elements: dict[str, list[LiveGroup]] = {}
        for group in sorted(self.groups.values(), key=lambda group: (group.mark.order, group.name)):
            elements.setdefault(group.mark.element, []).append(group)
        return dict(sorted(elements.items(), key=lambda item: item[1][0].mark.role != "Source"))

    @property
    def half_adopted(self) -> list[str]:
        """Name the groups that were built by hand and have no recorded deployment to return to."""
        unfinished = [name for name, group in self.groups.items() if not group.mark.digest]
        active = self.history.active if unfinished else None
        recorded = stored_wiring(active.stored)[0] if active else ()
        return [n for n in unfinished if n not in recorded and has_trait(self.groups[n].mark, Trait.IMPORTED)]

    @property
    def components(self) -> list[Component]:
        return [component for group in self.groups.values() for component in group.components]

    def queues_of(self, group: LiveGroup) -> list[Queue]:
        """Return the queues inside the group, and those that lead to it."""
        return [*group.queues, *self._incoming.get(group.name, ())]

    @cached_property
    def _incoming(self) -> dict[str, list[Queue]]:
        incoming: dict[str, list[Queue]] = {}
        for link, queue in self.links.items():
            incoming.setdefault(link.target, []).append(queue)
        return incoming


class Watch:
    """This class reads a workflow's structure once, and its changing state as often as asked."""

    def __init__(self, nifi: Nifi, group_id: str) -> None:
        self.nifi = nifi
        self.id = group_id
        self._contents = self._download()
        self._latest: Live | None = None

    @classmethod
    def with_look(cls, nifi: Nifi, group_id: str) -> "Watch":
        """Read the structure and the state side by side. For a large flow, each takes NiFi a while."""
        with ThreadPoolExecutor(1) as thread:
            status = thread.submit(nifi.status, group_id)
            watch = cls(nifi, group_id)
        with suppress(Changed):  # `latest` then looks again.
            watch._see(status.result())
        return watch

    def look(self) -> Live:
        # Until the first look, nobody relies on the structure, so it may be read again.
        for _ in range(0 if self._latest else _READINGS):
            with suppress(Changed):
                return self._see(self._status())
            self._contents = self._download()
        return self._see(self._status())

    def recount(self) -> Live:
        """Look at a stopped flow so that a queue which reads as empty is really empty.

        Nodes are not read at one time, so a message on its way from one to another can be missed, once.
        """
        first = self.look()
        if not any(queue.is_balanced for group in first.groups.values() for queue in group.queues):
            return first
        earlier = {queue.id: queue.count for group in first.groups.values() for queue in group.queues}
        snapshot = self._status()
        for key, figures in _by_id(snapshot).items():
            if earlier.get(key) and not figures["flowFilesQueued"]:
                figures["flowFilesQueued"] = earlier[key]
        return self._see(snapshot)

    @property
    def latest(self) -> Live:
        """Return the last look, which saves a request if nothing has been started or stopped since."""
        return self._latest or self.look()

    def _download(self) -> Json:
        return self.nifi.download(self.id)

    def _status(self) -> Json:
        return self.nifi.status(self.id)

    def _see(self, snapshot: Json) -> Live:
        try:
            self._latest = live_of(self._contents, snapshot)
        except KeyError as error:
            raise Changed from error
        return self._latest


def live_of(contents: Json, snapshot: Json) -> Live:
    """Combine a workflow's download with its status."""
    status, parts = _by_id(snapshot), WorkflowParts(contents)
    own_links, foreign = parts.wiring()
    links = {link: _queue(each, status) for link, each in own_links.items()}
    linked = {each[end]["id"] for each in parts.connections for end in ("source", "destination")}
    # A call's port is of use only with a link on either side.
    passed = {link.source for link in links} & {link.target for link in links}
    ports = {name: port_node(name).identifier for name, (_, mark) in parts.steps.items() if is_port(mark)}
    linked = linked - set(ports.values()) | {ports[name] for name in ports.keys() & passed}
    groups = {name: _group(name, group, mark, status, linked) for name, (group, mark) in parts.steps.items()}
    own = marks.workflow_mark(contents["comments"])
    assert own, "only a marked group is watched"
    return Live(
        snapshot["id"],
        contents["name"],
        own,
        contents["comments"],
        groups,
        links,
        tuple(parts.foreign_components),
        parts.history,
        parts.calls,
        tuple(Foreign(link, _queue(each, status)) for link, each in foreign),
        tuple(parts.dry_runs),
        parts.captions,
    )


def read_live(nifi: Nifi, group_id: str) -> Live:
    return Watch(nifi, group_id).look()


def _group(
    name: str, contents: Json, mark: StepMark, status: Mapping[str, Json], linked: set[str]
) -> LiveGroup:
    connections = [each for group in nested(contents) for each in group["connections"]]
    fed = {
        each["destination"]["id"] for each in connections if each["source"]["id"] != each["destination"]["id"]
    }
    components = []
    for group in nested(contents):
        for section in _SORTS:
            for each in group[section]:
                now = status[each["instanceIdentifier"]]
                is_processor = section == "processors"
                # NiFi finds a nested port invalid only if it lacks a connection.
                loose = not is_processor and (
                    each["identifier"] not in linked if group is contents else now["runStatus"] == "Invalid"
                )
                components.append(
                    Component(
                        id=each["instanceIdentifier"],
                        group_id=group["instanceIdentifier"],
                        identifier=each["identifier"],
                        name=each["name"],
                        section=section,
                        type=each["type"].rpartition(".")[2],
                        state=now["runStatus"],
                        threads=now.get("activeThreadCount") or 0,
                        tasks=now.get("taskCount") or 0,
                        is_intake=is_processor and (each["identifier"] not in fed or _repeats(each, mark)),
                        is_idle=loose or now["runStatus"] == "Disabled" or _is_off(each, mark),
                    )
                )
    everything = [_queue(each, status) for each in connections]
    queues = tuple(queue for queue in everything if queue.name not in health.EXPIRY_SECONDS)
    reports = tuple(queue for queue in everything if queue.name in health.EXPIRY_SECONDS)
    own_id = components[0].id if is_port(mark) else contents["instanceIdentifier"]
    return LiveGroup(own_id, name, mark, contents, tuple(components), queues, status[own_id], reports)


def _repeats(processor: Json, mark: StepMark) -> bool:
    return mark.role == "Source" and bool(processor["name"] == POLL_AGAIN)


def _is_off(component: Json, mark: StepMark) -> bool:
    name = component["name"]
    is_mover = name == SELECT or (name == TAKE and not alarm.is_reporting(component))
    is_trigger = name == ONCE and has_trait(mark, Trait.TRIGGERED)
    is_request = name == REPLAY and mark.role == "Source" and not has_trait(mark, Trait.IMPORTED)
    return is_trigger or is_mover or is_request or name.startswith(SET_UP)


def _queue(connection: Json, status: Mapping[str, Json]) -> Queue:
    own_id = connection["instanceIdentifier"]
    now, name = status[own_id], connection.get("name") or ""
    entered = Traffic(now.get("flowFilesIn") or 0, now.get("bytesIn") or 0)
    return Queue(own_id, connection["identifier"], name, now["flowFilesQueued"], connection, entered, now)


def _by_id(status: Json) -> dict[str, Json]:
    found = {status["id"]: status}
    for sort in (*_SORTS.values(), "connection"):
        found |= {snapshot["id"]: snapshot for snapshot in snapshots(status, sort)}
    for child in snapshots(status, "processGroup"):
        found |= _by_id(child)
    return found
