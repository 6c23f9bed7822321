"""Respells a column of dates that have one width, without a step for each date.

A lane holds one byte of every date, such as the second digit of each day. Lanes are checked and moved whole.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

Tokens = Sequence[tuple[str, str]]
"""A date pattern. Each token is a run of one letter, or else literal text."""
Lanes = dict[str, bytes]

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)

_FEWEST_DATES = 8
_CENTURY, _YEAR, _MONTH, _DAY = ("C1", "C2"), ("u1", "u2"), ("M1", "M2"), ("d1", "d2")
_NAME = ("N1", "N2", "N3")
_FRACTION = tuple(f"S{place}" for place in range(1, 10))
_CLOCK = {("H1", "H2"): range(24), ("m1", "m2"): range(60), ("s1", "s2"): range(60)}
_SLOTS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("uuuu", "yyyy"), _CENTURY + _YEAR),
    **dict.fromkeys(("MM", "LL"), _MONTH),
    **dict.fromkeys(("MMM", "LLL"), _NAME),
    "dd": _DAY,
    **dict(zip(("HH", "mm", "ss"), _CLOCK)),
    **{"S" * count: _FRACTION[:count] for count in range(1, 10)},
}
_UNSPELT = {"C1": b"2"}
"""What a pattern implies by leaving a digit out, if not 0."""


def _table(pairs: Iterable[tuple[int, int]]) -> bytes:
    found = dict(pairs)
    return bytes(found.get(byte, 0) for byte in range(256))


_NAMES = {number: name[:3].encode() for number, name in enumerate(MONTHS, 1)}
_ONES, _TENS = (_table((ord("0") + digit, digit * unit) for digit in range(10)) for unit in (1, 10))
# The second and third letter have another sum in each name.
_MONTH_BY_SUM = _table((name[1] + name[2], number) for number, name in _NAMES.items())
_MONTH_SPELLERS = {
    slot: _table((number, (name.title() + b"%02d" % number)[place]) for number, name in _NAMES.items())
    for place, slot in enumerate(_NAME + _MONTH)
}
# A year that ends in 00 counts as a common one, which leaves its leap day to be read singly.
_LEAP = _table((year, 16) for year in range(4, 100, 4))
_DAYS_UNDER_31 = _table(
    [(2, 3), (2 + 16, 2), *((month + leap, 1) for month in (4, 6, 9, 11) for leap in (0, 16))]
)


class Spelling:
    def __init__(self, slots: Sequence[str]) -> None:
        """A slot names a lane, or is one literal character."""
        self._places = {slot: place for place, slot in enumerate(slots) if len(slot) > 1}
        self._blank = "".join(slot[0] for slot in (*slots, "\n")).encode()
        self._literals = sorted(set(range(len(self._blank))) - set(self._places.values()))

    @classmethod
    def of(cls, tokens: Tokens) -> Spelling | None:
        """None unless every date has one width in this pattern."""
        if any(letters and letters not in _SLOTS for letters, _ in tokens):
            return None
        slots = [slot for letters, literal in tokens for slot in _SLOTS.get(letters, literal)]
        text = "".join(slots)
        return cls(slots) if text.isascii() and text.isprintable() and text == text.strip() else None

    @classmethod
    def iso(cls, with_time: bool, fraction_digits: int = 0) -> Spelling:
        """In UTC."""
        hour, minute, second = _CLOCK
        fraction = (".", *_FRACTION[:fraction_digits]) if fraction_digits else ()
        time = ("T", *hour, ":", *minute, ":", *second, *fraction, "Z") if with_time else ()
        return cls((*_CENTURY, *_YEAR, "-", *_MONTH, "-", *_DAY, *time))

    def lanes(self, dates: Sequence[str]) -> Lanes | None:
        """None unless all are dates that exist, in this spelling, and enough to be worth it."""
        text, width, count = "\n".join(dates) + "\n", len(self._blank), len(dates)
        if count < _FEWEST_DATES or len(text) != width * count or not text.isascii():
            return None
        block = text.encode()
        if any(block[place::width] != self._blank[place : place + 1] * count for place in self._literals):
            return None
        lanes = {slot: block[place::width] for slot, place in self._places.items()}
        if not all(lane.isdigit() for slot, lane in lanes.items() if slot not in _NAME):
            return None
        months = _named_months(lanes) if _NAME[0] in lanes else _numbers(lanes, _MONTH)
        if not (months and _exist(lanes, months)):
            return None
        lanes.update((slot, months.translate(speller)) for slot, speller in _MONTH_SPELLERS.items())
        return lanes

    def holds(self, lanes: Lanes) -> bool:
        """Whether nothing is lost in spelling them."""
        return all(lanes[slot] == _unspelt(slot, lanes) for slot in lanes.keys() - self.kept(lanes).keys())

    def kept(self, lanes: Lanes) -> Lanes:
        """Those that it spells."""
        return {slot: lane for slot, lane in lanes.items() if slot in self._places or slot in _MONTH_SPELLERS}

    def lines(self, lanes: Lanes) -> str:
        """A date on each, and no line break after the last."""
        block = bytearray(self._blank * len(lanes[_DAY[0]]))
        for slot, place in self._places.items():
            block[place :: len(self._blank)] = lanes.get(slot) or _unspelt(slot, lanes)
        block.pop()
        return block.decode()


class IsoDates(Sequence[str]):
    """A column that is cut into cells only if they are asked for. A writer takes its lanes instead."""

    def __init__(self, iso: Spelling, lanes: Lanes) -> None:
        self.lanes = iso.kept(lanes)
        self._lines = iso.lines(lanes)
        self._width = self._lines.index("\n") + 1

    @cached_property
    def _cells(self) -> list[str]:
        return self._lines.split("\n")

    def __len__(self) -> int:
        return len(self.lanes[_DAY[0]])

    def __iter__(self) -> Iterator[str]:
        return iter(self._cells)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return list(map(self.__getitem__, range(len(self))[index]))
        start = range(0, len(self._lines), self._width)[index]
        return self._lines[start : start + self._width - 1]

    def count(self, value: object) -> int:
        return self._cells.count(value)  # type: ignore[arg-type]


def _unspelt(slot: str, lanes: Lanes) -> bytes:
    return _UNSPELT.get(slot, b"0") * len(lanes[_DAY[0]])


def _sum(one: bytes, other: bytes) -> bytes:
    """Byte by byte. No sum may pass 255."""
    return (int.from_bytes(one, "big") + int.from_bytes(other, "big")).to_bytes(len(one), "big")


def _numbers(lanes: Lanes, slots: Sequence[str]) -> bytes:
    return _sum(lanes[slots[0]].translate(_TENS), lanes[slots[1]].translate(_ONES))


def _within(numbers: bytes, allowed: range) -> bool:
    return not numbers.translate(None, bytes(allowed))


def _named_months(lanes: Lanes) -> bytes | None:
    letters = [lanes[slot].lower() for slot in _NAME]
    months = _sum(*letters[1:]).translate(_MONTH_BY_SUM)
    return months if letters == [months.translate(_MONTH_SPELLERS[slot]).lower() for slot in _NAME] else None


def _exist(lanes: Lanes, months: bytes) -> bool:
    days = _numbers(lanes, _DAY)
    if 0 in days or not _within(months, range(1, 13)) or b"0" in lanes.get(_CENTURY[0], b""):
        return False
    spare = _sum(months, _numbers(lanes, _YEAR).translate(_LEAP)).translate(_DAYS_UNDER_31)
    clock = (_within(_numbers(lanes, slots), most) for slots, most in _CLOCK.items() if slots[0] in lanes)
    return _within(_sum(days, spare), range(32)) and all(clock)
