"""This defines the bases of all kinds, and the model of a workflow file after it has been read."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Flag, StrEnum, auto
from fractions import Fraction
from typing import Any, ClassVar, Generic, NamedTuple, get_args

from typing_extensions import TypeVar

from dcnios.compiler.dictionary import UNKNOWN, Branch, Declaration, Dictionary
from dcnios.compiler.expressions.syntax import Written
from dcnios.errors import Position, Problem
from dcnios.flow.bundler import JobName
from dcnios.flow.group import IN, StepGroup
from dcnios.flow.links import QueueLimit
from dcnios.flow.outline import Key
from dcnios.flow.schedule import Schedule
from dcnios.flow.target import Target
from dcnios.flow.text import Lookup
from dcnios.flow.undoing import Undo
from dcnios.workflow.fields import Field, Values
from dcnios.workflow.messages import Result, SimulatedMessage
from dcnios.workflow.setting import Settings

S = TypeVar("S", bound=Settings, default=Any)


class Role(StrEnum):
    SOURCE = "Source"
    ALTERATION = "Alteration"
    DESTINATION = "Destination"
    EITHER = "Either"
    """The role is not known until the element's own keys have been read."""


class Trait(Flag):
    """Commands treat a step with one of these traits in a special way."""

    IMPORTED = auto()
    """The step is the user's own NiFi flow."""
    TRIGGERED = auto()
    """The source has a trigger, which `start` and `run` fire."""
    STARTS_AT_FIRST_RUN = auto()
    """The source sees only what happens after its first run, so `start` waits for that run."""
    PARSES = auto()
    """The alteration reads each message as records."""
    SPLITS = auto()
    """The alteration makes many messages of one."""
    MERGES = auto()
    """The alteration holds messages back, to join them."""
    REMEMBERS = auto()
    """The alteration leaves out what it has seen before."""


class Content(StrEnum):
    RECORDS = "records"
    OTHER = "other"
    EITHER = "either"


@dataclass(frozen=True)
class CompileContext:
    """This tells a step where it stands in its workflow."""

    step: "Step"
    dictionary: Dictionary
    gets: Content
    report: Callable[..., None]
    """It takes a position, a key, a message, and perhaps the severity."""
    upstream: Callable[["Step"], Iterable["Step"]] = lambda _: ()
    downstream: Callable[["Step"], Iterable["Step"]] = lambda _: ()
    """These two list the steps that a step's messages can come from, and go to."""
    before: Sequence["Step"] = ()
    after: Sequence["Step"] = ()
    """These two list the steps that run in one processor with this one, which those above leave out."""

    def require_records(self) -> None:
        if self.gets is Content.OTHER:
            message = f"{self.step.kind.name} works on records, and gets none. Put a Parse before it."
            self.report(self.step.position, self.step.kind.name, message)


class Diagnostic(NamedTuple):
    key: str
    message: str
    severity: str = "error"


class Occupied(NamedTuple):
    """A key takes something, such as a port, that no other element can have too."""

    key: str
    what: str
    part: str | None = None
    """None means all of it."""


class Requirement(NamedTuple):
    """NiFi's Python must have this package."""

    module: str
    """The sidecar's probe imports this, and checks a version if one follows the name."""
    name: str
    """pip installs it under this name."""


