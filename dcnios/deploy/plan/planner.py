"""This module decides the steps that make NiFi match a definition. It does no I/O."""

from collections.abc import Iterator, Set

from dcnios.deploy.plan import steps
from dcnios.deploy.plan.drift import drift, read_baseline
from dcnios.deploy.plan.rewiring import Rewiring
from dcnios.deploy.plan.steps import Plan, RunState, Step
from dcnios.deploy.state import Live, LiveGroup
from dcnios.errors import DcniosError
from dcnios.flow.components import nested
from dcnios.flow.definition import Definition
from dcnios.flow.links import is_entrance, is_port
from dcnios.kinds.traits import has_trait
from dcnios.workflow.model import Trait

_PERSISTENCE = "Persistence Directory"


def plan(wanted: Definition, live: Live | None, parameters: Set[str]) -> Plan:
    """`parameters` are the names in the workflow's parameter context.

    Until `Verify` has passed, nothing has been removed or started, and no message has taken a new way.
    """
    new = sorted(wanted.secrets.keys() - parameters)
    secrets: list[Step] = [steps.AddSecrets(tuple(new))] if new else []
    if live is None:
        names = tuple(wanted.groups)
        return Plan((*secrets, steps.Create(names), steps.Verify(names)), RunState((), ()))

    _refuse_moves(wanted, live)
    before, interrupted = current_run_state(live), live.mark.resume is not None
    replaced = list(_replacements(wanted, live))
    renewed = {step.group for step in replaced}
    rewiring = Rewiring(wanted, live, renewed, set(before.running))
    added = [name for name in wanted.groups if name not in live.groups]
    connected = [link for link in wanted.links if link not in live.links]
    is_reshaped = bool(added or connected or rewiring.removed_groups or rewiring.removed_links)
    # An earlier release drew no labels, and left no room for them.
    is_reshaped |= bool(replaced) and not live.captions
    checked = tuple(name for name in wanted.groups if interrupted or name in renewed or name in added)
    tunings = list(_tunings(wanted, live, is_reshaped))
    # Of a connection to a running output port, NiFi changes only the bends.
    targets = (each.link.target for each in tunings if not each.only_bends)
    stopped = renewed | {n for n in targets if is_port(live.groups[n].mark) and not is_entrance(n)}
    changes: list[Step] = [
        *secrets,
        *rewiring.drain(),
        *(
            [steps.RemoveForeignConnections(tuple(each.label for each in live.foreign))]
            if live.foreign
            else []
        ),
        *([steps.Stop(tuple(sorted(stopped)))] if stopped else []),
        *map(steps.Disconnect, rewiring.removed_links),
        *(steps.AddCall(call) for call in wanted.calls if call not in live.calls),
        *map(steps.Add, added),
        *rewiring.rewinds,
        *replaced,
        *([steps.Verify(checked)] if checked else []),
        *rewiring.readmissions,
        *map(steps.Remove, rewiring.removed_groups),
        *_call_changes(wanted, live, is_reshaped),
        *_annotations(wanted, live, renewed, is_reshaped),
        *map(steps.Connect, connected),
        *tunings,
    ]
    if wanted.title != live.title and (changes or live.mark.name):
        changes.append(steps.Retitle(live.title))
    run_state = _run_state(wanted, live, before) if changes or interrupted else None
    losses = (*rewiring.losses(), *(() if interrupted else _lost_caches(live, renewed)))
    return Plan(tuple(changes), run_state, losses, tuple(rewiring.leaving()), interrupted)


def _lost_caches(live: Live, replaced: Set[str]) -> Iterator[str]:
    """A replace restarts a group's services, and a cache server keeps its entries in memory by default."""
    for name in sorted(replaced):
        for service in (
            each for group in nested(live.groups[name].contents) for each in group["controllerServices"]
        ):
            if service["type"].endswith("CacheServer") and not service["properties"].get(_PERSISTENCE):
                yield (
                    f"the entries of the cache server '{service['name']}' in '{name}', which must restart "
                    f"(with a '{_PERSISTENCE}', it keeps later ones)"
                )


