"""This module defines the errors that a user can act on. Any other exception that escapes is a bug."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

_MOST_COMPARED = 1000


class DcniosError(Exception):
    """Its text says where, what, and what to do."""


@dataclass(frozen=True, order=True)
class Position:
    """This is a place in a user's file. Lines and columns count from 1; 0 means unknown."""

    file: str
    line: int = 0
    column: int = 0

    def __str__(self) -> str:
        return ":".join(str(part) for part in (self.file, self.line, self.column) if part)

    def seen_from(self, other: "Position") -> str:
        return f"line {self.line}" + (f" of {self.file}" if self.file != other.file else "")


@dataclass(frozen=True, order=True)
class Problem:
    position: Position
    key: str
    message: str
    severity: str = "error"

    def __str__(self) -> str:
        return ": ".join(filter(None, (str(self.position), self.severity, self.key, self.message)))


class InvalidFile(DcniosError):
    """This lists everything that is wrong with a file, in the file's order."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = sorted(set(problems))
        super().__init__("\n".join(map(str, self.problems)))


def invalid_file(position: Position, message: str, key: str = "") -> InvalidFile:
    """Return the error for a file with one problem, after which reading cannot go on."""
    return InvalidFile([Problem(position, key, message)])


def nearest(word: str, known: Iterable[str]) -> str | None:
    # Comparing is slow, so it is bounded in both the number and the length of the words.
    by_folded = {name[:60].casefold(): name for name in islice(known, _MOST_COMPARED)}
    found = difflib.get_close_matches(word[:60].casefold(), by_folded, n=1)
    return by_folded[found[0]] if found else None


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return a sentence that names the nearest known word, or the choices, to append to a message."""
    names = list(dict.fromkeys(islice(known, _MOST_COMPARED)))
    if meant := nearest(word, names):
        return f" Did you mean '{meant}'?"
    return f" Choose from: {', '.join(names)}." if 0 < len(names) <= 20 else ""


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" + ("" if number == 1 else "s")
