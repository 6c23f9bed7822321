"""This module reads how a deployment and each of its elements are doing."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from dcnios.deploy.state import Live, LiveGroup, Queue, Watch
from dcnios.errors import count
from dcnios.flow import counting
from dcnios.flow.components import QUEUE_LIMIT, nested
from dcnios.flow.group import IN, OUT, PARKED, RETRYING
from dcnios.flow.health import EXPIRY_SECONDS
from dcnios.flow.links import ROUTE_KINDS, is_port
from dcnios.kinds.traits import kind_of
from dcnios.nifi.api import Cluster, Nifi, bulletin_text
from dcnios.nifi.client import Json, NifiError, NotFound
from dcnios.operate.counters import Counters, counting_processors, own_group, read_counters
from dcnios.operate.holdups import holdups
from dcnios.operate.positions import positioned_groups, shown_position
from dcnios.operate.retries import packed_surplus, retrying_counts
from dcnios.sidecar.host import health
from dcnios.sidecar.host.health import HealthProblem

HIDDEN = HealthProblem(
    "health unknown", "It has a health report. Reading it takes NiFi's 'view the data' policy."
)

_READINGS = 3

UNFINISHED = "An apply is under way, or was interrupted. If so, run `apply` again."

_WINDOW_SECONDS = 300
"""NiFi's rates cover this period."""


def reported_problems(nifi: Nifi, groups: Sequence[LiveGroup]) -> list[HealthProblem]:
    """Return the problems in the newest reports of an element's groups."""
    standing = [queue for group in groups for queue in group.reports if queue.is_standing]
    of_steps = ([queue for queue in group.reports if not queue.is_standing] for group in groups)
    try:
        return [problem for queues in (standing, *of_steps) for problem in _newest_report(nifi, queues)]
    except NifiError as error:
        if error.status != 403:
            raise
        return [HIDDEN]


def _newest_report(nifi: Nifi, queues: Sequence[Queue]) -> list[HealthProblem]:
    if not any(queue.status["bytesQueued"] for queue in queues):
        return []
    # In this order, a report that moves on meanwhile is still seen.
    in_order = [queue for name in EXPIRY_SECONDS for queue in queues if queue.name == name]
    for _ in range(_READINGS):
        with suppress(NotFound):
            listed = [(queue.id, summary) for queue in in_order for summary in nifi.list_queue(queue.id)]
            if not listed:
                return []
            content = b"".join(nifi.content(*max(listed, key=lambda pair: pair[1]["filename"])))
            return [HealthProblem(*fields) for fields in json.loads(content or "[]")]
    return [HealthProblem("health unknown", "Its health report changed while it was read. Ask again.")]


def likely_causes(group: LiveGroup, errors: Iterable[str]) -> Iterator[HealthProblem]:
    """Yield what the group's kind makes of the texts of its errors."""
    for error in errors:
        if (kind := kind_of(group.mark)) and (cause := kind.likely_cause(error)):
            yield HealthProblem(cause[0], cause[1])


@dataclass(frozen=True)
class ElementStatus:
    name: str
    role: str
    kind: str
    state: str
    """This is running, stopped, partly running, or invalid."""
    recent: int
    """This counts the messages that a source gave, or a destination was given, in the last five minutes."""
    recent_in: int
    recent_out: int | None
    """This is None where nothing counts deliveries."""
    queued: int
    queued_bytes: int
    retrying: int
    parked: int
    tallies: frozenset[str]
    """These are the tallies that it keeps."""
    totals: Mapping[str, Counter[str]] | None
    """These are the counts since NiFi started, by tally and node, or None without the right to read them."""
    back_pressure: bool
    """One of its queues is full, so what leads to it must wait."""
    stalled: bool
    bulletin: str | None
    """This is NiFi's latest error about it. NiFi keeps one for five minutes."""
    reported: Sequence[health.HealthProblem]
    """This is what the element says about itself, and the likely causes of its errors."""
    reason: str | None = None
    """This says why a message is retrying or parked."""
    position: str | None = None
    """This says how far a source has read, if it keeps a position."""

    @property
    def rejected(self) -> int | None:
        """Return how many inputs lie in its error folder, or None if this user may not see that."""
        if HIDDEN in self.reported:
            return None
        return sum(problem.amount for problem in self.reported if problem.label == health.REJECTED)

    def total(self, tally: str) -> int | None:
        if tally not in self.tallies:
            return None if tally in (counting.RECEIVED, counting.DELIVERED) else 0
        return None if self.totals is None else sum(self.totals[tally].values())

    @property
    def error(self) -> str | None:
        return self.reason or self.bulletin

    @property
    def problems(self) -> list[str]:
        found = {
            self.state: self.state != "running",
            "stalled": self.stalled,
            "back pressure": self.back_pressure,
            f"{self.retrying} retrying": self.retrying,
            f"{count(self.parked, 'message')} parked": self.parked,
            **dict.fromkeys(map(str, self.reported), True),
            "error": self.bulletin,
        }
        return [problem for problem, holds in found.items() if holds]