def _refuse_moves(wanted: Definition, live: Live) -> None:
    for name, group in wanted.groups.items():
        if name in live.groups and live.groups[name].mark.within != group.mark.within:
            raise DcniosError(f"'{name}' cannot keep its name and move to another file. Rename it.")


def _call_changes(wanted: Definition, live: Live, rearrange: bool) -> Iterator[Step]:
    for name, call in reversed(list(live.calls.items())):
        if name in wanted.calls:
            move = rearrange and call.contents["position"] != wanted.position(name)
            renamed = call.contents["name"] if call.contents["name"] != name else None
            if move or renamed:
                yield steps.AnnotateCall(name, move, renamed)
        elif not call.has_foreign_components:
            yield steps.RemoveCall(name)


def _replacements(wanted: Definition, live: Live) -> Iterator[steps.Replace]:
    baseline = read_baseline(live.history.mark.baseline)
    for name, group in wanted.groups.items():
        if name not in live.groups:
            continue
        if live.groups[name].mark.digest != group.mark.digest:
            yield steps.Replace(name, None)
            continue
        edits = set(drift(group, live.groups[name].contents, baseline))
        if group.secrets and live.groups[name].contents.get("parameterContextName") != wanted.mark.context:
            edits.add("the parameter context of its group was changed")
        if edits:
            yield steps.Replace(name, tuple(sorted(edits)))


def _annotations(wanted: Definition, live: Live, replaced: Set[str], rearrange: bool) -> Iterator[Step]:
    """Boxes stay where the user dragged them, unless the flow's shape changes."""
    for name, group in wanted.groups.items():
        if now := live.groups.get(name):
            move = rearrange and now.contents["position"] != wanted.position(name)
            renamed = now.contents["name"] if now.contents["name"] != name else None
            is_outdated = name in replaced or now.contents["comments"] != group.comments
            # NiFi changes a port's comments only while it is stopped, so they come with its replacement.
            if move or renamed or (is_outdated and not is_port(group.mark)):
                yield steps.Annotate(name, move, renamed)


def _tunings(wanted: Definition, live: Live, rearrange: bool) -> Iterator[steps.Tune]:
    for link in wanted.links:
        if queue := live.links.get(link):
            settings = wanted.link_settings(link)
            edited = tuple(key for key, value in settings.items() if queue.definition.get(key) != value)
            move = rearrange and queue.definition["bends"] != wanted.bends(link)
            is_sound = not edited and queue.name == wanted.label(link)
            if move or not is_sound:
                yield steps.Tune(link, edited, only_bends=is_sound)


def current_run_state(live: Live) -> RunState:
    if live.mark.resume is not None:
        return RunState(tuple(live.mark.resume["running"]), tuple(live.mark.resume["paused"]))
    running = [group for group in live.groups.values() if group.running]
    paused = (key for group in running for key in paused_in(group))
    return RunState(tuple(sorted(g.name for g in running)), tuple(sorted(paused)))


def paused_in(group: LiveGroup) -> list[str]:
    """Identify the components that stay stopped while the rest of their group runs."""
    own = [each for each in group.components if not each.is_idle]
    if not has_trait(group.mark, Trait.IMPORTED):
        return [each.identifier for each in own if each.state == "Stopped"]
    # Copies of a nested group share their identifiers. Before an adoption, what is invalid did not run.
    return [c.id for c in own if c.state == "Stopped" or (not c.running and not group.mark.digest)]


def _run_state(wanted: Definition, live: Live, before: RunState) -> RunState:
    """A new step runs if its element does, and a new element if anything does."""
    running = set(before.running)

    def runs(name: str, element: str) -> bool:
        if name in live.groups or name in running:
            return name in running
        siblings = [group.name for group in live.elements.get(element, ())]
        return any(sibling in running for sibling in siblings) if siblings else bool(running)

    chosen = (name for name, group in wanted.groups.items() if runs(name, group.mark.element))
    return RunState(tuple(sorted(chosen)), before.paused)
