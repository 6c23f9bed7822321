"""Checks on a whole column of numbers. A few passes over its bytes cost less than a pattern for each cell."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import repeat

PLAIN_DIGITS = 100

_DIGITS = b"0123456789"
_TOO_LONG = b"1" * (PLAIN_DIGITS + 1)
# Leaves runs of 1 for digits, with a line break for whatever parts them.
_TO_RUNS = bytes.maketrans(_DIGITS + b".", b"1" * len(_DIGITS) + b"\n")
_leading_zero = re.compile(rb"\n0[0-9]").search


class PlainDecimals(list[str]):
    """Cells that have passed `plain_lines` and have no leading zeros, so a writer need not look again."""


def plain_lines(texts: Sequence[str], fractions: bool) -> bytes | None:
    """If each is like 12, -012 or, with `fractions`, 1.50: the texts between line breaks, without signs."""
    lines = "\n".join(texts).encode().join((b"\n", b"\n"))
    if b"-" in lines:
        if not fractions and b"\n-0" in lines:
            return None
        lines = lines.replace(b"\n-", b"\n")
    marks = lines.translate(None, _DIGITS)
    if marks != b"\n" + (b".\n" if fractions else b"\n") * len(texts):
        breaks = marks.replace(b".\n", b"\n") if fractions else marks
        if breaks != b"\n" * (len(texts) + 1):
            return None
    runs = lines.translate(_TO_RUNS)
    return None if b"\n\n" in runs or _TOO_LONG in runs else lines


def has_short_numbers(lines: bytes) -> bool:
    return _TOO_LONG not in lines.translate(_TO_RUNS)


def without_leading_zeros(texts: list[str], lines: bytes) -> list[str]:
    """`lines` is what `plain_lines` gave."""
    if not _leading_zero(lines):
        return texts
    bare = list(map(str.lstrip, texts, repeat("0")))
    # Nothing at all, a sign and a point each sort before the digit 1.
    if min(bare) >= "1":
        return bare
    return [text if text >= "1" else _with_one_zero_at_most(text) for text in bare]


def with_point(texts: list[str], digits: int) -> list[str] | None:
    """Puts a point before the last `digits` digits. None unless all are unsigned integers."""
    if not (all(texts) and "".join(texts).encode().isdigit()):
        return None
    bare = map(str.zfill, map(str.lstrip, texts, repeat("0")), repeat(digits + 1))
    whole, fraction = slice(-digits), slice(-digits, None)
    return [f"{text[whole]}.{text[fraction]}" for text in bare]


def _with_one_zero_at_most(text: str) -> str:
    bare = text.lstrip("-0")
    return ("-" if text[:1] == "-" else "") + (bare if bare >= "1" else "0" + bare)
