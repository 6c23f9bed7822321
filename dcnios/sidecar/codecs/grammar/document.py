"""This module runs a generated writer over records, and keeps the state of the document that it writes.

The writer shows for each field and each line that reading would give it back. Where it cannot tell, it puts
the document in doubt, and then the grammar's reader reads the finished output.
"""

from __future__ import annotations

from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, cast

from dcnios.sidecar.codecs.base import Batch, EncodeError, Read, Record, Write
from dcnios.sidecar.codecs.errors import visible
from dcnios.sidecar.codecs.grammar.ahead import Forerunner, batches_of_json, interleaved
from dcnios.sidecar.codecs.grammar.proof import Proof, Taken
from dcnios.sidecar.codecs.grammar.scanner import INITIAL_STATE, MAX_SAVED_STATES, BacktrackingGuard
from dcnios.sidecar.codecs.grammar.structure import (
    SOURCE,
    WRITTEN,
    Body,
    ElementLink,
    RecordLayout,
    source_of,
)
from dcnios.sidecar.codecs.grammar.write_fields import UNKNOWN, HasDoubt
from dcnios.sidecar.codecs.text import MAX_RECORD_LENGTH
from dcnios.sidecar.host.messages import Park
from dcnios.sidecar.types.exact_json import ValidationError

Repeating = dict[ElementLink, tuple[ElementLink, ...]]
"""Any number of these links may come next. Each has those that reading looks for in vain before it."""
END: Any = (None, {})
"""This record stays pending once there are no more."""


@dataclass(frozen=True)
class GrammarWriter:
    """`walk` follows the grammar. When it needs records, it yields any links that are free to repeat.

    `nests` says that a message can lie among another's members.
    """

    walk: Callable[[OutputDocument], Iterator[Repeating]]
    read: Callable[[Read], Iterator[Batch]]
    links: tuple[ElementLink, ...]
    encoding: str
    nests: bool
    max_seconds: float

    def write(self, batches: Iterable[Batch], write: Write) -> int:
        document = OutputDocument(self)
        return document.write(Forerunner(self.links).batches(batches, document), write)

    def write_json(self, read: Read, write: Write) -> int:
        document = OutputDocument(self)
        return document.write(batches_of_json(read, self.links, document), write)

    def write_each(self, batches: Iterable[Batch]) -> Iterator[bytes]:
        for before, record in enumerate(record for batch in batches for record in batch):
            pieces: list[bytes] = []
            OutputDocument(self, before, is_alone=True).write(iter([[record]]), pieces.append)
            yield b"".join(pieces)


