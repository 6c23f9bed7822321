"""A workflow's recorded deployments. Each is an empty group, whose comment holds it. No I/O."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from dcnios.errors import DcniosError, suggestion
from dcnios.flow import marks, tables
from dcnios.flow.marks import DeploymentMark, HistoryMark
from dcnios.flow.target import Json

KEPT = 10
KEPT_TABLE_PARTS = 300
"""NiFi holds these in memory, so fewer deployments are kept if their tables are large and differ."""


class Recorded(NamedTuple):
    id: str
    mark: DeploymentMark


@dataclass(frozen=True)
class History:
    id: str | None = None
    """None until something has been recorded."""
    mark: HistoryMark = field(default_factory=HistoryMark)
    recorded: Sequence[Recorded] = ()
    """Oldest first."""

    @property
    def by_tag(self) -> dict[str, DeploymentMark]:
        return {each.mark.tag: each.mark for each in self.recorded}

    @property
    def trail(self) -> list[str]:
        return [tag for tag in self.mark.trail if tag in self.by_tag]

    @property
    def active(self) -> DeploymentMark | None:
        return self.by_tag.get(self.mark.trail[-1]) if self.mark.trail else None

    def require(self, tag: str) -> DeploymentMark:
        if tag not in self.by_tag:
            raise DcniosError(f"No deployment has the tag '{tag}'.{suggestion(tag, self.by_tag)}")
        return self.by_tag[tag]

    def trail_after(self, tag: str) -> list[str]:
        return [*(each for each in self.trail if each != tag), tag]

    def surplus(self, new: DeploymentMark | None, trail: Sequence[str]) -> list[Recorded]:
        """The oldest go, but never the active one or the one that `rollback` would return to."""
        others = [each for each in self.recorded if each.mark.tag not in trail[-2:]]
        count = max(0, len(self.recorded) + bool(new) - KEPT)
        needed = _table_parts([new, *(self.by_tag.get(tag) for tag in trail[-2:])])
        allowed = max(KEPT_TABLE_PARTS, len(needed))
        while len(needed | _table_parts(each.mark for each in others[count:])) > allowed:
            count += 1
        return others[:count]


def _table_parts(deployments: Iterable[DeploymentMark | None]) -> set[str]:
    return {name for each in deployments if each for name in each.secrets if tables.is_part(name)}


def history_in(group: Json) -> History | None:
    """None unless this is the group that holds a history."""
    if not (mark := marks.read(HistoryMark, group.get("comments"))):
        return None
    found = ((each, marks.read(DeploymentMark, each.get("comments"))) for each in group["processGroups"])
    recorded = [Recorded(each["instanceIdentifier"], noted) for each, noted in found if noted]
    return History(group["instanceIdentifier"], mark, sorted(recorded, key=lambda each: each.mark.number))
