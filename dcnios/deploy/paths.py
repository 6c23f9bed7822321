"""The groups whose messages would take part of the old path and part of the new one. No I/O."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import replace

from dcnios.deploy.live import Live
from dcnios.flow.boundaries import is_port
from dcnios.flow.definition import Definition, Group
from dcnios.flow.group import ERROR
from dcnios.flow.links import ROUTE_KINDS, Link
from dcnios.flow.marks import StepMark

Chain = list[tuple[str, str]]
"""Steps, each with its effect."""


def out_of_step(wanted: Definition, live: Live) -> set[str]:
    """A message may stay if all behind it, or all ahead of it, is unchanged: it then takes one whole path."""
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
        """The elements that send to each other, with any calls' ports between them."""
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
        """What these do to a message. Routes and ports only lead it."""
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
    """Whether it changes places with another element, or the way changes both before and after it."""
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
