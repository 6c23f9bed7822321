"""Carries out a plan."""

from collections.abc import Callable
from dataclasses import asdict, replace

from dcnios.deploy import runstate, steps
from dcnios.deploy.drain import Undrained, drain, rewind
from dcnios.deploy.drift import drift
from dcnios.deploy.finding import Root
from dcnios.deploy.live import Live, Watch
from dcnios.deploy.plan import current_run_state
from dcnios.deploy.steps import Plan, RunState, Step
from dcnios.flow import marks
from dcnios.flow.components import queue_settings
from dcnios.flow.definition import Definition, Link
from dcnios.nifi.api import Nifi, runnables
from dcnios.nifi.client import Json
from dcnios.nifi.errors import Unreachable


def note_run_state(nifi: Nifi, live: Live, state: RunState | None) -> None:
    """Kept in NiFi while an apply is under way, so that the next one can finish an interrupted job."""
    _write_mark(nifi, live, replace(live.mark, resume=asdict(state) if state else None))


def note_resources(watch: Watch, records: list[marks.ResourceRecord]) -> Watch:
    live = watch.look()
    if records == live.mark.resources:
        return watch
    _write_mark(watch.nifi, live, replace(live.mark, resources=records))
    return Watch(watch.nifi, watch.id)


def _write_mark(nifi: Nifi, live: Live, mark: marks.WorkflowMark) -> None:
    nifi.update(
        f"/process-groups/{live.id}", {"comments": marks.comment(marks.description(live.comments), mark)}
    )


class Execution:
    def __init__(
        self, nifi: Nifi, wanted: Definition, root: Root, context: str, tell: Callable[[str], None]
    ) -> None:
        self._nifi = nifi
        self._wanted = wanted
        self._root = root
        self._context = context
        self._tell = tell
        self._ids: dict[str, str] = {}

    def create(self, plan: Plan) -> Watch:
        group = ""
        for step in plan.steps:
            if isinstance(step, steps.Create):
                wanted = self._wanted
                group = self._nifi.upload(
                    self._root.id, wanted.title, self._root.free_spot, wanted.snapshot()
                )
            else:
                self._change_secrets(step)
        return Watch(self._nifi, group)

    def update(self, plan: Plan, watch: Watch, drop_data: bool) -> Watch:
        """After a fault, what was stopped stays so: a half-wired flow could lose messages."""
        live = watch.look()
        before = current_run_state(live)
        if plan.run_state:
            note_run_state(
                self._nifi, live, RunState((*{*before.running, *plan.run_state.running},), before.paused)
            )
        self._ids = {name: group.id for name, group in live.groups.items()}
        for step in plan.steps:
            if isinstance(step, steps.Drain):
                self._drain(step, watch, before, drop_data)
            else:
                self._take(step, live)
        if plan.run_state:
            try:
                runstate.restore(Watch(self._nifi, live.id), plan.run_state)
            finally:
                self._nifi.update(f"/process-groups/{live.id}", {"name": self._wanted.title})
                note_run_state(self._nifi, live, None)
        return Watch(self._nifi, live.id)

    def _drain(self, step: steps.Drain, watch: Watch, before: RunState, drop_data: bool) -> None:
        try:
            drain(watch, step, drop_data, self._tell)
        except Undrained:
            live = watch.look()
            if live.mark.resume is None:
                runstate.restore(watch, before)
                note_run_state(self._nifi, live, None)
            raise

    def _take(self, step: Step, live: Live) -> None:
        nifi, wanted = self._nifi, self._wanted
        match step:
            case steps.Disconnect(link):
                nifi.remove(f"/connections/{live.links[link].id}")
            case steps.Remove(name):
                if live.groups[name].has_services:
                    runstate.switch_services(nifi, self._ids[name], on=False)
                nifi.remove(f"/process-groups/{self._ids[name]}")
            case steps.Add(name):
                self._ids[name] = nifi.upload(live.id, name, wanted.position(name), wanted.snapshot_of(name))
            case steps.Rewind():
                rewind(Watch(nifi, live.id), step)
            case steps.Replace(name):
                self._replace(name, live)
            case steps.Connect(link):
                source = self._port(link.source, link.source_port)
                ends = {"source": source, "destination": self._port(link.target, link.target_port)}
                nifi.create(f"/process-groups/{live.id}/connections", {**ends, **self._link_settings(link)})
            case steps.Annotate(name, move):
                place = {"position": wanted.position(name)} if move else {}
                nifi.update(
                    f"/process-groups/{self._ids[name]}", {"comments": wanted.groups[name].comments, **place}
                )
            case steps.Tune(link):
                nifi.update(f"/connections/{live.links[link].id}", self._link_settings(link))
            case _:
                self._change_secrets(step)

    def _replace(self, name: str, live: Live) -> None:
        group = live.groups[name]
        runstate.wind_down(Watch(self._nifi, live.id), [group])
        if group.has_services:  # NiFi would do it, but does not wait for one that never came up.
            runstate.switch_services(self._nifi, group.id, on=False)
        try:
            self._nifi.replace(group.id, self._wanted.snapshot_of(name, applied=False))
        except Unreachable:
            if any(drift(self._wanted.groups[name], self._nifi.download(group.id))):
                raise

    def _change_secrets(self, step: Step) -> None:
        if isinstance(step, steps.AddSecrets):
            secrets = self._wanted.secrets
            self._nifi.set_parameters(self._context, {name: secrets[name] for name in step.names})
        elif isinstance(step, steps.RemoveSecrets):
            self._nifi.set_parameters(self._context, {}, removed=step.names)

    def _port(self, group: str, name: str) -> Json:
        components = (entity["component"] for entity in runnables(self._nifi.canvas(self._ids[group])))
        port = next(each for each in components if each["name"] == name and each["type"].endswith("_PORT"))
        return {"id": port["id"], "groupId": self._ids[group], "type": port["type"]}

    def _link_settings(self, link: Link) -> Json:
        return {"name": link.label, "bends": self._wanted.bends(link), "labelIndex": 0, **queue_settings()}
