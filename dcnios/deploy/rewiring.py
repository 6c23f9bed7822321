"""Which messages a change of wiring would strand, or lead past a step or through one twice. No I/O."""

from collections.abc import Collection, Iterator, Mapping, Set

from dcnios.deploy.drift import by_identifier
from dcnios.deploy.live import Live, LiveGroup, Queue
from dcnios.deploy.paths import out_of_step
from dcnios.deploy.restarting import can_start_again, oldest_first
from dcnios.deploy.steps import Drain, Leaving, Readmit, Rewind
from dcnios.flow.counting import FILTERED, counting_processor
from dcnios.flow.definition import Definition, Group
from dcnios.flow.group import CHECKED, ERROR, FAILED, RETRYING, again_queue, way_to
from dcnios.flow.links import ROUTE_KINDS, Link
from dcnios.flow.ordering import is_ordered
from dcnios.nifi.client import Json

_CHECKING_PROPERTIES = ("fit", "dcnios.refused")


class Rewiring:
    def __init__(self, wanted: Definition, live: Live, replaced: Set[str], running: Set[str]) -> None:
        self._live = live
        self._halted = {n for n, group in live.groups.items() if group.mark.role == "Destination"} - running
        self.removed_groups = sorted(live.groups.keys() - wanted.groups.keys())
        self.removed_links = sorted(live.links.keys() - set(wanted.links))
        routes = (name for name in replaced if live.groups[name].mark.kind in ROUTE_KINDS)
        rerouted = (name for name in routes if _is_bypassed_otherwise(name, wanted, live))
        self._emptied = {*self.removed_groups, *out_of_step(wanted, live), *rerouted}
        self._doomed: dict[str, list[Queue]] = {}
        self._restarted: dict[str, list[Queue]] = {}
        self.rewinds: list[Rewind] = []
        self.readmissions: list[Readmit] = []
        for name in sorted(replaced - self._emptied):
            self._consider_replacing(live.groups[name], wanted.groups[name].contents)

    def _consider_replacing(self, group: LiveGroup, wanted: Json) -> None:
        if group.mark.kind in ROUTE_KINDS and _ways(wanted) != _ways(group.contents):
            # A message may already bear the name of a way that goes.
            self._doomed[group.name] = [q for q in self._live.queues_of(group) if not q.is_parking]
            return
        kept = by_identifier(wanted, "connections")
        doomed = [queue for queue in group.queues if queue.identifier not in kept]
        again = again_queue(group.name)
        if again in kept and any(queue.identifier == again for queue in group.queues):
            unchanged = [
                q for q in group.queues if q.name in (CHECKED, FAILED, RETRYING) and q.identifier != again
            ]
            stale = _checks(wanted) != _checks(group.contents)
            rewound = [queue for queue in unchanged if queue in doomed or (stale and queue.name == CHECKED)]
            if rewound and (is_ordered(wanted) or is_ordered(group.contents)):
                # All must start again, or those that did would be overtaken.
                self._restarted[group.name] = rewound = list(filter(can_start_again, oldest_first(group)))
                doomed += [queue for queue in oldest_first(group) if queue not in doomed]
                if is_ordered(wanted):
                    self.readmissions.append(Readmit(group.name, (), by_age=not is_ordered(group.contents)))
            elif rewound:
                self.rewinds.append(Rewind(group.name, tuple(sorted(queue.id for queue in rewound))))
            doomed = [queue for queue in doomed if queue not in rewound]
        if doomed:
            self._doomed[group.name] = doomed

    def drain(self) -> Iterator[Drain]:
        groups = self._emptied | self._doomed.keys()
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
