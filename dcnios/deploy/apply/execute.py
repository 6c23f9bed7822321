"""This module carries out the steps of a plan.

Before `--drop-data` discards a message, a dry run has NiFi validate a copy of the new groups. That copy is
connected to nothing, and is never started.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace

from dcnios.deploy.apply import run_state
from dcnios.deploy.apply.captions import update_captions
from dcnios.deploy.apply.drain import Undrained, drain, remove_foreign_connections
from dcnios.deploy.apply.positions import keeper_in, position_to_hand_over, write_position
from dcnios.deploy.apply.replacing import replace_group
from dcnios.deploy.apply.rewind import rewind
from dcnios.deploy.discovery import DeployedState
from dcnios.deploy.history import DRY_RUN
from dcnios.deploy.plan import steps
from dcnios.deploy.plan.drift import by_identifier, drift
from dcnios.deploy.plan.steps import Plan, RunState, Step
from dcnios.deploy.state import Live, Queue, Watch
from dcnios.flow import marks
from dcnios.flow.components import empty_group, nested, point
from dcnios.flow.definition import Definition, Group, call_comments
from dcnios.flow.links import Link, innermost, is_entrance, is_port, port_node
from dcnios.log import timed
from dcnios.nifi.api import Nifi, runnables
from dcnios.nifi.client import Json, Unreachable

_NAME = "Trial"
_CORNER = (-656, 240)
"""The dry run's copy is placed below the history."""


def remove(watch: Watch) -> None:
    """Remove a stopped workflow with its messages, which the caller has just counted."""
    live = watch.latest
    # A funnel cannot be stopped, and may move a message into a queue that was just emptied.
    while queues := occupied(live):
        for queue in queues:
            watch.nifi.empty_queue(queue.id)
        live = watch.recount()
    if any(group.has_services for group in live.groups.values()):
        run_state.switch_services(watch.nifi, live.id, on=False)
    watch.nifi.remove(f"/process-groups/{live.id}")


def occupied(live: Live) -> list[Queue]:
    own = (queue for group in live.groups.values() for queue in (*live.queues_of(group), *group.reports))
    return [queue for queue in (*own, *(each.queue for each in live.foreign)) if queue.count]


@contextmanager
def dry_run_copy(nifi: Nifi, workflow_id: str, wanted: Definition, names: Sequence[str]) -> Iterator[Watch]:
    """Upload a copy of these groups, and remove it afterwards.

    After an error, it is left for `remove_dry_runs`.
    """
    groups = {name: wanted.groups[name] for name in names}
    copy = replace(wanted, title=_NAME, description=DRY_RUN, groups=groups, links=[])
    watch = Watch(nifi, nifi.upload(workflow_id, _NAME, point(_CORNER), copy.snapshot()))
    yield watch
    _remove(watch)


def remove_dry_runs(nifi: Nifi, live: Live) -> None:
    """Remove the copies that an interrupted change has left."""
    for group_id in live.dry_runs:
        _remove(Watch(nifi, group_id))


def _remove(watch: Watch) -> None:
    run_state.stop(watch, watch.latest.components)
    remove(watch)


class Invalid(Exception):
    def __init__(self, faults: list[run_state.ComponentFault]) -> None:
        self.faults = faults


def note_run_state(nifi: Nifi, live: Live, state: RunState | None, trail: list[str] | None = None) -> None:
    """Save in NiFi what should run, so that the next change can finish an interrupted one.

    `trail` is where `rollback` then goes. By default, it is the trail from before the change.
    """
    own = {"trail": trail or trail_to_return_to(live), **asdict(state)} if state else None
    resume = own and {**(live.mark.resume or {}), **own}
    write_mark(nifi, live, replace(live.mark, resume=resume))


def _moving_positions(live: Live) -> dict[str, Json]:
    return dict((live.mark.resume or {}).get("positions", {}))


def trail_to_return_to(live: Live) -> list[str]:
    """Return the trail from before an unfinished change, which may already be the active deployment."""
    noted = (live.mark.resume or {}).get("trail", live.history.trail)
    return [tag for tag in noted if tag in live.history.by_tag]


def write_mark(nifi: Nifi, live: Live, mark: marks.WorkflowMark) -> None:
    nifi.update(
        f"/process-groups/{live.id}", {"comments": marks.comment(marks.description(live.comments), mark)}
    )


