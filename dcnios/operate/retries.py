"""This module finds the messages that are being retried, and takes them out of their retries."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from dcnios.deploy.apply import run_state
from dcnios.deploy.state import Live, LiveGroup, Watch
from dcnios.errors import DcniosError
from dcnios.flow import retrying
from dcnios.flow.counting import DELIVERED, TO_COUNT
from dcnios.flow.graph import port_to
from dcnios.flow.group import OUT, RETRYING, SELECT, SET_ASIDE
from dcnios.flow.ordering import NEXT_BATCH, UNPACK, is_ordered, reachable
from dcnios.nifi.api import Nifi
from dcnios.nifi.client import Json, NifiError, NotFound, polls
from dcnios.nifi.provenance import Provenance
from dcnios.operate.counters import counting_processors
from dcnios.sidecar.host.wire import BATCH_SIZE

_LONGEST_SECONDS = 600
_PATIENCE_SECONDS = retrying.LONGEST_SLEEP_SECONDS + 4
_ATTEMPT_SECONDS = 75
"""This is a little more than a request's usual timeout."""
_GLANCE_SECONDS = 5
_DECIDERS = (retrying.WAIT, retrying.WAIT_IN_ORDER)


def retrying_count(group: LiveGroup) -> int:
    return sum(queue.count for queue in group.queues if queue.name == RETRYING)


def retrying_counts(watch: Watch) -> dict[str, int]:
    """Return how many messages each group is retrying, as of `watch.latest`.

    During an attempt, a retried message looks like a new one. So wait briefly to see whether it fails again
    or the group goes on. If neither happens, count it as retrying.
    """
    groups = watch.latest.groups
    unsure = {name: _finished(group) for name, group in groups.items() if _may_be_in_retry(group)}
    for _ in polls(_GLANCE_SECONDS) if unsure else ():
        groups = watch.look().groups
        unsure = {
            name: finished
            for name, finished in unsure.items()
            if _may_be_in_retry(groups[name]) and _finished(groups[name]) <= finished
        }
        if not unsure:
            break
    return {name: retrying_count(group) or int(name in unsure) for name, group in groups.items()}


def _may_be_in_retry(group: LiveGroup) -> bool:
    """Return whether the group has retried lately, and is working although no message waits for a retry."""
    has_retried = any(
        queue.entered.messages
        for queue in group.queues
        if queue.definition["source"].get("name") in _DECIDERS
        and "retry" in queue.definition["selectedRelationships"]
    )
    is_working = any(queue.messages for queue in group.queues if not queue.is_parking)
    is_polled = bool(group.inner_queues)
    return has_retried and is_working and group.running and not is_polled and not retrying_count(group)


def _finished(group: LiveGroup) -> int:
    """Return how many messages have got through the group in the last five minutes."""
    ends = ((queue, queue.definition["destination"].get("name")) for queue in group.queues)
    return sum(queue.entered.messages for queue, end in ends if queue.name == TO_COUNT or end == OUT)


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


def set_aside(watch: Watch, group: LiveGroup, ids: Sequence[str], known: int) -> None:
    """Move these messages, or all that are retrying now, to where parked ones are selected.

    `known` says how many were seen retrying. They may all be in an attempt by now.
    """
    first = retrying.first_failure_attribute(group.name)
    noted = f"{first}:replaceEmpty(${{uuid:append(' 0')}})"
    # If this command is killed, the rule stays until the next `apply`. So it must spare later failures.
    rule = f"{noted}:substringAfter(' '):le({time.time_ns() // 1_000_000})"
    if ids:
        rule = f"{noted}:matches('({'|'.join(ids).lower()}).*')"
    wanted = len(ids) or max(known, retrying_count(watch.look().groups[group.name]))
    with _choosing(watch, group, f"${{{rule}}}"):
        moved, last_progress = 0, 0.0
        for spent in polls(_LONGEST_SECONDS):
            now = watch.look().groups[group.name]
            if (aside := sum(queue.count for queue in now.queues if queue.name == SET_ASIDE)) > moved:
                moved, last_progress = aside, spent
            is_busy = any(each.threads for each in now.processors if each.type != "MergeContent")
            is_trying = is_busy or (_may_be_in_retry(now) and _finished(now) <= _finished(group))
            is_done = moved >= wanted and (ids or not retrying_count(now) or spent - last_progress > 2)
            if is_done or spent - last_progress > (_ATTEMPT_SECONDS if is_trying else _PATIENCE_SECONDS):
                break


@contextmanager
def _choosing(watch: Watch, group: LiveGroup, rule: str) -> Iterator[None]:
    nifi = watch.nifi
    deciders = [each for each in group.processors if each.name in _DECIDERS]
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
    """Return whether a newer message may have reached an ordered destination, or be on its way there."""
    live = watch.look()
    ahead = [live.groups[name] for name in downstream(live, group.name)]
    destinations = [each for each in ahead if each.mark.role == "Destination" and is_ordered(each.contents)]
    names = {each.name for each in destinations}
    on_the_way = (each for each in ahead if downstream(live, each.name) & names)
    if any(queue.messages for each in on_the_way for queue in live.queues_of(each) if not queue.is_parking):
        return True
    counters = [dict(counting_processors(each))[DELIVERED] for each in destinations]
    try:
        provenance = Provenance(watch.nifi.client, ())
        oldest, _ = provenance.span()
        return any(
            oldest is None or oldest > since or any(provenance.events({"ProcessorID": counter.id}, since))
            for counter in counters
        )
    except NifiError:  # Not every user may read provenance.
        return True


def downstream(live: Live, name: str) -> set[str]:
    """Name this group, and all that its messages can reach."""
    return reachable([(link.source, link.target) for link in live.links], [name])
