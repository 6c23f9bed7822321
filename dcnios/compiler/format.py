"""Defines what every sort of format offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from dcnios.compiler.dictionary import Declaration, Dictionary, Member, merge
from dcnios.errors import InvalidFile, Position, Problem
from dcnios.sidecar.codecs.base import Codec


def read_text(path: Path, shown_as: str) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InvalidFile([Problem(Position(shown_as), "", f"Cannot read it: {error.strerror}.")]) from None
    except UnicodeDecodeError as error:
        position = Position(shown_as, error.object.count(b"\n", 0, error.start) + 1)
        problem = Problem(position, "", "This is not UTF-8 text. Save the file as UTF-8.")
        raise InvalidFile([problem]) from None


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
        """Return the branches that the format reads into, and writes from."""

    def named_types(self) -> Sequence[Member]:
        return ()

    def requirements(self) -> Mapping[str, str]:
        """Return the modules that the codec imports on the NiFi host, each with its name for pip."""
        return {}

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

    def requirements(self) -> Mapping[str, str]:
        return self.only_codec.requires


def dictionary_of(formats: Iterable[Format], clashes: list[Problem]) -> Dictionary:
    formats = list(formats)
    declarations = (declaration for each in formats for declaration in each.declarations())
    return merge(declarations, (member for each in formats for member in each.named_types()), clashes)
