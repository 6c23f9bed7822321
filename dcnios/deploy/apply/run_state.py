"""This module starts and stops components, and waits until NiFi has done so.

It also runs a processor once, whatever its schedule.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from dcnios.deploy.plan.steps import RunState
from dcnios.deploy.state import Component, Live, LiveGroup, Watch
from dcnios.deploy.threads import waiting_threads
from dcnios.errors import DcniosError, suggestion
from dcnios.flow.components import QUEUE_LIMIT
from dcnios.flow.graph import SET_UP
from dcnios.flow.schedule import ONCE, POLL, TIMER
from dcnios.kinds.traits import has_trait
from dcnios.log import timed
from dcnios.nifi.api import Nifi, bulletin_key, bulletin_text
from dcnios.nifi.client import Json, polls
from dcnios.workflow.model import Trait

THREADS_SECONDS = 360
VALIDATION_SECONDS = 90
SERVICE_SECONDS = 30
SLOW_SERVICE_SECONDS = 600
"""A service gets this long if NiFi is still at work on it, and has reported no error."""
SETTLE_SECONDS = 3
POLL_SECONDS = 20
ANSWER_SECONDS = 5
"""`stop` waits this long for a call to another party."""

# NiFi looks at an invalid component again every five seconds.
_REVALIDATION_SECONDS = 7
_LISTENING = "listening"
_SIGNALS = "Take signals"
"""This processor hears from an HTTP source's server, so it starts before that does."""
# Without a broker, these wait out a timeout for each message of a batch. NiFi puts the batch back.
_TO_INTERRUPT = ("PublishKafka", "PublishKafka_2_6")
_INTERRUPT_SECONDS = 10

_OTHER_NODE_SECONDS = 15

GroupTest = Callable[[LiveGroup], bool]


class ComponentFault(NamedTuple):
    element: str
    group: str
    component: str
    reason: str


class Faulty(DcniosError):
    """Some components are not as they were asked to be."""


def groups_of(live: Live, elements: Sequence[str]) -> list[LiveGroup]:
    for name in elements:
        if name not in live.elements and name not in live.calls:
            raise DcniosError(
                f"'{live.title}' has no deployed element '{name}'.{suggestion(name, live.elements)}"
            )
    groups = (group for own in live.elements.values() for group in own)
    return [g for g in groups if not elements or not {g.mark.element, *g.mark.within}.isdisjoint(elements)]


def start(watch: Watch, components: Iterable[Component]) -> None:
    """Start all that can start, and then raise with NiFi's reasons for the rest."""
    chosen = [each for each in components if not each.is_idle and not each.running]
    if not chosen:
        return
    if ending := [each for each in chosen if each.threads]:
        # NiFi refuses to start these until their last call has ended. The others need not wait for that.
        start(watch, (each for each in chosen if not each.threads))
        stop(watch, ending)
        start(watch, (replace(each, threads=0) for each in ending))
        return
    faults = find_faults(watch, chosen)
    valid = [each for each in chosen if each.id not in faults]
    switch_on(watch.nifi, [each for each in valid if not each.is_intake or each.name == _SIGNALS])
    faults |= _open_ports(watch, [each for each in valid if _listens(each)])
    valid = [each for each in valid if each.id not in faults]
    switch_on(watch.nifi, [each for each in valid if each.is_intake])
    tasks_before = {each.id: each.tasks for each in valid}
    late = {g.id for g in watch.latest.groups.values() if has_trait(g.mark, Trait.STARTS_AT_FIRST_RUN)}
    for spent in polls(VALIDATION_SECONDS):
        live = watch.look()
        now = [each for each in live.components if each.id in tasks_before]
        awaited = [each for each in now if each.name == POLL and each.group_id in late]
        opening = spent < 10 and any(each.tasks == tasks_before[each.id] for each in awaited)
        if all(each.running for each in now) and not opening:
            break
    faults |= {each.id: f"it is still {each.state.lower()}" for each in now if not each.running}
    raise_faults(live, faults, "did not start")


