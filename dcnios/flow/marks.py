"""What we note in a group's comments. It says what is ours and what was last applied, to any machine."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar, Self, TypeVar

from dcnios.errors import DcniosError

_PREFIX = "dcnios "

ResourceRecord = dict[str, str]
"""Where something outside NiFi is. Its `provider` knows what the other keys mean."""


@dataclass(frozen=True)
class Mark:
    subject: ClassVar[str]
    format: ClassVar[int] = 1

    @classmethod
    def from_saved(cls, fields: Mapping[str, Any]) -> Self:
        """Return the mark that this or an earlier format saved with these fields."""
        return cls(**fields)


@dataclass(frozen=True)
class WorkflowMark(Mark):
    subject = "workflow"
    key: str
    """Unique in a NiFi. It names the parameter context."""
    name: str | None
    environment: str | None
    resume: dict[str, list[str]] | None = None
    """Set while an apply is under way: what was `running` and `paused`, and the `trail` to roll back to."""
    resources: list[ResourceRecord] = field(default_factory=list)
    """Kept here rather than with a step, since they may outlast it."""

    @property
    def context(self) -> str:
        return f"dcnios {self.key}"


@dataclass(frozen=True)
class StepMark(Mark):
    subject = "step"
    format = 3
    element: str
    role: str
    kind: str
    order: int
    """The step's place among those of its element."""
    effect: str
    """Changes when what an alteration does to a message changes."""
    digest: str
    """Of the whole group as it was last applied. Empty while it is being replaced."""
    components: dict[str, str] = field(default_factory=dict)
    """Further names under which a processor can be scheduled."""
    name: str = ""
    """The group's own, whatever it is renamed to in NiFi. Format 1 lacks it."""
    within: list[str] = field(default_factory=list)
    """The calls around it, outermost first."""
    effect_scheme: int = 2
    """Effects can be compared only within one scheme. Before format 3, they came from generated code."""

    @classmethod
    def from_saved(cls, fields: Mapping[str, Any]) -> Self:
        return cls(**{"effect_scheme": 1, **fields})


@dataclass(frozen=True)
class CallMark(Mark):
    subject = "call"
    name: str


@dataclass(frozen=True)
class HistoryMark(Mark):
    subject = "history"
    trail: list[str] = field(default_factory=list)
    """The tags that were activated, in order. The last is the active one."""
    baseline: str = field(default="", repr=False)
    """The properties that NiFi filled in by itself, against which later edits show."""


@dataclass(frozen=True)
class DeploymentMark(Mark):
    subject = "deployment"
    number: int
    tag: str
    time: str
    user: str
    digest: str
    secrets: list[str]
    """The parameters that it refers to."""
    stored: str = field(repr=False)


@dataclass(frozen=True)
class ProbeMark(Mark):
    subject = "probe"
    made: float


Sort = TypeVar("Sort", bound=Mark)


def comment(description: str, mark: Mark) -> str:
    return f"{description}\n\n{_PREFIX}{json.dumps({'format': mark.format, mark.subject: asdict(mark)})}"


def description(comments: str) -> str:
    return comments.rpartition(f"\n\n{_PREFIX}")[0]


def workflow_mark(comments: str | None) -> WorkflowMark | None:
    return read(WorkflowMark, comments)


def step_mark(comments: str | None) -> StepMark | None:
    return read(StepMark, comments)


def read(sort: type[Sort], comments: str | None) -> Sort | None:
    lines = [line for line in (comments or "").split("\n") if line.startswith(_PREFIX + '{"format"')]
    try:
        noted = json.loads(lines[-1].removeprefix(_PREFIX))
    except (IndexError, ValueError):
        return None
    if sort.subject not in noted:
        return None
    if noted["format"] > sort.format:
        raise DcniosError("A newer DCNiOS has deployed to this NiFi. Upgrade dcnios-cli to work with it.")
    return sort.from_saved(noted[sort.subject])
