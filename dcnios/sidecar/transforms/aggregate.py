"""The Aggregate step gives one record for each group of an input's records.

Only so many groups are held in memory. The rows of further groups are spread over temporary files by their
keys, and each file is then added up by itself.
"""

from __future__ import annotations

import decimal
import heapq
import pickle
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, compress, islice
from operator import itemgetter, lt
from tempfile import TemporaryFile
from typing import IO, Any, NoReturn

from dcnios.sidecar.codecs.base import BATCH_RECORDS, Batch, FieldTypes
from dcnios.sidecar.connectors.cursor_times import CursorTime
from dcnios.sidecar.expressions.conversions import described
from dcnios.sidecar.expressions.functions import EXACT, TOO_MANY_DIGITS
from dcnios.sidecar.host.code import Code
from dcnios.sidecar.host.messages import Park
from dcnios.sidecar.transforms.base import FILTERED, Context, Transform
from dcnios.sidecar.transforms.formula import Formula, numbered

MESSAGE, BRANCH = "Total", "GROUP"

_FILES = 32
_PIECE = 100

_Row = tuple[Any, ...]
"""A row is a group's key, and then a record's value for each slot."""
_Group = list[Any]
"""A group is its slots, and then the number of its first record."""


def _count(groups: Sequence[_Group], slot: int, values: Sequence[Any]) -> None:
    for group, value in zip(groups, values):
        if value is not None:
            group[slot] += 1


def _sum(groups: Sequence[_Group], slot: int, values: Sequence[Any]) -> None:
    with decimal.localcontext(EXACT):
        for group, value in zip(groups, values):
            if value is not None:
                group[slot] += value


def _min(groups: Sequence[_Group], slot: int, values: Sequence[Any]) -> None:
    is_below = _order_of(values)
    for group, value in zip(groups, values):
        if value is not None and (group[slot] is None or is_below(value, group[slot])):
            group[slot] = value


def _max(groups: Sequence[_Group], slot: int, values: Sequence[Any]) -> None:
    is_below = _order_of(values)
    for group, value in zip(groups, values):
        if value is not None and (group[slot] is None or is_below(group[slot], value)):
            group[slot] = value


def _order_of(values: Sequence[Any]) -> Callable[[Any, Any], bool]:
    return _is_earlier if str in set(map(type, values)) else lt


def _is_earlier(first: Any, second: Any) -> bool:
    """JSON has times as text, which does not sort by time if their offsets or fractions differ."""
    if (
        isinstance(first, str)
        and isinstance(second, str)
        and (a := _time_of(first))
        and (b := _time_of(second))
    ):
        return a[:2] < b[:2]
    return bool(first < second)


_time_of = lru_cache(maxsize=4096)(CursorTime.of)
_OPERATIONS = {"count": (_count, 0), "sum": (_sum, 0), "min": (_min, None), "max": (_max, None)}


