"""Dates and times, from ISO 8601 to the way a file spells them."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import datetime, timezone
from functools import lru_cache

from dcnios.sidecar.records.date_lanes import MONTHS, IsoDates, Spelling, Tokens
from dcnios.sidecar.records.dates import WEEKDAYS
from dcnios.sidecar.writing.errors import Numeral, unexpected
from dcnios.sidecar.writing.values import Value

_ISO = re.compile(r"(\d{4}-\d\d-\d\d)(?:T(\d\d:\d\d(?::\d\d)?)(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d)?)?", re.ASCII)
_UTC_SECOND = re.compile(r"([0-9-]{10})T([01][0-9]|2[0-3]):([0-5][0-9]):([0-5][0-9])Z").fullmatch
_ISO_BY_LENGTH = {10: Spelling.iso(False), **{20 + bool(n) + n: Spelling.iso(True, n) for n in range(10)}}
_CLOCK_SLOTS = {"HH": "{1}", "mm": "{2}", "ss": "{3}"}
_CLOCK_LETTERS = frozenset("HkKhmsa")
_CACHE_ENTRIES = 8192
_NUMBERS: dict[str, Callable[[datetime], int]] = {
    "u": lambda time: time.year,
    "y": lambda time: time.year,
    "M": lambda time: time.month,
    "L": lambda time: time.month,
    "d": lambda time: time.day,
    "D": lambda time: time.timetuple().tm_yday,
    "H": lambda time: time.hour,
    "k": lambda time: time.hour or 24,
    "K": lambda time: time.hour % 12,
    "h": lambda time: time.hour % 12 or 12,
    "m": lambda time: time.minute,
    "s": lambda time: time.second,
}
_OFFSET_LETTERS = "XxZO"
LETTERS = "".join(_NUMBERS) + _OFFSET_LETTERS + "EaSGp"


class Date(Value):
    is_any_text = False
    is_remembered = True

    def __init__(self, tokens: Tokens) -> None:
        self._spelling = Spelling.of(tokens)
        self._spellers = [_speller(letters, literal) for letters, literal in tokens]
        self._has_offset = any(letters and letters[0] in _OFFSET_LETTERS for letters, _ in tokens)
        self._letters = [letters for letters, _ in tokens]
        self._copies_clock = all(
            each in _CLOCK_SLOTS for each in self._letters if each[-1:] in _CLOCK_LETTERS
        )
        self._cached_template = lru_cache(_CACHE_ENTRIES)(self._template)

    def text(self, value: object) -> str:
        if not isinstance(value, str) or isinstance(value, Numeral):
            raise unexpected("an ISO 8601 date", value)
        return self._spell(value)

    def verbatim(self, cells: list[str], zero_filled: int) -> list[str] | None:
        if self._spelling is None:
            return None
        iso = _ISO_BY_LENGTH.get(len(cells[0]))
        lanes = cells.lanes if isinstance(cells, IsoDates) else iso and iso.lanes(cells)
        return self._spelling.lines(lanes).split("\n") if lanes and self._spelling.holds(lanes) else None

    def same(self, given: object, read: object) -> bool:
        return isinstance(read, str) and _same_moment(str(given), read)

    def operand(self, value: object) -> datetime:
        time, fraction = _moment(str(value))
        return time.replace(microsecond=int(fraction[:6].ljust(6, "0")))

    def _template(self, day: str) -> str:
        """A day's text with slots for the clock, since timestamps that all differ still share their days."""
        time, _ = _moment(day)
        texts = (spell(time, "").replace("{", "{{").replace("}", "}}") for spell in self._spellers)
        return "".join(map(_CLOCK_SLOTS.get, self._letters, texts))

    def _spell(self, value: str) -> str:
        if self._copies_clock and (match := _UTC_SECOND(value)):
            return self._cached_template(match[1]).format(*match.groups())
        time, fraction = _moment(value)
        try:
            time = time if self._has_offset else time.astimezone(timezone.utc)
        except OverflowError:
            raise unexpected("a date in the years 1 to 9999", value) from None
        return "".join([spell(time, fraction) for spell in self._spellers])


@lru_cache(_CACHE_ENTRIES)
def _same_moment(one: str, other: str) -> bool:
    return _moment(one) == _moment(other)


def _moment(value: str) -> tuple[datetime, str]:
    """The fraction of a second stays text, since a datetime holds only six digits of it."""
    match = _ISO.fullmatch(value)
    if match is None:
        raise unexpected("an ISO 8601 date", value)
    day, time, fraction, offset = match.groups("")
    try:
        moment = datetime.fromisoformat(f"{day}T{time or '00:00'}{offset.strip('Z') or '+00:00'}")
    except ValueError:
        raise unexpected("a date that exists", value) from None
    return moment, fraction.rstrip("0")


def _speller(letters: str, literal: str) -> Callable[[datetime, str], str]:
    letter, count = letters[:1], len(letters)
    length = None if count == 4 else 3
    if not letters:
        return lambda time, fraction: literal
    if letter == "p":
        return lambda time, fraction: f"{_NUMBERS[letters[-1]](time):2}"
    if letter == "G":
        return lambda time, fraction: "AD"
    if letter in "ML" and count > 2:
        return lambda time, fraction: MONTHS[time.month - 1][:length].title()
    if letter == "E":
        return lambda time, fraction: WEEKDAYS[time.weekday()][:length].title()
    if letter == "a":
        return lambda time, fraction: "AM" if time.hour < 12 else "PM"
    if letter == "S":
        return lambda time, fraction: fraction[:count].ljust(count, "0")
    if letter in _OFFSET_LETTERS:
        return lambda time, fraction: _offset(time.strftime("%z"), letters)
    if letters in ("uu", "yy"):
        return lambda time, fraction: f"{time.year % 100:02}"
    number = _NUMBERS[letter]
    return lambda time, fraction: str(number(time)).zfill(count)


def _offset(offset: str, letters: str) -> str:
    if letters in ("OOOO", "ZZZZ"):
        return "GMT" if offset == "+0000" else f"GMT{offset[:3]}:{offset[3:]}"
    if offset == "+0000" and (letters[0] == "X" or letters == "ZZZZZ"):
        return "Z"
    if letters in ("XXX", "xxx", "XXXXX", "xxxxx", "ZZZZZ"):
        return f"{offset[:3]}:{offset[3:]}"
    return offset.removesuffix("00") if letters in ("X", "x") else offset