class OutputDocument(HasDoubt):
    """`pending` holds the next records in reverse, and `taken` those whose `lines` have not been sent yet.

    `before` counts the earlier records, and `sent` the earlier lines.
    `declined` are the references that reading will look for in vain before it gets to the next line.
    """

    dropped = 0

    def __init__(self, writer: GrammarWriter, before: int = 0, is_alone: bool = False) -> None:
        self.pending: list[Record] = []
        self.taken: list[Taken] = []
        self.lines: list[str] = []
        self.before = before
        self.sent = 0
        self.declined: tuple[ElementLink, ...] = ()
        self.state = INITIAL_STATE
        self.in_doubt = writer.nests
        self._saved_states: list[str] = []
        self._writer = writer
        self._is_alone = is_alone
        self.repeating: Repeating = {}

    @property
    def position(self) -> int:
        """Return the number of the latest record. The backtracking guard sees progress by it."""
        return self.before + len(self.taken)

    def placed(self, position: int, subject: str, message: str) -> Park:
        return EncodeError(position, subject, message)

    def write(self, batches: Iterator[Batch], write: Write) -> int:
        self._write, walk = write, self._writer.walk(self)
        with Proof(self._writer.links, self._writer.encoding, self.before) as self._proof:
            failure = None
            try:
                while END not in self.pending[:1]:
                    self.pending += reversed(next(batches, [END]))
                    with self.guard():
                        self.repeating = next(walk, {})
                    self._send()
            except Park as error:
                # An earlier record may be in doubt, and the first bad one is to be named.
                if not self.in_doubt:
                    raise
                failure = error
                self._send()
            if self.in_doubt:
                self._proof.read_back(self._writer.read, failure, self._writer.nests)
        return self.before

    def add(self, layout: RecordLayout, body: Body, number: int) -> None:
        """Write a record of the grammar. `number` is that of its message, or 0 if it lies in none."""
        try:
            line = body[WRITTEN] if WRITTEN in body else layout.line(self, body)
        except ValidationError as error:
            raise EncodeError(number or self.position + 1, error.field_path(), str(error)) from None
        check = layout.checks.get((self.state, self.declined)) or layout.check_after(
            self.state, self.declined
        )
        if not (check(line) or check(line + UNKNOWN)):
            self.in_doubt = True
        self.declined = ()
        self.lines.append(line)

    def add_run(self, groups: dict[Any, tuple[ElementLink, list[str]]], order: Sequence[object] = ()) -> bool:
        """Write further messages of those that repeat, unless one of them would raise a doubt.

        Each group has the texts of one link. With several, `order` has a group's key for each message.
        """
        if self.in_doubt or not self.sent:
            return False
        for link, texts in groups.values():
            if link not in self.repeating or not set(self.declined) <= set(link.after):
                return False
            check = link.first[0].check_after(self.state, self.repeating[link])
            if not (all(texts) and all(map(check, texts)) and max(map(len, texts)) < MAX_RECORD_LENGTH):
                return False
        lines = interleaved({key: texts for key, (_, texts) in groups.items()}, order)
        self.declined = link.after
        self.lines += lines
        self._send(len(lines))
        return True

    def members(self, link: ElementLink, body: Body, number: int) -> list[Body]:
        try:
            members = link.members(body)
        except ValidationError as error:
            raise EncodeError(number, error.field_path(), str(error)) from None
        if len(members) < link.least:
            raise EncodeError(number, link.name, f"expected at least {link.least}, found {len(members)}")
        return members

    def no_alternative(
        self, choice: str, links: tuple[ElementLink, ...], body: Body, number: int
    ) -> EncodeError:
        if held := " and ".join(link.name for link in links if link.is_member and body.get(link.name)):
            return EncodeError(number, choice, f"expected one alternative, found {visible(held)}")
        names = " or ".join(link.name for link in links)
        return EncodeError(number, choice, f"expected {visible(names)}, found none of them")

    def check_depth(self, depth: int, most: int) -> None:
        """Near the limit, the reader decides."""
        if depth > most + 1:
            raise EncodeError(self.position, "", f"its elements nest more than {most} deep")
        self.in_doubt = True

    def push_state(self, state: str) -> None:
        self.in_doubt |= len(self._saved_states) >= MAX_SAVED_STATES
        self._saved_states.append(self.state)
        self.state = state

    def pop_state(self) -> None:
        self.in_doubt |= not self._saved_states
        self.state = self._saved_states.pop() if self._saved_states else self.state

    def unexpected(self, *links: ElementLink, or_end: bool = False) -> EncodeError:
        """Return the error for a next record that is for none of these references, nor for a declined one."""
        record, number = self.pending[-1], self.position + 1
        record = source_of(record[1]) if SOURCE in record[1] else record
        openers = (opener for link in (*self.declined, *links) for opener in link.openers)
        tried = [opener for opener in openers if not opener.takes(record)]
        for link in tried:
            if (body := link.body(record)) is not None and link.layout:
                try:
                    link.layout.check_readable(body)
                except ValidationError as error:
                    return EncodeError(number, error.field_path(), str(error))
        found = "the end of the records" if record is END else record[0]
        names = [".".join(link.path) if link.path[0] == found else link.path[0] for link in tried]
        lacking = " without that branch" if any(link.path[0] == found for link in tried) else ""
        expected = " or ".join(dict.fromkeys(names + ["the end of the document"] * or_end))
        if self._is_alone and record is END:
            message = f"this record alone is no whole document; expected {visible(expected)} after it"
            return EncodeError(number - 1, "", message)
        return EncodeError(number, "", visible(f"expected {expected}, found {found[:40]}{lacking}"))

    def guard(self) -> BacktrackingGuard:
        """A grammar's pattern may backtrack without end on a value."""
        return BacktrackingGuard(cast("Any", self), self._writer.max_seconds)

    def _send(self, run: int = 0) -> None:
        """Write out the lines. Those of a run have no records in `taken`."""
        data, limit = "".join(self.lines).encode(self._writer.encoding), MAX_RECORD_LENGTH
        if not run and (data.startswith(BOM_UTF8) or (len(data) >= limit and self._longest() >= limit)):
            self.in_doubt = True
        if data:
            self._write(data)
        self.before += run
        self._proof.keep(data, self.before, self.lines[:], self.taken[:], self.in_doubt)
        self.before += len(self.taken)
        self.sent += len(self.lines)
        self.taken.clear()
        self.lines.clear()

    def _longest(self) -> int:
        starts = [0, *(start for _, _, start in self.taken), len(self.lines)]
        return max(sum(map(len, self.lines[start:end])) for start, end in zip(starts, starts[1:]))
