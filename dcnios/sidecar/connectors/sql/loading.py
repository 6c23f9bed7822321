"""Turns a message into the rows that the SQL destination sends. Making the rows needs no database."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dcnios.sidecar.codecs.base import Batch, Read, Record
from dcnios.sidecar.codecs.records import read_records
from dcnios.sidecar.connectors.sql.session import DatabaseSession
from dcnios.sidecar.connectors.sql.statements import Sql
from dcnios.sidecar.connectors.sql.tables import insert
from dcnios.sidecar.transforms.base import FILTERED, Context
from dcnios.sidecar.transforms.formula import Bindings, Row, numbered


class Rows(NamedTuple):
    """Holds rows with their records and record numbers. A row for a whole message has neither."""

    rows: list[Row]
    records: Batch
    numbers: Sequence[int]


@dataclass(frozen=True)
class Load:
    bindings: Bindings
    is_per_record: bool
    takes_branch: bool
    """If true, a row is a branch's fields, rather than the bindings' values."""
    branch: str | None
    """None stands for the record's only branch."""
    message: str | None
    leaves_others_out: bool
    """If false, a record of another type than `message` is a failure."""

    table: str | None
    key: tuple[str, ...]
    cells: frozenset[str]
    """These columns, or with `takes_branch` these branches, hold cells of a CSV file."""
    statements: tuple[Sql, ...]

    def rows(self, read: Read, context: Context) -> Iterator[Rows]:
        if not self.is_per_record:
            yield Rows([self.bindings.row(self.bindings.of_message(context.attributes))], [], ())
            return
        numbers: Sequence[int]
        for batch, numbers in numbered(read_records(read)):
            if self.message and {type for type, _ in batch} != {self.message}:
                batch, numbers = self._of_own_type(batch, numbers, context)
            if batch and self.takes_branch:
                yield Rows(self._branches(batch, numbers), batch, numbers)
            elif batch:
                values = self.bindings.of_records(batch, context.attributes, numbers)
                yield Rows(list(map(self.bindings.row, values)), batch, numbers)

    def send(self, first: Record | None, session: DatabaseSession, rows: Sequence[Row]) -> int:
        """Return the row count. One record's statements all run before the next record's."""
        if self.table:
            cells: frozenset[str] | None = self.cells
            if self.takes_branch and first:
                cells = None if (self.branch or next(iter(first[1]))) in self.cells else frozenset()
            return insert(session, self.table, self.key, cells, rows)
        turns = [rows] if len(self.statements) == 1 else [[row] for row in rows]
        return sum(self._run(session, sql, turn) for turn in turns for sql in self.statements)

    def _run(self, session: DatabaseSession, sql: Sql, rows: Sequence[Row]) -> int:
        try:
            return session.run(sql, self.bindings.kinds, rows)
        except Exception as error:
            verdict = session.verdict(error)
            raise type(verdict)(f"{sql.place}: {verdict}" if sql.place else str(verdict)) from None

    def _of_own_type(self, batch: Batch, numbers: Sequence[int], context: Context) -> tuple[Batch, list[int]]:
        own, own_numbers = [], []
        for record, number in zip(batch, numbers):
            if record[0] == self.message:
                own.append(record)
                own_numbers.append(number)
            elif not self.leaves_others_out:
                advice = f"To leave other types out, add 'message: {self.message}'."
                raise self.bindings.failure(record, number, f"its type is not {self.message}. {advice}")
        context.counts[FILTERED] += len(batch) - len(own)
        return own, own_numbers

    def _branches(self, batch: Batch, numbers: Sequence[int]) -> list[Row]:
        if self.branch:
            rows = [body.get(self.branch) for _, body in batch]
        else:
            rows = [fields for _, body in batch if len(body) == 1 for fields in body.values()]
        if len(rows) == len(batch) and set(map(type, rows)) == {dict}:
            return rows  # type: ignore[return-value]
        return list(map(self._branch, batch, numbers))

    def _branch(self, record: Record, number: int) -> Row:
        body = record[1]
        if not self.branch and len(body) != 1:
            reason = f"it has {len(body)} branches. Say with 'branch' which one holds the columns."
            raise self.bindings.failure(record, number, reason)
        name = self.branch or next(iter(body))
        if not isinstance(fields := body.get(name), dict):
            reason = f"it has no branch {name}. To take one type of record only, name it with 'message'."
            raise self.bindings.failure(record, number, reason)
        return fields
