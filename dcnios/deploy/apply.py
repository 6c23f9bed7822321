"""`apply`: read, decide, act."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from dcnios.deploy import finding, resources, runstate
from dcnios.deploy.connect import read_target
from dcnios.deploy.drain import Undrained
from dcnios.deploy.execute import Execution, note_resources
from dcnios.deploy.live import Watch
from dcnios.deploy.plan import plan
from dcnios.deploy.steps import Plan
from dcnios.errors import DcniosError
from dcnios.flow.definition import CONTEXT_DESCRIPTION, Definition
from dcnios.flow.marks import WorkflowMark
from dcnios.flow.target import Target, component_types
from dcnios.local.instance import LocalNifi
from dcnios.local.progress import Progress
from dcnios.nifi.api import Nifi
from dcnios.nifi.client import Json
from dcnios.workflow.build import build, new_mark
from dcnios.workflow.keys import LOCAL
from dcnios.workflow.model import Role, Step, Workflow
from dcnios.workflow.resources import Survey


@dataclass(frozen=True)
class Applied:
    plan: Plan
    watch: Watch
    changed: bool
    """Whether anything was, in NiFi or outside it."""


def apply(
    nifi: Nifi,
    workflow: Workflow,
    drop_data: bool,
    report: Callable[[str], None],
    tell: Callable[[str], None],
) -> Applied:
    """Outside NiFi, it adds first and removes last. `report` gets those changes as they are made."""
    root = finding.read_root(nifi)
    deployment = finding.find(nifi, root, workflow.identity)
    _refuse_second_consumer(workflow, root)
    mark = replace(deployment.mark, resume=None) if deployment else new_mark(workflow.identity, root.keys)
    target = _equipped_target(nifi, workflow, mark, tell)
    workflow = _prepared(workflow)
    outside = resources.Outside(resources.owner_of(mark, root), report, tell)
    surveys = resources.survey_set_up(workflow, outside.owner)

    context = find_context(nifi, mark) or _create_context(nifi, mark)
    target = replace(target, deployment=context["id"])
    watch = Watch(nifi, deployment.id) if deployment else None
    parameters = {entry["parameter"]["name"] for entry in context.get("parameters") or []}

    def decide() -> tuple[Definition, Plan]:
        recorded = replace(mark, resources=resources.records_of(surveys))
        wanted = build(resources.completed(workflow, surveys), target, recorded)
        return wanted, plan(wanted, watch.look() if watch else None, parameters)

    wanted, decided = decide()
    if decided.losses and not drop_data:
        raise Undrained(list(decided.losses))
    watch = _set_up(outside, surveys, watch, mark)
    if outside.made:  # Only now is the address of a new queue known.
        wanted, decided = decide()

    execution = Execution(nifi, wanted, root, context["id"], tell)
    if watch is None:
        watch = execution.create(decided)
    elif not decided.is_empty:
        watch = execution.update(decided, watch, drop_data)
    in_use = wanted.mark.resources
    if unused := [record for record in mark.resources if record not in in_use]:
        watch = note_resources(watch, [*in_use, *outside.remove_unused(workflow, unused, in_use)])
    return Applied(decided, watch, bool(outside.made) or not decided.is_empty)


def require_valid(watch: Watch) -> None:
    live = watch.look()
    doubtful = (each for each in live.components if each.state in ("Invalid", "Validating"))
    runstate.raise_faults(live, runstate.find_faults(watch, doubtful), "is deployed, but cannot run")


def find_context(nifi: Nifi, mark: WorkflowMark) -> Json | None:
    context = next((each for each in nifi.parameter_contexts() if each["name"] == mark.context), None)
    # NiFi 1.18 forgets the description when it restarts.
    if context and (context.get("description") or CONTEXT_DESCRIPTION) != CONTEXT_DESCRIPTION:
        raise DcniosError(f"NiFi has a parameter context '{mark.context}' that is not ours. Rename it there.")
    return context


def _set_up(
    outside: resources.Outside, surveys: list[Survey], watch: Watch | None, mark: WorkflowMark
) -> Watch | None:
    """Records the resources even after a fault, since some of them may exist by then."""
    try:
        for survey in surveys:
            outside.carry_out(survey)
    finally:
        new = [record for record in resources.records_of(surveys) if record not in mark.resources]
        if watch and new:
            watch = note_resources(watch, [*mark.resources, *new])
    return watch


def _create_context(nifi: Nifi, mark: WorkflowMark) -> Json:
    return nifi.create("/parameter-contexts", {"name": mark.context, "description": CONTEXT_DESCRIPTION})


def _prepared(workflow: Workflow) -> Workflow:
    def prepared(step: Step) -> Step:
        return replace(step, settings=step.kind.prepare(step.settings))

    return replace(workflow, elements=tuple(element.with_steps(prepared) for element in workflow.elements))


def _refuse_second_consumer(workflow: Workflow, root: finding.Root) -> None:
    for element in workflow.elements:
        if element.kind.role is Role.SOURCE and element.name in root.other_groups:
            raise DcniosError(
                f"NiFi has a top-level group '{element.name}', as the original DCNiOS makes for this source. "
                "A second one would take the same events twice. To move over: rename that group in NiFi's "
                "UI, run `apply --start`, and stop it. Delete the old groups once their queues are empty."
            )


class _Told(Progress):
    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell = tell

    def step(self, description: str, total_bytes: int | None = None) -> None:
        self._tell(description)


def _equipped_target(
    nifi: Nifi, workflow: Workflow, mark: WorkflowMark, tell: Callable[[str], None]
) -> Target:
    """The private NiFi fetches what it lacks. Any other must have it already."""
    target = read_target(nifi, workflow.python)
    groups = build(workflow, target, mark).groups.values()
    wanted = {bundle for group in groups for bundle in group.missing}
    if not target.has("ExecuteScript") and any(group.uses_sidecar for group in groups):
        wanted.add(component_types()["ExecuteScript"].artifact)
    reasons: dict[str, str] = {}
    if wanted and workflow.identity.login["endpoint"] == LOCAL:
        reasons = LocalNifi.default().add_bundles(sorted(wanted), _Told(tell))
        if wanted - reasons.keys():
            target = read_target(nifi, workflow.python)
            groups = build(workflow, target, mark).groups.values()
    lacking = [
        f"'{group.name}' needs the bundle {bundle}. {reasons.get(bundle, 'Have it added to this NiFi.')}"
        for group in groups
        for bundle in sorted(group.missing)
    ]
    if lacking:
        raise DcniosError("\n".join(lacking))
    return target