def stop(watch: Watch, components: Iterable[Component], may_linger: Collection[str] = ()) -> None:
    """Stop the components, and wait for their threads, which may still run when NiFi says STOPPED.

    The threads of those in `may_linger` are soon left to end by themselves.
    """
    chosen = {each.id: each for each in components}
    unsettled = [each for each in watch.look().components if each.id in chosen and not _is_at_rest(each)]
    if not unsettled:
        return
    for group in dict.fromkeys(each.group_id for each in unsettled):
        watch.nifi.schedule(group, "STOPPED", lambda entity: entity["id"] in chosen and _may_run(entity))
    for spent in polls(THREADS_SECONDS):
        live = watch.look()
        busy = [each for each in live.components if each.id in chosen and (each.running or each.threads)]
        lingering = (each.id in may_linger and not each.running and spent > ANSWER_SECONDS for each in busy)
        if all(lingering):
            return
        for each in busy:
            if each.type in _TO_INTERRUPT and not each.running and spent > _INTERRUPT_SECONDS:
                watch.nifi.client.delete(f"/processors/{each.id}/threads")
    raise_faults(
        live, {each.id: f"it is still at work after {THREADS_SECONDS} s" for each in busy}, "did not stop"
    )


def wind_down(watch: Watch, groups: Collection[LiveGroup], leaves: GroupTest | None = None) -> None:
    """Stop the intake first, so that what is half-way through gets a moment to finish.

    The groups that `leaves` picks are soon left to end their work alone. Cutting it off would repeat it.
    """
    names = {group.name for group in groups}
    if intake := [each for group in groups for each in group.components if each.is_intake and each.running]:
        stop(watch, intake)
        for spent in polls(POLL_SECONDS):
            live = watch.look()
            running = [live.groups[name] for name in names if live.groups[name].running]
            moving = any(q.count for group in running for q in live.queues_of(group) if not q.is_parking)
            if not (moving and spent < SETTLE_SECONDS) and not any(map(_is_polling, running)):
                break
    left = filter(leaves, groups) if leaves else ()
    may_linger = {each.id for group in left for each in group.processors if each.type not in _TO_INTERRUPT}
    stop(watch, (each for group in groups for each in group.components), may_linger)


def calls_out(group: LiveGroup) -> bool:
    """Return whether the group may wait for another party's answer."""
    return bool(waiting_threads(group.mark, group.contents))


@timed("Restoring the run state")
def restore(watch: Watch, state: RunState) -> None:
    """Start and stop components to match `state`. The caller has just refreshed the watch."""
    live = watch.latest
    wanted = {
        each.id
        for name in state.running
        if name in live.groups
        for each in live.groups[name].components
        if each.identifier not in state.paused and each.id not in state.paused and not each.is_idle
    }
    if surplus := [each for each in live.components if each.running and each.id not in wanted]:
        stop(watch, surplus)
    start(watch, (each for each in live.components if each.id in wanted))


def switch_on(nifi: Nifi, components: Iterable[Component]) -> None:
    chosen = {each.id: each for each in components if not each.is_idle}
    for group in dict.fromkeys(each.group_id for each in chosen.values()):
        nifi.schedule(group, "RUNNING", lambda entity: entity["id"] in chosen and _state(entity) == "STOPPED")


def find_faults(watch: Watch, components: Iterable[Component]) -> dict[str, str]:
    """Enable the services that they need, and return why NiFi finds any of them invalid."""
    chosen = {each.id: each for each in components if not each.is_idle}
    unusable = {}
    for group in watch.latest.groups.values():
        if group.has_services and any(each.id in chosen for each in group.components):
            _set_up(watch, group)
            if why := switch_services(watch.nifi, group.id, on=True):
                unusable[group.id] = why
    for spent in polls(VALIDATION_SECONDS):
        now = [each for each in watch.look().components if each.id in chosen]
        invalid = [each for each in now if each.state == "Invalid"]
        hopeful = spent < _REVALIDATION_SECONDS and any(each.group_id not in unusable for each in invalid)
        if not hopeful and all(each.state != "Validating" for each in now):
            break
    return {each.id: unusable.get(each.group_id) or _validation_errors(watch.nifi, each) for each in invalid}


