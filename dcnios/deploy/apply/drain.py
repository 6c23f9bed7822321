"""This module empties the queues that a change removes, so that no message is lost.

It also removes foreign connections, which someone drew to or from our groups in NiFi's UI.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from dcnios.deploy.apply import run_state
from dcnios.deploy.apply.rewind import LIMITS, LONGEST_SECONDS, again_of, send_all_back
from dcnios.deploy.plan.drift import by_identifier
from dcnios.deploy.plan.steps import Drain
from dcnios.deploy.state import Component, Foreign, Live, Queue, Watch
from dcnios.errors import DcniosError, count
from dcnios.flow.components import queue_settings
from dcnios.flow.group import IN, RETRYING
from dcnios.flow.links import is_port
from dcnios.kinds.traits import has_trait
from dcnios.nifi.api import Nifi
from dcnios.nifi.client import WrongState, polls
from dcnios.workflow.model import Trait

PATIENCE_SECONDS = 15
"""A drain gives up when nothing has moved for this long."""

_PATHS = {"PROCESSOR": "processors", "INPUT_PORT": "input-ports", "OUTPUT_PORT": "output-ports"}


class Undrained(DcniosError):
    def __init__(self, losses: Sequence[str], is_unfinished: bool = False) -> None:
        self.losses = losses
        unfinished = "\nWhat an interrupted change has stopped is still stopped. `rollback` starts it again."
        super().__init__(
            "Nothing was changed, because these messages would be lost or would skip a step:\n"
            + "".join(f"  {loss}\n" for loss in losses)
            + "Let them go through first, or add --drop-data to discard them."
            + unfinished * is_unfinished
        )


def drain(watch: Watch, step: Drain, drop_data: bool, notify: Callable[[str], None]) -> None:
    live = watch.look()
    groups = [live.groups[name] for name in step.groups]
    feeding = [
        live.groups[link.source].port(link.source_port)
        for link in step.links
        if link.source not in step.groups
    ]
    intake = [each for group in groups for each in group.components if each.is_intake]
    passable = [link for link in live.links if link in step.links or link.source in step.groups]
    entrances = [live.groups[link.target].port(link.target_port) for link in passable]
    movers = [*entrances]
    for group in groups:
        if group.name not in step.halted:
            movers += [each for each in group.components if not each.is_intake]
    # With all of them stopped, an empty queue stays empty.
    still = [*movers, *(each for group in groups for each in group.components)]

    run_state.stop(watch, [*feeding, *intake, *still])

    def wait_for(queues: Sequence[Queue]) -> bool:
        return _wait_until_empty(watch, replace(step, queues=tuple(queue.id for queue in queues)))

    for group in map(watch.recount().groups.__getitem__, step.restarted):
        if any(queue.count and queue.id in step.queues for queue in group.queues):
            send_all_back(watch, group, None if group.name in step.halted else wait_for)
        closed = (group.port(IN).identifier, again_of(group).definition["destination"]["id"])
        movers = [each for each in movers if each.identifier not in closed]
    if not (left := _left(watch.recount(), step)):
        return
    if waiting := sum(queue.messages for queue in left if not queue.is_parking):
        notify(f"Letting {count(waiting, 'queued message')} move on before the change")
    with _back_pressure_lifted(watch, step, entrances), _merge_windows_shortened(watch, step):
        invalid = run_state.find_faults(watch, movers)
        moving = True
        while moving and any(not queue.is_parking for queue in left):
            run_state.switch_on(watch.nifi, [each for each in movers if each.id not in invalid])
            moving = _wait_until_empty(watch, step)
            run_state.stop(watch, still)
            left = _left(watch.recount(), step)
    if any(queue.messages for queue in left) and not drop_data:
        raise Undrained(_describe(watch.look(), left))
    dropped = sum(queue.messages for queue in left)
    while left:  # NiFi does not drop a message that is on its way to another node.
        for queue in left:
            watch.nifi.empty_queue(queue.id)
        left = [queue for queue in _left(watch.recount(), step) if queue.is_balanced]
    if dropped:
        notify(f"Discarded {count(dropped, 'message')}")


def _wait_until_empty(watch: Watch, step: Drain) -> bool:
    fewest, last_progress = float("inf"), time.monotonic()
    for _ in polls(LONGEST_SECONDS):
        live = watch.look()
        left = [queue for queue in _left(live, step) if not queue.is_parking]
        if not left:
            return True
        # One large message can take minutes.
        working = any(
            c.threads and c.type != "MergeContent" for n in step.groups for c in live.groups[n].processors
        )
        queued = sum(queue.count for queue in left)
        if queued < fewest or (working and all(queue.name != RETRYING for queue in left)):
            fewest, last_progress = min(queued, fewest), time.monotonic()
        elif time.monotonic() - last_progress > PATIENCE_SECONDS:
            break
    return False


@contextmanager
def _back_pressure_lifted(watch: Watch, step: Drain, entrances: list[Component]) -> Iterator[None]:
    """Lift back pressure where the messages are headed, so that they fit even if nothing takes them on."""
    live, ports = watch.look(), {port.identifier for port in entrances}
    inner = (queue for group in live.groups.values() for queue in group.queues)
    queues = [queue for queue in inner if queue.definition["source"]["id"] in ports]
    passing = {*step.groups, *(link.target for link in step.links if is_port(live.groups[link.target].mark))}
    queues += [queue for link, queue in live.links.items() if link.source in passing]

    def set_limits(lifted: bool) -> None:
        # NiFi changes no connection whose processor runs.
        readers = {queue.definition["destination"]["id"] for queue in queues}
        paused = [each for each in watch.look().components if each.running and each.identifier in readers]
        run_state.stop(watch, paused)
        for queue in queues:
            limits = queue_settings(0) if lifted else queue.definition
            watch.nifi.update(f"/connections/{queue.id}", {key: limits[key] for key in LIMITS})
        run_state.switch_on(watch.nifi, paused)

    set_limits(lifted=True)
    yield
    set_limits(lifted=False)


@contextmanager
def _merge_windows_shortened(watch: Watch, step: Drain) -> Iterator[None]:
    """Shorten the time window of each Merge, which would otherwise hold its messages to the end."""
    live = watch.look()
    groups = (live.groups[name] for name in step.groups)
    merges = [group.contents for group in groups if has_trait(group.mark, Trait.MERGES)]
    processors = [each for contents in merges for each in by_identifier(contents, "processors").values()]
    windows = {p["instanceIdentifier"]: p["properties"].get("Max Bin Age") for p in processors}

    def set_windows(hurried: bool) -> None:
        for processor, window in windows.items():
            if window:
                properties = {"Max Bin Age": "1 sec" if hurried else window}
                watch.nifi.update(f"/processors/{processor}", {"config": {"properties": properties}})

    set_windows(hurried=True)
    yield
    set_windows(hurried=False)


def _left(live: Live, step: Drain) -> list[Queue]:
    queues = [*live.links.values(), *(queue for group in live.groups.values() for queue in group.queues)]
    return [queue for queue in queues if queue.count and queue.id in step.queues]


def _describe(live: Live, left: list[Queue]) -> list[str]:
    ids = {queue.id for queue in left}
    counts = {n: sum(q.messages for q in live.queues_of(g) if q.id in ids) for n, g in live.groups.items()}
    return [f"{held} in '{name}', which did not pass them on" for name, held in counts.items() if held]


def remove_foreign_connections(watch: Watch, drop_data: bool, notify: Callable[[str], None]) -> None:
    """Empty and remove them. NiFi removes only an empty connection whose ends are stopped."""
    live = watch.look()
    sources = [live.groups[f.link.source].port(f.link.source_port) for f in live.foreign if f.link.source]
    targets = [live.groups[f.link.target].port(f.link.target_port) for f in live.foreign if f.link.target]
    run_state.stop(watch, sources)
    is_moving = _empties(watch)
    with _far_ends_stopped(watch.nifi, live.foreign):
        if is_moving:
            _empties(watch)
        run_state.stop(watch, targets)
        left = [each for each in watch.look().foreign if each.queue.count]
        if left and not drop_data:
            raise Undrained([f"{each.queue.count} in {each.label}, which was added in NiFi" for each in left])
        for each in left:
            watch.nifi.empty_queue(each.queue.id)
            notify(f"Discarded {count(each.queue.count, 'message')}")
        for each in live.foreign:
            watch.nifi.remove(f"/connections/{each.queue.id}")


def _empties(watch: Watch) -> bool:
    return any(not any(each.queue.count for each in watch.look().foreign) for _ in polls(PATIENCE_SECONDS))


@contextmanager
def _far_ends_stopped(nifi: Nifi, connections: tuple[Foreign, ...]) -> Iterator[None]:
    far = [(each.queue.id, "destination") for each in connections if not each.link.target]
    far += [(each.queue.id, "source") for each in connections if not each.link.source]

    def running() -> set[str]:
        ends = (nifi.client.get(f"/connections/{queue}")["component"][side] for queue, side in far)
        return {f"/{_PATHS[e['type']]}/{e['id']}" for e in ends if e["running"] and e["type"] in _PATHS}

    stopped = running()
    for path in stopped:
        nifi.set_run_status(path, "STOPPED")
    try:
        any(not running() for _ in polls(run_state.THREADS_SECONDS))
        yield
    finally:
        for path in stopped:
            with suppress(WrongState):  # It may be invalid without the connection.
                nifi.set_run_status(path, "RUNNING")
