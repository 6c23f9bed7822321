"""What a workflow file asks of a NiFi, and of the services around it. Nothing here changes either."""

from dataclasses import replace
from functools import cached_property

from dcnios.deploy import finding, resources
from dcnios.deploy.overlap import refuse_shared_files
from dcnios.deploy.plan import plan
from dcnios.deploy.preview import Preview, preview
from dcnios.deploy.situation import Situation
from dcnios.errors import DcniosError
from dcnios.flow.outline import Key, Outline
from dcnios.flow.target import Target
from dcnios.flow.text import Secret
from dcnios.workflow.build import build, outline_of
from dcnios.workflow.model import Element, Role, Step, Workflow
from dcnios.workflow.resources import Survey


class Proposal:
    def __init__(
        self, workflow: Workflow, target: Target, situation: Situation, surveys: list[Survey] | None = None
    ) -> None:
        """`surveys` are given once their changes have been made."""
        _refuse_second_consumer(workflow, situation.root)
        self.workflow = workflow
        self.situation = situation
        self.target = replace(target, deployment=situation.context_id)
        self.owner = resources.owner_of(situation.mark, situation.root)
        self.surveys = resources.survey_set_up(workflow, self.owner) if surveys is None else surveys
        mark = replace(situation.mark, resources=resources.records_of(self.surveys))
        self.wanted = build(resources.completed(workflow, self.surveys), self.target, mark)
        refuse_shared_files(self.wanted, situation)
        self.plan = plan(self.wanted, situation.live, situation.parameters)
        self.unused = [record for record in situation.mark.resources if record not in mark.resources]

    @property
    def sets_up_outside(self) -> bool:
        return any(survey.changes for survey in self.surveys)

    @property
    def is_empty(self) -> bool:
        unrecorded = self.wanted.mark.resources != self.situation.mark.resources
        return self.plan.is_empty and not self.sets_up_outside and not unrecorded

    @cached_property
    def outline(self) -> Outline:
        return outline_of(self.workflow, self.target)

    def preview(self, with_outside: bool = True) -> Preview:
        surveys = [*self.surveys, *map(self._clean_up, self.unused)] if with_outside else []
        outside = [change.text + change.proviso for survey in surveys for change in survey.changes]
        outline = Outline() if self.plan.is_empty else self.outline
        found = preview(self.wanted, outline, self.situation.live, self.plan, outside)
        return replace(found, notes=[*found.notes, *(note for survey in surveys for note in survey.notes)])

    def _clean_up(self, record: dict[str, str]) -> Survey:
        try:
            return resources.survey_clean_up(self.workflow, self.owner, record, self.wanted.mark.resources)
        except DcniosError as error:
            return Survey(notes=[f"What is no longer used cannot be cleaned up: {error}"])


def prepared(workflow: Workflow) -> Workflow:
    """With what other services must be asked for, such as a token."""

    def prepare(step: Step) -> Step:
        return replace(step, settings=step.kind.prepare(step.settings))

    def with_answers(element: Element) -> Element:
        ready = element.with_steps(prepare)
        fetched = {
            key: Key(str(value.value), is_secret=True)
            for before, after in zip(element.steps, ready.steps, strict=True)
            for key, value in after.settings.items()
            if isinstance(value, Secret) and value != before.settings.get(key)
        }
        return replace(ready, keys={**element.keys, **fetched})

    return replace(workflow, elements=tuple(map(with_answers, workflow.elements)))


def _refuse_second_consumer(workflow: Workflow, root: finding.Root) -> None:
    for element in workflow.elements:
        if element.kind.role is Role.SOURCE and element.name in root.other_groups:
            raise DcniosError(
                f"NiFi has a top-level group '{element.name}', as the original DCNiOS makes for this source. "
                "A second one would take the same events twice. To move over: rename that group in NiFi's "
                "UI, run `apply --start`, and stop it. Delete the old groups once their queues are empty."
            )