@dataclass(frozen=True)
class WorkflowStatus:
    live: Live
    elements: Sequence[ElementStatus]
    cluster: Cluster

    @property
    def applying(self) -> bool:
        return self.live.mark.resume is not None

    @property
    def state(self) -> str:
        return _state(self.live.groups.values())

    @property
    def problems(self) -> list[str]:
        own = ["an apply is unfinished"] if self.applying else []
        stopped = ["stopped"] if self.state == "stopped" else []
        of_elements = {e.name: [p for p in e.problems if p not in stopped] for e in self.elements}
        return [
            *self.cluster.missing,
            *own,
            *stopped,
            *(f"{name}: {', '.join(each)}" for name, each in of_elements.items() if each),
        ]


def read_statuses(nifi: Nifi, group_ids: Iterable[str]) -> Iterator[WorkflowStatus]:
    """Make three requests, two more for each workflow, and some for each element that reports a problem."""
    cluster, bulletins, counters = nifi.cluster(), nifi.bulletins(), read_counters(nifi)
    for group_id in group_ids:
        try:
            watch = Watch.with_look(nifi, group_id)
            retrying = retrying_counts(watch)
        except NotFound:
            continue  # It was deleted just now.
        live = watch.latest
        reader = _Reader(nifi, live, bulletins, counters, retrying)
        elements = ((reader.element(groups), groups) for groups in live.elements.values())
        # A call's port or end is no element of the user's. It matters if it has conditions or holds messages.
        shown = [e for e, groups in elements if e.role != "alteration" or len(groups) > 1 or e.queued]
        yield WorkflowStatus(live, shown, cluster)


def with_reasons(nifi: Nifi, status: WorkflowStatus) -> WorkflowStatus:
    """Look at one message of each element that has any retrying or parked, and at each position."""
    groups = status.live.elements
    positions = {each.mark.element: shown_position(nifi, each) for each in positioned_groups(status.live)}

    def explained(element: ElementStatus) -> ElementStatus:
        element = replace(element, position=positions.get(element.name))
        if not (waiting := _waiting_error(nifi, groups[element.name])):
            return element
        group, error = waiting
        reported = dict.fromkeys([*element.reported, *likely_causes(group, [error])])
        queued = element.queued + sum(packed_surplus(nifi, each) for each in groups[element.name])
        return replace(element, queued=queued, reason=error.partition("\n")[0], reported=list(reported))

    return replace(status, elements=list(map(explained, status.elements)))


def ui_link(nifi: Nifi, group: str) -> str:
    place = f"?processGroupId={group}" if nifi.version() < (2,) else f"#/process-groups/{group}"
    return f"{nifi.client.access.url}/nifi/{place}"


