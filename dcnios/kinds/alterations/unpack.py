"""The Unpack alteration, which takes the record steps that follow it into its own job."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any, ClassVar

from dcnios.errors import DcniosError
from dcnios.flow import bundler
from dcnios.flow.group import StepGroup
from dcnios.flow.text import Secret
from dcnios.kinds.shared.joined import Joined, JoinedSettings, kind_of, members
from dcnios.kinds.shared.record_steps import WriteSettings
from dcnios.workflow import setting
from dcnios.workflow.model import AlterationKind, CompileContext, Step, Trait
from dcnios.workflow.partitioning import Documents
from dcnios.workflow.setting import Derived, Settings

_JOB = "unpack_and_judge"


class UnpackSettings(Settings):
    max_megabytes = setting.integer(
        "The most that one input may unpack to. Default: 500 times its size, and at least 256.",
        minimum=1,
        maximum=100_000_000,
    )


class Unpack(AlterationKind[UnpackSettings]):
    """Opens gzip, bzip2, xz, zstd, zip and tar, nested too, and makes a message of each file inside.

    A message that is not packed goes on unchanged. Each member has its own `filename` and `path`, and the
    attribute `archive`. The record steps that follow check all members before they pass any on, so an archive
    is all or nothing.
    """

    name = "Unpack"
    components: ClassVar = {"Unpack": "Unpack"}
    example = "{action: Unpack}"

    def describe(self, settings: UnpackSettings) -> str:
        return "Makes a message of each file in an archive."

    def effect(self, settings: UnpackSettings) -> str:
        return "members"

    def gives_records(self, gets_records: bool) -> bool:
        return False

    def can_empty(self, settings: UnpackSettings) -> bool:
        return True

    def with_following(self, own: Step, following: Sequence[Step], apart: Collection[str]) -> Sequence[Step]:
        whole = list(takewhile(lambda step: not _ends_input(step) and step.name not in apart, following))
        taken = list(takewhile(lambda step: kind_of(step).is_record_step, whole))
        is_cut_off = any(kind_of(step).is_record_step for step in whole[len(taken) :])
        steps, rest = (own, *taken), following[len(taken) :]
        schedules = [schedule for step in steps for schedule in step.schedules.values()]
        joined = replace(
            own,
            kind=_WithMembers(steps),
            settings=_Settings().replace(members=steps, obstacle=rest[0] if is_cut_off else None),
            schedules=dict(zip([self.name], schedules, strict=False)),
            is_sound=all(step.is_sound for step in steps),
        )
        if rest and isinstance(rest[0].kind, Documents):
            return (joined, *rest)
        return (joined, Step(f"Members of {own.name}", Documents(), Settings()), *rest)

    def build(self, settings: UnpackSettings, group: StepGroup) -> None:
        raise AssertionError("Unpack is built together with the steps that follow it.")


def _ends_input(step: Step) -> bool:
    return kind_of(step).regroups or isinstance(step.kind, _WithMembers)


class _Settings(JoinedSettings):
    obstacle = Derived[Step | None]()
    """This step stands between Unpack and a record step, and cannot run in their job."""


class _WithMembers(Joined[_Settings]):
    def compiled(self, settings: _Settings, context: CompileContext) -> _Settings:
        if step := settings.obstacle:
            message = (
                f"{step.kind.name} cannot come between Unpack and a record step, since an archive is judged "
                "as a whole. Move it and the later steps to the destination, which takes each member alone."
            )
            context.report(step.position, step.kind.name, message)
        return super().compiled(settings, context)

    def build(self, settings: _Settings, group: StepGroup) -> None:
        own, *others = settings.members
        jobs = _Jobs(group)
        for step in others:
            jobs.name = step.name
            step.kind.build(step.settings, jobs)
        last = members(settings.members[-1])[-1].settings
        job = {
            "jobs": jobs.settings,
            "most_bytes": (own.settings.max_megabytes or 0) << 20,
            "parses": any(Trait.PARSES in each.kind.traits for step in others for each in members(step)),
            "is_packed": isinstance(last, WriteSettings) and bool(last.each or last.partition_by),
        }
        group.sidecar(self.name, _JOB, job, jobs.sources(), secrets=jobs.secrets, **jobs.options)


class _Jobs(StepGroup):
    """This notes the jobs that steps ask for, and adds no processors."""

    def __init__(self, group: StepGroup) -> None:
        super().__init__(group.name, group.target, group.surroundings)
        self.settings: list[dict[str, Any]] = []
        self.secrets: dict[str, Any] = {}
        self.options: dict[str, Any] = {"filters": True}
        self._modules: list[str] = []
        self._generated: dict[str, str] = {}

    def add(self, template: str, /, **values: Any) -> None:
        raise DcniosError(f"'{self.name}' needs NiFi's own processors, and so cannot follow Unpack here.")

    def sidecar(
        self,
        name: str,
        job: bundler.JobName,
        settings: Mapping[str, Any],
        generated: Mapping[str, str] | None = None,
        notices: bool = False,
        secrets: Mapping[str, Secret] | None = None,
        *_: Any,
        **options: Any,
    ) -> None:
        module, sources = bundler.job_sources(job)
        self._modules.append(module)
        self._generated |= {**(generated or {}), **sources}
        self.settings.append(dict(settings))
        self.secrets |= secrets or {}
        self.options |= {key: value for key, value in {**options, "notices": notices}.items() if value}

    def sources(self) -> dict[str, str]:
        """Return the generated modules, among them the one that runs Unpack with these jobs."""
        lines = [f"from {module} import handle as job_{n}" for n, module in enumerate(self._modules)]
        jobs = ", ".join(f"job_{n}" for n in range(len(self._modules)))
        lines += ["from dcnios.sidecar.transforms.unpack import running", f"handle = running([{jobs}])", ""]
        return {**self._generated, bundler.job_sources(_JOB)[0]: "\n".join(lines)}


KIND = Unpack()
