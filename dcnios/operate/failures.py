"""This module lists, retries, parks and drops failed messages.

Each group that can fail has two processors that normally move nothing. The first sets the parked messages
aside, so that one which fails again at once is not met twice. The second sends each on, away or back.
"""

from collections import Counter
from collections.abc import Callable, Collection, Generator, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from itertools import chain

from dcnios.deploy.apply import run_state
from dcnios.deploy.state import LiveGroup, Queue, Watch
from dcnios.errors import DcniosError
from dcnios.flow.group import ALWAYS, NEVER, PARKED, PUT_BACK, RETRYING, SELECT, SET_ASIDE, TAKE
from dcnios.flow.ordering import is_ordered
from dcnios.flow.retrying import attempts_attribute
from dcnios.flow.undoing import PARK
from dcnios.nifi.api import LISTED, Nifi, snapshots
from dcnios.nifi.client import Json, NotFound, polls
from dcnios.operate import retries
from dcnios.operate.switches import Switches

MOVE_SECONDS = 600

_SHARE = 25


class UnknownId(DcniosError):
    """No failed message has an id that was asked for."""


@dataclass(frozen=True)
class FailedMessage:
    id: str
    element: str
    step: str
    state: str
    """The state is `parked` or `retrying`."""
    attempts: int | None
    """While it is retrying, this many attempts have failed."""
    time: str
    size: int
    filename: str
    input: str
    reason: str
    attributes: dict[str, str] = field(repr=False)
    content: Callable[[], Iterator[bytes]] = field(repr=False)
    """It reads the message from the queue in which it was found."""


