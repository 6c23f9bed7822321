"""This module keeps a generated reader's place in its input, gathers its records, and words its errors."""

from __future__ import annotations

import re
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from dcnios.sidecar.codecs.base import BadRecord, LocatedBatch, Origin, Read, Reject, fail
from dcnios.sidecar.codecs.errors import BadValue, hexadecimal, quoted
from dcnios.sidecar.codecs.grammar.window import MESSAGE_REACH, Place, Run, Window, origin_of
from dcnios.sidecar.host.messages import Park

# Once glibc has freed a block this large, it keeps smaller ones for reuse. Otherwise every megabyte of input
# is paid for in page faults. The block itself is never touched.
bytes(1 << 24)

if TYPE_CHECKING:
    from dcnios.sidecar.codecs.grammar.read_fields import FieldReader, RecordStart

INITIAL_STATE = "INITIAL"
MAX_SAVED_STATES = 1000
UNREADABLE: Any = object()
"""This stands for a bad value while the rest of its record is read."""
# Both are small enough for the records to stay in the processor's cache.
_BATCH_LENGTH = 1 << 15
_RUN_RECORDS = 200


States = tuple[str, tuple[str, ...]]
"""These are the current state and the saved ones."""


class Fault(NamedTuple):
    """This error is one record's. `end` is the offset of that record's end, if reading got there."""

    error: Park
    offset: int
    is_in_record: bool
    end: int | None = None


class Stalled(BaseException):
    """The guard interrupts the reader with this, and then turns it into an error at the position."""


def _can_watch() -> bool:
    # Windows has no timer for processor time, and only the main thread gets signals.
    return sys.platform != "win32" and threading.current_thread() is threading.main_thread()


class BacktrackingGuard:
    """This raises an input error once the window has stood still for `seconds` of processor time."""

    def __init__(self, window: Window, seconds: float) -> None:
        self._window = window
        self._seconds = seconds
        self._offset = -1

    def __enter__(self) -> None:
        if _can_watch():
            self._outer_handler = signal.signal(signal.SIGVTALRM, self._check)
            self._outer_timer = signal.setitimer(signal.ITIMER_VIRTUAL, self._seconds, self._seconds)

    def __exit__(self, kind: object, *_: object) -> None:
        if _can_watch():
            signal.setitimer(signal.ITIMER_VIRTUAL, *self._outer_timer)
            signal.signal(signal.SIGVTALRM, self._outer_handler)
        if kind is Stalled:
            message = (
                f"expected a record that can be read in {self._seconds:g} seconds, found a slower one. "
                "A pattern probably backtracks: look for a repeat within a repeat, as in (a+)+."
            )
            raise self._window.placed(self._window.position, "", message) from None

    def _check(self, *_: object) -> None:
        before, self._offset = self._offset, self._window.dropped + self._window.position
        if before == self._offset:
            raise Stalled