class Kind(ABC, Generic[S]):
    """This is what all kinds share. Derive yours from SourceKind, AlterationKind or DestinationKind.

    Name its Settings class as the type argument. Its docstring becomes its page in the reference.
    """

    role: ClassVar[Role]
    name: ClassVar[str]
    example: ClassVar[str]
    components: ClassVar[Mapping[str, str]]
    """These are the names that users may schedule, each with the processor that it stands for."""
    aliases: ClassVar[tuple[str, ...]] = ()
    flat: ClassVar[tuple[str, ...]] = ()
    """Under these names the kind may stand directly under `nifi`."""
    traits: ClassVar[Trait] = Trait(0)
    can_fail: ClassVar[bool] = True
    """It has failures to send along an error link."""
    can_send: ClassVar[bool] = True
    """A connection may start at it."""
    is_serial: ClassVar[bool] = False
    """It does one thing at a time, whatever `instances` says."""
    has_statuses: ClassVar[bool] = False
    """Its answers have HTTP status codes, which `retry` can name."""
    group_type: ClassVar[type[StepGroup]] = StepGroup
    settings_type: ClassVar[type[Settings]] = Settings
    fields: ClassVar[tuple[Field, ...]] = ()
    """These two are filled in from the type argument."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for base in vars(cls).get("__orig_bases__", ()):
            for argument in get_args(base):
                given = getattr(argument, "__default__", argument)  # A type variable may have a default.
                if isinstance(given, type) and issubclass(given, Settings):
                    cls.settings_type, cls.fields = given, given.fields

    @abstractmethod
    def describe(self, settings: S) -> str:
        """Return one sentence for the canvas, without secrets."""

    @abstractmethod
    def build(self, settings: S, group: StepGroup) -> None:
        """Add the step's processors to its group."""

    def check(self, settings: S) -> Iterable[Diagnostic]:
        """Report what is wrong with values that are each valid alone."""
        return ()

    def compiled(self, settings: S, context: CompileContext, /) -> S:
        """Check and compile expressions, once the whole file has been read."""
        return settings

    def prepare(self, settings: S) -> S:
        """Complete the settings at `apply`. Only this method may ask another service."""
        return settings

    def packages(self, settings: S) -> Iterable[Requirement]:
        """List the packages that the step's job imports on the NiFi host."""
        return ()

    def occupies(self, settings: S) -> Occupied | None:
        """Name what no other element may use too, such as a port."""
        return None

    def secret_keys(self, settings: S) -> Collection[str]:
        """List the paths of keys that hold a secret, though they are not declared as secrets."""
        return ()

    def likely_cause(self, error: str) -> tuple[str, str] | None:
        """Return a short label and advice for `status`, if this error's text reveals its cause."""
        return None

    def gives_records(self, gets_records: bool) -> bool:
        """Return whether the step's output is records."""
        return gets_records

    def declarations(self, settings: S) -> Iterable[Declaration]:
        """List the branches that the step adds to records. `*` stands for any message type."""
        return ()

    def branches_given(self, settings: S, dictionary: Dictionary) -> Sequence[Branch]:
        """List the branches of the records that a compiled step gives, which `record.NAME` then reads."""
        return (UNKNOWN,) if self.gives_records(False) else dictionary.arriving

    def simulate(
        self, settings: S, messages: Iterator[SimulatedMessage], gets: Content, /
    ) -> Iterator[Result] | None:
        """Do for `test` what the step's NiFi processors would do. A sidecar job needs no simulation."""
        return None

    def outward_fields(self) -> Sequence[Field]:
        """List the keys that only serve to reach a service. In `test` their values may be None."""
        return () if self.role is Role.ALTERATION else self.fields

    def settled(self, settings: S) -> "Kind":
        """Return the kind of one element, if its role and components depend on its keys."""
        return self

    def links(self, settings: S) -> Collection[str] | None:
        """List the outputs that a connection's `link` can name. Return None if only NiFi knows them."""
        return ()

    def entrances(self, settings: S) -> Collection[str]:
        """List the inputs that a connection's `port` can name, with `in` for the main one."""
        return ()

    def nifi_flow(self, settings: S) -> Any:
        """Return the Flow of a step that the user makes of NiFi's own components, or else None."""
        return None

    def steps(self, own: "Step", alterations: Sequence["Step"]) -> Sequence["Step"]:
        """List an element's steps in the order that a message passes them."""
        return (own, *alterations) if self.role is Role.SOURCE else (*alterations, own)


class Kinds(ABC):
    """These are the kinds that a file may name. Iterating imports them all, so do it only for a mistake."""

    @abstractmethod
    def __iter__(self) -> Iterator[Kind]: ...

    @abstractmethod
    def named(self, name: str, role: Role) -> Kind | None:
        """Return the kind that has this name or alias, in any spelling."""

    @abstractmethod
    def flat(self, name: str) -> Kind | None:
        """Return the kind that may stand directly under `nifi` with this name."""


class SourceKind(Kind[S]):
    """A source brings messages into the workflow."""

    role = Role.SOURCE
    claims_on_disk: ClassVar[bool] = False
    """Its inputs are files of one NiFi host, which other nodes may not see."""

    def settle_seconds(self, settings: S) -> float | None:
        """Return how long an input must stay unchanged, if `run` can poll this source until it is empty."""
        return None

    def competes_with(self, settings: S, source: "Step") -> str | None:
        """Name an input that the other source could take too, if there is one."""
        return None

    def with_mentions(self, settings: S, texts: Sequence[str]) -> S:
        """Complete the settings, given the text of every key and condition in the workflow."""
        return settings


