"""What we note in a group's comments. It says what is ours and what was last applied, to any machine."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from dcnios.errors import DcniosError

FORMAT = 1
_PREFIX = "dcnios "

ResourceRecord = dict[str, str]
"""Where something outside NiFi is. Its `provider` knows what the other keys mean."""


@dataclass(frozen=True)
class WorkflowMark:
    key: str
    """Unique in a NiFi. It names the parameter context."""
    name: str | None
    environment: str | None
    resume: dict[str, list[str]] | None = None
    """Set while an apply is under way: the elements and components that were running and paused."""
    resources: list[ResourceRecord] = field(default_factory=list)
    """Kept here rather than with a step, since they may outlast it."""

    @property
    def context(self) -> str:
        return f"dcnios {self.key}"


@dataclass(frozen=True)
class StepMark:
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


def comment(description: str, mark: WorkflowMark | StepMark) -> str:
    subject = "workflow" if isinstance(mark, WorkflowMark) else "step"
    return f"{description}\n\n{_PREFIX}{json.dumps({'format': FORMAT, subject: asdict(mark)})}"


def description(comments: str) -> str:
    return comments.rpartition(f"\n\n{_PREFIX}")[0]


def workflow_mark(comments: str | None) -> WorkflowMark | None:
    noted = _read(comments).get("workflow")
    return WorkflowMark(**noted) if noted else None


def step_mark(comments: str | None) -> StepMark | None:
    noted = _read(comments).get("step")
    return StepMark(**noted) if noted else None


def _read(comments: str | None) -> dict[str, Any]:
    lines = [line for line in (comments or "").split("\n") if line.startswith(_PREFIX + '{"format"')]
    try:
        noted: dict[str, Any] = json.loads(lines[-1].removeprefix(_PREFIX))
    except (IndexError, ValueError):
        return {}
    if noted["format"] > FORMAT:
        raise DcniosError("A newer DCNiOS has deployed to this NiFi. Upgrade dcnios-cli to work with it.")
    return noted
