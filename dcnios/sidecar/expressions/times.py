"""Functions of points in time. Each has an offset."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from datetime import datetime, time, timedelta, timezone
from functools import lru_cache
from typing import Any

from dcnios.sidecar.types.dates import CACHE_ENTRIES, format_iso, parse_iso

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_MIDNIGHT = time()
_UP_TO_MICROSECONDS = len("2020-08-20T14:30:00.123456")
_FINER_DIGITS = re.compile(r"[0-9]*[1-9]")


def _comparison(compare: Callable[[Any, Any], bool]) -> Callable[[datetime, Any], bool]:
    def key(moment: datetime) -> tuple[timedelta, str]:
        return moment - _EPOCH, getattr(moment, "finer_digits", "")

    return lambda left, right: (
        compare(key(left), key(right)) if isinstance(right, datetime) else NotImplemented
    )


class FineTime(datetime):
    """This time has digits beyond the microseconds, which a datetime would drop."""

    finer_digits = ""
    __hash__ = datetime.__hash__
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)


def _with_finer_digits(moment: datetime, digits: str) -> FineTime:
    fine = FineTime.combine(moment.date(), moment.timetz())
    fine.finer_digits = digits
    return fine


def read_time(text: str) -> datetime:
    moment = parse_iso(text)
    if (
        len(text) > _UP_TO_MICROSECONDS
        and text[19] == "."
        and text[20:26].isdigit()
        and (finer := _FINER_DIGITS.match(text, _UP_TO_MICROSECONDS))
    ):
        return _with_finer_digits(moment, finer[0])
    return moment


@lru_cache(CACHE_ENTRIES)
def read_day(text: str) -> datetime:
    return midnight(parse_iso(text))


def midnight(moment: datetime) -> datetime:
    """Return the day as it is at the time's own offset."""
    return datetime(moment.year, moment.month, moment.day, 0, 0, 0, 0, timezone.utc)


def created(year: int, month: int, day: int, hour: int, minute: int, second: int) -> datetime:
    try:
        return datetime(year, month, day, hour, minute, second, tzinfo=timezone.utc)
    except (ValueError, OverflowError):
        spelt = f"{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}"
        raise ValueError(f"there is no such time as {spelt}") from None


def shifted(moment: datetime, seconds: int) -> datetime:
    try:
        later = moment + timedelta(0, seconds)
    except OverflowError:
        raise ValueError("the result is outside the years 1 to 9999") from None
    return _with_finer_digits(later, moment.finer_digits) if type(moment) is FineTime else later


def epoch_second(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(seconds=1)


def iso(moment: datetime) -> str:
    if type(moment) is not FineTime:
        return format_iso(moment)
    offset = format_iso(moment.replace(microsecond=1))[_UP_TO_MICROSECONDS:]
    return moment.isoformat(timespec="microseconds")[:_UP_TO_MICROSECONDS] + moment.finer_digits + offset


def day_text(moment: datetime) -> str:
    if moment.time() != _MIDNIGHT or type(moment) is FineTime:
        raise ValueError(f"{iso(moment)} has a time of day, and the field is a Date. Use toDate(…)")
    return moment.date().isoformat()


@lru_cache(CACHE_ENTRIES)
def recorded_day(text: str) -> str:
    """Do `read_day` and `day_text` in one step, which is how most dates are converted."""
    return parse_iso(text).date().isoformat()
