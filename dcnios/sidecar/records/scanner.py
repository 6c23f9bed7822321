"""Takes records off the input: singly, which works for any, or a run at a time, which is fast."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from dcnios.sidecar.records.errors import BadValue, hexadecimal, quoted
from dcnios.sidecar.records.json_lines import is_constant
from dcnios.sidecar.records.layouts import Field, Start
from dcnios.sidecar.records.runs import Run
from dcnios.sidecar.records.window import Window
from dcnios.sidecar.verdicts import Park

INITIAL_STATE = "INITIAL"
MAX_SAVED_STATES = 1000
# In times the limit on a record.
_MESSAGE_REACH = 4

# Small enough for a run's columns to stay in the processor's cache.
_RUN_LENGTH = 1 << 16


class Scanner(Window):
    """Between calls, the position is at the start of a record or at the end of the input."""

    def __init__(
        self,
        read: Callable[[int], bytes],
        max_record: int,
        blank_line: re.Pattern[str],
        skip_bom: bool,
        bytewise: bool = False,
        binary: bool = False,
    ) -> None:
        super().__init__(read, max_record, skip_bom, bytewise, binary)
        self.state = INITIAL_STATE
        self._saved_states: list[str] = []
        self._message: tuple[str, int] | None = None
        self._blank_line = blank_line.match
        self._tried: list[Start] = []

    def begin(self) -> None:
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

    def unexpected(self, *others: str) -> Park:
        """Nothing that was looked for at this position is there."""
        expected = dict.fromkeys([*(record for start in self._tried for record in start.expected), *others])
        return self.mismatch(self.position, "", " or ".join(expected))

    def too_deep(self, most: int) -> Park:
        return self.error(self.position, "", f"expected elements nested at most {most} deep, found more")

    def push_state(self, state: str) -> None:
        if len(self._saved_states) == MAX_SAVED_STATES:
            raise self.error(
                self.position, "", f"expected at most {MAX_SAVED_STATES} saved states, found more"
            )
        self._saved_states.append(self.state)
        self.state = state

    def pop_state(self) -> None:
        if not self._saved_states:
            raise self.error(self.position, "", "expected a saved state for popState, found none")
        self.state = self._saved_states.pop()

    def change_state(self, state: str) -> None:
        self.state = state

    def begin_message(self, name: str) -> tuple[str, int] | None:
        """Limits what is held in memory until `end_message`, which takes the result."""
        outer = self._message
        self._message = outer or (name, self.dropped + self.position + _MESSAGE_REACH * self.reach)
        return outer

    def end_message(self, outer: tuple[str, int] | None) -> None:
        self._message = outer

    def limit(self) -> int:
        """How far the patterns of the next record may look. One that gets there is too long."""
        return self.position + self.reach + 1

    def record(self, fields: Sequence[Field]) -> list[str | None]:
        position, limit = self.position, self.limit()
        values = []
        for field in fields:
            value, position = self.field(field, position, limit)
            values.append(value)
        self.end_record(position, fields[0].subject)
        return values

    def field(self, field: Field, position: int, limit: int) -> tuple[str | None, int]:
        """Its value, and where it ends."""
        match = field.match(self.text, position, limit)
        if match is None:
            raise self._diagnose(field, position, limit)
        end = match.end()
        if end - self.position > self.reach:
            raise self._too_long(field.subject)
        return self.value(field, position, match.end(1)), end

    def value(self, field: Field, start: int, end: int) -> str | None:
        try:
            return field.value.read(self.text[start:end])
        except BadValue as error:
            message = f"expected {error.expected}, found {self._shown(self.text[start:end])}"
            raise self.error(start, field.subject, _advised(message, error.advice)) from None

    def require_text(self, start: int, end: int, limit: int, subject: str) -> None:
        if end - self.position > self.reach:
            raise self._too_long(subject)
        left = min(limit, len(self.text)) - start
        if end - start > left:
            raise self.error(start, subject, f"expected {self.counted(end - start)}, found only {left}")

    def end_record(self, position: int, subject: str) -> None:
        if position == self.position:
            raise self.mismatch(position, subject, "a record that is not empty")
        if position - self.position > self.reach:
            raise self._too_long(subject)
        if self._message and self.dropped + position > self._message[1]:
            most = self.counted(_MESSAGE_REACH * self.reach)
            message = f"expected a message of at most {most}, found a longer one"
            advice = f"Map the records within {self._message[0]}, and not the whole."
            raise self.error(self.position, "", _advised(message, advice))
        self._move_to(position)

    def counted(self, length: int) -> str:
        return f"{length} {'byte' if self.bytewise else 'character'}{'' if length == 1 else 's'}"

    def sees_many(self, run: Run) -> bool:
        return bool(run.several.match(self.text, self.position, self._end_of_run()))

    def columns(self, run: Run) -> list[Sequence[str | None]] | None:
        """The values of the next records, a column for each field. None if the next one needs `record`."""
        if self._message:
            return None
        taken = run.take(self.text, self.position, self._end_of_run())
        if taken is None:
            return None
        end, texts = taken
        try:
            columns = list(map(_read_column, run.fields, texts))
        except BadValue:
            # Read singly, the same records fail with a line and a column.
            for _ in texts[0]:
                self.record(run.fields)
            raise
        if run.has_one_line_each:
            self.note_lines(end, len(texts[0]))
        self._move_to(end)
        return columns

    def _end_of_run(self) -> int:
        return self.position + min(_RUN_LENGTH, self.reach)

    def _move_to(self, position: int) -> None:
        self._tried.clear()
        while True:
            self.position = position
            self.fill()
            blank = self._blank_line(self.text, self.position, self.position + self.reach + 1)
            if blank is None or blank.end() == self.position:
                return
            position = blank.end()

    def _diagnose(self, field: Field, position: int, limit: int) -> Park:
        content = re.compile(field.content).match(self.text, position, limit)
        if content is None:
            return self.mismatch(position, field.subject, field.expected)
        if content.end() == self.limit():
            return self._too_long(field.subject)
        return self.mismatch(content.end(), field.subject, field.expected_delimiter)

    def _too_long(self, subject: str) -> Park:
        message = f"expected a record of at most {self.counted(self.reach)}, found a longer one"
        return self.error(self.position, subject, message)

    def _shown(self, text: str) -> str:
        return hexadecimal(text) if self.binary and text else quoted(text)

    def mismatch(self, position: int, subject: str, expected: str) -> Park:
        rest = self.text[position:] if self.binary else self.rest_of_line(position)
        if position == len(self.text):
            found = "the end of the input"
        else:
            found = self._shown(rest) if rest else "the end of the line"
        message = f"expected {expected}, found {found}"
        line = self.text[self.text.rfind("\n", 0, position) + 1 : position] + rest
        advice = (
            "This line holds a carriage return with no line feed." if "\r" in line and not self.binary else ""
        )
        return self.error(position, subject, _advised(message, advice))


def _read_column(field: Field, texts: list[str]) -> Sequence[str | None]:
    return [field.value.read(texts[0])] * len(texts) if is_constant(texts) else field.value.read_column(texts)


def _advised(message: str, advice: str) -> str:
    return f"{message}. {advice}" if advice else message
