"""Numbers, from the way a file spells them to the way JSON does."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence

from dcnios.sidecar.records.digit_columns import (
    PLAIN_DIGITS,
    PlainDecimals,
    plain_lines,
    without_leading_zeros,
)
from dcnios.sidecar.records.errors import BadValue
from dcnios.sidecar.records.values import BLANKS, Value

MAX_NUMBER_LENGTH = 1000

_INTEGERS = {
    8: ("an octal integer", "[+-]?[0-7]+"),
    10: ("an integer", "[+-]?[0-9]+"),
    16: ("a hexadecimal integer", "[+-]?[0-9A-Fa-f]+"),
}


class _Number(Value, ABC):
    def read(self, text: str) -> str | None:
        text = text.strip(BLANKS)
        if len(text) > MAX_NUMBER_LENGTH:
            raise BadValue(f"a number of at most {MAX_NUMBER_LENGTH} characters")
        return self._convert(text) if text else None

    def read_column(self, texts: list[str]) -> Sequence[str | None]:
        if plain := self._plain_column(texts):
            return plain
        present = list(filter(None, texts))
        if len(present) < len(texts) and (plain := self._plain_column(present)):
            values = iter(plain)
            return [next(values) if text else None for text in texts]
        return super().read_column(texts)

    def _plain_column(self, texts: list[str]) -> list[str] | None:
        """The same as `read` on each, if all are spelt in the simplest way."""
        return None

    @abstractmethod
    def _convert(self, text: str) -> str:
        """The JSON for text that is not empty."""


class Integer(_Number):
    def __init__(self, base: int, bits: int | None) -> None:
        self._base = base
        self._bound = 1 << bits - 1 if bits else None
        self._expected, spelling = _INTEGERS[base]
        self._spelling = re.compile(spelling)
        self._digits_always_in_range = len(str(self._bound)) - 1 if self._bound else PLAIN_DIGITS

    def _plain_column(self, texts: list[str]) -> list[str] | None:
        lines = self._base == 10 and plain_lines(texts, fractions=False)
        if not lines:
            return None
        values = without_leading_zeros(texts, lines)
        return values if max(map(len, values)) <= self._digits_always_in_range else None

    def _convert(self, text: str) -> str:
        if not self._spelling.fullmatch(text):
            raise BadValue(self._expected)
        number = int(text, self._base)
        if self._bound and not -self._bound <= number < self._bound:
            raise BadValue(f"an integer from {-self._bound} to {self._bound - 1}")
        return str(number)


class Decimal(_Number):
    def __init__(self, point: str, grouping: str) -> None:
        self._point = point
        self._grouping = grouping
        whole = "[0-9]*"
        if grouping:
            # Groups are checked, or "1,5" would pass for 15. Pairs are for lakhs and crores.
            mark = re.escape(grouping)
            whole = f"[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{2,3}})*{mark}[0-9]{{3}}|{whole}"
        self._spelling = re.compile(
            f"([+-]?)({whole})(?:{re.escape(point)}([0-9]*))?([eE][+-]?[0-9]{{1,3}})?"
        )

    def _plain_column(self, texts: list[str]) -> list[str] | None:
        if self._point != ".":
            if "." in "".join(texts):
                return None
            texts = [text.replace(self._point, ".") for text in texts]
        lines = plain_lines(texts, fractions=True)
        return PlainDecimals(without_leading_zeros(texts, lines)) if lines else None

    def _convert(self, text: str) -> str:
        match = self._spelling.fullmatch(text)
        if not match or not (match[2] or match[3]):
            raise BadValue("a decimal number", self._advice(text))
        sign, whole, fraction, exponent = match.groups("")
        whole = whole.replace(self._grouping, "").lstrip("0") or "0"
        return f"{sign.lstrip('+')}{whole}{'.' if fraction else ''}{fraction}{exponent}"

    def _advice(self, text: str) -> str:
        if not re.fullmatch(r"[+-]?\d+(?:[.,'\u2019\s]\d+)+", text):
            return ""
        grouping = f'"{self._grouping}"' if self._grouping else "not set"
        return f'In the grammar, decimal-separator is "{self._point}" and grouping-separator is {grouping}.'


class Double(Decimal):
    def _plain_column(self, texts: list[str]) -> list[str] | None:
        plain = super()._plain_column(texts)
        return plain and list(map(repr, map(float, plain)))

    def _convert(self, text: str) -> str:
        exact = super()._convert(text)
        number = float(exact)
        if abs(number) == float("inf") or (not number and re.match(r"[-0.]*[1-9]", exact)):
            raise BadValue("a number within the range of a double")
        return repr(number)
