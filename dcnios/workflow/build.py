"""Turns a Workflow into the flow definition for one NiFi. No I/O."""

from collections import defaultdict
from collections.abc import Iterator
from graphlib import TopologicalSorter
from itertools import pairwise

from dcnios.flow.definition import Definition, Group, Link, digest
from dcnios.flow.group import ERROR, IN, OUT, REJECTED, StepGroup, Surroundings
from dcnios.flow.marks import StepMark, WorkflowMark
from dcnios.flow.target import Target
from dcnios.flow.text import short_hash
from dcnios.workflow.model import Element, Identity, Role, Step, Workflow

ATTEMPTS_WITH_ERROR_LINK = 3


def title(identity: Identity) -> str:
    names = identity.element_names
    name = identity.name or ", ".join(names[:3]) + (", …" if len(names) > 3 else "")
    return f"{name} ({identity.environment})" if identity.environment else name


def new_mark(identity: Identity, taken: frozenset[str] = frozenset()) -> WorkflowMark:
    """`taken` are the keys of the NiFi's other deployments."""
    key = f"{title(identity)} {short_hash(repr((identity.name, identity.environment)))[:6]}"
    while key in taken:
        key += "+"
    return WorkflowMark(key, identity.name, identity.environment)


def build(workflow: Workflow, target: Target, mark: WorkflowMark) -> Definition:
    links = list(_links(workflow))
    exits = {(link.source, link.source_port) for link in links}
    error_linked = {connection.source for connection in workflow.connections if connection.on_error}
    gets_records = _steps_that_get_records(workflow, links)
    groups = {}
    for element in workflow.elements:
        attempts = element.attempts or (ATTEMPTS_WITH_ERROR_LINK if element.name in error_linked else None)
        for order, step in enumerate(element.steps):
            surroundings = Surroundings(
                workflow=mark.key,
                element=element.name,
                takes_input=step.kind.role is not Role.SOURCE,
                passes_on=step.kind.role is not Role.DESTINATION or (step.name, OUT) in exits,
                has_error_link=(step.name, ERROR) in exits,
                attempts=attempts,
                gets_records=step.name in gets_records,
            )
            groups[step.name] = _group(element, order, step.kind.group_type(step.name, target, surroundings))
    description = "A DCNiOS workflow. Change it in its file: `dcnios-cli apply` undoes edits made here."
    return Definition(title(workflow.identity), description, mark, groups, links)


def _group(element: Element, order: int, group: StepGroup) -> Group:
    step = element.steps[order]
    step.kind.build(step.settings, group)
    group.close()
    for name, schedule in step.schedules.items():
        group.schedule(name, schedule)
    contents = group.contents()
    aliases = {alias: name for alias, name in step.kind.components.items() if alias != name}
    kind = step.kind
    mark = StepMark(element.name, kind.role, kind.name, order, _effect(step), digest(contents), aliases)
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


def _effect(step: Step) -> str:
    return (
        short_hash(step.kind.name + step.kind.effect(step.settings))
        if step.kind.role is Role.ALTERATION
        else ""
    )


def _links(workflow: Workflow) -> Iterator[Link]:
    steps = {element.name: element.steps for element in workflow.elements}
    for chain in steps.values():
        yield from (Link(before.name, OUT, after.name, IN) for before, after in pairwise(chain))
        yield from (Link(step.name, ERROR, step.rejects_to, REJECTED) for step in chain if step.rejects_to)
    for connection in sorted(workflow.connections, key=lambda connection: connection.on_error):
        chain, entrance = steps[connection.source], steps[connection.target][0].name
        if connection.on_error:
            yield from (Link(step.name, ERROR, entrance, IN) for step in chain if step.kind.can_fail)
        else:
            yield Link(chain[-1].name, OUT, entrance, IN)


def _steps_that_get_records(workflow: Workflow, links: list[Link]) -> set[str]:
    kinds = {step.name: step.kind for element in workflow.elements for step in element.steps}
    incoming = defaultdict(list)
    for link in links:
        if link.target_port == IN:
            incoming[link.target].append(link)
    found: set[str] = set()

    def carries_records(link: Link) -> bool:
        gets = link.source in found
        return kinds[link.source].gives_records(gets) if link.source_port == OUT else gets

    for name in TopologicalSorter({n: [link.source for link in incoming[n]] for n in kinds}).static_order():
        if incoming[name] and all(map(carries_records, incoming[name])):
            found.add(name)
    return found
