"""Reads a column of timestamps that all differ: the day is looked up, and the clock is copied."""

from __future__ import annotations

import re
from collections.abc import Callable

_TWO_DIGITS = re.escape("[0-9]{2,2}")
# How a translated date pattern ends if its clock has one width: HH:mm:ss or HHmmss, a fraction, a zone.
_ending = re.compile(
    rf"\(\?P<hour>{_TWO_DIGITS}\)(:?)\(\?P<minute>{_TWO_DIGITS}\)\1\(\?P<second>{_TWO_DIGITS}\)"
    r"(?:\\\.\(\?P<fraction>\[0-9\]\{([1-9]),\2\}\))?"
    r"(?:Z| ?\(\?P<offset>[^()]*(?:\([^()]*\)\?)?\))?\Z"
).search


class Timestamps:
    def __init__(self, pattern: re.Pattern[str], colon: str, fraction_digits: int) -> None:
        self._pattern = pattern
        self._colon = colon
        self._midnight = colon.join(["00"] * 3) + ("." + "0" * fraction_digits if fraction_digits else "")
        fraction = rf"\.[0-9]{{{fraction_digits}}}" if fraction_digits else ""
        self._clock = f"(?:[01][0-9]|2[0-3]){colon}[0-5][0-9]{colon}[0-5][0-9]{fraction}"

    @classmethod
    def of(cls, pattern: re.Pattern[str]) -> Timestamps | None:
        ending = _ending(pattern.pattern)
        if not ending or "offset" in pattern.pattern[: ending.start()]:
            return None
        return cls(pattern, ending[1], int(ending[2] or 0))

    def read_column(self, texts: list[str], convert: Callable[[str], str | None]) -> list[str] | None:
        """None unless all are valid and in the zone of the first. `convert` reads one by the pattern."""
        first = self._pattern.fullmatch(texts[0])
        if not first:
            return None
        width = len(texts[0]) - first.start("hour")
        midnight = self._midnight + texts[0][first.start("hour") + len(self._midnight) :]
        clocks = [text[-width:] for text in texts]
        joined, zone = "".join(clocks), re.escape(midnight[len(self._midnight) :])
        if len(joined) != width * len(texts) or not re.fullmatch(f"(?:{self._clock}{zone})*", joined):
            return None
        heads = [text[:-width] for text in texts]
        days = {}
        for head in set(heads):
            start_of_day = convert(head + midnight)
            if start_of_day is None:
                return None
            days[head], _, time = start_of_day.partition("T")
        zone, end = time.lstrip("0:."), len(self._midnight)
        if self._colon:
            return [f"{days[head]}T{clock[:end]}{zone}" for head, clock in zip(heads, clocks)]
        return [
            f"{days[head]}T{clock[:2]}:{clock[2:4]}:{clock[4:end]}{zone}"
            for head, clock in zip(heads, clocks)
        ]
