"""This module defines what a kind provides if it needs a resource outside NiFi, such as a queue."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from dcnios.flow.marks import ResourceRecord
from dcnios.workflow.model import Step
from dcnios.workflow.setting import Settings


class Owner(NamedTuple):
    """These two short hashes fit in a tag or an id, and are the same from any machine."""

    workflow: str
    nifi: str


class ResourceChange(NamedTuple):
    text: str
    make: Callable[[], str | None]
    """This makes the change. If it leaves things as they were, it returns the reason."""
    proviso: str = ""
    """`plan` adds this to the text if the outcome is known only once the change is made."""


@dataclass
class Survey:
    """This lists the changes that resources need. Making the changes updates the other fields."""

    changes: list[ResourceChange] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """The user is told these even if nothing changes."""
    settings: dict[str, Settings] = field(default_factory=dict)
    """These are each step's settings, completed with what NiFi needs to know."""
    records: list[ResourceRecord] = field(default_factory=list)
    """These are enough to find the resources again without the file. They never hold a secret."""

    def update(self, step: str, **changes: object) -> None:
        self.settings[step] = self.settings[step].replace(**changes)


class Provider(ABC):
    """Its methods only read. They raise a DcniosError if they cannot."""

    name: ClassVar[str]

    @abstractmethod
    def record(self, step: Step) -> ResourceRecord | None:
        """Return what the file alone says about a step's resources. This does no I/O."""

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
    """A Kind inherits from this if it has a provider."""

    provider: ClassVar[Provider]
