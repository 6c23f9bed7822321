"""Removes the connections that someone has drawn to or from our groups. What they led to stays."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from dcnios.deploy import runstate
from dcnios.deploy.drain import PATIENCE_SECONDS, Undrained
from dcnios.deploy.live import Foreign, Watch
from dcnios.errors import count
from dcnios.nifi.api import Nifi
from dcnios.nifi.errors import WrongState
from dcnios.nifi.waiting import polls

_PATHS = {"PROCESSOR": "processors", "INPUT_PORT": "input-ports", "OUTPUT_PORT": "output-ports"}


def unplug(watch: Watch, drop_data: bool, tell: Callable[[str], None]) -> None:
    """NiFi removes only an empty connection whose ends are at rest."""
    live = watch.look()
    sources = [live.groups[f.link.source].port(f.link.source_port) for f in live.foreign if f.link.source]
    targets = [live.groups[f.link.target].port(f.link.target_port) for f in live.foreign if f.link.target]
    runstate.stop(watch, sources)
    is_moving = _empties(watch)
    with _far_ends_stopped(watch.nifi, live.foreign):
        if is_moving:
            _empties(watch)
        runstate.stop(watch, targets)
        left = [each for each in watch.look().foreign if each.queue.count]
        if left and not drop_data:
            raise Undrained([f"{each.queue.count} in {each.label}, which was added in NiFi" for each in left])
        for each in left:
            watch.nifi.empty_queue(each.queue.id)
            tell(f"Discarded {count(each.queue.count, 'message')}")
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
        any(not running() for _ in polls(runstate.THREADS_SECONDS))
        yield
    finally:
        for path in stopped:
            with suppress(WrongState):  # It may be invalid without the connection.
                nifi.set_run_status(path, "RUNNING")
