"""A workflow file after reading, and what a kind must say about itself."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, ClassVar, NamedTuple

from dcnios.compiler.dictionary import Declaration, Dictionary
from dcnios.compiler.expressions.syntax import Written
from dcnios.errors import Position, Problem
from dcnios.flow.group import StepGroup
from dcnios.flow.outline import Key
from dcnios.flow.schedule import Schedule
from dcnios.flow.text import Lookup
from dcnios.workflow.fields import Field, Values
from dcnios.workflow.messages import Result, SimulatedMessage

Settings = Mapping[str, Any]


class Role(StrEnum):
    SOURCE = "Source"
    ALTERATION = "Alteration"
    DESTINATION = "Destination"
    EITHER = "Either"
    """Until the element's own keys have been read."""


class Content(StrEnum):
    RECORDS = "records"
    OTHER = "other"
    EITHER = "either"


@dataclass(frozen=True)
class CompileContext:
    """Where a step stands in its workflow."""

    step: "Step"
    dictionary: Dictionary
    gets: Content
    report: Callable[..., None]
    """Takes a position, a key, a message, and perhaps the severity."""
    upstream: Callable[["Step"], Iterable["Step"]] = lambda _: ()
    downstream: Callable[["Step"], Iterable["Step"]] = lambda _: ()
    """These two list the steps that a step's messages can come from, and go to."""

    def require_records(self) -> None:
        if self.gets is Content.OTHER:
            message = f"{self.step.kind.name} works on records, and gets none. Put a Parse before it."
            self.report(self.step.position, self.step.kind.name, message)


class Diagnostic(NamedTuple):
    key: str
    message: str
    severity: str = "error"


class Occupied(NamedTuple):
    """What a key takes that no other element can have too."""

    key: str
    what: str
    part: str | None = None
    """None for all of it."""


class Requirement(NamedTuple):
    """What NiFi's Python must have."""

    module: str
    """As `sidecar/probe.py` takes it."""
    name: str
    """As pip takes it."""


class Kind(ABC):
    """A subclass's docstring is its page in the reference."""

    role: ClassVar[Role]
    name: ClassVar[str]
    aliases: ClassVar[tuple[str, ...]] = ()
    flat: ClassVar[tuple[str, ...]] = ()
    """The names under which it may stand directly under `nifi`, as in the original's first layouts."""
    fields: ClassVar[tuple[Field, ...]]
    components: ClassVar[Mapping[str, str]]
    """The names that users may schedule, each with the processor that it stands for."""
    example: ClassVar[str]
    is_record_step: ClassVar[bool] = False
    """Whether it reads a whole input as records, and so can reject it."""
    regroups: ClassVar[bool] = False
    """Whether one message that comes out is no longer one input."""
    can_fail: ClassVar[bool] = True
    """Whether it has failures to send along an error link."""
    can_send: ClassVar[bool] = True
    is_serial: ClassVar[bool] = False
    """Whether `instances` leaves it alone."""
    claims_on_disk: ClassVar[bool] = False
    """Whether its inputs are files of one NiFi host, which other nodes may not see."""
    splits_records: ClassVar[bool] = False
    """Whether this destination sends each record by itself, so that ${msg:…} values may differ."""
    has_statuses: ClassVar[bool] = False
    """Whether its answers have HTTP status codes, which `retry` can name."""
    stand_in: ClassVar[str | None] = None
    """For a destination in `test`: a job that takes its own job's settings, and outputs `shown` and `out`."""
    group_type: ClassVar[type[StepGroup]] = StepGroup

    def settled(self, settings: Settings) -> "Kind":
        """For a kind whose role and components depend on an element's keys: the kind of that element."""
        return self

    @abstractmethod
    def describe(self, settings: Settings) -> str:
        """One sentence for the canvas, without secrets."""

    @abstractmethod
    def build(self, settings: Settings, group: StepGroup) -> None: ...

    def check(self, settings: Settings) -> Iterable[Diagnostic]:
        """What is wrong with values that are each valid alone."""
        return ()

    def declarations(self, settings: Settings) -> Iterable[Declaration]:
        """The branches that it adds to records, unless a format declares them. `*` is any message type."""
        return ()

    def compiled(self, settings: Settings, setting: CompileContext) -> Settings:
        """Runs once the whole file has been read, to check and compile expressions."""
        return settings

    def joined(self, own: "Step", following: "Step") -> "Step | None":
        """One step that does the work of this alteration and the next, if there can be one."""
        return None

    def partitioned(self, settings: Settings, lookups: Sequence[Lookup]) -> Settings | None:
        """If this step writes documents, return its settings for one document per value of these macros."""
        return None

    def can_empty(self, settings: Settings) -> bool:
        """Whether it may leave out the whole of a message."""
        return False

    def secret_keys(self, settings: Settings) -> Collection[str]:
        """The paths of keys that hold a secret, though their fields do not say so."""
        return ()

    def occupies(self, settings: Settings) -> Occupied | None:
        return None

    def packages(self, settings: Settings) -> Iterable[Requirement]:
        return ()

    def prepare(self, settings: Settings) -> Settings:
        """Runs at apply only, and may ask another service."""
        return settings

    def effect(self, settings: Settings) -> str:
        """For an alteration: differs whenever it would make something else of the same message."""
        return repr(sorted(settings.items()))

    def feeds(self, settings: Settings, source: "Step") -> bool:
        """For a destination: whether that source would take all that it delivers."""
        return False

    def can_replace(self, settings: Settings) -> bool:
        """Return whether one write of this destination can replace another, so that order matters."""
        return False

    def asks_service(self, settings: Settings) -> bool:
        """Return whether this alteration asks a server, so that an outage makes it retry messages."""
        return False

    def competes_with(self, settings: Settings, source: "Step") -> str | None:
        """For a source, name an input that the other source could take too, if there is one."""
        return None

    def with_mentions(self, settings: Settings, texts: Sequence[str]) -> Settings:
        """Return a source's settings, given the text of every key and condition in the workflow."""
        return settings

    def likely_cause(self, error: str) -> tuple[str, str] | None:
        """Return a short label and advice for `status`, if this error's text reveals its cause."""
        return None

    def gives_records(self, gets_records: bool) -> bool:
        return gets_records

    def imitate(
        self, settings: Settings, parcels: Iterator[SimulatedMessage], gets: Content
    ) -> Iterator[Result] | None:
        """For `test`: what its stock processors make of these messages. Sidecar jobs need no imitation."""
        return None

    def outcome(self, settings: Settings, given: Mapping[str, str]) -> tuple[dict[str, str], str | None]:
        """For a destination in `test`: its results with these `outcomes`, and why they are a failure."""
        return {}, None

    def outward_fields(self) -> Sequence[Field]:
        """Those that only serve to reach a service. For `test`, their values may be absent, and are None."""
        return () if self.role is Role.ALTERATION else self.fields

    def steps(self, own: "Step", alterations: Sequence["Step"]) -> Sequence["Step"]:
        """An element's groups, in the order that a message passes them."""
        return (own, *alterations) if self.role is Role.SOURCE else (*alterations, own)


