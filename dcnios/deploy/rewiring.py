"""Which messages a change of wiring would strand, or lead past a step or through one twice. No I/O."""

from collections.abc import Iterable, Iterator, Set

from dcnios.deploy.drift import by_identifier
from dcnios.deploy.live import Live, Queue
from dcnios.deploy.steps import Drain
from dcnios.flow.definition import Definition
from dcnios.flow.marks import StepMark

Chain = list[tuple[str, str]]


class Rewiring:
    def __init__(self, wanted: Definition, live: Live, replaced: Set[str]) -> None:
        self._live = live
        self.removed_groups = sorted(live.groups.keys() - wanted.groups.keys())
        self.removed_links = sorted(live.links.keys() - set(wanted.links))
        self._emptied = {*self.removed_groups, *_out_of_step(wanted, live)}
        self._doomed: dict[str, list[Queue]] = {}
        for name in replaced - self._emptied:
            kept = by_identifier(wanted.groups[name].contents, "connections")
            if queues := [queue for queue in live.groups[name].queues if queue.identifier not in kept]:
                self._doomed[name] = queues

    def drain(self) -> Iterator[Drain]:
        groups = self._emptied | self._doomed.keys()
        queues = {queue.id for name in groups for queue in self._queues(name)}
        queues |= {self._live.links[link].id for link in self.removed_links}
        links = {link for link in self._live.links if link.target in groups} | set(self.removed_links)
        if queues:
            yield Drain(tuple(sorted(groups)), tuple(sorted(queues)), tuple(sorted(links)))

    def losses(self) -> Iterator[str]:
        """What no amount of waiting would move."""
        for name in sorted(self._emptied | self._doomed.keys()):
            group, queues = self._live.groups[name], self._queues(name)
            if parked := sum(queue.count for queue in queues if queue.is_parking):
                yield f"{parked} parked in '{name}' (see `failures retry` and `failures drop`)"
            if group.mark.role == "Destination" and not group.running:
                upstream = [each for each in self._live.elements[group.mark.element] if each is not group]
                queues += [
                    q for each in upstream if each.name in self._emptied for q in self._queues(each.name)
                ]
                if waiting := sum(queue.messages for queue in queues if not queue.is_parking):
                    yield f"{waiting} waiting for '{name}', which is stopped (`start` delivers them)"

    def _queues(self, name: str) -> list[Queue]:
        return list(self._doomed.get(name) or self._live.queues_of(self._live.groups[name]))


def _out_of_step(wanted: Definition, live: Live) -> Iterator[str]:
    """A message may stay if all behind it, or all ahead of it, is unchanged: it then takes one whole path."""
    for element, groups in live.elements.items():
        old = _chain((group.name, group.mark) for group in groups)
        new = _chain((name, g.mark) for name, g in wanted.groups.items() if g.mark.element == element)
        new_places = {name: place for place, (name, _) in enumerate(new)}
        for place, group in enumerate(groups):
            if group.name in new_places and not _may_stay(old, place, new, new_places[group.name]):
                yield group.name


def _may_stay(old: Chain, old_place: int, new: Chain, new_place: int) -> bool:
    # A group holds messages both before and after its work.
    cuts = [(old_place + after, new_place + after) for after in (0, 1)]
    return all(old[:i] == new[:j] or old[i:] == new[j:] for i, j in cuts)


def _chain(groups: Iterable[tuple[str, StepMark]]) -> Chain:
    return [(name, mark.effect) for name, mark in groups]