class _Reader:
    def __init__(
        self,
        nifi: Nifi,
        live: Live,
        bulletins: list[Json],
        counters: Counters | None,
        retrying: Mapping[str, int],
    ) -> None:
        self._retrying = retrying
        self._nifi = nifi
        self._live = live
        self._bulletins = bulletins
        self._counters = counters
        self._holdups = holdups(live)
        self._link_ids = {queue.id for queue in live.links.values()}

    def element(self, groups: Sequence[LiveGroup]) -> ElementStatus:
        own = own_group(groups)
        is_source = own.mark.role == "Source"
        # On its way through a source, a poll looks like a message.
        polls = {queue.id for queue in own.inner_queues} if is_source else set()
        everywhere = [queue for group in groups for queue in self._live.queues_of(group)]
        queues = [q for q in everywhere if q.id not in polls and q.name != counting.TO_COUNT]
        holding = [queue for queue in queues if queue.messages and not queue.is_parking]
        retrying = sum(self._retrying[group.name] for group in groups)
        came = self._at_port(own, OUT) if is_source else self._from_others(groups)
        went = self._at_port(_last_step(groups), OUT) if is_source else self._delivered(own)
        held_up = self._holdups.get(own.mark.element, ())
        reported = [*reported_problems(self._nifi, groups), *self._causes(groups), *held_up]
        state = _state(groups)
        is_due = not is_source and state != "stopped"
        return ElementStatus(
            name=own.mark.element,
            role=own.mark.role.lower(),
            kind=own.mark.kind,
            state=state,
            recent=groups[-1].status["flowFilesOut"] if is_source else groups[0].status["flowFilesIn"],
            recent_in=came,
            recent_out=went,
            queued=max(sum(queue.count for queue in holding) - retrying, 0),
            queued_bytes=sum(queue.status["bytesQueued"] for queue in holding),
            retrying=retrying,
            parked=sum(group.parked for group in groups),
            tallies=frozenset(tally for group in groups for tally, _ in counting_processors(group)),
            totals=self._counters.of(groups) if self._counters else None,
            back_pressure=any(map(self._is_full, queues)),
            stalled=is_due and not went and (bool(retrying) or self._stands_still(own, holding)),
            bulletin=_latest_bulletin(groups, self._bulletins),
            reported=list(dict.fromkeys(reported)),
        )

    def _causes(self, groups: Sequence[LiveGroup]) -> Iterator[health.HealthProblem]:
        for group in groups:
            ids = {each.group_id for each in group.components}
            errors = (each["message"] for each in self._bulletins if each.get("groupId") in ids)
            yield from likely_causes(group, errors)

    def _at_port(self, group: LiveGroup, port: str) -> int:
        ends = ((queue, queue.definition["destination"]) for queue in group.queues)
        own = ("OUTPUT_PORT", port, group.contents["identifier"])
        return _entered(q for q, end in ends if (end["type"], end["name"], end["groupId"]) == own)

    def _from_others(self, groups: Sequence[LiveGroup]) -> int:
        """Count the messages that came in.

        A link's figure goes with it when the flow is rewired, and that of the queue behind it stays.
        """
        first = groups[0]
        links = (q for k, q in self._live.links.items() if (k.target, k.target_port) == (first.name, IN))
        ports = {c.identifier for c in first.components if (c.group_id, c.name) == (first.id, IN)}
        behind = [_entered([q]) for q in first.queues if q.definition["source"]["id"] in ports]
        return max([_entered(links), *behind])

    def _delivered(self, own: LiveGroup) -> int | None:
        if is_port(own.mark):
            return int(own.status["flowFilesOut"])
        counter = dict(counting_processors(own)).get(counting.DELIVERED)
        if not counter:
            return None
        return _entered(q for q in own.queues if q.definition["destination"]["id"] == counter.identifier)

    def _is_full(self, queue: Queue) -> bool:
        """A short queue within a step is full by design."""
        is_long = queue.definition["backPressureObjectThreshold"] >= QUEUE_LIMIT
        return queue.is_full and (is_long or queue.id in self._link_ids)

    def _stands_still(self, own: LiveGroup, holding: Sequence[Queue]) -> bool:
        """Return whether a message has waited for five minutes, and not for a schedule."""
        in_own = {queue.id for queue in self._live.queues_of(own)}
        figures = ((queue.count, queue.status) for queue in holding if queue.id in in_own)
        waited = any(held > each["flowFilesIn"] and not each["flowFilesOut"] for held, each in figures)
        processors = (each for group in nested(own.contents) for each in group["processors"])
        return waited and not any(map(_runs_rarely, processors)) and not self._has_just_started

    @cached_property
    def _has_just_started(self) -> bool:
        """A restart empties NiFi's figures, so that every message that it kept looks old."""
        uptime = self._nifi.uptime_seconds()
        return uptime is not None and uptime < _WINDOW_SECONDS


def _entered(queues: Iterable[Queue]) -> int:
    return sum(queue.entered.messages for queue in queues)


def _last_step(groups: Sequence[LiveGroup]) -> LiveGroup:
    return next((each for each in groups[::-1] if each.mark.kind not in ROUTE_KINDS), groups[0])


def _runs_rarely(processor: Json) -> bool:
    period = re.fullmatch(r"([\d.]+) *(millis|sec)\w*", processor["schedulingPeriod"])
    return not period or float(period[1]) >= _WINDOW_SECONDS * (1 if period[2] == "sec" else 1000)


def _state(groups: Iterable[LiveGroup]) -> str:
    states = {each.state for group in groups for each in group.components if not each.is_idle}
    if "Invalid" in states:
        return "invalid"
    return "stopped" if "Running" not in states else "running" if len(states) == 1 else "partly running"


def _waiting_error(nifi: Nifi, groups: Sequence[LiveGroup]) -> tuple[LiveGroup, str] | None:
    for name in (RETRYING, PARKED):
        for group, queue in ((g, q) for g in groups for q in g.queues if q.name == name and q.count):
            # The message may move on meanwhile, and not every user may look into queues.
            with suppress(NifiError):
                for summary in nifi.list_queue(queue.id)[-1:]:
                    return group, nifi.attributes(queue.id, summary).get("error", "").strip()
    return None


def _latest_bulletin(groups: Sequence[LiveGroup], bulletins: list[Json]) -> str | None:
    ids = {each.group_id for group in groups for each in group.components}
    for bulletin in reversed(bulletins):
        if bulletin.get("groupId") in ids and bulletin["level"] == "ERROR":
            message = bulletin_text(bulletin).partition("\n")[0]
            return f"{bulletin['timestamp']}: {message}"
    return None
