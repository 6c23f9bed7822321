"""This module reads what a deployment has counted since NiFi started."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from dcnios.deploy.state import Component, Live, LiveGroup
from dcnios.flow.counting import DELIVERED, RECEIVED, TALLIES, counter_name, counting_processor
from dcnios.kinds.traits import has_trait
from dcnios.nifi.api import Nifi
from dcnios.nifi.client import Json, NifiError
from dcnios.workflow.model import Trait

NO_ACCESS = "Seeing the totals takes NiFi's 'access counters' policy."

_TALLY_OF = {counting_processor(tally): tally for tally in TALLIES}


class Counters:
    """These are the counters of a whole NiFi, read in one request."""

    def __init__(self, by_node: Mapping[str, Sequence[Json]]) -> None:
        self._by_node = {
            node: {(each["context"], each["name"]): each["valueCount"] for each in counters}
            for node, counters in by_node.items()
        }

    def of(self, groups: Sequence[LiveGroup]) -> dict[str, Counter[str]]:
        """Return the count on each node for each tally that these groups keep."""
        found: dict[str, Counter[str]] = {}
        for tally, processor in (pair for group in groups for pair in counting_processors(group)):
            key = (f"{processor.name} ({processor.id})", counter_name(tally))
            counts = {node: values.get(key, 0) for node, values in self._by_node.items()}
            found.setdefault(tally, Counter()).update(counts)
        return found


def read_counters(nifi: Nifi) -> Counters | None:
    """Return NiFi's counters, or None if this user may not read them."""
    try:
        return Counters(nifi.counters())
    except NifiError as error:
        if error.status != 403:
            raise
        return None


def counting_processors(group: LiveGroup) -> Iterator[tuple[str, Component]]:
    if not is_generic(group):
        yield from ((_TALLY_OF[each.name], each) for each in group.components if each.name in _TALLY_OF)


def is_generic(group: LiveGroup) -> bool:
    """Return whether the group is the user's own flow, in which nothing is counted."""
    return has_trait(group.mark, Trait.IMPORTED)


def own_group(groups: Sequence[LiveGroup]) -> LiveGroup:
    """Return the one group of an element that is not an alteration."""
    return next((group for group in groups if group.name == group.mark.element), groups[0])


def uncounted(live: Live) -> list[str]:
    """Return the elements that a DCNiOS without counters deployed."""
    own = (g for g in map(own_group, live.elements.values()) if g.mark.role != "Alteration")
    tallies = {g.name: {tally for tally, _ in counting_processors(g)} for g in own if not is_generic(g)}
    return [name for name, kept in tallies.items() if not kept & {RECEIVED, DELIVERED}]
