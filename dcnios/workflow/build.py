"""This module turns a Workflow into the flow definition for one NiFi. It sends no requests."""

from collections.abc import Sequence
from dataclasses import replace

from dcnios.flow.alarm import keep_parked_in_order
from dcnios.flow.definition import Definition, Group, digest
from dcnios.flow.group import EMPTIED, ERROR, IN, OUT, StepContext, StepGroup
from dcnios.flow.latecomers import note_origin
from dcnios.flow.links import Link, is_entrance
from dcnios.flow.marks import StepMark, WorkflowMark
from dcnios.flow.outline import Key, Outline, connection_label
from dcnios.flow.schedule import Schedule
from dcnios.flow.target import Target
from dcnios.flow.text import short_hash
from dcnios.flow.undoing import Undo, add_stamps, add_undoing
from dcnios.workflow.keys import LOCAL
from dcnios.workflow.model import (
    AlterationKind,
    Connection,
    Content,
    Element,
    Identity,
    Role,
    SourceKind,
    Step,
    Trait,
    Workflow,
)
from dcnios.workflow.subworkflows import Boundary
from dcnios.workflow.wiring import Reachability, contents_of, links_between, links_of

ATTEMPTS_WITH_ERROR_LINK = 3


def spread_steps(element: Element) -> set[str]:
    """Name the steps whose input a cluster balances among its nodes.

    Balancing sends messages over the network, so it is repeated only after a step that gathers them.
    """
    chosen, is_spread = set(), False
    for step in element.steps:
        if _is_single(step):
            is_spread = False
        elif not is_spread and _gives_up_order(element, step) and not stays_with_its_file(element, step):
            chosen.add(step.name)
            is_spread = True
        if Trait.SPLITS in step.kind.traits:  # One large input has all of its parts on one node.
            is_spread = False
    return chosen


def stays_with_its_file(element: Element, step: Step) -> bool:
    """Return whether a step must run on the node that took the file, since only that one can archive it."""
    return (
        isinstance(element.kind, SourceKind) and element.kind.claims_on_disk and step.rejects_to is not None
    )


def _is_single(step: Step) -> bool:
    return step.kind.is_serial or any(each.node == "PRIMARY" for each in step.schedules.values())


def _gives_up_order(element: Element, step: Step) -> bool:
    instances = [element.instances, *(each.instances for each in step.schedules.values())]
    has_work = step.kind.role is not Role.SOURCE and bool(step.kind.components)
    return has_work and any((each or 1) > 1 for each in instances)


def title(identity: Identity) -> str:
    names = identity.element_names
    name = identity.name or ", ".join(names[:3]) + (", …" if len(names) > 3 else "")
    return f"{name} ({identity.environment})" if identity.environment else name


def new_mark(identity: Identity, taken: frozenset[str] = frozenset()) -> WorkflowMark:
    """Return the mark of a new deployment. `taken` are the keys of the NiFi's other deployments."""
    key = f"{title(identity)} {short_hash(repr((identity.name, identity.environment)))[:6]}"
    while key in taken:
        key += "+"
    return WorkflowMark(key, identity.name, identity.environment)


def build(workflow: Workflow, target: Target, mark: WorkflowMark) -> Definition:
    links = links_of(workflow.elements, workflow.connections)
    exits = {(link.source, link.source_port) for link in links}
    error_linked = {connection.source for connection in workflow.connections if connection.on_error}
    entrances = {(link.target, link.target_port) for link in links}
    gets = contents_of([step for element in workflow.elements for step in element.groups], links)
    ordered = _ordered_steps(workflow.elements, links)
    between = list(links_between(workflow.elements, workflow.connections))
    named = [(link, each) for link, each in between if each.link or each.port != IN]
    to_undo = _to_undo(workflow.elements, links, mark.key, target)
    groups = {}
    for element in workflow.elements:
        attempts = element.attempts or (ATTEMPTS_WITH_ERROR_LINK if element.name in error_linked else None)
        for order, step in enumerate(element.groups):
            surroundings = StepContext(
                workflow=mark.key,
                element=element.name,
                takes_input=step.kind.role is not Role.SOURCE,
                passes_on=(step.name, OUT) in exits
                or (
                    step.kind.role is not Role.DESTINATION
                    and order < len(element.steps)
                    and step.kind.can_send
                ),
                has_error_link=(step.name, ERROR) in exits,
                is_error_linked=element.name in error_linked,
                attempts=attempts,
                gets_records=gets[step.name] is Content.RECORDS,
                reports_emptied=(step.name, EMPTIED) in exits,
                hears_of_emptied=(step.name, EMPTIED) in entrances,
                ordered=step.name in ordered,
                is_destination=step.kind.role is Role.DESTINATION,
                statuses=element.statuses,
                links=frozenset(c.link for k, c in named if c.link and k.source == step.name),
                entrances=frozenset(c.port for k, c in named if c.port != IN and k.target == step.name),
                is_followed=(step.name, OUT) in exits,
                pause=element.pause if step.name == element.name else None,
                is_scheduled=element.is_parallel or bool(step.schedules),
                is_private=workflow.identity.login.get("endpoint") == LOCAL,
            )
            group = step.kind.group_type(step.name, target, surroundings)
            groups[step.name] = build_step(element, order, group, to_undo[step.name])
    description = "A DCNiOS workflow. Change it in its file: `dcnios-cli apply` undoes edits made here."
    limits = {link: each.queue for link, each in between if each.queue}
    return Definition(title(workflow.identity), description, mark, groups, links, limits)


