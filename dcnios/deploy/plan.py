"""Decides the steps that make NiFi match a definition. No I/O."""

from collections.abc import Iterator, Set

from dcnios.deploy import steps
from dcnios.deploy.drift import drift
from dcnios.deploy.live import Live
from dcnios.deploy.rewiring import Rewiring
from dcnios.deploy.steps import Plan, RunState, Step
from dcnios.flow.components import queue_settings
from dcnios.flow.definition import Definition


def plan(wanted: Definition, live: Live | None, parameters: Set[str]) -> Plan:
    """`parameters` are the names in the workflow's parameter context."""
    new, unused = sorted(wanted.secrets.keys() - parameters), sorted(parameters - wanted.secrets.keys())
    first: list[Step] = [steps.AddSecrets(tuple(new))] if new else []
    last: list[Step] = [steps.RemoveSecrets(tuple(unused))] if unused else []
    if live is None:
        return Plan((*first, steps.Create(tuple(wanted.groups)), *last), None)

    replaced = list(_replacements(wanted, live))
    rewiring = Rewiring(wanted, live, {step.group for step in replaced})
    added = [name for name in wanted.groups if name not in live.groups]
    structure: list[Step] = [
        *(steps.Disconnect(link) for link in rewiring.removed_links),
        *(steps.Remove(name) for name in rewiring.removed_groups),
        *(steps.Add(name) for name in added),
    ]
    connected = [steps.Connect(link) for link in wanted.links if link not in live.links]
    changes = [*rewiring.drain(), *structure, *rewiring.rewinds, *replaced, *connected]
    touches = _touches(
        wanted, live, {step.group for step in replaced}, rearrange=bool(structure or connected)
    )
    interrupted = live.mark.resume is not None
    run_state = _run_state(wanted, live) if changes or interrupted else None
    return Plan((*first, *changes, *touches, *last), run_state, tuple(rewiring.losses()))


def _replacements(wanted: Definition, live: Live) -> Iterator[steps.Replace]:
    for name, group in wanted.groups.items():
        if name not in live.groups:
            continue
        if live.groups[name].mark.digest != group.mark.digest:
            yield steps.Replace(name, ())
        elif edits := sorted(drift(group, live.groups[name].contents)):
            yield steps.Replace(name, tuple(edits))


def _touches(wanted: Definition, live: Live, replaced: Set[str], rearrange: bool) -> Iterator[Step]:
    """Boxes stay where the user dragged them, unless the flow's shape changes."""
    for name, group in wanted.groups.items():
        if now := live.groups.get(name):
            move = rearrange and now.contents["position"] != wanted.position(name)
            if move or name in replaced or now.contents["comments"] != group.comments:
                yield steps.Annotate(name, move)
    for link in wanted.links:
        if queue := live.links.get(link):
            retuned = any(queue.definition.get(key) != value for key, value in queue_settings().items())
            if retuned or (rearrange and queue.definition["bends"] != wanted.bends(link)):
                yield steps.Tune(link)


def current_run_state(live: Live) -> RunState:
    if live.mark.resume is not None:
        return RunState(tuple(live.mark.resume["running"]), tuple(live.mark.resume["paused"]))
    running = [group for group in live.groups.values() if group.running]
    paused = [c for group in running for c in group.components if c.state == "Stopped" and not c.is_idle]
    return RunState(tuple(sorted(g.name for g in running)), tuple(sorted(c.identifier for c in paused)))


def _run_state(wanted: Definition, live: Live) -> RunState:
    """A new step runs if its element does, and a new element if anything does."""
    before = current_run_state(live)

    def runs(name: str, element: str) -> bool:
        if name in live.groups or name in before.running:
            return name in before.running
        siblings = [group.name for group in live.elements.get(element, ())]
        return any(sibling in before.running for sibling in siblings) if siblings else bool(before.running)

    running = (name for name, group in wanted.groups.items() if runs(name, group.mark.element))
    return RunState(tuple(sorted(running)), before.paused)
