"""Compares what the grammar's own reader makes of the output with the records that were written."""

from __future__ import annotations

from collections import deque

from dcnios.sidecar.records.errors import visible
from dcnios.sidecar.writing.errors import BadRecord, Unwritable
from dcnios.sidecar.writing.layouts import Body
from dcnios.sidecar.writing.source import decoded
from dcnios.sidecar.writing.structure import Element, Link


class Proof:
    def __init__(self) -> None:
        self._waiting: deque[tuple[Link, int, bytes]] = deque()
        self._last = 0

    def expect(self, link: Link, number: int, lines: str) -> None:
        self._waiting.append((link, number, lines.encode("utf-8", "surrogatepass")))
        self._last = number

    def confirm(self, read: bytes) -> None:
        """Takes whole lines from the reader. Most are the very bytes that were given."""
        position = 0
        while position < len(read):
            if not self._waiting:
                raise BadRecord(self._last, "", "it would read back as more than one record")
            link, number, given = self._waiting.popleft()
            used = min(len(given), len(read) - position)
            if read.startswith(given[:used], position):
                position += used
            else:
                used = 0
                while used < len(given) and position < len(read):
                    line, back = _line(given, used), _line(read, position)
                    if line != back:
                        _compare(link, number + given.count(b"\n", 0, used), line, back)
                    used, position = used + len(line), position + len(back)
            if used < len(given):
                self._waiting.appendleft((link, number + given.count(b"\n", 0, used), given[used:]))

    def finish(self) -> None:
        if self._waiting:
            number = self._waiting[0][1]
            self.explain(number)
            raise BadRecord(number, "", "it would not read back as a record of its own")

    def explain(self, last: int) -> None:
        """Raises the plain cause of a failure, if one of the records up to the `last` shows one."""
        for link, first, lines in self._waiting:
            for number, line in zip(range(first, last + 1), lines.split(b"\n")[:-1]):
                _check_readable(link, number, line)


def _line(data: bytes, start: int) -> bytes:
    return data[start : data.index(b"\n", start) + 1]


def _compare(link: Link, number: int, line: bytes, back: bytes) -> None:
    record = decoded(back.decode(), number)
    try:
        read = link.body(record)
        if read is None:
            raise Unwritable(f"it would read back as {visible(next(iter(record)))}")
        link.element.check_same(_body(link, number, line), read)
    except Unwritable as error:
        _check_readable(link, number, line)
        raise BadRecord(number, error.field, str(error)) from None


def _body(link: Link, number: int, line: bytes) -> Body:
    return link.body(decoded(line.decode("utf-8", "surrogatepass"), number)) or {}


def _check_readable(link: Link, number: int, line: bytes) -> None:
    pending: list[tuple[Element, Body]] = [(link.element, _body(link, number, line))]
    try:
        for element, body in pending:
            if element.layout:
                element.layout.check_readable(body)
            members = (inner for inner in element.links if inner.is_member)
            pending += [(inner.element, member) for inner in members for member in inner.members(body)]
    except Unwritable as error:
        raise BadRecord(number, error.field, str(error)) from None
