"""Record steps, and the one pass in which adjacent ones run."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from typing_extensions import TypeVar

from dcnios.compiler.dictionary import Declaration
from dcnios.flow.group import StepGroup
from dcnios.flow.text import Lookup, Secret
from dcnios.sidecar.transforms.base import Transform
from dcnios.workflow import setting
from dcnios.workflow.model import AlterationKind, CompileContext, Content, Settings, Step

ARRIVING = "arriving"
"""In the settings that a step is compiled with: the message types that can come, if they are known."""


@dataclass(frozen=True)
class Stage:
    """A record step as it runs in the sidecar."""

    transform: Transform
    secrets: Mapping[str, Secret] = field(default_factory=dict)
    """Under names that differ between the steps of a pass."""
    can_empty: bool = False
    can_report: bool = False
    """Whether it may find a problem for `status` to show."""


class RecordSettings(setting.Settings):
    arriving = setting.Derived[frozenset[str] | None](None)
    """These message types can come to the step. They are None if they are not known."""


R = TypeVar("R", bound=setting.Settings, default=Any)


class RecordStep(AlterationKind[R]):
    """An alteration that works on records. It shares the group and processor of one just before it."""

    is_record_step = True
    opens_pass: ClassVar[bool] = False
    closes_pass: ClassVar[bool] = False

    def stage(self, settings: R) -> Stage:
        raise NotImplementedError

    def made_types(self, settings: R) -> Iterable[str]:
        """Return the message types that the step may give without having been given them."""
        return ()

    def can_empty(self, settings: R) -> bool:
        return not (self.opens_pass or self.closes_pass) and self.stage(settings).can_empty

    def gives_records(self, gets_records: bool) -> bool:
        return not self.closes_pass

    def joined(self, own: Step, following: Step) -> Step | None:
        before, after = members(own), following.kind
        last = before[-1].kind
        if not isinstance(after, RecordStep) or after.opens_pass or getattr(last, "closes_pass", True):
            return None
        processor = before[0].kind.name
        schedules = own.schedules or dict(zip([processor], following.schedules.values(), strict=False))
        return replace(
            own,
            kind=_Pass([*before, following]),
            settings={"members": (*before, following)},
            schedules=schedules,
        )

    def build(self, settings: R, group: StepGroup) -> None:
        _add_pass([Step(group.name, self, settings)], group)


def members(step: Step) -> Sequence[Step]:
    """The alterations that a step runs."""
    return step.settings["members"] if isinstance(step.kind, _Pass) else (step,)


class _Pass(RecordStep):
    def __init__(self, steps: Sequence[Step]) -> None:
        first = steps[0].kind.name
        self.name = first  # type: ignore[misc]
        self.components = {step.kind.name: first for step in steps}  # type: ignore[misc]
        self._last = steps[-1].kind

    def describe(self, settings: Settings) -> str:
        return " ".join(step.kind.describe(step.settings) for step in settings["members"])

    def declarations(self, settings: Settings) -> Iterator[Declaration]:
        for step in settings["members"]:
            yield from step.kind.declarations(step.settings)

    def compiled(self, settings: Settings, context: CompileContext) -> Settings:
        done: list[Step] = []
        for step in settings["members"]:
            own = step.settings
            if isinstance(own, RecordSettings):
                own = own.replace(arriving=_types_given(done))
            elif isinstance(own, dict):
                own = {**own, ARRIVING: _types_given(done)}
            done.append(replace(step, settings=step.kind.compiled(own, replace(context, step=step))))
            context = replace(context, gets=Content.RECORDS)
        return {"members": tuple(done)}

    def prepare(self, settings: Settings) -> Settings:
        return {
            "members": tuple(replace(s, settings=s.kind.prepare(s.settings)) for s in settings["members"])
        }

    def stub_names(self, step: Step) -> list[str]:
        return [name for each in members(step) for name in _kind(each).stub_names(each)]

    def stubbed(self, step: Step, lookups: Mapping[str, list[dict[str, Any]]]) -> Step:
        stubbed = tuple(_kind(each).stubbed(each, lookups) for each in members(step))
        return replace(step, settings={"members": stubbed})

    def asks_service(self, settings: Settings) -> bool:
        return any(step.kind.asks_service(step.settings) for step in settings["members"])

    def partitioned(self, settings: Settings, lookups: Sequence[Lookup]) -> Settings | None:
        *before, last = settings["members"]
        changed = last.kind.partitioned(last.settings, lookups)
        return changed and {"members": (*before, replace(last, settings=changed))}

    def effect(self, settings: Settings) -> str:
        return repr([step.kind.effect(step.settings) for step in settings["members"]])

    def can_empty(self, settings: Settings) -> bool:
        return any(step.kind.can_empty(step.settings) for step in settings["members"])

    def gives_records(self, gets_records: bool) -> bool:
        return self._last.gives_records(True)

    def build(self, settings: Settings, group: StepGroup) -> None:
        _add_pass(settings["members"], group)


def _kind(step: Step) -> RecordStep:
    assert isinstance(step.kind, RecordStep)
    return step.kind


def _types_given(steps: Sequence[Step]) -> frozenset[str] | None:
    if not steps or not getattr(steps[0].kind, "opens_pass", False):
        return None
    made = (s.kind.made_types(s.settings) for s in steps if isinstance(s.kind, RecordStep))
    return frozenset(steps[0].settings["format"].message_types()).union(*made)


def _add_pass(steps: Sequence[Step], group: StepGroup) -> None:
    job: dict[str, Any] = {"reader": None, "writer": None, "each": False}
    stages: list[Stage] = []
    for step in steps:
        kind, settings = step.kind, step.settings
        assert isinstance(kind, RecordStep)
        if kind.opens_pass:
            job["reader"] = settings["format"].codec("read" if len(steps) > 1 else "read_json")
        elif kind.closes_pass:
            job["writer"], job["each"] = settings["format"].codec("write"), settings["each"]
            job["partition_by"] = [each.for_sidecar() for each in settings.get("partition_by", ())]
        else:
            stages.append(kind.stage(settings))
    group.sidecar(
        steps[0].kind.name,
        "record_pass",
        {**job, "steps": [stage.transform for stage in stages]},
        notices=any(stage.can_report for stage in stages),
        secrets={name: secret for stage in stages for name, secret in stage.secrets.items()},
        filters=any(stage.can_empty for stage in stages),
    )
