"""An input's trail, and how it ended."""

from dataclasses import dataclass, field

from dcnios.flow.counting import DELIVERED, FILTERED, REJECTED

INPUT = "dcnios.input"

PARKED, RETRYING, IN_FLIGHT, DROPPED, FAILED = "parked", "retrying", "in flight", "dropped", "failed"
HANDED_OVER, EMPTY, UNKNOWN = "handed over", "empty", "unknown"
OUTCOMES = (
    PARKED,
    RETRYING,
    IN_FLIGHT,
    REJECTED,
    DROPPED,
    FAILED,
    UNKNOWN,
    DELIVERED,
    HANDED_OVER,
    FILTERED,
    EMPTY,
)
"""Where the parts of an input ended differently, the first of these that any has is the input's."""


@dataclass
class Ending:
    outcome: str
    element: str
    """Empty for what is in flight."""
    count: int = 0
    """Of messages, or of the records that were filtered."""
    time: int = 0
    """The latest."""
    reason: str = ""
    merged: bool = False
    """It is that of a message which the input shares with others."""


@dataclass
class Trail:
    id: str
    name: str
    source: str
    time: int
    size: int
    records: int | None = None
    endings: dict[tuple[str, str], Ending] = field(default_factory=dict)

    def note(self, new: Ending) -> None:
        ending = self.endings.setdefault((new.outcome, new.element), Ending(new.outcome, new.element))
        ending.count += new.count
        ending.merged |= new.merged
        if new.time >= ending.time:
            ending.time, ending.reason = new.time, new.reason

    @property
    def outcome(self) -> str:
        return min((outcome for outcome, _ in self.endings), key=OUTCOMES.index, default=UNKNOWN)
