"""Defines an alteration that does the work of several, in one group and one processor."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

from typing_extensions import TypeVar

from dcnios.compiler.dictionary import Branch, Declaration, Dictionary
from dcnios.flow.target import Target
from dcnios.flow.text import Lookup
from dcnios.flow.undoing import Undo
from dcnios.workflow.model import AlterationKind, CompileContext, Content, Step
from dcnios.workflow.setting import Derived, Settings


class JoinedSettings(Settings):
    members = Derived[tuple[Step, ...]]()


J = TypeVar("J", bound=JoinedSettings, default=JoinedSettings)


def members(step: Step) -> Sequence[Step]:
    """Return the alterations that a step runs, as the file lists them."""
    if not isinstance(step.settings, JoinedSettings):
        return (step,)
    return [each for member in step.settings.members for each in members(member)]


def kind_of(step: Step) -> AlterationKind:
    assert isinstance(step.kind, AlterationKind)
    return step.kind


class Joined(AlterationKind[J]):
    """This has the name of its first member, and asks each member in turn."""

    is_record_step = True

    def __init__(self, steps: Sequence[Step]) -> None:
        first = steps[0].kind.name
        self.name = first  # type: ignore[misc]
        self.components = {name: first for step in steps for name in step.kind.components}  # type: ignore[misc]
        self._kinds = [step.kind for step in steps]

    def describe(self, settings: J) -> str:
        steps = enumerate((each for step in settings.members for each in members(step)), 1)
        return "\n".join(f"{n}. {step.kind.name}: {step.kind.describe(step.settings)}" for n, step in steps)

    def declarations(self, settings: J) -> Iterator[Declaration]:
        for step in settings.members:
            yield from kind_of(step).declarations(step.settings)

    def compiled(self, settings: J, context: CompileContext) -> J:
        whole = context
        context = replace(
            context,
            upstream=lambda step: whole.upstream(whole.step if step.name in names else step),
            downstream=lambda step: whole.downstream(whole.step if step.name in names else step),
        )
        names = {step.name for step in settings.members}
        done: list[Step] = []
        for step in settings.members:
            own = self._informed(step, done, settings)
            before, after = (*whole.before, *done), (*settings.members[len(done) + 1 :], *whole.after)
            context = replace(context, step=step, before=before, after=after)
            done.append(replace(step, settings=step.kind.compiled(own, context)))
            are_records = step.kind.gives_records(context.gets is not Content.OTHER)
            gets = Content.RECORDS if are_records else Content.OTHER
            context = replace(context, gets=gets, dictionary=_after(context.dictionary, done[-1]))
        return settings.replace(members=tuple(done))

    def _informed(self, step: Step, before: Sequence[Step], settings: J) -> Any:
        """Return a member's settings, with what it needs to know of the others."""
        return step.settings

    def branches_given(self, settings: J, dictionary: Dictionary) -> Sequence[Branch]:
        return reduce(_after, settings.members, dictionary).arriving

    def prepare(self, settings: J) -> J:
        return settings.replace(
            members=tuple(replace(s, settings=s.kind.prepare(s.settings)) for s in settings.members)
        )

    def undo_jobs(self, settings: J, workflow: str, target: Target) -> list[Undo]:
        return [job for s in settings.members for job in kind_of(s).undo_jobs(s.settings, workflow, target)]

    def stub_names(self, step: Step) -> list[str]:
        return [name for each in step.settings.members for name in kind_of(each).stub_names(each)]

    def stubbed(self, step: Step, lookups: Mapping[str, list[dict[str, Any]]]) -> Step:
        stubbed = tuple(kind_of(each).stubbed(each, lookups) for each in step.settings.members)
        return replace(step, settings=step.settings.replace(members=stubbed))

    def partitioned(self, settings: J, lookups: Sequence[Lookup]) -> J | None:
        *before, last = settings.members
        changed = kind_of(last).partitioned(last.settings, lookups)
        return changed and settings.replace(members=(*before, replace(last, settings=changed)))

    def effect(self, settings: J) -> str:
        return repr([kind_of(step).effect(step.settings) for step in settings.members])

    def can_empty(self, settings: J) -> bool:
        return any(kind_of(step).can_empty(step.settings) for step in settings.members)

    def can_reject(self, settings: J) -> bool:
        return any(kind_of(step).can_reject(step.settings) for step in settings.members)

    def gives_records(self, gets_records: bool) -> bool:
        return reduce(lambda are_records, kind: kind.gives_records(are_records), self._kinds, gets_records)


def _after(dictionary: Dictionary, step: Step) -> Dictionary:
    return dictionary.with_arriving(step.kind.branches_given(step.settings, dictionary))
