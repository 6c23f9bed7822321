"""Functions of points in time. Each has an offset."""

from __future__ import annotations

import re
from datetime import datetime, timedelta, timezone

from dcnios.sidecar.records.errors import quoted

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_ISO = re.compile(
    r"(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d)?)(?:(?<=:\d\d:\d\d)\.(\d+))?(?:Z|([+-]\d\d):?(\d\d)?)?)?",
    re.ASCII,
)


def read_time(text: str) -> datetime:
    """Without an offset it is in UTC. The pattern makes every Python read the same spellings."""
    try:
        if match := _ISO.fullmatch(text):
            day, time, fraction, hours, minutes = match.groups("")
            offset = f"{hours or '+00'}:{minutes or '00'}"
            return datetime.fromisoformat(f"{day}T{time or '00:00'}{_microseconds(fraction)}{offset}")
    except ValueError:
        pass
    raise ValueError(f"{quoted(text)} is not a date or time in ISO 8601, such as 2020-08-20T14:30:00Z")


def _microseconds(fraction: str) -> str:
    return fraction and f".{fraction:0<6.6}"


def midnight(time: datetime) -> datetime:
    """The day as it is at the time's own offset."""
    return datetime(time.year, time.month, time.day, tzinfo=timezone.utc)


def created(year: int, month: int, day: int, hour: int, minute: int, second: int) -> datetime:
    try:
        return datetime(year, month, day, hour, minute, second, tzinfo=timezone.utc)
    except (ValueError, OverflowError):
        spelt = f"{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}"
        raise ValueError(f"there is no such time as {spelt}") from None


def shifted(time: datetime, **amount: int) -> datetime:
    try:
        return time + timedelta(**amount)
    except OverflowError:
        raise ValueError("the result is outside the years 1 to 9999") from None


def epoch_second(time: datetime) -> int:
    return (time - _EPOCH) // timedelta(seconds=1)


def iso(time: datetime) -> str:
    return time.isoformat().replace("+00:00", "Z")
