"""Dates and times, from the way a file spells them to ISO 8601."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import TypeVar

from dcnios.sidecar.records.values import Value
from dcnios.sidecar.types.date_patterns import WEEKDAYS as WEEKDAYS
from dcnios.sidecar.types.dates import DateType

_CACHE_ENTRIES = 8192
_CACHE_KEY_LENGTH = 64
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
    def __init__(self, formats: tuple[str, ...], with_time: bool, base_year: int) -> None:
        self._cache = Cache(DateType(formats, with_time, base_year).parse)

    def read(self, text: str) -> str | None:
        return self._cache[text]

    def read_column(self, texts: list[str]) -> Sequence[str | None]:
        return self._cache.column(texts)
