"""Defines what every sort of format offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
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


@dataclass(frozen=True)
class Format(ABC):
    fingerprint: str
    """This text changes only when the user changes what the format reads or writes."""
    declarations: tuple[Declaration, ...]
    """These are the branches that the format reads into, and writes from."""
    named_types: tuple[Member, ...]
    warnings: tuple[Problem, ...] = field(default=(), kw_only=True)

    @abstractmethod
    def codec(self, use: Use) -> Codec:
        """Return what reads and writes the format. If it cannot be written, "write" raises InvalidFile."""

    def requirements(self) -> Mapping[str, str]:
        """Return the modules that the codec imports on the NiFi host, each with its name for pip."""
        return {}

    def message_types(self) -> list[str]:
        return list(dict.fromkeys(declaration.path[0] for declaration in self.declarations))


@dataclass(frozen=True)
class CodecFormat(Format):
    """One codec serves every use of this format."""

    only_codec: Codec

    def codec(self, use: Use) -> Codec:
        return self.only_codec

    def requirements(self) -> Mapping[str, str]:
        return self.only_codec.requires


def dictionary_of(formats: Iterable[Format], clashes: list[Problem]) -> Dictionary:
    formats = list(formats)
    declarations = (declaration for each in formats for declaration in each.declarations)
    return merge(declarations, (member for each in formats for member in each.named_types), clashes)
