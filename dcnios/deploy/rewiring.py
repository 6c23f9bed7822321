"""Which messages a change of wiring would strand, or lead past a step or through one twice. No I/O."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set

from dcnios.deploy.drift import by_identifier
from dcnios.deploy.live import Live, LiveGroup, Queue
from dcnios.deploy.steps import Drain, Leaving, Rewind
from dcnios.flow.boundaries import is_port
from dcnios.flow.definition import Definition
from dcnios.flow.group import CHECKED, ERROR, FAILED, RETRYING, again_queue
from dcnios.flow.links import Link
from dcnios.flow.marks import StepMark
from dcnios.nifi.client import Json

Chain = list[tuple[str, str]]

_CHECKING_PROPERTIES = ("fit", "dcnios.refused")


class Rewiring:
    def __init__(self, wanted: Definition, live: Live, replaced: Set[str], running: Set[str]) -> None:
        self._live = live
        self._halted = {n for n, group in live.groups.items() if group.mark.role == "Destination"} - running
        self.removed_groups = sorted(live.groups.keys() - wanted.groups.keys())
        self.removed_links = sorted(live.links.keys() - set(wanted.links))
        self._emptied = {*self.removed_groups, *_out_of_step(wanted, live)}
        self._doomed: dict[str, list[Queue]] = {}
        self.rewinds: list[Rewind] = []
        for name in sorted(replaced - self._emptied):
            self._consider_replacing(live.groups[name], wanted.groups[name].contents)

    def _consider_replacing(self, group: LiveGroup, wanted: Json) -> None:
        kept = by_identifier(wanted, "connections")
        doomed = [queue for queue in group.queues if queue.identifier not in kept]
        again = again_queue(group.name)
        if again in kept and any(queue.identifier == again for queue in group.queues):
            unchanged = [
                q for q in group.queues if q.name in (CHECKED, FAILED, RETRYING) and q.identifier != again
            ]
            stale = _checks(wanted) != _checks(group.contents)
            if rewound := [
                queue for queue in unchanged if queue in doomed or (stale and queue.name == CHECKED)
            ]:
                self.rewinds.append(Rewind(group.name, tuple(sorted(queue.id for queue in rewound))))
            doomed = [queue for queue in doomed if queue not in rewound]
        if doomed:
            self._doomed[group.name] = doomed

    def drain(self) -> Iterator[Drain]:
        groups = self._emptied | self._doomed.keys()
        queues = {queue.id for name in groups for queue in self._queues(name)}
        queues |= {self._live.links[link].id for link in self.removed_links}
        links = {link for link in self._live.links if link.target in groups} | set(self.removed_links)
        if queues:
            halted = tuple(sorted(groups & self._halted))
            yield Drain(tuple(sorted(groups)), tuple(sorted(queues)), tuple(sorted(links)), halted)

    def leaving(self) -> Iterator[Leaving]:
        held = {name: self._queues(name) for name in self._emptied | self._doomed.keys()}
        for link in self.removed_links:
            if (queue := self._live.links[link]) not in held.setdefault(link.target, []):
                held[link.target].append(queue)
        for name, queues in sorted(held.items()):
            parked = sum(queue.count for queue in queues if queue.is_parking)
            if everything := sum(queue.messages for queue in queues):
                yield Leaving(name, everything - parked, parked)

    def losses(self) -> Iterator[str]:
        """What no amount of waiting would move."""
        for name in sorted(self._emptied | self._doomed.keys()):
            group, queues = self._live.groups[name], self._queues(name)
            if parked := sum(queue.count for queue in queues if queue.is_parking):
                yield f"{parked} parked in '{name}' (see `failures retry` and `failures drop`)"
            if name in self._halted:
                upstream = [each for each in self._live.elements[group.mark.element] if each is not group]
                queues += [
                    q for each in upstream if each.name in self._emptied for q in self._queues(each.name)
                ]
                if waiting := sum(queue.messages for queue in queues if not queue.is_parking):
                    yield f"{waiting} waiting for '{name}', which is stopped (`start` delivers them)"

    def _queues(self, name: str) -> list[Queue]:
        return list(self._doomed.get(name) or self._live.queues_of(self._live.groups[name]))


def _checks(contents: Json) -> dict[str, set[tuple[str, str]]]:
    """What the processors in front of the `checked` queues test, by properties that NiFi never renames."""
    checkers = {each["source"]["id"] for each in contents["connections"] if each.get("name") == CHECKED}
    return {
        each["name"]: {
            (key, value) for key, value in each["properties"].items() if key in _CHECKING_PROPERTIES
        }
        for each in contents["processors"]
        if each["identifier"] in checkers
    }


def _out_of_step(wanted: Definition, live: Live) -> Iterator[str]:
    """A message may stay if all behind it, or all ahead of it, is unchanged: it then takes one whole path."""
    old_marks = {group.name: group.mark for groups in live.elements.values() for group in groups}
    new_marks = {name: group.mark for name, group in wanted.groups.items()}
    # An interrupted change may have left groups that are on no path.
    linked = {name for link in live.links for name in (link.source, link.target)}
    old_chains = _chains({name: mark for name, mark in old_marks.items() if name in linked})
    new_chains = _chains(new_marks)
    paths = {(element,) for element in old_chains.keys() & new_chains.keys()}
    for path in {*paths, *(_paths(live.links, old_marks) & _paths(wanted.links, new_marks))}:
        old, new = (
            [step for element in path for step in chains[element]] for chains in (old_chains, new_chains)
        )
        new_places = {name: place for place, (name, _) in enumerate(new)}
        for place, (name, _) in enumerate(old):
            if name in new_places and not _may_stay(old, place, new, new_places[name]):
                yield name


def _paths(links: Iterable[Link], marks: Mapping[str, StepMark]) -> set[tuple[str, ...]]:
    """The elements that send to each other, with any calls' ports between them."""
    following: dict[str, set[str]] = defaultdict(set)
    for link in links:
        source, target = marks[link.source].element, marks[link.target].element
        if link.source_port != ERROR and source != target:
            following[source].add(target)
    ports = {name for name, mark in marks.items() if is_port(mark)}
    paths: set[tuple[str, ...]] = {(source, target) for source in following for target in following[source]}
    new = set(paths)
    while new := {(*path, further) for path in new if path[-1] in ports for further in following[path[-1]]}:
        paths |= new
    return paths


def _may_stay(old: Chain, old_place: int, new: Chain, new_place: int) -> bool:
    # A group holds messages both before and after its work.
    cuts = [(old_place + after, new_place + after) for after in (0, 1)]
    return all(old[:i] == new[:j] or old[i:] == new[j:] for i, j in cuts)


def _chains(marks: Mapping[str, StepMark]) -> dict[str, Chain]:
    chains: dict[str, Chain] = {}
    for name, mark in marks.items():
        chains.setdefault(mark.element, []).append((name, mark.effect))
    return chains
