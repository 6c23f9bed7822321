"""Has a source's first processor run one time, whatever its schedule."""

from collections.abc import Collection
from dataclasses import replace

from dcnios.deploy import runstate
from dcnios.deploy.live import Component, LiveGroup, Watch
from dcnios.errors import DcniosError
from dcnios.flow.components import QUEUE_LIMIT
from dcnios.flow.triggers import ONCE, TIMER
from dcnios.nifi.api import Nifi
from dcnios.nifi.waiting import polls

_OTHER_NODE_SECONDS = 15


def trigger_of(group: LiveGroup, names: Collection[str] = (ONCE, TIMER)) -> Component | None:
    """Of a Schedule source."""
    own = group.components if group.mark.kind == "Schedule" else ()
    return next((each for each in own if each.name in names), None)


def fire(watch: Watch, group: LiveGroup) -> None:
    """Returns once the Schedule source's message is in NiFi."""
    trigger = trigger_of(group)
    assert trigger
    queues = watch.look().groups[group.name].queues
    # Under back pressure, NiFi would skip the run without a word.
    if any(q.count >= QUEUE_LIMIT for q in queues if q.definition["source"]["id"] == trigger.identifier):
        raise DcniosError(f"'{group.name}' cannot make a message, since {QUEUE_LIMIT} of its own still wait.")
    if trigger.name != ONCE:
        run_once(watch.nifi, trigger)
        return
    nifi, path = watch.nifi, f"/processors/{trigger.id}"
    try:
        nifi.enable(trigger.id)
        faults = runstate.find_faults(watch, [replace(trigger, is_idle=False)])
        runstate.raise_faults(watch.latest, faults, "did not start")
        run_once(nifi, trigger)
    finally:
        nifi.set_run_status(path, "DISABLED")


def run_once(nifi: Nifi, processor: Component) -> None:
    """Returns once it has run and is at rest again."""
    path = f"/processors/{processor.id}"
    before = nifi.tasks(processor.id)
    nifi.set_run_status(path, "RUN_ONCE")
    for spent in polls(runstate.THREADS_SECONDS):
        # A cluster gives the state of any one node, and the primary may not have begun.
        if len(before) > 1 and spent < _OTHER_NODE_SECONDS and nifi.tasks(processor.id) == before:
            continue
        # Two requests, since NiFi does not read the state and the threads at one time.
        has_run = nifi.client.get(path)["component"]["state"] == "STOPPED"
        if has_run and not nifi.client.get(path)["status"]["aggregateSnapshot"]["activeThreadCount"]:
            return
    raise DcniosError(f"NiFi has not run '{processor.name}' after {runstate.THREADS_SECONDS} s.")
