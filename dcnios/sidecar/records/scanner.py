"""Takes records off the input: singly, which works for any, or a run at a time, which is fast."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from dcnios.sidecar.records.errors import BadInput, BadValue, quoted
from dcnios.sidecar.records.layouts import Field, Run, Start
from dcnios.sidecar.records.window import Window

# Small enough for a run's columns to stay in the processor's cache.
_RUN_LENGTH = 1 << 16


class Scanner(Window):
    """Between calls, the position is at the start of a record or at the end of the input."""

    def __init__(
        self, read: Callable[[int], bytes], max_record: int, blank_line: re.Pattern[str], skip_bom: bool
    ) -> None:
        super().__init__(read, max_record, skip_bom)
        self._blank_line = blank_line.match
        self._tried: list[Start] = []
        self._move_to(0)

    def sees(self, start: Start) -> bool:
        position = self.position
        if position < len(self.text) and start.match(self.text, position, position + self.reach + 1):
            return True
        self._tried.append(start)
        return False

    def require(self, start: Start) -> None:
        if not self.sees(start):
            raise self.unexpected()

    def require_end(self) -> None:
        if self.position < len(self.text):
            raise self.unexpected("the end of the input")

    def unexpected(self, *others: str) -> BadInput:
        """Nothing that was looked for at this position is there."""
        expected = dict.fromkeys([*(record for start in self._tried for record in start.expected), *others])
        return self._mismatch(self.position, "", " or ".join(expected))

    def record(self, fields: Sequence[Field]) -> list[str | None]:
        text, position = self.text, self.position
        limit = position + self.reach + 1
        values = []
        for field in fields:
            match = field.match(text, position, limit)
            if match is None:
                raise self._diagnose(field, position, limit)
            if match.end() == limit:
                raise self._too_long(field)
            try:
                values.append(field.value.read(match[1]))
            except BadValue as error:
                message = f"expected {error.expected}, found {quoted(match[1])}"
                raise self.error(position, field.subject, _advised(message, error.advice)) from None
            position = match.end()
        self._move_to(position)
        return values

    def columns(self, run: Run) -> list[Sequence[str | None]] | None:
        """The values of the next records, a column for each field. None if the next one needs `record`."""
        match = run.match(self.text, self.position, self.position + min(_RUN_LENGTH, self.reach))
        if match is None:
            return None
        text = match[0].replace("\r", "") if run.terminator == "\n" else match[0]
        cells = text[:-1].replace(run.terminator, run.separator).split(run.separator)
        width = len(run.fields)
        try:
            columns = [field.value.read_column(cells[index::width]) for index, field in enumerate(run.fields)]
        except BadValue:
            # Read singly, the same records fail with a line and a column.
            for _ in range(len(cells) // width):
                self.record(run.fields)
            raise
        self._move_to(match.end())
        return columns

    def _move_to(self, position: int) -> None:
        self._tried.clear()
        while True:
            self.position = position
            self.fill()
            blank = self._blank_line(self.text, self.position, self.position + self.reach + 1)
            if blank is None or blank.end() == self.position:
                return
            position = blank.end()

    def _diagnose(self, field: Field, position: int, limit: int) -> BadInput:
        content = re.compile(field.content).match(self.text, position, limit)
        if content is None:
            return self._mismatch(position, field.subject, field.expected)
        if content.end() == limit:
            return self._too_long(field)
        return self._mismatch(content.end(), field.subject, field.expected_delimiter)

    def _too_long(self, field: Field) -> BadInput:
        message = f"expected a record of at most {self.reach} characters, found a longer one"
        return self.error(self.position, field.subject, message)

    def _mismatch(self, position: int, subject: str, expected: str) -> BadInput:
        rest = self.rest_of_line(position)
        if position == len(self.text):
            found = "the end of the input"
        else:
            found = quoted(rest) if rest else "the end of the line"
        message = f"expected {expected}, found {found}"
        line = self.text[self.text.rfind("\n", 0, position) + 1 : position] + rest
        advice = "This line holds a carriage return with no line feed." if "\r" in line else ""
        return self.error(position, subject, _advised(message, advice))


def _advised(message: str, advice: str) -> str:
    return f"{message}. {advice}" if advice else message
