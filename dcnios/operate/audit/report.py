"""This module combines the trails of a workflow's inputs into the report of `audit`."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from dcnios.deploy.state import read_live
from dcnios.errors import DcniosError
from dcnios.flow.group import RETRYING
from dcnios.log import timed
from dcnios.nifi.api import Nifi
from dcnios.nifi.provenance import PAGE, OverBudget, Provenance, ProvenanceEvent
from dcnios.operate.audit import in_flight, trails
from dcnios.operate.audit.trails import ATTRIBUTES, INPUT, MARGIN, Ending, Endings, Search, Trail, arrivals
from dcnios.operate.counters import is_generic, uncounted

MOST_EVENTS = 300_000
MOST_EVENTS_IN_FLIGHT = 100_000

Item = TypeVar("Item")

_EVENTS_FOR_AN_INPUT = 20
"""Up to so many for each input, reading all of a component's events is quicker than asking for each input."""


@dataclass(frozen=True)
class Report:
    workflow: str
    trails: Sequence[Trail]
    """The oldest comes first."""
    has_more: bool
    reaches_back_to: int | None
    notes: Sequence[str]


class Audit:
    def __init__(self, nifi: Nifi, group_id: str, page: int = PAGE) -> None:
        self._nifi = nifi
        self._provenance = Provenance(nifi.client, ATTRIBUTES, page)
        self._oldest, self._now = self._provenance.span()
        self._live = read_live(nifi, group_id)
        self._known: dict[tuple[str, ...], list[ProvenanceEvent]] = {}
        self._start = 0
        self._most = MOST_EVENTS
        sources = (g for g in self._live.groups.values() if g.mark.role == "Source" and is_generic(g))
        self._notes = [
            f"'{each.name}' is a generic flow, whose inputs have no id to follow." for each in sources
        ]
        if absence := nifi.cluster().absence:
            self._notes.append(f"{absence} This leaves out the inputs that came there, and what ended there.")

    @timed("Reading the provenance")
    def report(self, search: Search) -> Report:
        self._require_auditable()
        age = in_flight.age_of_oldest(self._nifi, self._live)
        # Reading one extra shows whether there are more.
        needed = search.limit + 1 if search.limit and not search.outcomes else None
        found = list(islice(self._bounded(arrivals(self._provenance, self._live, search)), needed))
        if found:
            self._follow({trail.id: trail for trail in found}, self._now - age - MARGIN)
        found = [trail for trail in found if not search.outcomes or trail.outcome in search.outcomes]
        shown = found[: search.limit]
        return Report(self._live.title, shown[::-1], len(shown) < len(found), self._oldest, self._notes)

    def _require_auditable(self) -> None:
        if uncounted(self._live):
            raise DcniosError(
                f"'{self._live.title}' does not record its inputs yet. Run `apply` to start recording."
            )
        if lacking := {"ProcessorID", "EventType"} - self._provenance.searchable:
            raise DcniosError(
                f"This NiFi cannot search its provenance by {' and '.join(sorted(lacking))}. Add that to "
                "nifi.provenance.repository.indexed.fields and restart it. Later inputs can then be audited."
            )

    def _follow(self, wanted: Mapping[str, Trail], moving_since: float) -> None:
        self._start = min(trail.time for trail in wanted.values()) - MARGIN
        endings = Endings(
            self._live, lambda component: self._read({"ProcessorID": component}), self._sample, wanted
        )
        endings.note_all()
        doubtful = {t.id: t for t in wanted.values() if t.time >= moving_since or t.id in endings.sent_back}
        large = self._note_large(endings, doubtful) if doubtful else set()
        if not (doubtful := {key: trail for key, trail in doubtful.items() if key not in large}):
            return
        self._start = min(trail.time for trail in doubtful.values()) - MARGIN
        is_crowded = large or any(not e.is_exact for t in wanted.values() for e in t.endings.values())
        budget = 5 * PAGE + _EVENTS_FOR_AN_INPUT * len(doubtful) if is_crowded else MOST_EVENTS_IN_FLIGHT
        end, events = self._provenance.events_read + budget, []
        try:
            for terms in in_flight.turning_points(self._live):
                events += self._read(terms, end - self._provenance.events_read)
        except OverBudget:
            self._notes.append("Too much has passed since to tell which of these inputs are still in flight.")
            for trail in doubtful.values():
                trail.note(Ending(trails.UNKNOWN, "", reason="Some of it may be in flight."))
            return
        for event in events:
            endings.note_records(event)
        parts = [part for part in in_flight.unended(events) if part.uuid not in endings.settled]
        for _, uuid, inputs in in_flight.still_there(parts, self._live, self._now):
            if failure := endings.retried.get(uuid):
                reason = failure.event.attributes.get("error", "")
                endings.note(trails.RETRYING, failure.group, failure.event, reason)
                continue
            for held in {trail.id for each in inputs for trail in endings.trails_of(each)} & doubtful.keys():
                doubtful[held].note(Ending(trails.IN_FLIGHT, "", 1))

    def _note_large(self, endings: Endings, doubtful: Mapping[str, Trail]) -> set[str]:
        """Note the inputs whose parts fill a queue, and return their ids. They have too many events."""
        found = set()
        for group, queue, attributes in in_flight.filling_queues(self._nifi, self._live):
            for trail in (each for each in endings.trails_of(attributes[INPUT]) if each.id in doubtful):
                found.add(trail.id)
                if queue.name == RETRYING:
                    reason = attributes.get("error", "").strip()
                    trail.note(Ending(trails.RETRYING, group.mark.element, 0, 0, reason, is_exact=False))
                else:
                    trail.note(Ending(trails.IN_FLIGHT, "", is_exact=False))
        return found

    def _sample(self, component: str, inputs: Collection[str]) -> tuple[list[ProvenanceEvent], set[str]]:
        """Read all of a component's events if they are few. After a Split, read some for each input."""
        terms = {"ProcessorID": component}
        if INPUT not in self._provenance.searchable:
            return self._read(terms), set()
        with suppress(OverBudget):
            return self._read(terms, PAGE + _EVENTS_FOR_AN_INPUT * len(inputs)), set()
        most = max(_EVENTS_FOR_AN_INPUT, 1000 // len(inputs))
        found = {key: self._provenance.sample({**terms, INPUT: key}, self._start, most + 1) for key in inputs}
        events = [event for some in found.values() for event in some[-most:]]
        return events, {key for key, some in found.items() if len(some) > most}

    def _read(self, terms: Mapping[str, str], budget: int | None = None) -> list[ProvenanceEvent]:
        key = tuple(terms.values())
        if key not in self._known:
            self._known[key] = list(self._bounded(self._provenance.events(terms, self._start, None, budget)))[
                ::-1
            ]
        return self._known[key]

    def _bounded(self, items: Iterator[Item]) -> Iterator[Item]:
        for item in items:
            if self._provenance.events_read > self._most:
                raise OverBudget(
                    f"That would read more than {MOST_EVENTS:,} provenance events. Give a later --since."
                )
            yield item
