"""`activate` and `rollback`: makes NiFi match a recorded deployment. Neither needs the file's secrets."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from dcnios.deploy import discovery, resources
from dcnios.deploy.apply import lifecycle, recording, run_state
from dcnios.deploy.apply.change import Change, Undone, with_history
from dcnios.deploy.apply.drain import Undrained
from dcnios.deploy.apply.execute import trail_to_return_to, write_mark
from dcnios.deploy.apply.recording import HistoryUpdate, write
from dcnios.deploy.connect import read_target
from dcnios.deploy.discovery import DeployedState, read_situation
from dcnios.deploy.lock import locked
from dcnios.deploy.plan import steps
from dcnios.deploy.plan.planner import plan
from dcnios.deploy.plan.preview import Preview, preview
from dcnios.deploy.plan.proposal import Proposal, prepared, refuse_shared_files
from dcnios.deploy.state import Live, Watch
from dcnios.errors import DcniosError
from dcnios.flow.definition import Definition
from dcnios.flow.marks import ResourceRecord
from dcnios.flow.stored import store, stored_definition, stored_outline
from dcnios.flow.target import Target, component_types
from dcnios.kinds.shared.record_steps import members
from dcnios.local.downloads import Progress
from dcnios.local.instance import LocalNifi
from dcnios.nifi.api import Nifi
from dcnios.workflow.keys import LOCAL
from dcnios.workflow.model import Identity, Workflow


class _Told(Progress):
    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell = tell

    def step(self, description: str, total_bytes: int | None = None) -> None:
        self._tell(description)


def fetch_bundles(
    wanted: Definition, target: Target, tell: Callable[[str], None]
) -> tuple[bool, dict[str, str]]:
    """Whether the private NiFi has gained any, and why it could not get the others."""
    groups = wanted.groups.values()
    bundles = {bundle for group in groups for bundle in group.missing}
    if not target.has("ExecuteScript") and any(group.uses_sidecar for group in groups):
        bundles.add(component_types()["ExecuteScript"].artifact)
    reasons = LocalNifi.default().add_bundles(sorted(bundles), _Told(tell)) if bundles else {}
    return bool(bundles - reasons.keys()), reasons


def lacking(wanted: Definition, reasons: Mapping[str, str], otherwise: str) -> list[str]:
    return [
        f"'{group.name}' needs the bundle {bundle}. {reasons.get(bundle, otherwise)}"
        for group in wanted.groups.values()
        for bundle in sorted(group.missing)
    ]


def require_bundles(wanted: Definition, reasons: Mapping[str, str]) -> None:
    if lines := lacking(wanted, reasons, "Have it added to this NiFi."):
        raise DcniosError("\n".join(lines))


@dataclass(frozen=True)
class Console:
    show: Callable[[Preview], None]
    """Gets what is about to be changed in NiFi."""
    report: Callable[[str], None]
    """Gets each change outside NiFi, once it is made."""
    tell: Callable[[str], None]


@dataclass(frozen=True)
class Applied:
    watch: Watch
    changed: bool
    """Whether anything was, in NiFi or outside it."""
    tag: str | None
    added: frozenset[str] = frozenset()
    """The steps that are new."""


def preview_of(nifi: Nifi, workflow: Workflow) -> Preview:
    situation = read_situation(nifi, workflow.identity)
    workflow = sparing_parked(workflow, situation.live)
    proposal = Proposal(prepared(workflow), read_target(nifi, workflow.python), situation)
    if workflow.identity.login["endpoint"] != LOCAL:
        require_bundles(proposal.wanted, {})
    found = proposal.preview()
    notes = [*found.notes, *lacking(proposal.wanted, {}, "`apply` fetches it.")]
    if found.pending and (absence := nifi.cluster().absence):
        notes.append(f"{absence} `apply` refuses this until it is.")
    return replace(found, notes=notes)


def sparing_parked(workflow: Workflow, live: Live | None) -> Workflow:
    """Return the workflow with no step joined to another while its own group holds parked messages."""
    steps = (step for element in workflow.elements for step in element.steps)
    joined = {each.name for step in steps for each in members(step)[1:]}
    parked = frozenset(name for name, group in (live.groups if live else {}).items() if group.parked) & joined
    return workflow.with_own_groups(parked) if parked and workflow.with_own_groups else workflow


class Applying:
    def __init__(self, nifi: Nifi, workflow: Workflow, tag: str | None, console: Console) -> None:
        self._nifi = nifi
        self._target = read_target(nifi, workflow.python)
        self._workflow = prepared(workflow)
        self._tag = tag
        self._console = console

    def apply(self, drop_data: bool) -> Applied:
        """Outside NiFi, it adds first and removes last."""
        situation = read_situation(self._nifi, self._workflow.identity)
        if situation.watch and (proposal := self._propose(situation)).is_empty:
            for note in (note for survey in proposal.surveys for note in survey.notes):
                self._console.tell(note)
            run_state.require_valid(situation.watch)
            active = situation.history.active
            return Applied(situation.watch, False, active.tag if active else None)
        return self._under_lock(lambda proposal: self._change(proposal, drop_data))

    def record_only(self) -> Applied:
        return self._under_lock(self._record)

    def _under_lock(self, act: Callable[[Proposal], Applied]) -> Applied:
        identity = self._workflow.identity
        with locked(self._nifi, identity, self._console.tell):
            situation = read_situation(self._nifi, identity)
            try:
                return act(self._propose(with_history(situation.with_context())))
            except DcniosError:
                if not situation.live and not read_situation(self._nifi, identity).live:
                    lifecycle.delete_secrets(self._nifi, situation.mark)
                raise

    def _propose(self, situation: DeployedState) -> Proposal:
        if (spared := sparing_parked(self._workflow, situation.live)) is not self._workflow:
            self._workflow = prepared(spared)
        proposal = Proposal(self._workflow, self._target, situation)
        reasons: dict[str, str] = {}
        if self._workflow.identity.login["endpoint"] == LOCAL:
            gained, reasons = fetch_bundles(proposal.wanted, self._target, self._console.tell)
            if gained:
                self._target = read_target(self._nifi, self._workflow.python)
                proposal = Proposal(self._workflow, self._target, situation)
        require_bundles(proposal.wanted, reasons)
        return proposal

    def _change(self, proposal: Proposal, drop_data: bool) -> Applied:
        if proposal.plan.losses and not drop_data:
            raise Undrained(proposal.plan.losses, proposal.plan.finishes_earlier)
        record = None if proposal.plan.is_empty else self._record_of(proposal)
        outside = resources.Outside(proposal.owner, self._console.report, self._console.tell)
        situation = _set_up(outside, proposal)
        if situation is not proposal.situation or outside.made:  # Only now is a new queue's address known.
            proposal = Proposal(self._workflow, self._target, situation, proposal.surveys)
            record = None if proposal.plan.is_empty else self._record_of(proposal)
        watch, in_use = situation.watch, proposal.wanted.mark.resources
        if record:
            self._console.show(proposal.preview(with_outside=False))
            change = Change(situation, proposal.wanted, proposal.outline, drop_data, self._console.tell)
            try:
                watch = change.make(proposal.plan, record)
            except Undone:
                # Those of a deployed workflow are in its mark, and the next apply removes them.
                outside.remove_unused(self._workflow, [] if situation.live else in_use, ())
                raise
        assert watch
        if proposal.unused:
            watch = _note_resources(
                watch, [*in_use, *outside.remove_unused(self._workflow, proposal.unused, in_use)]
            )
        trail = record.trail if record else situation.history.trail
        return Applied(watch, bool(outside.made or record), trail[-1] if trail else None, proposal.plan.added)

    def _record_of(self, proposal: Proposal) -> HistoryUpdate:
        history = proposal.situation.history
        if self._tag and recording.TIMESTAMP not in self._tag:
            same = history.by_tag.get(self._tag)  # A tag may be used again for the same flow.
        elif history.active and history.active.stored == store(proposal.wanted, proposal.outline):
            same = history.active  # Only edits are undone.
        else:  # An interrupted apply may have recorded it already.
            same = history.recorded[-1].mark if history.recorded and proposal.plan.finishes_earlier else None
        if same and same.digest == proposal.wanted.digest:
            return HistoryUpdate(None, history.trail_after(same.tag))
        new = recording.new_deployment(self._nifi, history, proposal.wanted, proposal.outline, self._tag)
        return HistoryUpdate(new, history.trail_after(new.tag))

    def _record(self, proposal: Proposal) -> Applied:
        nifi, situation, wanted = self._nifi, proposal.situation, proposal.wanted
        if proposal.sets_up_outside or any(r not in situation.mark.resources for r in wanted.mark.resources):
            raise DcniosError(
                "This file needs changes outside NiFi, which only a full `apply` makes. See `plan`."
            )
        if not situation.live and not situation.mark.name:
            raise DcniosError(
                "A file without a name is known by its deployed elements, so `activate` would not find this. "
                "Add a top-level 'name', or leave out --no-activate."
            )
        record = self._record_of(proposal)
        tag, record = record.trail[-1], replace(record, trail=situation.history.trail)
        if new := {name: value for name, value in wanted.secrets.items() if name not in situation.parameters}:
            nifi.set_parameters(situation.context_id, new)
        watch = situation.watch
        if not watch:
            empty = replace(wanted, groups={}, links=[]).snapshot()
            watch = Watch(nifi, nifi.upload(situation.root.id, wanted.title, situation.root.free_spot, empty))
        recording.write(nifi, watch.look(), record, situation.history.mark.baseline)
        return Applied(watch, bool(record.new), tag)


def _set_up(outside: resources.Outside, proposal: Proposal) -> DeployedState:
    """Records the resources even after a fault, since some of them may exist by then."""
    situation = proposal.situation
    try:
        for survey in proposal.surveys:
            outside.carry_out(survey)
    finally:
        known = situation.mark.resources
        new = [record for record in resources.records_of(proposal.surveys) if record not in known]
        if situation.watch and new:
            situation = situation.seen_through(_note_resources(situation.watch, [*known, *new]))
    return situation


def _note_resources(watch: Watch, records: list[ResourceRecord]) -> Watch:
    live = Watch(watch.nifi, watch.id).look()
    write_mark(watch.nifi, live, replace(live.mark, resources=records))
    return Watch(watch.nifi, watch.id)


def activate(nifi: Nifi, identity: Identity, tag: str | None, drop_data: bool, console: Console) -> Applied:
    """Without a tag, it returns to the deployment before the active one."""
    discovery.require(nifi, identity)
    with locked(nifi, identity, console.tell):
        situation = read_situation(nifi, identity)
        if not situation.live or not situation.watch:
            raise DcniosError(f"{identity.file} was deleted meanwhile.")
        trail = (
            situation.history.trail_after(situation.history.require(tag).tag)
            if tag
            else _rolled_back(situation)
        )
        deployment = situation.history.require(trail[-1])
        wanted = stored_definition(deployment.stored, situation.mark, nifi.bundles())
        refuse_shared_files(wanted, situation)
        decided, record = plan(wanted, situation.live, situation.parameters), HistoryUpdate(None, trail)
        require_bundles(wanted, {})
        lacks_secrets = any(isinstance(step, steps.AddSecrets) for step in decided.steps)
        if lacks_secrets or any(each not in situation.mark.resources for each in wanted.mark.resources):
            what = (
                "a secret that was deleted in NiFi"
                if lacks_secrets
                else "a queue or notification that is gone"
            )
            raise DcniosError(f"'{deployment.tag}' needs {what}. Apply the file that it came from instead.")
        if decided.is_empty:
            write(nifi, situation.live, record, situation.history.mark.baseline)
            return Applied(situation.watch, trail != situation.history.trail, deployment.tag)
        outline = stored_outline(deployment.stored)
        console.show(preview(wanted, outline, situation.live, decided, ()))
        watch = Change(situation, wanted, outline, drop_data, console.tell).make(decided, record, not tag)
        return Applied(watch, True, deployment.tag, decided.added)


def _rolled_back(situation: DeployedState) -> list[str]:
    """An interrupted change is taken back, unless it is a rollback, which is finished."""
    assert situation.live
    history = situation.history
    earlier = trail_to_return_to(situation.live)
    if situation.live.mark.resume is None and history.active:
        # One flow may be recorded under several tags.
        while earlier and history.by_tag[earlier[-1]].digest == history.active.digest:
            earlier.pop()
    if not earlier:
        raise DcniosError(f"'{situation.live.title}' has no earlier deployment to return to. See `history`.")
    return earlier
