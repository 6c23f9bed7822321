"""Why the messages of a run failed."""

import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from dcnios.deploy.live import Live, LiveGroup
from dcnios.deploy.run.tally import has_error_link
from dcnios.flow.group import ERROR, EXPLAIN, GIVEN_UP_TO, PARKED
from dcnios.flow.retrying import attempts_attribute
from dcnios.nifi.api import Nifi
from dcnios.nifi.errors import NifiError
from dcnios.nifi.provenance import Provenance
from dcnios.nifi.waiting import polls

LINKED, REJECTED, NOT_TAKEN = "error link", "rejected", "not taken"
MOST_LISTED = 100
"""For each step."""

_INDEXING_SECONDS = 5


@dataclass(frozen=True)
class Failure:
    outcome: str
    """LINKED, PARKED, REJECTED, or NOT_TAKEN for a fault of a poll."""
    filename: str
    reason: str


def read_failures(
    nifi: Nifi, live: Live, expected: Mapping[str, int], parked: Mapping[str, int], began: float
) -> dict[str, list[Failure]]:
    """By element. `expected` counts each element's failures, and `parked` those parked in each group."""
    found: dict[str, list[Failure]] = {name: [] for name in expected}
    if not expected:
        return found
    with suppress(NifiError):  # Not every user may read provenance.
        provenance = Provenance(nifi.client, ("error", "filename", "dcnios."))
        elapsed = round((time.monotonic() - began) * 1000)
        since = provenance.span()[1] - elapsed
        for _ in polls(_INDEXING_SECONDS):
            behind = [name for name in found if len(found[name]) < min(expected[name], MOST_LISTED)]
            if not behind:
                break
            for name in behind:
                found[name] = [f for g in live.elements[name] for f in _recorded(provenance, live, g, since)]
    for name, failures in found.items():
        if all(each.outcome != PARKED for each in failures):
            with suppress(NifiError):  # Nor may every user look into queues.
                failures.extend(f for g in live.elements[name] for f in _parked(nifi, g, parked[g.name]))
    return found


def _recorded(provenance: Provenance, live: Live, group: LiveGroup, since: int) -> Iterator[Failure]:
    attempts = attempts_attribute(group.name)
    noting = (each.id for each in group.components if each.name.startswith(EXPLAIN))
    events = (event for each in noting for event in provenance.events({"ProcessorID": each}, since))
    last_tries = islice((e for e in events if e.attributes.get(attempts, "0") == "0"), MOST_LISTED)
    sent_on = LINKED if has_error_link(live, group) else REJECTED
    for event in sorted(last_tries, key=lambda event: (event.time, event.number)):
        yield _failure(sent_on if event.attributes.get(GIVEN_UP_TO) == ERROR else PARKED, event.attributes)


def _parked(nifi: Nifi, group: LiveGroup, number: int) -> Iterator[Failure]:
    for queue in (each for each in group.queues if number and each.name == PARKED):
        for summary in nifi.list_queue(queue.id)[max(queue.count - number, 0) :]:
            yield _failure(PARKED, nifi.attributes(queue.id, summary))


def _failure(outcome: str, attributes: Mapping[str, str]) -> Failure:
    name = attributes.get("dcnios.folder", "") + attributes.get("filename", "")
    return Failure(outcome, name, attributes.get("error", "").strip())
