"""This module manages a deployment's resources outside NiFi.

A survey only reads; `Outside` makes the changes.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from dcnios.deploy.discovery import Root
from dcnios.errors import DcniosError
from dcnios.flow.marks import ResourceRecord, WorkflowMark
from dcnios.flow.text import short_hash
from dcnios.kinds import all_kinds
from dcnios.workflow.model import Step, Workflow
from dcnios.workflow.resources import Owner, Provider, Survey, UsesResources


def owner_of(mark: WorkflowMark, root: Root) -> Owner:
    return Owner(short_hash(mark.key), short_hash(root.id))


def survey_set_up(workflow: Workflow, owner: Owner) -> list[Survey]:
    found = ((provider, _steps(workflow, provider)) for provider in _providers().values())
    return [provider.set_up(owner, steps) for provider, steps in found if steps]


def survey_clean_up(
    workflow: Workflow | None, owner: Owner, record: ResourceRecord, in_use: Sequence[ResourceRecord]
) -> Survey:
    provider = _providers()[record["provider"]]
    logins = {step.name: step.settings for step in _steps(workflow, provider)}
    return provider.clean_up(owner, record, [r for r in in_use if r["provider"] == provider.name], logins)


def records_of(surveys: Iterable[Survey]) -> list[ResourceRecord]:
    return [record for survey in surveys for record in survey.records]


def completed(workflow: Workflow, surveys: Iterable[Survey]) -> Workflow:
    known = {name: settings for survey in surveys for name, settings in survey.settings.items()}
    elements = (
        replace(each, steps=tuple(replace(s, settings=known.get(s.name, s.settings)) for s in each.steps))
        for each in workflow.elements
    )
    return replace(workflow, elements=tuple(elements))


@dataclass
class Outside:
    """This class makes the changes of surveys.

    Each change goes to `report`, and other remarks go to `notify`.
    """

    owner: Owner
    report: Callable[[str], None]
    notify: Callable[[str], None]
    made: list[str] = field(default_factory=list)

    def carry_out(self, survey: Survey) -> None:
        for note in survey.notes:
            self.notify(note)
        for change in survey.changes:
            if reason := change.make():
                self.notify(reason)
            else:
                self.made.append(change.text)
                self.report(change.text)

    def remove_unused(
        self, workflow: Workflow, unused: Sequence[ResourceRecord], in_use: Sequence[ResourceRecord]
    ) -> list[ResourceRecord]:
        """Return what stays behind, for the next apply or delete to try again."""
        left = []
        for record in unused:
            try:
                left += self._remove(workflow, record, in_use)
            except DcniosError as error:
                self.notify(f"warning: Not cleaned up; the next apply tries again. {error}")
                left.append(record)
        return left

    def remove_all(self, workflow: Workflow | None, recorded: Sequence[ResourceRecord]) -> None:
        """Also remove what the file names, since an interrupted apply may not have recorded that."""
        named = (each.record(step) for each in _providers().values() for step in _steps(workflow, each))
        unrecorded = [new for new in named if new and not any(new.items() <= old.items() for old in recorded)]
        faults = []
        for record in (*recorded, *unrecorded):
            try:
                self._remove(workflow, record, ())
            except DcniosError as error:
                faults.append(f"  {error}")
        if faults:
            advice = "Run `delete` again, with a file that names these and with credentials for them."
            raise DcniosError("\n".join(["These may remain outside NiFi:", *faults, advice]))

    def _remove(
        self, workflow: Workflow | None, record: ResourceRecord, in_use: Sequence[ResourceRecord]
    ) -> list[ResourceRecord]:
        survey = survey_clean_up(workflow, self.owner, record, in_use)
        self.carry_out(survey)
        return survey.records


def _providers() -> dict[str, Provider]:
    return {kind.provider.name: kind.provider for kind in all_kinds() if isinstance(kind, UsesResources)}


def _steps(workflow: Workflow | None, provider: Provider) -> list[Step]:
    steps = (step for element in (workflow.elements if workflow else ()) for step in element.steps)
    return [step for step in steps if isinstance(step.kind, UsesResources) and step.kind.provider is provider]