class AlterationKind(Kind[S]):
    """An alteration changes messages on their way."""

    role = Role.ALTERATION
    is_record_step: ClassVar[bool] = False
    """It reads a whole input as records, and so can reject it."""
    regroups: ClassVar[bool] = False
    """A message that comes out of it is no longer one whole input."""

    def effect(self, settings: S) -> str:
        """Return text that differs whenever the step would make something else of the same message."""
        return repr(sorted(settings.items()))

    def branches_given(self, settings: S, dictionary: Dictionary) -> Sequence[Branch]:
        added = dictionary.branches_at(each.path for each in self.declarations(settings))
        return (*(dictionary.arriving or (UNKNOWN,)), *added)

    def can_empty(self, settings: S) -> bool:
        """Return whether the step may leave out the whole of a message."""
        return False

    def can_reject(self, settings: S) -> bool:
        """Return whether the step may fail some records, which then leave it as a message of rejects."""
        return False

    def undo_jobs(self, settings: S, workflow: str, target: Target) -> Sequence[Undo]:
        """List the jobs that must run on a message of this step if a later step gives it up."""
        return ()

    def with_following(
        self, own: "Step", following: Sequence["Step"], apart: Collection[str]
    ) -> Sequence["Step"]:
        """List this step and its element's later ones. It may take in those that need not stay apart."""
        return (own, *following)

    def joined(self, own: "Step", following: "Step") -> "Step | None":
        """Return one step that does the work of this one and the next, if there can be one."""
        return None

    def partitioned(self, settings: S, lookups: Sequence[Lookup]) -> S | None:
        """If this step writes documents, return its settings for one document per value of these macros."""
        return None

    def stub_names(self, step: "Step") -> Sequence[str]:
        """List the names under which a test's `lookups` may give this step its rows."""
        return ()

    def stubbed(self, step: "Step", lookups: Mapping[str, list[dict[str, Any]]]) -> "Step":
        """Return the step as `test` runs it. Raise a DcniosError if it would have to ask a server."""
        return step


class DestinationKind(Kind[S]):
    """A destination delivers messages."""

    role = Role.DESTINATION
    splits_records: ClassVar[bool] = False
    """It sends each record by itself, so the values of `${msg:…}` may differ within a message."""
    stub: ClassVar[JobName | None] = None
    """`test` runs this job in place of the real one, with the same settings. It outputs `shown` and `out`."""

    def can_replace(self, settings: S) -> bool:
        """Return whether one write can replace another, so that order matters."""
        return False

    def feeds(self, settings: S, source: "Step") -> bool:
        """Return whether that source would take all that this destination delivers."""
        return False

    def outcome(self, settings: S, given: Mapping[str, str]) -> tuple[dict[str, str], str | None]:
        """Return the attributes that a test's `outcomes` lead to, and the reason if they mean a failure."""
        return {}, None


@dataclass(frozen=True)
class Step:
    """A step is what one group on the canvas does."""

    name: str
    kind: Kind
    settings: Any
    """This is an instance of the kind's Settings class."""
    schedules: Mapping[str, Schedule] = field(default_factory=dict)
    rejects_to: str | None = None
    """This step takes its failures, and hears of the messages that it empties."""
    position: Position = field(default=Position(""), compare=False)
    is_sound: bool = True
    """It is false if the step's keys have mistakes. The file is then refused."""
    absent: tuple[Problem, ...] = ()
    """These say why some of its outward fields have no value."""
    services: tuple[str, ...] = field(default=(), compare=False)
    """A step of NiFi's own components may name these services of the file."""


@dataclass(frozen=True)
class Element:
    name: str
    kind: Kind
    steps: tuple[Step, ...]
    attempts: int | None
    route: Step | None = None
    """This step decides for the connections that have a `when`."""
    error_route: Step | None = None
    instances: int | None = None
    keys: Mapping[str, Key] = field(default_factory=dict)
    """These are its keys and those of its alterations, as the file gives them."""
    within: tuple[str, ...] = ()
    """These Workflow elements are around it, outermost first."""
    ordered: bool | None = None
    """It is None unless the file gives it."""
    statuses: tuple[int, ...] = ()
    pause: Fraction | None = None
    """Its `rate` leaves so many seconds between two messages."""

    @property
    def is_parallel(self) -> bool:
        schedules = (each for step in self.steps for each in step.schedules.values())
        return any((each or 1) > 1 for each in (self.instances, *(each.instances for each in schedules)))

    @property
    def is_ordered(self) -> bool:
        """Return whether this is a destination whose later messages wait while one is retried."""
        if self.ordered is not None:
            return self.ordered
        return not self.is_parallel and any(
            isinstance(step.kind, DestinationKind) and step.kind.can_replace(step.settings)
            for step in self.steps
        )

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
    link: str = ""
    """This names a further output of the source. It is empty for the main output and for failures."""
    port: str = IN
    queue: QueueLimit | None = field(default=None, compare=False)
    position: Position = field(default=Position(""), compare=False)


@dataclass(frozen=True)
class Identity:
    """This much of a file is enough to find its deployment."""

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
