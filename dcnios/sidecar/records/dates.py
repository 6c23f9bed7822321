"""Dates and times, from the way a file spells them to ISO 8601."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from datetime import date
from operator import itemgetter
from typing import TypeVar

from dcnios.sidecar.records.date_lanes import MONTHS, IsoDates, Spelling, Tokens
from dcnios.sidecar.records.errors import BadValue
from dcnios.sidecar.records.timestamps import Timestamps
from dcnios.sidecar.records.values import BLANKS, Value

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

_MONTH_NUMBERS = {name[:3]: number for number, name in enumerate(MONTHS, 1)}
_CACHE_ENTRIES = 8192
_CACHE_KEY_LENGTH = 64
_MAX_OFFSET_MINUTES = 18 * 60
_Result = TypeVar("_Result")


class Cache(dict[str, _Result]):
    """A file repeats its dates, and a hit here runs no Python code."""

    def __init__(self, compute: Callable[[str], _Result]) -> None:
        self._compute = compute

    def __missing__(self, text: str) -> _Result:
        value = self._compute(text)
        if len(self) >= _CACHE_ENTRIES:
            self.clear()
        if len(text) <= _CACHE_KEY_LENGTH:
            self[text] = value
        return value

    def column(self, texts: Sequence[str]) -> list[_Result]:
        # With one key, itemgetter gives no tuple.
        return list(itemgetter(*texts)(self)) if len(texts) > 1 else [self[text] for text in texts]


class Date(Value):
    def __init__(self, patterns: Sequence[str], tokens: Tokens, shown: str, with_time: bool) -> None:
        """`patterns` are regular expressions whose groups are named after the fields that they read.

        `tokens` are those of the first.
        """
        self._spelling = Spelling.of(tokens)
        self._iso = Spelling.iso(with_time, sum(letters.count("S") for letters, _ in tokens))
        self._patterns = [re.compile(pattern) for pattern in patterns]
        self._shown = shown
        self._with_time = with_time
        self._cache = Cache(self._convert)
        self._timestamps = Timestamps.of(self._patterns[0]) if with_time else None
        self._midnights = Cache(self._by_first_pattern)

    def read(self, text: str) -> str | None:
        return self._cache[text]

    def read_column(self, texts: list[str]) -> Sequence[str | None]:
        if self._spelling and (lanes := self._spelling.lanes(texts)):
            return IsoDates(self._iso, lanes)
        values = (
            texts and self._timestamps and self._timestamps.read_column(texts, self._midnights.__getitem__)
        )
        return values or self._cache.column(texts)

    def _convert(self, text: str) -> str | None:
        text = text.strip(BLANKS)
        if not text:
            return None
        expected = f"a date as {self._shown}"
        for pattern in self._patterns:
            if match := pattern.fullmatch(text):
                if value := self._existing(match):
                    return value
                expected = f"a date that exists, as {self._shown}"
        raise BadValue(expected)

    def _by_first_pattern(self, text: str) -> str | None:
        match = self._patterns[0].fullmatch(text)
        return self._existing(match) if match and text == text.strip(BLANKS) else None

    def _existing(self, match: re.Match[str]) -> str | None:
        fields = {name: found for name, found in match.groupdict().items() if found}
        try:
            day, time = _day(fields).isoformat(), _time(fields) + _offset(fields)
        except (ValueError, OverflowError):
            return None
        return f"{day}T{time}" if self._with_time else day


def _day(fields: dict[str, str]) -> date:
    year = int(fields["year"]) if "year" in fields else 2000 + int(fields["short_year"])
    if "day_of_year" in fields:
        day = date.fromordinal(date(year, 1, 1).toordinal() + int(fields["day_of_year"]) - 1)
    else:
        month = (
            int(fields["month"]) if "month" in fields else _MONTH_NUMBERS[fields["month_name"][:3].lower()]
        )
        day = date(year, month, int(fields["day"]))
    if day.year != year or not WEEKDAYS[day.weekday()].startswith(fields.get("weekday", "").lower()):
        raise ValueError
    return day


def _time(fields: dict[str, str]) -> str:
    minute, second = _within(fields.get("minute", "0"), 0, 59), _within(fields.get("second", "0"), 0, 59)
    fraction = f".{fields['fraction']}" if "fraction" in fields else ""
    return f"{_hour(fields):02}:{minute:02}:{second:02}{fraction}"


def _hour(fields: dict[str, str]) -> int:
    if "hour_from_1" in fields:
        return _within(fields["hour_from_1"], 1, 24) % 24
    if "hour_of_half_from_1" in fields:
        hour = _within(fields["hour_of_half_from_1"], 1, 12) % 12
    elif "hour_of_half" in fields:
        hour = _within(fields["hour_of_half"], 0, 11)
    else:
        return _within(fields.get("hour", "0"), 0, 23)
    if "half" not in fields:
        raise ValueError
    return hour + (12 if fields["half"].lower() == "pm" else 0)


def _offset(fields: dict[str, str]) -> str:
    offset = fields.get("offset", "Z").replace(":", "")
    hours, minutes = int(offset[1:3] or 0), _within(offset[3:] or "0", 0, 59)
    if hours * 60 + minutes > _MAX_OFFSET_MINUTES:
        raise ValueError
    return f"{offset[0]}{hours:02}:{minutes:02}" if hours or minutes else "Z"


def _within(digits: str, lowest: int, highest: int) -> int:
    number = int(digits)
    if not lowest <= number <= highest:
        raise ValueError
    return number
