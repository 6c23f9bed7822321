"""Shows from a run's columns that its lines would read back, which is quicker than reading them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import repeat
from typing import cast

from dcnios.sidecar.records.columns import Cells
from dcnios.sidecar.records.errors import BadValue
from dcnios.sidecar.records.values import Value
from dcnios.sidecar.writing.errors import Numeral, Unwritable
from dcnios.sidecar.writing.fields import Field, Written

_DATES_KEPT = 8192


class Reading:
    """How the reader takes one part."""

    def __init__(
        self, value: Value, delimiters: str, content: str | None, keeps_digits: bool, stripped: str | None
    ) -> None:
        """With no `content`, its pattern takes any text that holds none of the `delimiters`.

        With `keeps_digits`, none of its options touches a numeral or date that was written digit for digit.
        With `stripped`, it is text from which reading takes those characters, padding included, and no more.
        """
        self._value = value
        self._delimiters = delimiters
        self._is_content = None if content is None else re.compile(content).fullmatch
        self._keeps_digits = keeps_digits
        self._stripped = stripped
        self._good_dates: set[str | None] = set()

    def gives_back(self, field: Field, column: Written) -> bool:
        """May also raise BadValue or Unwritable for no."""
        cells, texts = (column.cells[:1], column.texts[:1]) if column.is_constant else column[:2]
        if column.null is not None and not self._reads(field, [None], [column.null]):
            return False
        if field.value.is_remembered and not column.is_verbatim:
            return self._gives_back_dates(field, cells, texts)
        if (column.is_verbatim and self._keeps_digits) or self._is_plain_text(cells, column.null):
            return self._match(texts)
        return self._reads(field, cells, texts)

    def _gives_back_dates(self, field: Field, cells: Cells, texts: list[str]) -> bool:
        good = self._good_dates
        # Every good date was remembered, so equal counts mean that no other ever was.
        if len(good) == field.times_remembered or good.issuperset(cells):
            return True
        if not self._reads(field, cells, texts):
            return False
        if len(good) > _DATES_KEPT:
            good.clear()
        good.update(filter(None, cells))
        return True

    def _is_plain_text(self, cells: Cells, null: str | None) -> bool:
        if self._stripped is None:
            return False
        present = cast("list[str]", list(cells if null is None else filter(None, cells)))
        text = "".join(present)
        if any(char in text for char in self._delimiters):
            return False
        if not any(char in text for char in self._stripped):
            return True
        # Stripped in vain, a text stays the same object, which makes the comparison quick.
        return list(map(str.strip, present, repeat(self._stripped))) == present

    def _match(self, texts: list[str]) -> bool:
        return not self._is_content or all(map(self._is_content, texts))

    def _reads(self, field: Field, cells: Cells, texts: list[str]) -> bool:
        if any(map("".join(texts).__contains__, self._delimiters)) or not self._match(texts):
            return False
        values = self._value.read_column(texts)
        if list(values) != list(cells):
            typed = Numeral if field.value.is_number else str
            for pair in set(zip(cells, values)):
                if pair[0] != pair[1]:
                    field.check_same(*(None if each is None else typed(each) for each in pair))
        return True


class Assurance:
    def __init__(self, readings: Sequence[Reading], start: str, reach: int, longest: int) -> None:
        """`start` says that a line is taken for this record. A first part `reach` long decides it."""
        self._readings = readings
        self._starts = re.compile(start).match
        self._other_line = re.compile(f"\n(?!{start})").search
        self._reach = reach
        self._longest = longest

    def covers(self, fields: Sequence[Field], columns: Sequence[Written], ending: str, text: str) -> bool:
        """With no `ending`, the last part ends the line. False only means that the text must be read."""
        if not ending and columns[-1].is_constant:
            ending = columns[-1].texts[0]
        if ending not in ("\n", "\r\n") or not self._all_start(columns[0], text):
            return False
        if len(text) > self._longest and max(map(len, text.split("\n"))) >= self._longest:
            return False
        try:
            return all(map(Reading.gives_back, self._readings, fields, columns))
        except (BadValue, Unwritable):
            return False

    def _all_start(self, first: Written, text: str) -> bool:
        is_decided = first.is_constant and len(first.texts[0]) >= self._reach
        other = None if is_decided else self._other_line(text)
        return bool(self._starts(text)) and (other is None or other.end() == len(text))
