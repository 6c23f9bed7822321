"""Which inputs came. NiFi is searched by processor, which it indexes unless told not to."""

import heapq
import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import translate

from dcnios.deploy.audit.trails import INPUT, Trail
from dcnios.deploy.counters import counting_processors
from dcnios.deploy.live import Live, LiveGroup
from dcnios.flow.group import EXPLAIN
from dcnios.nifi.provenance import Event, Provenance


@dataclass(frozen=True)
class Search:
    name: str | None = None
    """A pattern for the input's name, or the beginning of its id."""
    since: int = 0
    until: int | None = None
    outcomes: tuple[str, ...] = ()
    limit: int | None = None


def input_of(event: Event) -> str:
    """A message that fails inside its source has no id yet. It gets its uuid for one if it goes on."""
    return event.attributes.get(INPUT, event.uuid)


def arrivals(provenance: Provenance, live: Live, search: Search) -> Iterator[Trail]:
    """Newest first."""
    sources = (group for group in live.groups.values() if group.mark.role == "Source")
    streams = [_seen_at(provenance, g, processor, search) for g in sources for processor in _entrances(g)]
    matches = re.compile(translate(search.name or "*"), re.IGNORECASE).match
    seen: dict[str, Trail] = {}
    for trail in heapq.merge(*streams, key=lambda trail: -trail.time):
        if trail.id in seen:
            seen[trail.id].time = trail.time
        elif matches(trail.name) or search.name == trail.name or _is_id(search.name, trail):
            seen[trail.id] = trail
            yield trail


def _is_id(text: str | None, trail: Trail) -> bool:
    return text is not None and len(text) >= 8 and trail.id.startswith(text.lower())


def _entrances(source: LiveGroup) -> list[str]:
    """Each input is counted there, as received or filtered, or it fails there."""
    failing = [each.id for each in source.components if each.name.startswith(EXPLAIN)]
    return [*(processor.id for _, processor in counting_processors(source)), *failing]


def _seen_at(provenance: Provenance, source: LiveGroup, processor: str, search: Search) -> Iterator[Trail]:
    for event in provenance.events({"ProcessorID": processor}, search.since, search.until):
        attributes = event.attributes
        if INPUT in attributes or "dcnios.poll" not in attributes:
            name = attributes.get("dcnios.folder", "") + attributes.get("filename", "")
            yield Trail(input_of(event), name, source.name, event.time, event.size)
