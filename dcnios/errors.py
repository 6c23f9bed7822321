"""The failures a user can act on. Anything else that escapes is a bug."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass


class DcniosError(Exception):
    """Its text says where, what, and what to do."""


@dataclass(frozen=True, order=True)
class Position:
    """A place in a user's file. Lines and columns count from 1; 0 means unknown."""

    file: str
    line: int = 0
    column: int = 0

    def __str__(self) -> str:
        return ":".join(str(part) for part in (self.file, self.line, self.column) if part)


@dataclass(frozen=True, order=True)
class Problem:
    position: Position
    key: str
    message: str
    severity: str = "error"

    def __str__(self) -> str:
        return ": ".join(filter(None, (str(self.position), self.severity, self.key, self.message)))


class InvalidFile(DcniosError):
    """Everything that is wrong with a file, in the file's order."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = sorted(set(problems))
        super().__init__("\n".join(map(str, self.problems)))


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence to append to a message about an unknown word: the nearest known one, or the choices."""
    by_folded = {name.casefold(): name for name in known}
    if nearest := difflib.get_close_matches(word.casefold(), by_folded, n=1):
        return f" Did you mean '{by_folded[nearest[0]]}'?"
    return f" Choose from: {', '.join(by_folded.values())}." if 0 < len(by_folded) <= 20 else ""
