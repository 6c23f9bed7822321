"""Numbers, from the way JSON spells them to the way a file does."""

from __future__ import annotations

import decimal
import re

from dcnios.sidecar.records.digit_columns import PlainDecimals, plain_lines, without_leading_zeros
from dcnios.sidecar.writing.errors import Numeral, Unwritable, shown, unexpected
from dcnios.sidecar.writing.values import Value

_MAX_LENGTH = 1000
_EXACT = decimal.Context(prec=decimal.MAX_PREC, rounding=decimal.ROUND_HALF_EVEN)
_WELL_SIZED = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]{1,3})?").fullmatch
_TO_ONES = bytes.maketrans(b"0123456789", b"1" * 10)
_ZEROS_AFTER = {mark: re.compile(f"{mark}00*(?=[0-9])") for mark in "\n-"}
_GROUP_START = re.compile(r"(?<=[0-9])(?=(?:[0-9]{3})+$)")


def _number(value: object) -> decimal.Decimal:
    if not isinstance(value, Numeral):
        raise unexpected("a number", value)
    if len(value) > _MAX_LENGTH or not _WELL_SIZED(value):
        raise unexpected(f"a number of at most {_MAX_LENGTH} digits", value)
    return decimal.Decimal(value)


def _plain_lines(cells: list[str], fractions: bool) -> bytes | None:
    lines = plain_lines(cells, fractions)
    return lines if lines and without_leading_zeros(cells, lines) is cells else None


class _Number(Value):
    is_any_text = False
    is_number = True

    def column(self, cells: list[str]) -> list[str]:
        return [self.text(Numeral(cell)) for cell in cells]

    def same(self, given: object, read: object) -> bool:
        return isinstance(read, Numeral) and self.operand(given) == self.operand(read)


class Integer(_Number):
    def __init__(self, base: int, bits: int | None) -> None:
        self._style = {8: "o", 10: "d", 16: "X"}[base]
        self._bound = 1 << bits - 1 if bits else None

    def text(self, value: object) -> str:
        number = self.operand(value)
        if self._bound and not -self._bound <= number < self._bound:
            raise unexpected(f"an integer from {-self._bound} to {self._bound - 1}", value)
        return format(number, self._style)

    def verbatim(self, cells: list[str], zero_filled: int) -> list[str] | None:
        lines = _plain_lines(cells, False) if self._style == "d" else None
        if not lines or (self._bound and b"1" * len(str(self._bound)) in lines.translate(_TO_ONES)):
            return None
        return cells

    def operand(self, value: object) -> int:
        number = _number(value)
        if number != int(number):
            raise unexpected("an integer", value)
        return int(number)


class BinaryInteger(Integer):
    is_binary = True

    def __init__(self, little_endian: bool) -> None:
        super().__init__(10, 64)
        self._little_endian = little_endian

    def sized(self, value: object, size: int) -> str:
        """A character for each byte. Only eight bytes have a sign."""
        number = self.operand(value)
        try:
            data = number.to_bytes(size, "little" if self._little_endian else "big", signed=size == 8)
        except OverflowError:
            raise Unwritable(f"{shown(value)} does not fit in {size} byte{'s' * (size != 1)}") from None
        return data.decode("latin-1")


class Decimal(_Number):
    def __init__(self, point: str, grouping: str, fewest: int, most: int | None, rounds: bool) -> None:
        """With no `point`, it is implied. Beyond `most`, digits are an error unless it `rounds`."""
        self._point = point
        self._grouping = grouping
        self._fewest = fewest
        self._most = most
        self._rounds = rounds
        self._as_given = not grouping and not fewest and most is None

    def text(self, value: object) -> str:
        number = self._rounded(value)
        if self._as_given:
            return str(value).replace(".", self._point)
        whole, _, fraction = format(number, "f").partition(".")
        if self._most is not None and fraction[self._most :].strip("0"):
            raise unexpected(f"at most {self._most} digits after the point", value)
        fraction = fraction[: self._most].ljust(self._fewest, "0")
        if not self._point:
            return str(int(whole + fraction))
        whole = self._grouping.join(_GROUP_START.split(whole))
        return f"{whole}{self._point}{fraction}" if fraction else whole

    def verbatim(self, cells: list[str], zero_filled: int) -> list[str] | None:
        if self._grouping or "\n" in self._point:
            return None
        if not (self._as_given and isinstance(cells, PlainDecimals)):
            lines = _plain_lines(cells, True)
            if not lines or not (self._as_given or self._has_wanted_digits(lines, len(cells))):
                return None
        if self._point == ".":
            return cells
        if not self._point and self._fewest < zero_filled and "-" not in (text := "\n".join(cells)):
            return text.encode().translate(None, b".").decode().split("\n")
        text = "\n".join(["", *cells, ""]).replace(".", self._point)
        if not self._point:
            for mark, zeros in _ZEROS_AFTER.items():
                text = zeros.sub(mark, text) if mark in text else text
            if "-" in text:
                text = text.replace("-0\n", "0\n")
        return text[1:-1].split("\n")

    def _has_wanted_digits(self, lines: bytes, count: int) -> bool:
        ones = lines.translate(_TO_ONES)
        if self._fewest == self._most != 0:
            return ones.count(b"." + b"1" * self._fewest + b"\n") == count
        if self._fewest and ones.count(b"." + b"1" * self._fewest) != count:
            return False
        return self._most is None or b"." + b"1" * (self._most + 1) not in ones

    def operand(self, value: object) -> object:
        return self._rounded(value)

    def _rounded(self, value: object) -> decimal.Decimal:
        number = _number(value)
        if self._rounds and self._most is not None and -int(number.as_tuple().exponent) > self._most:
            return number.quantize(decimal.Decimal(1).scaleb(-self._most), context=_EXACT)
        return number


class Double(Decimal):
    def operand(self, value: object) -> float:
        return float(self._rounded(value))