class Parking:
    """This gives access to the failed messages of one group."""

    def __init__(self, watch: Watch, group: LiveGroup, retrying_count: int, has_lock: bool) -> None:
        """Without the workflow's lock, it moves nothing: all commands share the two processors."""
        self._has_lock = has_lock
        self._watch = watch
        self._nifi = watch.nifi
        self._readers = [watch.nifi]
        self._switches = Switches(watch, group)
        self.group = group
        self.retrying_count = retrying_count
        self._parked = self._queue(PARKED).id
        self._undoes = any(PARK in each["properties"] for each in _selectors(group))

    def needs_moving(self, to_read: int | None) -> bool:
        """Return whether messages must be moved in order to read this many of them, or all."""
        return _is_in_use(self.group) or min(self.group.parked, to_read or self.group.parked) > LISTED

    def pages(self) -> Generator[list[Json], None, None]:
        """Yield pages, with each node's oldest message first. A page can be read until the next one."""
        if self._has_lock:
            with self._switches.lent():
                yield from self._all_pages()
        else:
            yield self._nifi.list_queue(self._parked)

    def _all_pages(self) -> Generator[list[Json], None, None]:
        self._recover()
        page = self._nifi.list_queue(self._parked)
        yield page
        total = self._count(PARKED)
        if total <= len(page):
            return
        known = {summary["uuid"] for summary in page}
        put_back = 0
        try:
            while True:
                known_before = len(known)
                with closing(self._pages_from(page)) as further:
                    for page in further:
                        yield [summary for summary in page if summary["uuid"] not in known]
                        known.update(summary["uuid"] for summary in page)
                        if len(known) >= total:
                            return
                if len(known) >= self._count(PARKED, SET_ASIDE):
                    return
                if put_back and len(known) == known_before:
                    raise DcniosError(
                        f"NiFi shows only {len(known)} of {total} parked messages of '{self.group.name}'. "
                        "`failures retry` and `failures drop --all` reach all of them."
                    )
                # NiFi lists only what it has in memory, 20,000 by default. Adding as many makes it load more.
                put_back += self._select("retry", NEVER)
                page = self._nifi.list_queue(self._parked)
        finally:
            # One whole turn of the queue leaves its order as it was.
            self._sort("retry", NEVER, max(total - put_back, 1) if put_back else 0)

    def _pages_from(self, page: list[Json]) -> Generator[list[Json], None, None]:
        """Yield this page and those that follow. Back pressure lets only the seen ones be set aside."""
        yield page
        seen = {summary["uuid"]: summary.get("clusterNodeId") for summary in page}
        self._limit_aside(passable(page, seen)[0])
        with self._switches.running(TAKE):
            fresh = page
            while fresh:
                of_each_node, in_all = passable(page, seen)
                self._limit_aside(of_each_node)
                for _ in polls(MOVE_SECONDS):
                    if self._count(SET_ASIDE) >= in_all or not self._count(PARKED):
                        break
                page = self._nifi.list_queue(self._parked)
                fresh = [each for each in page if each["uuid"] not in seen]
                seen |= {summary["uuid"]: summary.get("clusterNodeId") for summary in fresh}
                yield fresh

    def read_many(self, summaries: Sequence[Json]) -> Iterator[FailedMessage]:
        """NiFi gives one message's attributes at a time, so several requests are under way at once."""

        def read_share(nifi: Nifi, share: Sequence[Json]) -> list[FailedMessage]:
            found = []
            for summary in share:
                with suppress(NotFound):
                    found.append(self.read(summary, nifi))
            return found

        shares = [summaries[start : start + _SHARE] for start in range(0, len(summaries), _SHARE)]
        while len(self._readers) < len(shares):
            self._readers.append(Nifi(self._nifi.client.twin()))
        with ThreadPoolExecutor(len(self._readers)) as threads:
            return chain.from_iterable(threads.map(read_share, self._readers, shares))

    def read(self, summary: Json, nifi: Nifi | None = None) -> FailedMessage:
        attributes = (nifi or self._nifi).attributes(self._parked, summary)
        return self._failure(PARKED, self._parked, summary, attributes)

    def retrying(self) -> list[FailedMessage]:
        waiting = (
            self._failure(RETRYING, *each) for each in retries.waiting_messages(self._nifi, self.group)
        )
        return sorted({each.id: each for each in waiting}.values(), key=self._first_failed)

    def _first_failed(self, failure: FailedMessage) -> int:
        return retries.first_failure(self.group, failure.attributes)[1]

    def _failure(self, state: str, queue: str, summary: Json, attributes: dict[str, str]) -> FailedMessage:
        failed_at = datetime.fromtimestamp(int(attributes.get("dcnios.failed_at", 0)) // 1000, UTC)
        is_parked = state == PARKED
        return FailedMessage(
            id=retries.first_failure(self.group, attributes)[0],
            element=self.group.mark.element,
            step=self.group.name,
            state=state,
            attempts=None if is_parked else int(attributes[attempts_attribute(self.group.name)]),
            time=failed_at.strftime("%Y-%m-%dT%H:%M:%SZ"),
            size=summary["size"],
            filename=summary["filename"],
            input=attributes.get("dcnios.input", ""),
            reason=attributes.get("error", "").strip(),
            attributes=attributes,
            content=partial(self._nifi.content, queue, summary),
        )

    def take_out(self, ids: Sequence[str], to_drop: bool) -> int:
        """Park or drop these retrying messages, or all. Return how many they were."""
        with self._switches.lent():
            self._recover()
            try:
                retries.set_aside(self._watch, self.group, ids, self.retrying_count)
            except BaseException:
                self._select("drop", NEVER)
                raise
            if not to_drop and self._undoes:
                return self._select(PARK, ALWAYS)
            return self._select("drop", ALWAYS if to_drop else NEVER)

    def refuse_overwriting(self, page: Sequence[Json]) -> None:
        """Raise if one of these parked messages would reach an ordered destination after a newer one."""
        if not (page and is_ordered(self.group.contents)):
            return
        times = [*map(self._first_failed, self.read_many(page[:1] if _has_oldest_first(page) else page))]
        if times and retries.has_newer_messages(self._watch, self.group, min(times)):
            raise DcniosError(
                f"'{self.group.name}' is ordered, and newer messages may have passed it since, which "
                "these would overwrite. Nothing was sent back. Add --out-of-order to send them all the same."
            )

    def release(self, way: str, ids: Collection[str] | None) -> int:
        """Send these messages, or all, to `retry` or `drop`. Return how many they were."""
        with self._switches.lent():
            self._recover()
            taken = self._sort(way, ALWAYS if ids is None else f"${{uuid:matches('{'|'.join(ids)}')}}")
            return taken if ids is None else len(ids)

    def _recover(self) -> None:
        """Put back what an interrupted command has set aside."""
        if _is_in_use(self._watch.look().groups[self.group.name]):
            self._switches.switch_off(SELECT)
            self._sort("retry", NEVER)

    def _sort(self, way: str, rule: str, most: int = 0) -> int:
        """Set all aside, or the first `most`, and select from those. Return how many they were."""
        self._limit_aside(most)
        goal = most or self._count(PARKED, SET_ASIDE, PUT_BACK)
        with self._switches.running(TAKE):
            for _ in polls(MOVE_SECONDS):
                if self._count(SET_ASIDE) >= goal or not self._count(PARKED, PUT_BACK):
                    break
        return self._select(way, rule)

    def _limit_aside(self, most: int) -> None:
        self._nifi.update(f"/connections/{self._queue(SET_ASIDE).id}", {"backPressureObjectThreshold": most})

    def _select(self, way: str, rule: str) -> int:
        taken = self._count(SET_ASIDE)
        self._set_rules({way: rule})
        try:
            with self._switches.running(SELECT):
                if not any(not self._count(SET_ASIDE, PUT_BACK) for _ in polls(MOVE_SECONDS)):
                    raise DcniosError(
                        f"NiFi has not moved the parked messages of '{self.group.name}' in time."
                    )
        finally:
            self._set_rules({})
        return taken

    def _set_rules(self, rules: dict[str, str]) -> None:
        properties = dict.fromkeys(("retry", "drop", *[PARK] * self._undoes), NEVER) | rules
        self._nifi.update(self._switches.path(SELECT), {"config": {"properties": properties}})

    def _queue(self, name: str) -> Queue:
        """Of the queues with this name, prefer the one at the processor that takes parked messages."""
        named = [queue for queue in self.group.queues if queue.name == name]
        ends = ((queue, queue.definition[end]) for queue in named for end in ("source", "destination"))
        return next((queue for queue, end in ends if end.get("name") == TAKE), named[0])

    def _count(self, *names: str) -> int:
        """Ask about this group alone, which is much quicker than asking about a large workflow."""
        queues = snapshots(self._nifi.status(self.group.id), "connection")
        wanted = {queue.id for queue in self.group.queues if queue.name in names}
        return sum(each["flowFilesQueued"] for each in queues if each["id"] in wanted)


def _has_oldest_first(page: Sequence[Json]) -> bool:
    """On a cluster, a message that waited on a dead node can be parked behind newer ones."""
    return not any(summary.get("clusterNodeId") for summary in page)


def _selectors(group: LiveGroup) -> list[Json]:
    return [each for each in group.contents["processors"] if each["name"] == SELECT]


def _is_in_use(group: LiveGroup) -> bool:
    """Return whether another command is moving parked messages, or was interrupted while it did."""
    movers = (each for each in group.components if each.name in (TAKE, SELECT) and each.is_idle)
    is_on = any(each.state != "Disabled" for each in movers)
    return is_on or any(queue.count for queue in group.queues if queue.name == SET_ASIDE)


def passable(page: Sequence[Json], seen: Mapping[str, str | None]) -> tuple[int, int]:
    """Return how many may be set aside on each node, and their total. `seen` gives each message's node.

    Back pressure counts on each node by itself, and a cluster's page takes turns among its nodes. So one
    that is absent from the last two turns has no more.
    """
    by_node = Counter(seen.values())
    last = max((summary["position"] for summary in page), default=0)
    unfinished = {summary.get("clusterNodeId") for summary in page if summary["position"] >= last - 1}
    most = min((by_node[node] for node in unfinished), default=1)
    return most, sum(min(number, most) for number in by_node.values())


def parkings(watch: Watch, element: str | None, has_lock: bool) -> list[Parking]:
    """Return a Parking for each group that has failed messages."""
    watch.look()
    counts = retries.retrying_counts(watch)
    groups = run_state.groups_of(watch.latest, [element] if element else [])
    return [Parking(watch, g, counts[g.name], has_lock) for g in groups if g.parked or counts[g.name]]


class _Wanted:
    """This selects the messages whose id starts with one of some prefixes, or all if there are none."""

    def __init__(self, prefixes: Sequence[str]) -> None:
        self.unmatched = dict.fromkeys(prefix.lower() for prefix in prefixes)
        self._is_all = not prefixes
        self._lengths = set(map(len, prefixes))

    @property
    def is_complete(self) -> bool:
        return not self._is_all and not self.unmatched

    def takes(self, uuid: str) -> bool:
        hits = self.unmatched.keys() & {uuid[:length] for length in self._lengths}
        for prefix in hits:
            del self.unmatched[prefix]
        return bool(hits) or self._is_all

    def require_all(self, which: str) -> None:
        if self.unmatched:
            raise UnknownId(
                f"No {which} message has the id {', '.join(self.unmatched)}. See `failures list`."
            )


def read_all(places: Sequence[Parking], prefixes: Sequence[str]) -> Generator[FailedMessage, None, None]:
    """Yield the parked messages first. One's content can be read until the next is asked for."""
    wanted = _Wanted(prefixes)
    with closing(_parked_pages(places, wanted)) as pages:
        for parking, page in pages:
            yield from parking.read_many(page)
    for parking in () if wanted.is_complete else places:
        yield from (each for each in parking.retrying() if wanted.takes(each.id))
    wanted.require_all("parked or retrying")


def _parked_pages(
    places: Sequence[Parking], wanted: _Wanted
) -> Generator[tuple[Parking, list[Json]], None, None]:
    """Yield the wanted messages, page by page.

    Most ids are the uuid that NiFi lists. A message that was retried may have another uuid by now, so the
    ids that are left over are looked for in the attributes, which is slower.
    """
    for by_attributes in (False, True):
        if by_attributes and not wanted.unmatched:
            return
        for parking in (each for each in places if each.group.parked):
            with closing(parking.pages()) as pages:
                for page in pages:
                    read = parking.read_many(page) if by_attributes else ()
                    ids = {each.attributes["uuid"]: each.id for each in read}
                    yield parking, [s for s in page if wanted.takes(ids.get(s["uuid"]) or s["uuid"])]
                    if wanted.is_complete:
                        return


def _choose_parked(places: Sequence[Parking], wanted: _Wanted, in_order: bool) -> dict[Parking, list[str]]:
    chosen: dict[Parking, list[str]] = {}
    with closing(_parked_pages(places, wanted)) as pages:
        for parking, page in (each for each in pages if each[1]):
            if in_order and not (parking in chosen and _has_oldest_first(page)):
                parking.refuse_overwriting(page)
            chosen.setdefault(parking, []).extend(summary["uuid"] for summary in page)
    return chosen


def retry(places: Sequence[Parking], prefixes: Sequence[str], in_order: bool) -> int:
    """Give these parked messages, or all, to their step again. Return how many they were."""
    if prefixes:
        wanted = _Wanted(prefixes)
        chosen = _choose_parked(places, wanted, in_order)
        wanted.require_all("parked")
        return sum(parking.release("retry", ids) for parking, ids in chosen.items())
    for parking in (each for each in places if in_order and is_ordered(each.group.contents)):
        with closing(parking.pages()) as pages:
            for page in pages:
                parking.refuse_overwriting(page)
                if _has_oldest_first(page):
                    break
    return release_all(places, "retry")


def release_all(places: Sequence[Parking], way: str) -> int:
    return sum(parking.release(way, None) for parking in places if parking.group.parked)


def drop(places: Sequence[Parking], prefixes: Sequence[str]) -> int:
    """Discard these messages, parked or retrying. Return how many were found."""
    wanted = _Wanted(prefixes)
    chosen = _choose_parked(places, wanted, in_order=False)
    dropped = take_out(places, list(wanted.unmatched), to_drop=True) if wanted.unmatched else 0
    if not dropped:
        wanted.require_all("parked or retrying")
    return dropped + sum(parking.release("drop", ids) for parking, ids in chosen.items())


def take_out(places: Sequence[Parking], prefixes: Sequence[str], to_drop: bool) -> int:
    """Park or drop these retrying messages, or all. Return how many were found."""
    busy = [each for each in places if each.retrying_count]
    if not prefixes:
        return sum(parking.take_out((), to_drop) for parking in busy)
    wanted = _Wanted(prefixes)
    listed = {parking: [each.id for each in parking.retrying() if wanted.takes(each.id)] for parking in busy}
    # The others may be in an attempt, or further back in a queue than NiFi lists.
    asked = {parking: [*ids, *wanted.unmatched] for parking, ids in listed.items()}
    return sum(parking.take_out(ids, to_drop) for parking, ids in asked.items() if ids)