class Scanner(Window):
    """Generated code takes a record itself if the record's pattern matches and ends before the `horizon`.

    Every other case comes here: a blank line, a fault, a limit, the end of the window or of the input.
    """

    def __init__(
        self,
        read: Read,
        reject: Reject,
        locates: bool,
        reach: int,
        blank_line: str,
        any_record: str,
        skip_bom: bool,
        bytewise: bool,
        binary: bool,
    ) -> None:
        """A line that matches `blank_line` is skipped, unless it matches `any_record`.

        If the reader `locates` its messages, it puts the place of each in `places`.
        """
        super().__init__(read, reach, skip_bom, bytewise, binary)
        self.state = INITIAL_STATE
        self.horizon = 0
        self.out: list[Any] = []
        self.places: list[Place] = []
        # This is the place of the last record that was read field by field.
        self.place = (0, 0)
        self.recovers = reject is not fail
        self.fault: Fault | None = None
        # Once the position is here, the reader yields, so that `out` is handed on.
        self.pause = 0
        # This is a linked list of the starts that did not match since the last record, latest first.
        self.tried: Any = None
        # These are the element, offset and index in `out` of the outermost unfinished message.
        self.message: tuple[str, int, int] | None = None
        self._saved_states: list[str] = []
        self._blank_line = re.compile(blank_line).match
        self._any_record = any_record
        self._reject = reject
        self._locates = locates
        self._rejected: BadRecord | None = None
        self._bad_value: Fault | None = None
        self._singly_until = 0

    @property
    def states(self) -> States:
        return self.state, tuple(self._saved_states)

    @states.setter
    def states(self, states: States) -> None:
        self.state, self._saved_states = states[0], list(states[1])

    def batches(self, reader: Callable[[Scanner], Iterator[bool]], seconds: float) -> Iterator[list[Any]]:
        """Run a reader and yield what it puts in `out`. A fault comes after the whole messages before it."""
        steps, has_more = reader(self), True
        while has_more:
            self.pause = self.position + _BATCH_LENGTH
            try:
                with BacktrackingGuard(self, seconds):
                    has_more = next(steps, False)
            except Park:
                if whole := self.out[: self.message[2] if self.message else None]:
                    yield self._located(whole)
                raise
            if self.out:
                yield self._located(self.out)
                self.out, self.places = [], []
            self.views = self.views[-1:]
            if rejected := self._rejected:
                self._rejected = None
                self._reject(rejected)

    def reject(self, error: Park, start: int, index: int) -> None:
        """Take back what was read from this offset and this index in `out` on. The reader must yield next."""
        origin = origin_of((start, self.offset()), self.views, self.bytewise, self.binary)
        self._rejected = BadRecord(error, origin)
        del self.out[index:], self.places[index:]
        self.tried = self.message = self.fault = self._bad_value = None
        self.settle()

    def error(self, position: int, subject: str, message: str) -> Park:
        """Return the error for a fault in the next record, or for a bad value before it in that record."""
        error = self.placed(position, subject, message)
        self.fault = Fault(error, self.dropped + position, True)
        if self._bad_value:
            self.fault = self.fault._replace(error=self._bad_value.error)
        return self.fault.error

    def _located(self, messages: list[Any]) -> list[Any]:
        if not self._locates:
            return messages
        places, views, bytewise, binary = self.places, self.views, self.bytewise, self.binary

        def origin(index: int) -> Origin:
            place = places[index]
            return origin_of(place.match(index) if isinstance(place, Run) else place, views, bytewise, binary)

        return LocatedBatch(messages, origin)

    def settle(self) -> bool:
        """Read ahead, skip blank lines and move the horizon. Return whether that changed anything."""
        before = (self.dropped, self.position, self.horizon)
        self.fill()
        while blank := self._blank_line(self.text, self.position, self.limit()):
            # Few inputs have a blank line, so the long pattern is compiled only now.
            if re.compile(self._any_record).match(self.text, self.position, self.limit()):
                break
            self.position = blank.end()
            self.fill()
        self.pause -= self.dropped - before[0]
        self.horizon = min(self.limit(), len(self.text) - (0 if self.exhausted else self.reach))
        if self.message:
            self.horizon = min(self.horizon, self._end_of_message(self.message))
        return before != (self.dropped, self.position, self.horizon)

    def run(self, pattern: Any, convert: Callable[[Any], list[Any]], into: list[Any]) -> int:
        """Take the next records that match a pattern, with no Python code between them. Return how many."""
        if self.dropped + self.position < self._singly_until:
            return 0
        matches: list[re.Match[str]] = []
        try:
            matches += islice(iter(pattern.scanner(self.text, self.position).match, None), _RUN_RECORDS)
        except Stalled:
            self.position = matches[-1].end() if matches else self.position
            raise
        while matches and matches[-1].end() >= self.horizon:
            matches.pop()
        try:
            into += convert(map(re.Match.groups, matches))
        except BadValue:
            # Read singly, the same record fails with a line and a column.
            self._singly_until = self.dropped + matches[-1].end()
            return 0
        if matches and self._locates and into is self.out:
            self.places += [Run(matches[0], len(self.places))] * len(matches)
        if matches:
            self.position, self.tried = matches[-1].end(), None
        return len(matches)

    def sees(self, *starts: RecordStart) -> bool:
        """Say whether one of these records comes next."""
        if self.position >= self.horizon or self._blank_line(self.text, self.position):
            self.settle()
        for start in starts:
            is_possible = self.position < len(self.text) and self.state in start.states
            if is_possible and start.match(self.text, self.position, self.limit()):
                return True
            self.tried = (start, self.tried)
        return False

    def require_end(self) -> None:
        self.settle()
        if self.position < len(self.text):
            raise self.unexpected("the end of the input")

    def unexpected(self, *others: str) -> Park:
        """Return the error for a place where nothing that was looked for is there."""
        self.settle()
        expected, tried = list(others), self.tried
        while tried:
            start, tried = tried
            expected.insert(0, start.described(self.state))
        error = self.mismatch(self.position, "", " or ".join(dict.fromkeys(expected)))
        self.fault = Fault(error, self.offset(), False)
        return error

    def refuse_deeper(self, most: int, *starts: RecordStart) -> None:
        if self.sees(*starts):
            raise self.placed(self.position, "", f"expected elements nested at most {most} deep, found more")

    def push_state(self, state: str) -> None:
        if len(self._saved_states) == MAX_SAVED_STATES:
            raise self.placed(
                self.position, "", f"expected at most {MAX_SAVED_STATES} saved states, found more"
            )
        self._saved_states.append(self.state)
        self.state = state

    def pop_state(self) -> None:
        if not self._saved_states:
            raise self.placed(self.position, "", "expected a saved state for popState, found none")
        self.state = self._saved_states.pop()

    def limit(self) -> int:
        """Return how far the patterns of the next record may look. One that gets there is too long."""
        return self.position + self.reach + 1

    def field(self, field: FieldReader, position: int, limit: int) -> tuple[str | None, int]:
        """Return a field's value, and where it ends."""
        match = field.match(self.text, position, limit)
        if match is None:
            raise self._diagnose(field, position, limit)
        end = match.end()
        if end - self.position > self.reach:
            raise self._too_long(field.subject)
        return self.value(field, position, match.end(1)), end

    def value(self, field: FieldReader, start: int, end: int) -> str | None:
        try:
            return field.convert(self.text[start:end])
        except BadValue as error:
            message = f"expected {error.expected}, found {self._shown(self.text[start:end])}"
            self.error(start, field.subject, _advised(message, error.advice))
            # The record is read on to its end, which is where the next one starts.
            self._bad_value = self.fault
            return UNREADABLE  # type: ignore[no-any-return]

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
        if self._bad_value:
            self.fault = self._bad_value._replace(end=self.dropped + position)
            raise self.fault.error
        if self.message and position > self._end_of_message(self.message):
            most = self.counted(MESSAGE_REACH * self.reach)
            message = f"expected a message of at most {most}, found a longer one"
            advice = f"Map the records within {self.message[0]}, and not the whole."
            raise self.placed(self.position, "", _advised(message, advice))
        self.place = self.dropped + self.position, self.dropped + position
        self.position, self.tried = position, None
        if position >= self.horizon:
            self.settle()

    def counted(self, length: int) -> str:
        return f"{length} {'byte' if self.bytewise else 'character'}{'' if length == 1 else 's'}"

    def _end_of_message(self, message: tuple[str, int, int]) -> int:
        return message[1] - self.dropped + MESSAGE_REACH * self.reach

    def _diagnose(self, field: FieldReader, position: int, limit: int) -> Park:
        content = re.compile(field.content).match(self.text, position, limit)
        if content is None:
            # Only a field of fixed width has no delimiter, and it fails only where the line is too short.
            advice = "" if field.delimiter else field.advice_if_short
            return self.mismatch(position, field.subject, field.expected, advice)
        if content.end() == self.limit():
            return self._too_long(field.subject)
        advice = "" if self.rest_of_line(content.end()) else field.advice_if_short
        return self.mismatch(content.end(), field.subject, field.expected_delimiter, advice)

    def _too_long(self, subject: str) -> Park:
        message = f"expected a record of at most {self.counted(self.reach)}, found a longer one"
        return self.error(self.position, subject, message)

    def _shown(self, text: str) -> str:
        return hexadecimal(text) if self.binary and text else quoted(text)

    def mismatch(self, position: int, subject: str, expected: str, advice: str = "") -> Park:
        rest = self.rest_of_line(position)
        if position == len(self.text):
            found = "the end of the input"
        else:
            found = self._shown(rest) if rest else "the end of the line"
        message = f"expected {expected}, found {found}"
        line = "" if self.binary else self.text[self.text.rfind("\n", 0, position) + 1 : position] + rest
        advice = "This line holds a carriage return with no line feed." if "\r" in line else advice
        return self.error(position, subject, _advised(message, advice))


def _advised(message: str, advice: str) -> str:
    return f"{message}. {advice}" if advice else message
