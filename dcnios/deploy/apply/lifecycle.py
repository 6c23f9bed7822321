"""This module starts, stops and deletes a deployment."""

from collections.abc import Collection, Iterable, Sequence

from dcnios.deploy.apply import execute, run_state
from dcnios.deploy.apply.execute import note_run_state, remove_dry_runs
from dcnios.deploy.discovery import find_context
from dcnios.deploy.plan.planner import current_run_state
from dcnios.deploy.plan.steps import RunState
from dcnios.deploy.state import Live, Queue, Watch
from dcnios.errors import DcniosError
from dcnios.flow.group import BATCHED_POLLS
from dcnios.flow.marks import WorkflowMark
from dcnios.flow.schedule import ONCE
from dcnios.log import timed
from dcnios.nifi.api import Nifi
from dcnios.nifi.client import NodeMissing


@timed("Starting")
def start(watch: Watch, elements: Sequence[str], fired: Collection[str] = ()) -> None:
    """Start the elements, and fire the `once` sources among them, except those in `fired`."""
    watch.nifi.cluster().require_whole()
    live = watch.look()
    if live.mark.resume is not None:
        raise DcniosError(f"An apply of '{live.title}' is unfinished. Run `apply` again before you start it.")
    if not live.groups:
        raise DcniosError(f"'{live.title}' has only been recorded. Run `activate TAG` or `apply` first.")
    groups = run_state.groups_of(live, elements)
    once = {g.name: g for g in groups if run_state.trigger_of(g, [ONCE]) and g.name not in fired}
    run_state.start(watch, (each for group in groups if group.name not in once for each in group.components))
    # These start last, after they have fired, so that a running source has always sent its message.
    for group in once.values():
        run_state.fire(watch, group)
        run_state.start(watch, group.components)


@timed("Stopping")
def stop(watch: Watch, elements: Sequence[str], leaves: run_state.GroupTest | None = None) -> list[str]:
    """Stop the elements. Return those that `leaves` picks, and that are still at work."""
    live = watch.look()
    groups = run_state.groups_of(live, elements)
    if live.mark.resume is not None:
        # The apply that finishes the job must not start these again.
        noted = current_run_state(live)
        running = set(noted.running) - {group.name for group in groups} if elements else set()
        note_run_state(watch.nifi, live, RunState(tuple(running), noted.paused))
    run_state.wind_down(watch, groups, leaves)
    # Unlike a change, stopping cannot wait for a node to come back.
    if absence := watch.nifi.cluster().absence:
        raise NodeMissing(
            f"{absence} The others have stopped. If it is up, it works on until it has rejoined."
        )
    now = run_state.groups_of(watch.latest, elements)
    return list(dict.fromkeys(g.mark.element for g in now if any(each.threads for each in g.components)))


@timed("Deleting")
def delete(watch: Watch, drop_data: bool) -> int:
    """Delete the workflow, and return how many messages were discarded."""
    nifi, live = watch.nifi, watch.look()
    if live.foreign_components:
        names = ", ".join(map(repr, live.foreign_components))
        raise DcniosError(
            f"'{live.title}' holds {names}, which DCNiOS did not make. Move that out in NiFi's UI."
        )
    if not drop_data and any(group.parked for group in live.groups.values()):
        raise _holds_messages(live)
    before = current_run_state(live)
    run_state.wind_down(watch, list(live.groups.values()))
    live = watch.recount()
    held = _count_messages(execute.occupied(live))
    if held and not drop_data:
        if live.mark.resume is None:
            run_state.restore(watch, before)
        raise _holds_messages(live)
    remove_dry_runs(nifi, live)
    execute.remove(watch)
    delete_secrets(nifi, live.mark)
    return held


def delete_secrets(nifi: Nifi, mark: WorkflowMark) -> None:
    if context := find_context(nifi, mark):
        nifi.remove(f"/parameter-contexts/{context['id']}")


def _count_messages(queues: Iterable[Queue]) -> int:
    """Polls are left out, since the next deployment takes over any files that they have claimed."""
    return sum(queue.messages for queue in queues if queue.name != BATCHED_POLLS)


def _holds_messages(live: Live) -> DcniosError:
    lines = []
    for group in live.groups.values():
        queued = _count_messages(live.queues_of(group)) - group.parked
        counts = [
            f"{count} {state}" for count, state in ((queued, "queued"), (group.parked, "parked")) if count
        ]
        lines += [f"  {' and '.join(counts)} in '{group.name}'"] if counts else []
    lines += [f"  {each.queue.count} in {each.label}" for each in live.foreign if each.queue.count]
    advice = "Let them go through (`start`, `failures retry`), or discard them with `delete --drop-data`."
    return DcniosError(
        "\n".join([f"'{live.title}' was not deleted, because it holds messages:", *lines, advice])
    )
