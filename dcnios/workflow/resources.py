"""What a kind must say if it needs something outside NiFi, such as a queue."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from dcnios.flow.marks import ResourceRecord
from dcnios.workflow.model import Settings, Step


class Owner(NamedTuple):
    """Two short hashes, fit for a tag or an id, that are the same from any machine."""

    workflow: str
    nifi: str


class ResourceChange(NamedTuple):
    text: str
    make: Callable[[], str | None]
    """Returns why it left things as they were, if it did."""
    proviso: str = ""
    """What `plan` adds to the text, where only making the change will tell."""


@dataclass
class Survey:
    """What was read, and what would be changed. Making the changes brings the rest up to date."""

    changes: list[ResourceChange] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What the user must be told even if nothing changes."""
    settings: dict[str, Settings] = field(default_factory=dict)
    """By step, completed with what NiFi needs to know."""
    records: list[ResourceRecord] = field(default_factory=list)
    """Enough to find the resources again without the file. Never a secret."""


class Provider(ABC):
    """Its methods only read. They raise a DcniosError if they cannot."""

    name: ClassVar[str]

    @abstractmethod
    def record(self, step: Step) -> ResourceRecord | None:
        """What the file alone says about a step's resources. No I/O."""

    @abstractmethod
    def set_up(self, owner: Owner, steps: Sequence[Step]) -> Survey: ...

    @abstractmethod
    def clean_up(
        self,
        owner: Owner,
        record: ResourceRecord,
        in_use: Sequence[ResourceRecord],
        logins: Mapping[str, Settings],
    ) -> Survey:
        """`logins` are the settings of the file's steps. The survey's records are what stays behind."""


class UsesResources:
    """A mixin for a Kind."""

    provider: ClassVar[Provider]