class Execution:
    """This class carries out a plan.

    After an error nothing is restarted, since a half-wired flow could lose messages.
    """

    def __init__(
        self, deployed: DeployedState, wanted: Definition, drop_data: bool, notify: Callable[[str], None]
    ) -> None:
        self._deployed = deployed
        self._nifi = deployed.nifi
        self._wanted = wanted
        self._drop_data = drop_data
        self._notify = notify
        self.is_in_dry_run = False
        """While this is true, the flow itself is untouched."""
        self._watch = deployed.watch
        self._id = deployed.watch.id if deployed.watch else ""
        groups = deployed.live.groups if deployed.live else {}
        self._ids = {name: group.id for name, group in groups.items()}
        """These are the groups' ids. A call's port has no group, so it has its own id here."""
        calls = deployed.live.calls if deployed.live else {}
        self._holders = {"": self._id} | {name: call.id for name, call in calls.items()}

    @property
    def watch(self) -> Watch:
        """Return a watch of the flow as it is after the steps so far."""
        self._watch = self._watch or Watch(self._nifi, self._id)
        return self._watch

    @property
    def has_workflow(self) -> bool:
        return bool(self._id)

    def run(self, plan: Plan) -> None:
        unchecked = plan.verified(self._wanted) if self._drop_data else []
        for step in plan.steps:
            if unchecked and isinstance(step, steps.Drain | steps.RemoveForeignConnections):
                self._dry_run(unchecked)
                unchecked = []
            with timed(steps.label(step)):
                self._take(step)
        if plan.steps and self._deployed.live:
            update_captions(self._nifi, self.watch.latest, self._wanted)

    def _take(self, step: Step) -> None:
        if isinstance(step, steps.Drain | steps.RemoveForeignConnections):
            self._clear_way(step)
        elif isinstance(step, steps.Stop | steps.Rewind | steps.Verify):
            self._operate(step)
        elif isinstance(step, steps.AddSecrets):
            values = {name: self._wanted.secrets[name] for name in step.names}
            self._nifi.set_parameters(self._deployed.context_id, values)
        else:
            self._watch = None
            self._edit(step)

    @timed("The dry run")
    def _dry_run(self, names: Sequence[str]) -> None:
        """Have NiFi validate the new groups first, since an undo would not bring back discarded messages."""
        self.is_in_dry_run = True
        with dry_run_copy(self._nifi, self._id, self._wanted, names) as copy:
            faults = faults_in(copy, names)
        if faults:
            raise Invalid(faults)
        self.is_in_dry_run = False

    def _clear_way(self, step: steps.Drain | steps.RemoveForeignConnections) -> None:
        try:
            if isinstance(step, steps.Drain):
                drain(self.watch, step, self._drop_data, self._notify)
            else:
                remove_foreign_connections(self.watch, self._drop_data, self._notify)
                self._watch = None
        except Undrained:
            self._watch = None  # It is older than the mark that says what to start again.
            raise

    def _operate(self, step: steps.Stop | steps.Rewind | steps.Verify) -> None:
        if isinstance(step, steps.Rewind):
            rewind(self.watch, step)
        elif isinstance(step, steps.Stop):
            run_state.wind_down(self.watch, list(map(self.watch.look().groups.__getitem__, step.groups)))
        elif faults := faults_in(self.watch, step.groups):
            raise Invalid(faults)

    def _edit(self, step: Step) -> None:
        nifi, wanted, live = self._nifi, self._wanted, self._deployed.live
        if live is None:
            # It is marked as unfinished until it has been verified and recorded.
            snapshot = replace(wanted, mark=replace(wanted.mark, resume=asdict(RunState((), ())))).snapshot()
            root = self._deployed.root
            self._id = nifi.upload(root.id, wanted.title, root.free_spot, snapshot)
            return
        match step:
            case steps.Disconnect(link):
                nifi.remove(f"/connections/{live.links[link].id}")
            case steps.Remove(name):
                self._disable_services(name, live)
                for queue in live.groups[name].reports:
                    nifi.empty_queue(queue.id)
                nifi.remove(self._path(name, live.groups[name].mark))
            case steps.Add(name):
                self._ids[name] = self._add(wanted.groups[name])
            case steps.Replace(name):
                position = _moving_positions(live).get(name) or position_to_hand_over(
                    nifi, live.groups[name], wanted.groups[name].contents
                )
                if position:
                    self._note_position(name, position)
                self._replace(name, live)
                if position and keeper_in(wanted.groups[name].contents):
                    write_position(Watch(nifi, self._id), name, position)
                if position:
                    self._note_position(name, None)
            case steps.Connect(link):
                source = self._port(link.source, link.source_port)
                ends = {"source": source, "destination": self._port(link.target, link.target_port)}
                path = f"/process-groups/{self._holders[wanted.holder(link)]}/connections"
                nifi.create(path, {**ends, **self._link_settings(link)})
            case steps.Annotate(name, move):
                group = wanted.groups[name]
                changes: Json = {} if is_port(group.mark) else {"name": name, "comments": group.comments}
                nifi.update(self._path(name, group.mark), {**changes, **self._place(name, move)})
            case steps.AddCall(call):
                empty = {
                    **empty_group(call, call),
                    "comments": call_comments(call),
                    **self._place(call, True),
                }
                self._holders[call] = nifi.add_group(self._holders[innermost(wanted.calls[call])], empty)
            case steps.RemoveCall(call):
                nifi.remove(f"/process-groups/{self._holders[call]}")
            case steps.AnnotateCall(call, move):
                nifi.update(
                    f"/process-groups/{self._holders[call]}", {"name": call, **self._place(call, move)}
                )
            case steps.Tune(link, _, only_bends):
                settings = self._bends(link) if only_bends else self._link_settings(link)
                nifi.update(f"/connections/{live.links[link].id}", settings)
            case steps.Retitle():
                nifi.update(f"/process-groups/{live.id}", {"name": wanted.title})

    def _add(self, group: Group) -> str:
        holder, position = self._holders[innermost(group.mark.within)], self._wanted.position(group.name)
        if not is_port(group.mark):
            return self._nifi.upload(holder, group.name, position, self._wanted.snapshot_of(group.name))
        port = {"name": port_node(group.name).name, "comments": group.comments, "position": position}
        return str(self._nifi.create(f"/process-groups/{holder}/{_ports(group.name)}", port)["id"])

    def _replace(self, name: str, live: Live) -> None:
        if is_port((group := self._wanted.groups[name]).mark):
            path = self._path(name, group.mark)
            self._nifi.update(path, {"name": port_node(name).name, "comments": group.comments})
            if live.groups[name].components[0].state == "Disabled":
                self._nifi.set_run_status(path, "STOPPED")
            return
        # NiFi would do it, but does not wait for a service that never came up.
        self._disable_services(name, live)
        kept = by_identifier(group.contents, "connections")
        for queue in live.groups[name].reports:
            if not (queue.is_standing and queue.identifier in kept):
                self._nifi.empty_queue(queue.id)
        # NiFi would keep any other context, and add our parameters to it without their values.
        for each in nested(live.groups[name].contents):
            if each.get("parameterContextName") != self._wanted.mark.context:
                context = {"parameterContext": {"id": self._deployed.context_id}}
                self._nifi.update(f"/process-groups/{each['instanceIdentifier']}", context)
        snapshot = self._wanted.snapshot_of(name, applied=False)
        snapshot["flowContents"]["position"] = live.groups[name].contents["position"]
        try:
            replace_group(self._nifi, self._ids[name], live.groups[name].contents, snapshot)
        except Unreachable:
            if any(drift(self._wanted.groups[name], self._nifi.download(self._ids[name]))):
                raise

    def _note_position(self, name: str, position: Json | None) -> None:
        """Keep a position in the mark while no processor has it, since the change may be cut off."""
        live = Watch(self._nifi, self._id).look()
        positions = {key: each for key, each in {**_moving_positions(live), name: position}.items() if each}
        resume = {**(live.mark.resume or {}), "positions": positions}
        write_mark(self._nifi, live, replace(live.mark, resume=resume))

    def _disable_services(self, name: str, live: Live) -> None:
        if live.groups[name].has_services:
            run_state.switch_services(self._nifi, self._ids[name], on=False)

    def _path(self, name: str, mark: marks.StepMark) -> str:
        return f"/{_ports(name) if is_port(mark) else 'process-groups'}/{self._ids[name]}"

    def _place(self, name: str, move: bool) -> Json:
        return {"position": self._wanted.position(name)} if move else {}

    def _port(self, group: str, name: str) -> Json:
        if is_port(mark := self._wanted.groups[group].mark):
            ids = {"id": self._ids[group], "groupId": self._holders[innermost(mark.within)]}
            return {**ids, "type": port_node(group).reference()["type"]}
        components = (entity["component"] for entity in runnables(self._nifi.canvas(self._ids[group])))
        port = next(each for each in components if each["name"] == name and each["type"].endswith("_PORT"))
        return {"id": port["id"], "groupId": self._ids[group], "type": port["type"]}

    def _link_settings(self, link: Link) -> Json:
        return {"name": self._wanted.label(link), **self._bends(link), **self._wanted.link_settings(link)}

    def _bends(self, link: Link) -> Json:
        return {"bends": self._wanted.bends(link), "labelIndex": 0}


def faults_in(watch: Watch, names: Sequence[str]) -> list[run_state.ComponentFault]:
    groups = list(map(watch.look().groups.__getitem__, names))
    # A port is valid only once it is connected.
    processors = [each for group in groups for each in group.processors if not each.running]
    return run_state.located(groups, run_state.find_faults(watch, processors))


def _ports(step: str) -> str:
    return "input-ports" if is_entrance(step) else "output-ports"
