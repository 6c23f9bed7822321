"""This module combines the trails of a workflow's inputs into the report of `audit`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from dcnios.deploy.state import read_live
from dcnios.errors import DcniosError
from dcnios.log import timed
from dcnios.nifi.api import Nifi
from dcnios.nifi.provenance import PAGE, Provenance, ProvenanceEvent
from dcnios.operate.audit import in_flight, trails
from dcnios.operate.audit.trails import Ending, Endings, Search, Trail, arrivals
from dcnios.operate.counters import is_generic, uncounted

MOST_EVENTS = 300_000
MOST_EVENTS_IN_FLIGHT = 100_000

Item = TypeVar("Item")

_ATTRIBUTES = ("dcnios.", "filename", "error", "fragment.index")
_MARGIN = 5000
"""An input's count may lag behind its other events by this many milliseconds."""


@dataclass(frozen=True)
class Report:
    workflow: str
    trails: Sequence[Trail]
    """The oldest comes first."""
    has_more: bool
    reaches_back_to: int | None
    notes: Sequence[str]


class _TooMany(DcniosError):
    pass


class Audit:
    def __init__(self, nifi: Nifi, group_id: str, page: int = PAGE) -> None:
        self._nifi = nifi
        self._provenance = Provenance(nifi.client, _ATTRIBUTES, page)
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
            self._follow({trail.id: trail for trail in found}, self._now - age - _MARGIN)
        found = [trail for trail in found if not search.outcomes or trail.outcome in search.outcomes]
        shown = found[: search.limit]
        return Report(self._live.title, shown[::-1], len(shown) < len(found), self._oldest, self._notes)

    def _require_auditable(self) -> None:
        if uncounted(self._live):
            raise DcniosError(
                f"'{self._live.title}' keeps no trail of its inputs. It does from its next `apply` on."
            )
        if lacking := {"ProcessorID", "EventType"} - self._provenance.searchable:
            raise DcniosError(
                f"This NiFi cannot search its provenance by {' and '.join(sorted(lacking))}. Add that to "
                "nifi.provenance.repository.indexed.fields and restart it. Later inputs can then be audited."
            )

    def _follow(self, wanted: Mapping[str, Trail], moving_since: float) -> None:
        self._start = min(trail.time for trail in wanted.values()) - _MARGIN
        endings = Endings(self._live, lambda component: self._read({"ProcessorID": component}), wanted)
        endings.note_all()
        doubtful = {t.id: t for t in wanted.values() if t.time >= moving_since or t.id in endings.sent_back}
        if not doubtful:
            return
        self._start = min(trail.time for trail in doubtful.values()) - _MARGIN
        self._most = self._provenance.events_read + MOST_EVENTS_IN_FLIGHT
        try:
            events = [event for terms in in_flight.turning_points(self._live) for event in self._read(terms)]
        except _TooMany:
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

    def _read(self, terms: Mapping[str, str]) -> list[ProvenanceEvent]:
        key = tuple(terms.values())
        if key not in self._known:
            self._known[key] = list(self._bounded(self._provenance.events(terms, self._start)))[::-1]
        return self._known[key]

    def _bounded(self, items: Iterator[Item]) -> Iterator[Item]:
        for item in items:
            if self._provenance.events_read > self._most:
                raise _TooMany(f"That takes over {MOST_EVENTS:,} provenance events. Give a later --since.")
            yield item
