"""Sets of characters. Every class is worked out here, so that none depends on what Python means by it."""

import functools
import itertools
import re
import sys
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Charset:
    """Inclusive ranges of code points: sorted, and not touching."""

    ranges: tuple[tuple[int, int], ...] = ()

    @staticmethod
    def of(chars: str) -> "Charset":
        return _merged((ord(char), ord(char)) for char in chars)

    @staticmethod
    def between(*pairs: str) -> "Charset":
        return _merged((ord(pair[0]), ord(pair[1])) for pair in pairs)

    def __contains__(self, char: str) -> bool:
        return any(low <= ord(char) <= high for low, high in self.ranges)

    def __or__(self, other: "Charset") -> "Charset":
        return _merged(self.ranges + other.ranges)

    def __invert__(self) -> "Charset":
        starts = [0, *(high + 1 for _, high in self.ranges)]
        ends = [*(low - 1 for low, _ in self.ranges), sys.maxunicode]
        return Charset(tuple((low, high) for low, high in zip(starts, ends, strict=True) if low <= high))

    def __and__(self, other: "Charset") -> "Charset":
        return ~(~self | ~other)

    def __sub__(self, other: "Charset") -> "Charset":
        return self & ~other

    def only(self) -> str | None:
        """The one member, if there is just one."""
        if len(self.ranges) == 1 and self.ranges[0][0] == self.ranges[0][1]:
            return chr(self.ranges[0][0])
        return None

    def in_either_case(self) -> "Charset":
        """Like Java, folds ASCII letters only."""
        letters = (self & _ALPHA).ranges
        return self | _merged((low ^ 0x20, high ^ 0x20) for low, high in letters)

    def in_any_unicode_case(self) -> "Charset":
        return self | Charset.of("".join(cases for cases in _cases() if any(char in self for char in cases)))


def _merged(ranges: Iterable[tuple[int, int]]) -> Charset:
    merged: list[tuple[int, int]] = []
    for low, high in sorted(ranges):
        if merged and low <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(high, merged[-1][1]))
        else:
            merged.append((low, high))
    return Charset(tuple(merged))


_ALPHA = Charset.between("AZ", "az")
_DIGIT = Charset.between("09")
_SPACE = Charset.of(" \t\n\x0b\f\r")

ANY = ~Charset()
# Java leaves out \x85 too, which is an ordinary byte in most encodings.
DOT = ~Charset.of("\n\r\u2028\u2029")
SHORTHANDS = {
    "d": _DIGIT,
    "s": _SPACE,
    "w": _ALPHA | _DIGIT | Charset.of("_"),
    "h": Charset.of(" \t\xa0\u1680\u180e\u202f\u205f\u3000") | Charset.between("\u2000\u200a"),
    "v": Charset.of("\n\x0b\f\r\x85\u2028\u2029"),
}
_POSIX = {
    "Lower": Charset.between("az"),
    "Upper": Charset.between("AZ"),
    "ASCII": Charset.between("\x00\x7f"),
    "Alpha": _ALPHA,
    "Digit": _DIGIT,
    "Alnum": _ALPHA | _DIGIT,
    "Punct": Charset.between("!~") - _ALPHA - _DIGIT,
    "Graph": Charset.between("!~"),
    "Print": Charset.between(" ~"),
    "Blank": Charset.of(" \t"),
    "Cntrl": Charset.between("\x00\x1f", "\x7f\x7f"),
    "XDigit": Charset.between("09", "af", "AF"),
    "Space": _SPACE,
}
_PROPERTIES = {"IsLetter": "L", "javaLetter": "L", "IsDigit": "Nd", "javaDigit": "Nd", "IsPunctuation": "P"}
_LAST_CASED = 0x1EFFF


def named_class(name: str) -> Charset | None:
    """A POSIX class or a Unicode general category, as in \\p{name}."""
    if name in _POSIX:
        return _POSIX[name]
    name = re.sub("^(?:Is|gc=|general_category=)", "", _PROPERTIES.get(name, name))
    if len(name) not in (1, 2):
        return None
    ranges = [(low, high) for category, low, high in _categories() if category.startswith(name)]
    return _merged(ranges) if ranges else None


@functools.cache
def _categories() -> list[tuple[str, int, int]]:
    runs = []
    low = 0
    for category, members in itertools.groupby(
        map(unicodedata.category, map(chr, range(sys.maxunicode + 1)))
    ):
        length = len(list(members))
        runs.append((category, low, low + length - 1))
        low += length
    return runs


@functools.cache
def _cases() -> list[str]:
    """The groups of characters that differ only in case."""
    groups: dict[str, str] = {}
    for char in map(chr, range(_LAST_CASED + 1)):
        folded = (char.upper() if len(char.upper()) == 1 else char).lower()[0]
        if folded != char:
            groups[folded] = groups.get(folded, folded) + char
    return list(groups.values())
