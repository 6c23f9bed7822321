"""`plan` and `apply`: read, decide, act."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from dcnios.deploy import equipment, lifecycle, recording, resources, runstate
from dcnios.deploy.change import Change, Undone, with_history
from dcnios.deploy.connect import read_target
from dcnios.deploy.drain import Undrained
from dcnios.deploy.execute import write_mark
from dcnios.deploy.live import Live, Watch
from dcnios.deploy.lock import locked
from dcnios.deploy.preview import Preview
from dcnios.deploy.proposal import Proposal, prepared
from dcnios.deploy.recording import Record
from dcnios.deploy.situation import Situation, read_situation
from dcnios.errors import DcniosError
from dcnios.flow.marks import ResourceRecord
from dcnios.flow.stored import store
from dcnios.kinds.passes import members
from dcnios.nifi.api import Nifi
from dcnios.workflow.keys import LOCAL
from dcnios.workflow.model import Workflow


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
        equipment.require_bundles(proposal.wanted, {})
    found = proposal.preview()
    notes = [*found.notes, *equipment.lacking(proposal.wanted, {}, "`apply` fetches it.")]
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
            runstate.require_valid(situation.watch)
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

    def _propose(self, situation: Situation) -> Proposal:
        if (spared := sparing_parked(self._workflow, situation.live)) is not self._workflow:
            self._workflow = prepared(spared)
        proposal = Proposal(self._workflow, self._target, situation)
        reasons: dict[str, str] = {}
        if self._workflow.identity.login["endpoint"] == LOCAL:
            gained, reasons = equipment.fetch_bundles(proposal.wanted, self._target, self._console.tell)
            if gained:
                self._target = read_target(self._nifi, self._workflow.python)
                proposal = Proposal(self._workflow, self._target, situation)
        equipment.require_bundles(proposal.wanted, reasons)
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

    def _record_of(self, proposal: Proposal) -> Record:
        history = proposal.situation.history
        if self._tag and recording.TIMESTAMP not in self._tag:
            same = history.by_tag.get(self._tag)  # A tag may be used again for the same flow.
        elif history.active and history.active.stored == store(proposal.wanted, proposal.outline):
            same = history.active  # Only edits are undone.
        else:  # An interrupted apply may have recorded it already.
            same = history.recorded[-1].mark if history.recorded and proposal.plan.finishes_earlier else None
        if same and same.digest == proposal.wanted.digest:
            return Record(None, history.trail_after(same.tag))
        new = recording.new_deployment(self._nifi, history, proposal.wanted, proposal.outline, self._tag)
        return Record(new, history.trail_after(new.tag))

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


def _set_up(outside: resources.Outside, proposal: Proposal) -> Situation:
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
