"""What an apply is made of. A step's text is what the user reads."""

from dataclasses import dataclass

from dcnios.flow.definition import Link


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
class RemoveSecrets:
    names: tuple[str, ...]


@dataclass(frozen=True)
class Create:
    groups: tuple[str, ...]

    def __str__(self) -> str:
        return "\n".join(f"+ {name}" for name in self.groups)


@dataclass(frozen=True)
class Drain:
    """Lets messages move on, the old way, from where they cannot stay."""

    groups: tuple[str, ...]
    queues: tuple[str, ...]
    """The ids of the queues that must end up empty."""
    links: tuple[Link, ...]
    """Those that take no new messages meanwhile."""


@dataclass(frozen=True)
class Rewind:
    """Sends messages back to the start of their group, because its checks change or their queue goes."""

    group: str
    queues: tuple[str, ...]


@dataclass(frozen=True)
class Disconnect:
    link: Link

    def __str__(self) -> str:
        return f"- {self.link}"


@dataclass(frozen=True)
class Remove:
    group: str

    def __str__(self) -> str:
        return f"- {self.group}"


@dataclass(frozen=True)
class Replace:
    group: str
    undone: tuple[str, ...]
    """Edits that were made outside the file."""

    def __str__(self) -> str:
        return f"~ {self.group}" + "".join(f"\n    undoing an edit: {edit}" for edit in self.undone)


@dataclass(frozen=True)
class Add:
    group: str

    def __str__(self) -> str:
        return f"+ {self.group}"


@dataclass(frozen=True)
class Connect:
    link: Link

    def __str__(self) -> str:
        return f"+ {self.link}"


@dataclass(frozen=True)
class Annotate:
    """Brings a group's comment and place up to date, without stopping it."""

    group: str
    move: bool


@dataclass(frozen=True)
class Tune:
    """Brings a link's bends and limits up to date."""

    link: Link


Step = (
    AddSecrets
    | RemoveSecrets
    | Create
    | Drain
    | Rewind
    | Disconnect
    | Remove
    | Replace
    | Add
    | Connect
    | Annotate
    | Tune
)
VISIBLE = (Create, Disconnect, Remove, Replace, Add, Connect)


@dataclass(frozen=True)
class Plan:
    steps: tuple[Step, ...]
    run_state: RunState | None
    """What is to run afterwards. None where nothing is stopped or added."""
    losses: tuple[str, ...] = ()
    """Messages that the change has no place for."""

    @property
    def is_empty(self) -> bool:
        return not self.steps and self.run_state is None
