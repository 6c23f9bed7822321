"""Record steps are the alterations that work on records. Adjacent ones run together, in one pass."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from typing_extensions import TypeVar

from dcnios.compiler.mapping.loop import LoopPart, can_follow, loop_of
from dcnios.flow.group import StepGroup
from dcnios.flow.text import Lookup, Secret
from dcnios.kinds.shared.joined import Joined, JoinedSettings, members
from dcnios.kinds.shared.rejecting import RejectSettings, check_limit, limit_of
from dcnios.sidecar.transforms import record_pass
from dcnios.sidecar.transforms.base import Transform
from dcnios.sidecar.transforms.rejects import Limit
from dcnios.workflow import setting
from dcnios.workflow.model import (
    AlterationKind,
    Diagnostic,
    Requirement,
    Step,
)
from dcnios.workflow.setting import Settings


@dataclass(frozen=True)
class Stage:
    """This is a record step as it runs in the sidecar."""

    transform: Transform
    secrets: Mapping[str, Secret] = field(default_factory=dict)
    """Their names differ between the steps of a pass."""
    can_empty: bool = False
    can_report: bool = False
    """It may find a problem for `status` to show."""
    part: LoopPart | None = None
    """With this, it can share one loop with its neighbours."""


class RecordSettings(Settings):
    arriving = setting.Derived[frozenset[str] | None](None)
    """These message types can come to the step. They are None if they are not known."""
    is_traced = setting.Derived[bool](False)
    """This step or a later one of its pass may reject a record, and then needs to know its line."""


class FormatSettings(RecordSettings):
    format = setting.format_name("A name under `formats`, or a built-in format such as `csv`.").required()


class WriteSettings(FormatSettings):
    format = FormatSettings.format
    each = setting.flag("Whether every record is a whole document, and a message of its own.").default(False)
    partition_by = setting.Derived[Sequence[Lookup]](())
    suffix = setting.Derived[str]("")


R = TypeVar("R", bound=RecordSettings, default=Any)


class RecordStep(AlterationKind[R]):
    """This alteration works on records. It shares the group and processor of one just before it."""

    is_record_step = True
    opens_pass: ClassVar[bool] = False
    closes_pass: ClassVar[bool] = False

    def check(self, settings: R) -> Iterator[Diagnostic]:
        if isinstance(settings, RejectSettings):
            yield from check_limit(settings)

    def packages(self, settings: R) -> Iterable[Requirement]:
        if not isinstance(settings, FormatSettings):
            return ()
        return (Requirement(*each) for each in settings.format.requirements().items())

    def stage(self, settings: R) -> Stage:
        raise NotImplementedError

    def stage_in(self, settings: R, group: StepGroup) -> Stage:
        """Return the stage for one deployment. A step that keeps state there overrides this."""
        return self.stage(settings)

    def made_types(self, settings: R) -> Iterable[str]:
        """Return the message types that the step may give without having been given them."""
        return ()

    def can_empty(self, settings: R) -> bool:
        if self.can_reject(settings):
            return True
        return not (self.opens_pass or self.closes_pass) and self.stage(settings).can_empty

    def can_reject(self, settings: R) -> bool:
        return bool(limit_of(settings))

    def gives_records(self, gets_records: bool) -> bool:
        return not self.closes_pass

    def joined(self, own: Step, following: Step) -> Step | None:
        return _joined(own, following)

    def build(self, settings: R, group: StepGroup) -> None:
        _add_pass([Step(group.name, self, settings)], group)


class _Pass(Joined[JoinedSettings]):
    """This runs several adjacent record steps in one processor."""

    def _informed(self, step: Step, before: Sequence[Step], settings: JoinedSettings) -> RecordSettings:
        is_traced = any(limit_of(each.settings) for each in settings.members[len(before) :])
        own: RecordSettings = step.settings
        return own.replace(arriving=_types_given(before), is_traced=is_traced)

    def joined(self, own: Step, following: Step) -> Step | None:
        return _joined(own, following)

    def build(self, settings: JoinedSettings, group: StepGroup) -> None:
        _add_pass(settings.members, group)


def _joined(own: Step, following: Step) -> Step | None:
    before, after = members(own), following.kind
    if not isinstance(after, RecordStep) or after.opens_pass or _kind(before[-1]).closes_pass:
        return None
    processor = before[0].kind.name
    schedules = own.schedules or dict(zip([processor], following.schedules.values(), strict=False))
    steps = (*before, following)
    return replace(
        own, kind=_Pass(steps), settings=JoinedSettings().replace(members=steps), schedules=schedules
    )


def _kind(step: Step) -> RecordStep:
    assert isinstance(step.kind, RecordStep)
    return step.kind


def _types_given(steps: Sequence[Step]) -> frozenset[str] | None:
    if not steps or not _kind(steps[0]).opens_pass:
        return None
    made = (_kind(step).made_types(step.settings) for step in steps)
    first: FormatSettings = steps[0].settings
    return frozenset(first.format.message_types()).union(*made)


def _fused(stages: list[Stage], limits: list[Limit | None]) -> tuple[list[Transform], list[Limit | None]]:
    """Join adjacent steps into loops. A loop has the limit of its first step, since no other has one."""
    transforms: list[Transform] = []
    kept: list[Limit | None] = []
    parts: list[LoopPart] = []
    for stage, limit in zip(stages, limits, strict=True):
        if parts and stage.part and not limit and can_follow(parts, stage.part, bool(kept[-1])):
            parts.append(stage.part)
            transforms[-1] = loop_of(parts)
        else:
            parts = [stage.part] if stage.part else []
            transforms.append(stage.transform)
            kept.append(limit)
    return transforms, kept


def _add_pass(steps: Sequence[Step], group: StepGroup) -> None:
    job: dict[str, Any] = {"reader": None, "writer": None, "each": False}
    stages: list[Stage] = []
    limits: list[Limit | None] = [None]
    for step in steps:
        settings = step.settings
        if isinstance(settings, WriteSettings):
            job["writer"], job["each"] = settings.format.codec("write"), settings.each
            job["suffix"] = settings.suffix
            job["partition_by"] = [each.for_sidecar() for each in settings.partition_by]
        elif isinstance(settings, FormatSettings):
            limits[0] = limit_of(settings, step.name)
            job["reader"] = settings.format.codec("read" if len(steps) > 1 or limits[0] else "read_json")
        else:
            stages.append(_kind(step).stage_in(settings, group))
            limits.append(limit_of(settings, step.name))
    rejects = any(limits)
    transforms, limits[1:] = _fused(stages, limits[1:])
    job |= {
        "name": group.name,
        "limits": limits,
        "is_error_linked": rejects and group.surroundings.is_error_linked,
    }
    group.sidecar(
        steps[0].kind.name,
        record_pass,
        {**job, "steps": transforms},
        notices=any(stage.can_report for stage in stages),
        secrets={name: secret for stage in stages for name, secret in stage.secrets.items()},
        filters=rejects or any(stage.can_empty for stage in stages),
        rejects=rejects,
        is_quick=all(stage.part for stage in stages),
    )