@dataclass(frozen=True)
class Step:
    """What one group on the canvas does."""

    name: str
    kind: Kind
    settings: Settings
    schedules: Mapping[str, Schedule] = field(default_factory=dict)
    rejects_to: str | None = None
    """The step that takes its failures, and hears of the messages that it empties."""
    position: Position = field(default=Position(""), compare=False)
    is_sound: bool = True
    """False if its keys have mistakes. The file is then refused."""
    absent: tuple[Problem, ...] = ()
    """Why some of its outward fields have no value."""


@dataclass(frozen=True)
class Element:
    name: str
    kind: Kind
    steps: tuple[Step, ...]
    attempts: int | None
    route: Step | None = None
    """Decides for the connections that have a `when`."""
    error_route: Step | None = None
    instances: int | None = None
    keys: Mapping[str, Key] = field(default_factory=dict)
    """As the file gives them, its alterations' too."""
    within: tuple[str, ...] = ()
    """The Workflow elements around it, outermost first."""
    ordered: bool | None = None
    """As the file gives it."""
    statuses: tuple[int, ...] = ()

    @property
    def is_parallel(self) -> bool:
        schedules = (each for step in self.steps for each in step.schedules.values())
        return any((each or 1) > 1 for each in (self.instances, *(each.instances for each in schedules)))

    @property
    def is_ordered(self) -> bool:
        """Return whether this is a destination whose later messages wait while one is retried."""
        if self.ordered is not None:
            return self.ordered
        own = (step for step in self.steps if step.kind.role is Role.DESTINATION)
        return not self.is_parallel and any(step.kind.can_replace(step.settings) for step in own)

    @property
    def can_fail(self) -> bool:
        return any(step.kind.can_fail for step in self.steps)

    @property
    def groups(self) -> tuple[Step, ...]:
        return (*self.steps, *filter(None, (self.route, self.error_route)))

    def with_steps(self, change: Callable[[Step], Step]) -> "Element":
        routes = (self.route and change(self.route), self.error_route and change(self.error_route))
        return replace(self, steps=tuple(map(change, self.steps)), route=routes[0], error_route=routes[1])


@dataclass(frozen=True)
class Connection:
    source: str
    target: str
    on_error: bool
    when: Written | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Identity:
    """Enough of a file to find its deployment."""

    file: str
    name: str | None
    environment: str | None
    login: Values
    element_names: tuple[str, ...]


@dataclass(frozen=True)
class Workflow:
    identity: Identity
    elements: tuple[Element, ...]
    connections: tuple[Connection, ...]
    python: str
    warnings: tuple[Problem, ...]
    dictionary: Dictionary
    with_own_groups: Callable[[frozenset[str]], "Workflow"] | None = field(default=None, compare=False)
    """It reads the file again, and joins none of the named steps to the one before."""
