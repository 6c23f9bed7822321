"""What every sort of format offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from dcnios.errors import Problem
from dcnios.formats.dictionary import Declaration, Dictionary, Member, merge
from dcnios.sidecar.codecs.base import Codec

Use = Literal["read", "read_json", "write"]
"""This names the codec's method that will be called, so that a grammar generates no other code."""


class Format(ABC):
    warnings: tuple[Problem, ...] = ()

    @abstractmethod
    def codec(self, use: Use) -> Codec:
        """Return what reads and writes the format. If it cannot be written, "write" raises InvalidFile."""

    @abstractmethod
    def fingerprint(self) -> str:
        """Return text that changes only when the user changes what the format reads or writes."""

    @abstractmethod
    def declarations(self) -> Sequence[Declaration]:
        """The branches that it reads into, and writes from."""

    def named_types(self) -> Sequence[Member]:
        return ()

    def message_types(self) -> list[str]:
        return list(dict.fromkeys(declaration.path[0] for declaration in self.declarations()))


@dataclass(frozen=True)
class CodecFormat(Format):
    """One codec serves every use of this format. `identity` is its fingerprint."""

    only_codec: Codec
    identity: str
    branches: tuple[Declaration, ...]
    types: tuple[Member, ...] = ()

    def codec(self, use: Use) -> Codec:
        return self.only_codec

    def fingerprint(self) -> str:
        return self.identity

    def declarations(self) -> tuple[Declaration, ...]:
        return self.branches

    def named_types(self) -> tuple[Member, ...]:
        return self.types


def dictionary_of(formats: Iterable[Format], clashes: list[Problem]) -> Dictionary:
    formats = list(formats)
    declarations = (declaration for each in formats for declaration in each.declarations())
    return merge(declarations, (member for each in formats for member in each.named_types()), clashes)
