"""Takes many records of one element at once, as a column of texts for each field."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from operator import itemgetter

from dcnios.sidecar.records.json_lines import is_constant
from dcnios.sidecar.records.layouts import Field

SHORTEST_RUN = 8
_TRIAL_LENGTH = 2048

# Once glibc has freed a block this large, it keeps smaller ones for reuse. Otherwise every megabyte of input
# is paid for in page faults, which is a sixth of the time. The block itself is never touched.
bytes(1 << 24)


class Run(ABC):
    def __init__(self, record: str, fields: Sequence[Field], has_one_line_each: bool) -> None:
        self.fields = fields
        self.has_one_line_each = has_one_line_each
        self._record = record
        self._match = re.compile(f"(?:{record})+").match

    @cached_property
    def several(self) -> re.Pattern[str]:
        """Enough records to be quicker at once than singly."""
        return re.compile(f"(?:{self._record}){{{SHORTEST_RUN}}}")

    def take(self, text: str, start: int, limit: int) -> tuple[int, list[list[str]]] | None:
        """Where the records end, and their columns. None if the first is not one for a run."""
        match = self._match(text, start, limit)
        return (match.end(), self._columns(match[0])) if match else None

    @abstractmethod
    def _columns(self, text: str) -> list[list[str]]:
        """Cuts up whole records."""


class SeparatedRun(Run):
    """Records whose fields hold no delimiter, so that splitting the text gives the fields."""

    def __init__(self, record: str, fields: Sequence[Field], separator: str, terminator: str) -> None:
        super().__init__(record, fields, terminator == "\n")
        self._separator = separator
        self._terminator = terminator

    def _columns(self, text: str) -> list[list[str]]:
        if self._terminator == "\n":
            text = text.replace("\r", "")
        cells = text[:-1].replace(self._terminator, self._separator).split(self._separator)
        width = len(self.fields)
        return [cells[index::width] for index in range(width)]


class OpenRun(SeparatedRun):
    """Lines whose fields take any text. Counting their separators is quicker than matching them."""

    def __init__(self, record: str, fields: Sequence[Field], separator: str, start: str, reach: int) -> None:
        """`start` says that a line is taken for this record. A first field `reach` long decides it."""
        super().__init__(record, fields, separator, "\n")
        self._other_line = re.compile(f"\n(?!{start})").search
        self._reach = reach
        self._expects_one_tag = False

    def take(self, text: str, start: int, limit: int) -> tuple[int, list[list[str]]] | None:
        # Without a trial, each of many odd lines would have all the text up to the limit split in vain.
        trial = self._match(text, start, min(limit, start + _TRIAL_LENGTH))
        if trial and trial.end() > start + _TRIAL_LENGTH // 2:
            end = text.rfind("\n", start, limit) + 1
            if self._expects_one_tag and (columns := self._with_one_tag(self._counted(text[start:end]))):
                return end, columns
            other = self._other_line(text, trial.end() - 1, limit)
            stop = other.end() if other else end
            columns = self._counted(text[start:stop])
            self._expects_one_tag = stop == end and bool(self._with_one_tag(columns))
            if columns:
                return stop, columns
        return super().take(text, start, limit)

    def _with_one_tag(self, columns: list[list[str]] | None) -> list[list[str]] | None:
        """Such lines all start as the first does, which saves searching for one that does not."""
        return columns if columns and len(columns[0][0]) >= self._reach and is_constant(columns[0]) else None

    def _counted(self, lines: str) -> list[list[str]] | None:
        if "\r" in lines:
            lines = lines.replace("\r\n", "\n")
        # Each line break becomes a cell, and must turn up in a column of its own.
        spread = lines.replace("\n", f"{self._separator}\n{self._separator}")
        cells, count = spread.split(self._separator), (len(spread) - len(lines)) // 2
        cells.pop()
        width = len(self.fields) + 1
        if "\r" in lines or len(cells) != count * width or cells[width - 1 :: width].count("\n") != count:
            return None
        return [cells[index::width] for index in range(width - 1)]


class FixedRun(Run):
    """Records whose fields have these `lengths`. One more field, if there is one, ends the line."""

    def __init__(self, record: str, fields: Sequence[Field], lengths: Sequence[int]) -> None:
        super().__init__(record, fields, len(fields) > len(lengths))
        offsets = [0, *accumulate(lengths)]
        self._length = offsets[-1]
        self._cutters = [itemgetter(slice(*span)) for span in zip(offsets, offsets[1:])]

    def _columns(self, text: str) -> list[list[str]]:
        length = self._length
        if not self.has_one_line_each:
            records, endings = [text[start : start + length] for start in range(0, len(text), length)], []
        else:
            records = text[:-1].split("\n")
            endings = [[line[length:] + "\n" for line in records] if "\r" in text else ["\n"] * len(records)]
        return [*(list(map(cut, records)) for cut in self._cutters), *endings]
