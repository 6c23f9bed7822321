"""What a change is made of. `plan` describes these, and `apply` takes them."""

from dataclasses import dataclass
from typing import NamedTuple

from dcnios.flow.links import Link


@dataclass(frozen=True)
class RunState:
    running: tuple[str, ...]
    """Groups, by name."""
    paused: tuple[str, ...]
    """The identifiers of what was stopped within those."""


@dataclass(frozen=True)
class AddSecrets:
    names: tuple[str, ...]


@dataclass(frozen=True)
class Create:
    groups: tuple[str, ...]


@dataclass(frozen=True)
class Drain:
    """Lets messages move on, the old way, from where they cannot stay."""

    groups: tuple[str, ...]
    queues: tuple[str, ...]
    """The ids of the queues that must end up empty."""
    links: tuple[Link, ...]
    """Those that take no new messages meanwhile."""
    halted: tuple[str, ...]
    """Destinations that the user has stopped, and that stay so."""
    restarted: tuple[str, ...] = ()
    """The groups whose messages start their step again, in order, instead of moving on."""


@dataclass(frozen=True)
class RemoveForeignConnections:
    """Removes the connections that were added in NiFi and are no links."""

    connections: tuple[str, ...]


@dataclass(frozen=True)
class Stop:
    groups: tuple[str, ...]


@dataclass(frozen=True)
class Rewind:
    """Sends messages back to the start of their group, because its checks change or their queue goes."""

    group: str
    queues: tuple[str, ...]


@dataclass(frozen=True)
class Readmit(Rewind):
    """Lets the messages that were sent back enter their ordered step ahead of any new one."""

    by_age: bool = False
    """Whether retries may have shuffled them, so that they are sorted by when their inputs arrived."""


@dataclass(frozen=True)
class Disconnect:
    link: Link


@dataclass(frozen=True)
class AddCall:
    """Makes the empty group of a called workflow."""

    call: str


@dataclass(frozen=True)
class RemoveCall:
    call: str


@dataclass(frozen=True)
class AnnotateCall:
    call: str
    move: bool
    renamed_to: str | None


@dataclass(frozen=True)
class Add:
    group: str


@dataclass(frozen=True)
class Replace:
    group: str
    undone: tuple[str, ...] | None
    """The edits that were made outside the file, if those are the reason."""


@dataclass(frozen=True)
class Verify:
    """Asks NiFi whether these can run. If not, the change is undone."""

    groups: tuple[str, ...]


@dataclass(frozen=True)
class Remove:
    group: str


@dataclass(frozen=True)
class Annotate:
    """Brings a group's name, comment and place up to date, without stopping it."""

    group: str
    move: bool
    renamed_to: str | None


@dataclass(frozen=True)
class Connect:
    link: Link


@dataclass(frozen=True)
class Tune:
    """Brings a link's bends and limits up to date."""

    link: Link
    undone: tuple[str, ...]
    only_bends: bool


@dataclass(frozen=True)
class Retitle:
    current: str


Step = (
    AddSecrets
    | Create
    | Drain
    | RemoveForeignConnections
    | Stop
    | Rewind
    | Disconnect
    | AddCall
    | RemoveCall
    | AnnotateCall
    | Add
    | Replace
    | Verify
    | Remove
    | Annotate
    | Connect
    | Tune
    | Retitle
)


def label(step: Step) -> str:
    """Return the step's name for the log, with the groups that it works on."""
    match step:
        case Connect(link) | Disconnect(link) | Tune(link):
            subject = f"{link.source} -> {link.target}"
        case Create(groups) | Drain(groups) | Stop(groups) | Verify(groups):
            subject = ", ".join(groups)
        case Add(name) | Replace(name) | Remove(name) | Annotate(name) | Rewind(name):
            subject = name
        case AddCall(name) | RemoveCall(name) | AnnotateCall(name):
            subject = name
        case _:
            subject = ""
    return f"Step {type(step).__name__}" + (f" ({subject})" if subject else "")


class Leaving(NamedTuple):
    """Messages in a group, or on the way to it, that cannot stay there."""

    group: str
    queued: int
    parked: int


@dataclass(frozen=True)
class Plan:
    steps: tuple[Step, ...]
    run_state: RunState | None
    """What is to run afterwards. None where there is nothing to do."""
    losses: tuple[str, ...] = ()
    """Messages that the change has no place for."""
    leaving: tuple[Leaving, ...] = ()
    finishes_earlier: bool = False

    @property
    def is_empty(self) -> bool:
        return self.run_state is None

    @property
    def added(self) -> frozenset[str]:
        """The steps that a deployed workflow gains."""
        return frozenset(step.group for step in self.steps if isinstance(step, Add))