def _set_up(watch: Watch, group: LiveGroup) -> None:
    """Run, once, the processors that prepare what the group's services need."""
    helpers = [replace(each, is_idle=False) for each in group.components if each.name.startswith(SET_UP)]
    if not helpers or all(each["component"]["state"] == "ENABLED" for each in watch.nifi.services(group.id)):
        return
    tasks_before = {each.id: watch.nifi.tasks(each.id) for each in helpers}
    own_queues = {queue.id for queue in group.queues if queue.definition["source"]["name"].startswith(SET_UP)}
    try:
        for _ in polls(SERVICE_SECONDS):
            now = watch.look().groups[group.name]
            waiting = [replace(c, is_idle=False) for c in now.components if c.id in tasks_before]
            switch_on(watch.nifi, (each for each in waiting if each.state == "Stopped"))
            # They must run on every node, since each needs a copy of its own.
            all_ran = all(
                before.items().isdisjoint(watch.nifi.tasks(k).items()) for k, before in tasks_before.items()
            )
            if all_ran and not any(
                q.count for q in watch.look().groups[group.name].queues if q.id in own_queues
            ):
                break
    finally:
        stop(watch, helpers)


def switch_services(nifi: Nifi, group: str, on: bool) -> str:
    """Enable or disable a group's services. Return the reason if that fails, and otherwise ''."""
    goal, start_from = ("ENABLED", "DISABLED") if on else ("DISABLED", "ENABLED")
    last_at_work = 0.0
    for spent in polls(SLOW_SERVICE_SECONDS):
        entities = [each for each in nifi.services(group) if each["component"]["state"] != goal]
        behind = [each["component"] for each in entities]
        if on and any(map(_is_getting_ready, entities)):
            last_at_work = spent
        movable = [each for each in behind if not on or each["validationStatus"] == "VALID"]
        if not behind or spent > last_at_work + (SERVICE_SECONDS if movable else _REVALIDATION_SECONDS):
            break
        if any(each["state"] in (start_from, "ENABLING" if not on else "") for each in movable):
            nifi.switch_services(group, goal)
    return "; ".join(f"{each['component']['name']}: {_why_behind(each)}" for each in entities)


def _is_getting_ready(service: Json) -> bool:
    """A service that fails to enable stays ENABLING too, since NiFi tries it again and again."""
    now = service["component"]
    return (now["state"] == "ENABLING" or now["validationStatus"] == "VALIDATING") and not _errors(service)


def _errors(service: Json) -> list[str]:
    bulletins = (each.get("bulletin") or {} for each in service.get("bulletins") or ())
    return [bulletin_text(each).partition("\n")[0] for each in bulletins if each.get("level") == "ERROR"]


def _why_behind(service: Json) -> str:
    now = service["component"]
    state = "validating" if now["validationStatus"] == "VALIDATING" else now["state"].lower()
    return "; ".join(now.get("validationErrors") or _errors(service)[-1:] or [f"it is still {state}"])


def require_valid(watch: Watch) -> None:
    """Raise if NiFi finds a component invalid. The caller has just refreshed the watch."""
    live = watch.latest
    if doubtful := [c for c in live.components if c.state in ("Invalid", "Validating") and not c.is_idle]:
        raise_faults(live, find_faults(watch, doubtful), "is deployed, but cannot run")


def located(groups: Iterable[LiveGroup], faults: dict[str, str]) -> list[ComponentFault]:
    return [
        ComponentFault(group.mark.element, group.name, each.name, faults[each.id])
        for group in groups
        for each in group.components
        if each.id in faults
    ]


def raise_faults(live: Live, faults: dict[str, str], what: str) -> None:
    if found := located(live.groups.values(), faults):
        lines = (f"  {fault.group}: {fault.component}: {fault.reason}" for fault in found)
        raise Faulty("\n".join([f"Part of '{live.title}' {what}:", *lines]))


def _open_ports(watch: Watch, listeners: Sequence[Component]) -> dict[str, str]:
    """Start these listeners, and wait until they listen. Stop those that cannot, and return why."""
    if not listeners:
        return {}
    seen = set(map(bulletin_key, watch.nifi.bulletins()))
    before = {each.id: _signs_of_listening(watch.look(), each) for each in listeners}
    switch_on(watch.nifi, listeners)
    for _ in polls(SERVICE_SECONDS):
        live = watch.look()
        fresh = [b for b in watch.nifi.bulletins() if bulletin_key(b) not in seen and b["level"] == "ERROR"]
        errors = {b.get("groupId"): " ".join(bulletin_text(b).split()) for b in fresh}
        failed = [each for each in listeners if each.group_id in errors]
        if all(each in failed or _signs_of_listening(live, each) != before[each.id] for each in listeners):
            break
    stop(watch, failed)
    return {each.id: errors[each.group_id] for each in failed}


