"""A mapping, as its file gives it."""

from dataclasses import dataclass, field

from dcnios.errors import Position
from dcnios.formats.expressions.syntax import Written


@dataclass(frozen=True)
class Word:
    text: str
    position: Position = field(compare=False, repr=False)


@dataclass(frozen=True)
class Assign:
    target: Written
    value: Written


@dataclass(frozen=True)
class If:
    condition: Written
    steps: tuple["Step", ...]
    otherwise: tuple["Step", ...]


@dataclass(frozen=True)
class For:
    item: Word
    index: Word | None
    items: Written
    steps: tuple["Step", ...]


@dataclass(frozen=True)
class Create:
    message: Word
    steps: tuple["Step", ...]


@dataclass(frozen=True)
class Check:
    condition: Written
    error: str | None


Step = Assign | If | For | Create | Check


@dataclass(frozen=True)
class Scenario:
    name: str | None
    at: str | None
    message: Word | None
    when: Written | None
    forward: bool
    update: bool
    steps: tuple[Step, ...]
    position: Position = field(compare=False, repr=False)

    @property
    def forwards(self) -> bool:
        """Checking a record must not lose it."""
        return not self.at and (self.forward or set(map(type, _flattened(self.steps))) == {Check})

    @property
    def created_types(self) -> list[str]:
        return _created(self.steps)


def _created(steps: tuple[Step, ...]) -> list[str]:
    creations = (step for step in _flattened(steps) if isinstance(step, Create))
    return [name for step in creations for name in (step.message.text, *_created(step.steps))]


def _flattened(steps: tuple[Step, ...]) -> list[Step]:
    """Those that do something to one target, whatever conditions and loops they are in."""
    found: list[Step] = []
    for step in steps:
        if isinstance(step, If):
            found += _flattened(step.steps + step.otherwise)
        else:
            found += _flattened(step.steps) if isinstance(step, For) else [step]
    return found