@dataclass(frozen=True)
class AggregateTransform(Transform):
    rows: Formula
    keys: int
    """So many slots hold a group's keys. Each further slot has one of `operations`."""
    operations: tuple[str, ...]
    _code: Code
    groups_in_memory: int = 100_000
    copies: tuple[tuple[str, str], ...] = ()
    """These fields of the result are each named with the field from which they take a value as it is."""

    def field_types(self, types: FieldTypes) -> FieldTypes:
        kept = {
            name: members[old] for members in types.values() for name, old in self.copies if old in members
        }
        return {BRANCH: kept} if kept else {}

    def run(self, batches: Iterator[Batch], context: Context) -> Iterator[Batch]:
        groups = self._groups(self._rows(batches, context), context.alive, 0)
        if not self.keys:
            groups = iter(list(groups) or [self._first_values()])
        for piece in _pieces(groups, BATCH_RECORDS):

            def fail(index: int, error: ValueError, piece: list[_Group] = piece) -> NoReturn:
                key = ", ".join(map(described, piece[index][: self.keys]))
                raise Park(f"{self.rows.label}{f', the group of {key}' if key else ''}: {error}") from None

            totals = self._code.load().evaluate(
                [(None, each) for each in piece], context.attributes, None, fail
            )
            yield [(MESSAGE, {BRANCH: fields}) for fields in totals]

    def _first_values(self) -> list[Any]:
        return [_OPERATIONS[name][1] for name in self.operations]

    def _rows(self, batches: Iterator[Batch], context: Context) -> Iterator[tuple[Sequence[int], list[_Row]]]:
        for batch, numbers in numbered(batches):
            rows = self.rows.of_records(batch, context.attributes, numbers)
            if all(rows):
                yield numbers, rows
            elif any(rows):
                yield list(compress(numbers, rows)), list(filter(None, rows))
            if others := rows.count(None):
                context.counts[FILTERED] += others

    def _groups(
        self, pieces: Iterable[tuple[Sequence[int], Sequence[_Row]]], alive: Callable[[], None], depth: int
    ) -> Iterator[_Group]:
        """Yield the groups in the order of their first records."""
        with ExitStack() as stack:
            held: dict[Any, _Group] = {}
            spools: defaultdict[int, _Spool] = defaultdict(
                lambda: _Spool(stack.enter_context(TemporaryFile()))
            )
            for numbers, rows in pieces:
                alive()
                for row in self._add(held, numbers, rows):
                    spools[hash((depth, row[0])) % _FILES].add(row)
            yield from held.values()
            held.clear()
            results = []
            for spool in spools.values():
                results.append(result := _Spool(stack.enter_context(TemporaryFile())))
                parts = ((list(map(itemgetter(-1), piece)), piece) for piece in spool.pieces())
                for group in self._groups(parts, alive, depth + 1):
                    result.add(group)
            yield from heapq.merge(*(chain.from_iterable(e.pieces()) for e in results), key=itemgetter(-1))

    def _add(self, held: dict[Any, _Group], numbers: Sequence[int], rows: Sequence[_Row]) -> list[_Row]:
        """Add the rows to their groups, and return those that find no room, each with its number."""
        groups: list[Any] = list(map(held.get, map(itemgetter(0), rows)))
        left = []
        if not all(groups) and len(held) < self.groups_in_memory:
            first_values, end = self._first_values(), self.keys + 1
            groups = [
                group or held.setdefault(row[0], [*row[1:end], *first_values, number])
                for group, row, number in zip(groups, rows, numbers)
            ]
        elif not all(groups):
            left = [(*row, number) for group, row, number in zip(groups, rows, numbers) if not group]
            rows, groups = list(compress(rows, groups)), list(filter(None, groups))
        for slot, name in enumerate(self.operations, self.keys):
            try:
                _OPERATIONS[name][0](groups, slot, list(map(itemgetter(slot + 1), rows)))
            except TypeError:
                raise Park(f"{self.rows.label}: {name} cannot compare text with numbers") from None
            except decimal.DecimalException:
                raise Park(f"{self.rows.label}: {TOO_MANY_DIGITS}") from None
        return left


class _Spool:
    """This keeps rows of one length in a temporary file, which has no name and so no other writer."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._waiting: list[Any] = []
        self._written = 0

    def add(self, row: Sequence[Any]) -> None:
        self._waiting.append(row)
        if len(self._waiting) == _PIECE:
            pickle.dump(list(map(_packed, zip(*self._waiting))), self._file)
            self._waiting, self._written = [], self._written + 1

    def pieces(self) -> Iterator[list[Any]]:
        self._file.seek(0)
        for _ in range(self._written):
            yield list(zip(*map(_unpacked, pickle.load(self._file))))
        self._file.close()
        if self._waiting:
            yield self._waiting


def _packed(column: Sequence[Any]) -> Sequence[Any]:
    """Join a column of Decimals into one text, since pickling them one by one is several times slower."""
    return " ".join(map(str, column)) if set(map(type, column)) == {decimal.Decimal} else column


def _unpacked(column: Sequence[Any]) -> Iterable[Any]:
    return map(decimal.Decimal, column.split()) if isinstance(column, str) else column


def _pieces(groups: Iterator[_Group], size: int) -> Iterator[list[_Group]]:
    return iter(lambda: list(islice(groups, size)), [])
