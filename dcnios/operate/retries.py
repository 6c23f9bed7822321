"""Messages that are being retried: finding them, and taking them out of their retries."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from dcnios.deploy.apply import run_state
from dcnios.deploy.state import LiveGroup, Watch
from dcnios.errors import DcniosError
from dcnios.flow import retrying
from dcnios.flow.counting import DELIVERED
from dcnios.flow.graph import port_to
from dcnios.flow.group import RETRYING, SELECT, SET_ASIDE
from dcnios.flow.ordering import NEXT_BATCH, UNPACK
from dcnios.nifi.api import Nifi
from dcnios.nifi.client import Json, NifiError, NotFound, polls
from dcnios.nifi.provenance import Provenance
from dcnios.operate.counters import counting_processors
from dcnios.sidecar.host.wire import BATCH_SIZE

_LONGEST_SECONDS = 600
_PATIENCE_SECONDS = retrying.LONGEST_SLEEP_SECONDS + 4
_ATTEMPT_SECONDS = 75
"""This is a little more than a request's usual timeout."""


def retrying_count(group: LiveGroup) -> int:
    return sum(queue.count for queue in group.queues if queue.name == RETRYING)


def packed_surplus(nifi: Nifi, group: LiveGroup) -> int:
    """Return how many more messages wait in an ordered step than NiFi counts, to which a batch is one."""
    ends = ((queue, queue.definition["destination"].get("name")) for queue in group.queues if queue.count)
    surplus = 0
    for queue in (queue for queue, end in ends if end in (port_to(NEXT_BATCH), port_to(UNPACK))):
        # A batch may move on meanwhile, and not every user may look into queues.
        with suppress(NifiError):
            for summary in nifi.list_queue(queue.id):
                surplus += int(nifi.attributes(queue.id, summary).get(BATCH_SIZE, 1)) - 1
    return surplus


def first_failure(group: LiveGroup, attributes: dict[str, str]) -> tuple[str, int]:
    """Return a message's id and the time, as of its first failure in this group."""
    noted = attributes.get(retrying.first_failure_attribute(group.name))
    uuid, since = noted.split() if noted else (attributes["uuid"], attributes.get("dcnios.failed_at", "0"))
    return uuid, int(since)


def waiting_messages(nifi: Nifi, group: LiveGroup) -> Iterator[tuple[str, Json, dict[str, str]]]:
    """Yield each with its queue and attributes. NiFi lists the first hundred of a queue."""
    for queue in (each for each in group.queues if each.name == RETRYING and retrying_count(group)):
        for summary in nifi.list_queue(queue.id):
            with suppress(NotFound):  # It has just moved on.
                attributes = nifi.attributes(queue.id, summary)
                if attributes.get(retrying.attempts_attribute(group.name), "0") != "0":
                    yield queue.id, summary, attributes


def set_aside(watch: Watch, group: LiveGroup, ids: Sequence[str]) -> None:
    """Move these messages, or all that are retrying now, to where parked ones are selected."""
    first = retrying.first_failure_attribute(group.name)
    noted = f"{first}:replaceEmpty(${{uuid:append(' 0')}})"
    # If this command is killed, the rule stays until the next `apply`. So it must spare later failures.
    rule = f"{noted}:substringAfter(' '):le({time.time_ns() // 1_000_000})"
    if ids:
        rule = f"{noted}:matches('({'|'.join(ids).lower()}).*')"
    wanted = len(ids) or retrying_count(watch.look().groups[group.name])
    with _choosing(watch, group, f"${{{rule}}}"):
        moved, last_progress = 0, 0.0
        for spent in polls(_LONGEST_SECONDS):
            now = watch.look().groups[group.name]
            if (aside := sum(queue.count for queue in now.queues if queue.name == SET_ASIDE)) > moved:
                moved, last_progress = aside, spent
            is_trying = any(each.threads for each in now.processors if each.type != "MergeContent")
            is_done = moved >= wanted and (ids or not retrying_count(now) or spent - last_progress > 2)
            if is_done or spent - last_progress > (_ATTEMPT_SECONDS if is_trying else _PATIENCE_SECONDS):
                break


@contextmanager
def _choosing(watch: Watch, group: LiveGroup, rule: str) -> Iterator[None]:
    nifi = watch.nifi
    deciders = [each for each in group.processors if each.name in (retrying.WAIT, retrying.WAIT_IN_ORDER)]
    exits = [each for each in group.components if each.name == port_to(SELECT)]
    routes = {each.id: nifi.client.get(f"/processors/{each.id}")["component"]["config"] for each in deciders}
    if not all(retrying.CHOSEN in config["properties"] for config in routes.values()):
        raise DcniosError(f"An earlier DCNiOS deployed '{group.name}'. Run `apply` first.")

    def choose(*rules: str) -> None:
        run_state.stop(watch, deciders)
        for processor, config in routes.items():
            properties = retrying.choosing(config["properties"], *rules)
            nifi.update(f"/processors/{processor}", {"config": {"properties": properties}})

    def start(ids: set[str]) -> None:
        run_state.start(watch, [each for each in watch.look().components if each.id in ids])

    try:
        choose(rule)
        start({each.id for each in (*deciders, *exits)})
        yield
    finally:
        choose()
        on_the_way = {
            q.id for q in group.queues if q.definition["destination"].get("name") == port_to(SELECT)
        }
        for _ in polls(_PATIENCE_SECONDS):
            if not any(q.count for q in watch.look().groups[group.name].queues if q.id in on_the_way):
                break
        run_state.stop(watch, [each for each in exits if not each.running])
        start({each.id for each in deciders if each.running})


def has_newer_messages(watch: Watch, group: LiveGroup, since: int) -> bool:
    """Return whether a destination holds messages, or may have delivered any since that time."""
    live = watch.look()
    if any(queue.messages for queue in live.queues_of(live.groups[group.name]) if not queue.is_parking):
        return True
    counter = dict(counting_processors(group))[DELIVERED]
    try:
        provenance = Provenance(watch.nifi.client, ())
        oldest, _ = provenance.span()
        return oldest is None or oldest > since or any(provenance.events({"ProcessorID": counter.id}, since))
    except NifiError:  # Not every user may read provenance.
        return True
