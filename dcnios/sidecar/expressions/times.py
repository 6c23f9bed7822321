"""Functions of points in time. Each has an offset."""

from __future__ import annotations

from datetime import datetime, timedelta, timezone

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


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