def _signs_of_listening(live: Live, listener: Component) -> int:
    """Return a figure that changes when the port opens. Our server says so; NiFi's opens on its first run."""
    queues = (
        queue for group in live.groups.values() if group.id == listener.group_id for queue in group.queues
    )
    signals = (queue.entered.messages for queue in queues if queue.name == _LISTENING)
    return next(signals, next(each.tasks for each in live.components if each.id == listener.id))


def _validation_errors(nifi: Nifi, component: Component) -> str:
    path = component.section.replace("Ports", "-ports")
    errors = nifi.client.get(f"/{path}/{component.id}")["component"].get("validationErrors")
    return "; ".join(errors or ["NiFi finds it invalid"])


def _is_polling(group: LiveGroup) -> bool:
    """Return whether a poll is under way. If a stop cut it off, it would count as a held message."""
    blocked = any(queue.count >= QUEUE_LIMIT for queue in group.queues)
    return group.mark.role == "Source" and not blocked and group.is_polling


def _listens(component: Component) -> bool:
    return component.type == "HandleHttpRequest" or (component.type, component.name) == (
        "ExecuteProcess",
        "Listen",
    )


def _is_at_rest(component: Component) -> bool:
    """Return whether it is surely stopped. An invalid processor may have been started."""
    if component.section != "processors":
        return not component.running and not component.threads
    return component.state in ("Stopped", "Disabled") and not component.threads


def _may_run(entity: Json) -> bool:
    """Return whether it runs, or will.

    A processor that was started while invalid reads as stopped, and runs as soon as it is valid.
    """
    is_invalid = entity["component"].get("validationStatus") == "INVALID"
    return _state(entity) == "RUNNING" or (_state(entity) == "STOPPED" and is_invalid)


def _state(entity: Json) -> str:
    return str(entity["component"]["state"])


def trigger_of(group: LiveGroup, names: Collection[str] = (ONCE, TIMER, POLL)) -> Component | None:
    """Return the processor that makes a triggered source's messages, or None for any other group."""
    own = group.components if has_trait(group.mark, Trait.TRIGGERED) else ()
    return next((each for each in own if each.name in names), None)


def fire(watch: Watch, group: LiveGroup) -> None:
    """Make a triggered source send one message, and wait until that message is in NiFi."""
    trigger = trigger_of(group)
    assert trigger
    queues = watch.look().groups[group.name].queues
    # Under back pressure, NiFi would skip the run without a word.
    if any(q.count >= QUEUE_LIMIT for q in queues if q.definition["source"]["id"] == trigger.identifier):
        raise DcniosError(f"'{group.name}' cannot make a message, since {QUEUE_LIMIT} of its own still wait.")
    if trigger.name == ONCE:
        run_disabled_once(watch, trigger)
    else:
        run_once(watch.nifi, trigger)


def run_disabled_once(watch: Watch, processor: Component) -> None:
    """Enable the processor, run it once, and disable it again."""
    nifi = watch.nifi
    try:
        nifi.enable(processor.id)
        faults = find_faults(watch, [replace(processor, is_idle=False)])
        raise_faults(watch.latest, faults, "did not start")
        run_once(nifi, processor)
    finally:
        nifi.set_run_status(f"/processors/{processor.id}", "DISABLED")


def run_once(nifi: Nifi, processor: Component) -> None:
    """Run the processor once, and wait until it has stopped again."""
    path = f"/processors/{processor.id}"
    before = nifi.tasks(processor.id)
    nifi.set_run_status(path, "RUN_ONCE")
    for spent in polls(THREADS_SECONDS):
        # A cluster gives the state of any one node, and the primary may not have begun.
        if len(before) > 1 and spent < _OTHER_NODE_SECONDS and nifi.tasks(processor.id) == before:
            continue
        # This takes two requests, since NiFi does not read the state and the threads at one time.
        has_run = nifi.client.get(path)["component"]["state"] == "STOPPED"
        if has_run and not nifi.client.get(path)["status"]["aggregateSnapshot"]["activeThreadCount"]:
            return
    raise DcniosError(f"NiFi has not run '{processor.name}' after {THREADS_SECONDS} s.")
