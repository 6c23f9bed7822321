"""This module finds the messages that new wiring would strand, or lead past a step or through one twice.

It does no I/O.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Set
from dataclasses import replace

from dcnios.deploy.apply.rewind import can_start_again, oldest_first
from dcnios.deploy.plan.drift import by_identifier
from dcnios.deploy.plan.steps import Drain, Leaving, Readmit, Rewind
from dcnios.deploy.state import Live, LiveGroup, Queue
from dcnios.flow.counting import FILTERED, counting_processor
from dcnios.flow.definition import Definition, Group
from dcnios.flow.group import CHECKED, ERROR, FAILED, RETRYING, SORT_ATTEMPTS, again_queue, way_to
from dcnios.flow.links import ROUTE_KINDS, Link, is_port
from dcnios.flow.marks import StepMark
from dcnios.flow.ordering import is_ordered
from dcnios.nifi.client import Json

Chain = list[tuple[str, str]]
"""A chain lists steps, each with its effect."""

_CHECKING_PROPERTIES = ("fit", "dcnios.refused")


def out_of_step(wanted: Definition, live: Live) -> set[str]:
    """Return the steps whose messages cannot stay.

    A message may stay if all behind it, or all ahead of it, is unchanged, since it then takes one whole path.
    """
    # An interrupted change may have left groups that are on no path.
    linked = {name for link in live.links for name in (link.source, link.target)}
    groups = (group for own in live.elements.values() for group in own if group.name in linked)
    old = _Paths({g.name: _comparable(g.mark, wanted.groups.get(g.name)) for g in groups}, live.links)
    new = _Paths({name: group.mark for name, group in wanted.groups.items()}, wanted.links)
    displaced = (e for e in old.chains.keys() & new.chains.keys() if _is_displaced(e, old, new))
    return {*_among_neighbours(old, new), *(name for each in displaced for name, _ in old.chains[each])}


def _comparable(mark: StepMark, wanted: Group | None) -> StepMark:
    """Take a step for unchanged if only the way of computing its effect differs, as in an upgrade."""
    if wanted and wanted.mark.kind == mark.kind and wanted.mark.effect_scheme != mark.effect_scheme:
        return replace(mark, effect=wanted.mark.effect)
    return mark


class _Paths:
    def __init__(self, marks: Mapping[str, StepMark], links: Iterable[Link]) -> None:
        self._marks = marks
        self.chains: dict[str, Chain] = {}
        for name, mark in marks.items():
            self.chains.setdefault(mark.element, []).append((name, mark.effect))
        self.following: dict[str, set[str]] = defaultdict(set)
        self.preceding: dict[str, set[str]] = defaultdict(set)
        for link in links:
            source, target = marks[link.source].element, marks[link.target].element
            if link.source_port != ERROR and source != target:
                self.following[source].add(target)
                self.preceding[target].add(source)

    def neighbours(self) -> set[tuple[str, ...]]:
        """Return the elements that send to each other, with any calls' ports between them."""
        ports = {name for name, mark in self._marks.items() if is_port(mark)}
        paths: set[tuple[str, ...]] = {(a, b) for a, targets in self.following.items() for b in targets}
        new = set(paths)
        while new := {
            (*path, further)
            for path in new
            if path[-1] in ports
            for further in self.following[path[-1]] - set(path)
        }:
            paths |= new
        return paths

    def work_of(self, elements: Set[str]) -> set[tuple[str, str]]:
        """Return what these elements do to a message. Routes and ports do nothing to it."""
        steps = ((name, effect, self._marks[name]) for each in elements for name, effect in self.chains[each])
        return {
            (n, effect) for n, effect, mark in steps if mark.kind not in ROUTE_KINDS and not is_port(mark)
        }


def _among_neighbours(old: _Paths, new: _Paths) -> Iterator[str]:
    alone = {(element,) for element in old.chains.keys() & new.chains.keys()}
    for path in {*alone, *(old.neighbours() & new.neighbours())}:
        before, after = ([step for element in path for step in each.chains[element]] for each in (old, new))
        new_places = {name: place for place, (name, _) in enumerate(after)}
        for place, (name, _) in enumerate(before):
            if name in new_places and not _may_stay(before, place, after, new_places[name]):
                yield name


def _may_stay(old: Chain, old_place: int, new: Chain, new_place: int) -> bool:
    # A group holds messages both before and after its work.
    cuts = [(old_place + after, new_place + after) for after in (0, 1)]
    return all(old[:i] == new[:j] or old[i:] == new[j:] for i, j in cuts)


def _is_displaced(element: str, old: _Paths, new: _Paths) -> bool:
    """Return whether it changes places with another element, or the way changes both before and after it."""
    behind = [_reached({element}, each.preceding) for each in (old, new)]
    ahead = [_reached({element}, each.following) for each in (old, new)]
    if behind[0] & ahead[1] or ahead[0] & behind[1]:
        return True
    # A source or a destination that only comes or goes is on no message's old and new path.
    starts, ends = behind[0] & behind[1], ahead[0] & ahead[1]
    came, goes = [], []
    for each, before, after in zip((old, new), behind, ahead, strict=True):
        came.append(each.work_of(starts | before & _reached(starts, each.following)))
        goes.append(each.work_of(ends | after & _reached(ends, each.preceding)))
    return came[0] != came[1] and goes[0] != goes[1]


def _reached(starts: Set[str], edges: Mapping[str, set[str]]) -> set[str]:
    found: set[str] = set()
    newest = set(starts)
    while newest := {further for each in newest for further in edges.get(each, ())} - found:
        found |= newest
    return found


