"""Sends the messages in a step's group back to its start, because a change takes their place away."""

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import groupby

from dcnios.deploy.apply import run_state
from dcnios.deploy.plan.steps import Readmit, Rewind
from dcnios.deploy.state import LiveGroup, Queue, Watch
from dcnios.errors import DcniosError
from dcnios.flow.components import nested, queue_settings
from dcnios.flow.graph import port_to
from dcnios.flow.group import CHECKED, FAILED, IN, RETRYING, SELECT, again_queue
from dcnios.flow.ordering import ENTER
from dcnios.nifi.client import Json, polls

LONGEST_SECONDS = 1800
LIMITS = ("backPressureObjectThreshold", "backPressureDataSizeThreshold")

_OLDEST_FIRST = "org.apache.nifi.prioritizer.OldestFlowFileFirstPrioritizer"


def oldest_first(group: LiveGroup) -> list[Queue]:
    """Return the queues of messages that are not yet delivered or given up, the furthest on first."""
    own = group.contents["identifier"]
    path = [queue for queue in group.queues if _is_entrance(queue)]
    for reached in path:
        end = reached.definition["destination"]
        following = (queue for queue in group.queues if queue.definition["source"]["id"] == end["id"])
        path += [q for q in following if q not in path and q.identifier != again_queue(group.name)]
    ends = ((queue, queue.definition["destination"]) for queue in reversed(path) if not queue.is_parking)
    return [queue for queue, end in ends if (end["type"], end["groupId"]) != ("OUTPUT_PORT", own)]


def can_start_again(queue: Queue) -> bool:
    """Return whether it holds single messages that are as they came."""
    return queue.name in (CHECKED, FAILED, RETRYING) or _is_entrance(queue)


def again_of(group: LiveGroup) -> Queue:
    return next(queue for queue in group.queues if queue.identifier == again_queue(group.name))


def send_all_back(watch: Watch, group: LiveGroup, wait: Callable[[Sequence[Queue]], bool] | None) -> None:
    """Move every message of a stopped group to its start, in order.

    A batch cannot start again as it is, so the processors that work on it are run. `wait` waits for that,
    and is None if they must not run.
    """
    exits = _exits(group)
    ways_out = [queue for queue in group.queues if queue.definition["source"]["id"] in exits.values()]
    turned: list[Queue] = []

    def turn(queue: Queue) -> None:
        way_out = exits.get(queue.definition["groupIdentifier"])
        turned.append(queue)
        _point(watch, group, queue, way_out or again_of(group).definition["source"]["id"])

    try:
        for queue in ways_out:
            if queue.definition["groupIdentifier"] not in exits:
                turn(queue)
        run_state.switch_on(
            watch.nifi, [each for each in group.components if each.identifier in exits.values()]
        )
        passed: list[Queue] = []
        for are_messages, queues in groupby(oldest_first(group), can_start_again):
            for queue in queues:
                passed.append(queue)
                if are_messages:
                    turn(queue)
                    _await_empty(watch, group, [*turned, *ways_out])
            if wait and not are_messages and _holds_any(watch, group, passed):
                readers = _readers(group, passed)
                run_state.start(watch, [each for each in group.components if each.identifier in readers])
                wait([*passed, *ways_out])
                run_state.stop(watch, [each for each in group.components if each.identifier in readers])
    finally:
        run_state.stop(watch, group.components)
        for queue in turned:
            _point(watch, group, queue, queue.definition["destination"]["id"])


def rewind(watch: Watch, step: Rewind) -> None:
    """Point each queue at the funnel before the group's first processor. The replace points it back."""
    run_state.stop(watch, watch.look().groups[step.group].components)
    group = watch.recount().groups[step.group]
    if isinstance(step, Readmit):
        _readmit(watch, group, step.by_age)
        return
    filled = [queue for queue in group.queues if queue.count and queue.id in step.queues]
    for queue in filled:
        _point(watch, group, queue, again_of(group).definition["source"]["id"])
    _await_empty(watch, group, filled)


def _readmit(watch: Watch, group: LiveGroup, by_age: bool) -> None:
    again = again_of(group)
    if not again.count:
        return
    enter = [each for each in group.components if each.name == ENTER]
    behind = next(queue for queue in group.queues if queue.definition["source"].get("name") == ENTER)
    usual = again.definition["prioritizers"]
    watch.nifi.update(
        f"/connections/{again.id}", {"prioritizers": [_OLDEST_FIRST, *usual] if by_age else usual}
    )
    watch.nifi.update(f"/connections/{behind.id}", {key: queue_settings(0)[key] for key in LIMITS})
    run_state.start(watch, enter)
    _await_empty(watch, group, [again])
    run_state.stop(watch, enter)
    watch.nifi.update(f"/connections/{behind.id}", {key: behind.definition[key] for key in LIMITS})
    watch.nifi.update(f"/connections/{again.id}", {"prioritizers": usual})


def _is_entrance(queue: Queue) -> bool:
    source = queue.definition["source"]
    return (source["type"], source.get("name")) == ("INPUT_PORT", IN)


def _exits(group: LiveGroup) -> dict[str, str]:
    """Return, for each gate, the port by which `failures` takes a message out of it."""
    ports = ((holder, port) for holder in nested(group.contents) for port in holder["outputPorts"])
    return {
        holder["identifier"]: port["identifier"] for holder, port in ports if port["name"] == port_to(SELECT)
    }


def _readers(group: LiveGroup, queues: Sequence[Queue]) -> set[str]:
    """Return the components that work on the batches and results in these queues."""
    ends = ((q.definition["source"], q.definition["destination"]) for q in queues if not can_start_again(q))
    readers = {destination["id"] for source, destination in ends if source["id"] != destination["id"]}
    return readers - set(_exits(group).values())


def _point(watch: Watch, group: LiveGroup, queue: Queue, identifier: str) -> None:
    holder, end = next(
        (holder, each) for holder, each in _connectables(group) if each["identifier"] == identifier
    )
    ids = {"id": end["instanceIdentifier"], "groupId": holder["instanceIdentifier"]}
    watch.nifi.update(f"/connections/{queue.id}", {"destination": {**ids, "type": end["componentType"]}})


def _connectables(group: LiveGroup) -> Iterator[tuple[Json, Json]]:
    for holder in nested(group.contents):
        for section in ("processors", "inputPorts", "outputPorts", "funnels"):
            yield from ((holder, each) for each in holder[section])


def _holds_any(watch: Watch, group: LiveGroup, queues: Collection[Queue]) -> bool:
    ids = {queue.id for queue in queues}
    return any(queue.count for queue in watch.recount().groups[group.name].queues if queue.id in ids)


def _await_empty(watch: Watch, group: LiveGroup, queues: Collection[Queue]) -> None:
    if all(_holds_any(watch, group, queues) for _ in polls(LONGEST_SECONDS)):
        raise DcniosError(f"NiFi has not moved the messages in '{group.name}' in time. Run `apply` again.")