def outline_of(workflow: Workflow, target: Target) -> Outline:
    def kept(key: Key) -> Key:
        return replace(key, text=short_hash(target.fingerprint(key.text))) if key.is_secret else key

    elements = {e.name: {path: kept(key) for path, key in e.keys.items()} for e in workflow.elements}
    conditions = {_label(each): each.when.text for each in workflow.connections if each.when}
    queues = {_label(each): str(each.queue) for each in workflow.connections if each.queue}
    return Outline(elements, conditions, queues)


def _label(each: Connection) -> str:
    return connection_label(each.source, each.target, each.on_error, each.link, each.port * (each.port != IN))


def _ordered_steps(elements: Sequence[Element], links: Sequence[Link]) -> set[str]:
    """Name the ordered destinations, and the steps before them unless their element gives up order."""
    reachability = Reachability([step for element in elements for step in element.groups], links)
    destinations = {e.name for e in elements if e.is_ordered}
    willing = (s for e in elements if e.ordered is not False and not e.is_parallel for s in e.groups)
    return destinations | {
        step.name
        for step in willing
        if any(each.name in destinations for each in reachability.downstream(step))
    }


def _undo_jobs(step: Step, workflow: str, target: Target) -> Sequence[Undo]:
    kind = step.kind
    return kind.undo_jobs(step.settings, workflow, target) if isinstance(kind, AlterationKind) else ()


def _to_undo(
    elements: Sequence[Element], links: Sequence[Link], workflow: str, target: Target
) -> dict[str, list[Undo]]:
    """Return, for each step, the jobs of the steps before it."""
    steps = [step for element in elements for step in element.groups]
    reachability, found = Reachability(steps, links), {step.name: list[Undo]() for step in steps}
    for step in steps:
        for job in _undo_jobs(step, workflow, target):
            # A file's archive has no message of its own to give up.
            for later in (each for each in reachability.downstream(step) if each.name != step.rejects_to):
                found[later.name].append(job)
    return found


def build_step(element: Element, order: int, group: StepGroup, to_undo: Sequence[Undo] = ()) -> Group:
    """Fill the group of one of an element's steps."""
    step = element.groups[order]
    add_stamps(group, _undo_jobs(step, group.surroundings.workflow, group.target))
    step.kind.build(step.settings, group)
    group.close()
    add_undoing(group, to_undo)
    if element.instances and not step.kind.is_serial:
        for name in group.nodes.keys() & step.kind.components.values():
            group.nodes[name].settings |= Schedule(instances=element.instances).timing()
    stays = group.target.is_cluster and stays_with_its_file(element, step)
    for name, schedule in step.schedules.items():
        group.schedule(name, replace(schedule, node=None) if stays else schedule)
    if group.target.is_cluster and step.name in spread_steps(element) and not group.surroundings.pause:
        group.spread_input()
    if group.surroundings.ordered and group.surroundings.takes_input:
        keep_parked_in_order(group)
    elif group.surroundings.ordered and group.target.is_cluster:
        note_origin(group, OUT)
    contents = group.contents()
    aliases = {alias: name for alias, name in step.kind.components.items() if alias != name}
    kind = step.kind
    # The conditions on a call's connections are its caller's.
    is_outside = order > 0 and isinstance(element.kind, Boundary) and not is_entrance(element.name)
    within = list(element.within[:-1] if is_outside else element.within)
    own = (effect_of(step), digest(contents), aliases, step.name, within)
    mark = StepMark(element.name, kind.role, kind.name, order, *own)
    description = kind.describe(step.settings)
    return Group(
        step.name,
        description,
        mark,
        contents,
        group.secrets,
        group.missing_bundles(),
        group.uses_sidecar,
        group.external_services,
    )


def effect_of(step: Step) -> str:
    return (
        short_hash(step.kind.name + step.kind.effect(step.settings))
        if isinstance(step.kind, AlterationKind)
        else ""
    )