class Rewiring:
    def __init__(self, wanted: Definition, live: Live, replaced: Set[str], running: Set[str]) -> None:
        self._live = live
        self._halted = {n for n, group in live.groups.items() if group.mark.role == "Destination"} - running
        self.removed_groups = sorted(live.groups.keys() - wanted.groups.keys())
        self.removed_links = sorted(live.links.keys() - set(wanted.links))
        routes = (name for name in replaced if live.groups[name].mark.kind in ROUTE_KINDS)
        rerouted = (name for name in routes if _is_bypassed_otherwise(name, wanted, live))
        self._emptied = {*self.removed_groups, *out_of_step(wanted, live), *rerouted}
        self._to_drain: dict[str, list[Queue]] = {}
        self._restarted: dict[str, list[Queue]] = {}
        self.rewinds: list[Rewind] = []
        self.readmissions: list[Readmit] = []
        for name in sorted(replaced - self._emptied):
            self._consider_replacing(live.groups[name], wanted.groups[name].contents)

    def _consider_replacing(self, group: LiveGroup, wanted: Json) -> None:
        if group.mark.kind in ROUTE_KINDS and _ways(wanted) != _ways(group.contents):
            # A message may already bear the name of a way that goes.
            self._to_drain[group.name] = [q for q in self._live.queues_of(group) if not q.is_parking]
            return
        kept = by_identifier(wanted, "connections")
        to_drain = [queue for queue in group.queues if queue.identifier not in kept]
        again = again_queue(group.name)
        if again in kept and any(queue.identifier == again for queue in group.queues):
            unchanged = [
                q for q in group.queues if q.name in (CHECKED, FAILED, RETRYING) and q.identifier != again
            ]
            stale = _checks(wanted) != _checks(group.contents)
            rewound = [
                queue for queue in unchanged if queue in to_drain or (stale and _is_after_checks(queue))
            ]
            if rewound and (is_ordered(wanted) or is_ordered(group.contents)):
                # All must start again, or those that did would be overtaken.
                self._restarted[group.name] = rewound = list(filter(can_start_again, oldest_first(group)))
                to_drain += [queue for queue in oldest_first(group) if queue not in to_drain]
                if is_ordered(wanted):
                    self.readmissions.append(Readmit(group.name, (), by_age=not is_ordered(group.contents)))
            elif rewound:
                self.rewinds.append(Rewind(group.name, tuple(sorted(queue.id for queue in rewound))))
            to_drain = [queue for queue in to_drain if queue not in rewound]
        if to_drain:
            self._to_drain[group.name] = to_drain

    def drain(self) -> Iterator[Drain]:
        groups = self._emptied | self._to_drain.keys()
        queues = {
            queue.id for name in groups for queue in (*self._queues(name), *self._restarted.get(name, ()))
        }
        queues |= {self._live.links[link].id for link in self.removed_links}
        links = {link for link in self._live.links if link.target in groups} | set(self.removed_links)
        if queues or groups:
            halted = tuple(sorted(groups & self._halted))
            yield Drain(
                tuple(sorted(groups)),
                tuple(sorted(queues)),
                tuple(sorted(links)),
                halted,
                tuple(self._restarted),
            )

    def leaving(self) -> Iterator[Leaving]:
        held = {name: self._queues(name) for name in self._emptied | self._to_drain.keys()}
        for link in self.removed_links:
            if (queue := self._live.links[link]) not in held.setdefault(link.target, []):
                held[link.target].append(queue)
        for name, queues in sorted(held.items()):
            parked = sum(queue.count for queue in queues if queue.is_parking)
            if everything := sum(queue.messages for queue in queues):
                yield Leaving(name, everything - parked, parked)

    def losses(self) -> Iterator[str]:
        """Yield the messages that would not move on, however long the change waited."""
        for name in sorted(self._emptied | self._to_drain.keys()):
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
        return list(self._to_drain.get(name) or self._live.queues_of(self._live.groups[name]))


def _is_after_checks(queue: Queue) -> bool:
    return queue.name == CHECKED or queue.definition["source"].get("name") == SORT_ATTEMPTS


def _checks(contents: Json) -> dict[str, set[tuple[str, str]]]:
    """Return what the processors before the `checked` queues test. NiFi never renames these properties."""
    checkers = {each["source"]["id"] for each in contents["connections"] if each.get("name") == CHECKED}
    return {
        each["name"]: {
            (key, value) for key, value in each["properties"].items() if key in _CHECKING_PROPERTIES
        }
        for each in contents["processors"]
        if each["identifier"] in checkers
    }


def _ways(route: Json) -> set[str]:
    return {port["name"] for port in route["outputPorts"]} - {ERROR}


def _is_bypassed_otherwise(route: str, wanted: Definition, live: Live) -> bool:
    """A message in a route has been copied to the connections without a condition already.

    So it would miss one that loses its condition, and take one twice that gains one. One that meets no
    condition would be taken for filtered, once there is a connection for the rest.
    """
    old, new = live.groups[route].contents, wanted.groups[route].contents

    def bypasses(links: Collection[Link], groups: Mapping[str, Group | LiveGroup]) -> set[str]:
        feeding = {(link.source, link.source_port) for link in links if link.target == route}
        return {way_to(groups[k.target].mark.element) for k in links if (k.source, k.source_port) in feeding}

    def filters(contents: Json) -> bool:
        return any(each["name"] == counting_processor(FILTERED) for each in contents["processors"])

    gained = _ways(new) - _ways(old) & bypasses(live.links, live.groups)
    lost = _ways(old) - _ways(new) & bypasses(wanted.links, wanted.groups)
    return bool(gained or lost) or filters(new) > filters(old)
