"""The Enrich step: adds to each record the row that its parameters find."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Optional, Protocol

from dcnios.sidecar.others.exact_json import Number, dump
from dcnios.sidecar.records.columns import Column, Columns
from dcnios.sidecar.records.errors import visible
from dcnios.sidecar.steps.batches import Batch, Record, records_of, size_of
from dcnios.sidecar.steps.bindings import Bindings, Computed, Row
from dcnios.sidecar.steps.context import Context
from dcnios.sidecar.steps.formulas import NotByColumns
from dcnios.sidecar.steps.found_rows import Shape

_CACHE_SIZE = 16 << 20
_SIZE_OF_AN_ENTRY = 300
_LOOKUPS_AT_ONCE = 100

Found = Optional[Row]


class Finder(Protocol):
    def find(self, lookups: Sequence[Row], alive: Callable[[], None]) -> list[list[Row]]:
        """The rows of each lookup. Two are enough to tell that there are too many."""


class Enrichment(NamedTuple):
    bindings: Bindings
    finder: Finder
    message: str | None
    """None for records of every type."""
    into: str
    shape: Shape
    optional: bool

    def run(self, batches: Iterator[Batch], context: Context) -> Iterator[Batch]:
        run = _Run(self, context)
        return map(run.enriched, batches)


class _Unanswered(Exception):
    def __init__(self, index: int, reason: str) -> None:
        super().__init__(reason)
        self.index = index


class _Run:
    """What it remembers ends with the input, so no input is given a row from before it came."""

    def __init__(self, step: Enrichment, context: Context) -> None:
        self._step = step
        self._context = context
        self._cache: dict[str, Found] = {}
        self._cached = 0
        self._seen = 0

    def enriched(self, batch: Batch) -> Batch:
        before = self._seen
        self._seen += size_of(batch)
        if not isinstance(batch, Columns):
            return self._of_records(batch, before)
        return self._of_columns(batch, before) if self._step.message in (None, batch.message) else batch

    def _of_columns(self, batch: Columns, before: int) -> Batch:
        step = self._step
        if any(path[0] == step.into for path in batch.fields):
            return self._of_records(records_of(batch), before)
        try:
            found = self._found(step.bindings.of_columns(batch, self._context.attributes, before))
        except _Unanswered as error:
            record = records_of(batch)[error.index]
            raise step.bindings.failure(record, before + error.index + 1, str(error)) from None
        try:
            added = _columns(found, step.shape)
        except NotByColumns:
            return list(map(self._with, records_of(batch), found))
        fields = dict(batch.fields)
        fields.update(((step.into, name), column) for name, column in added.items())
        return Columns(batch.message, fields, batch.size)

    def _of_records(self, batch: list[Record], before: int) -> Batch:
        bindings, attributes = self._step.bindings, self._context.attributes
        places = [place for place, record in enumerate(batch) if self._step.message in (None, record[0])]
        for place in places:
            if batch[place][1].get(self._step.into) is not None:
                reason = f"it has a branch {self._step.into}, which would be lost. Choose another 'into'"
                raise bindings.failure(batch[place], before + place + 1, reason)
        try:
            found = self._found([bindings.of_record(batch[p], attributes, before + p + 1) for p in places])
        except _Unanswered as error:
            place = places[error.index]
            raise bindings.failure(batch[place], before + place + 1, str(error)) from None
        given = list(batch)
        for place, branch in zip(places, found):
            given[place] = self._with(batch[place], branch)
        return given

    def _with(self, record: Record, branch: Found) -> Record:
        body = {name: value for name, value in record[1].items() if name != self._step.into}
        return record[0], body if branch is None else {**body, self._step.into: branch}

    def _found(self, lookups: list[Computed]) -> list[Found]:
        if self._cached > _CACHE_SIZE:
            self._cache, self._cached = {}, 0
        # Unlike the values themselves, their spelling tells 1 from true, and can always be hashed.
        keys = list(map(repr, lookups))
        wanted: dict[str, int] = {}
        for index, key in enumerate(keys):
            if key not in self._cache:
                wanted.setdefault(key, index)
        indexes = list(wanted.values())
        for start in range(0, len(indexes), _LOOKUPS_AT_ONCE):
            some = indexes[start : start + _LOOKUPS_AT_ONCE]
            asked = [self._step.bindings.row(lookups[index]) for index in some]
            for index, lookup, rows in zip(some, asked, self._step.finder.find(asked, self._context.alive)):
                branch = self._cache[keys[index]] = self._branch(index, lookup, rows)
                self._cached += _SIZE_OF_AN_ENTRY + len(keys[index]) + len(repr(branch))
        return list(map(self._cache.__getitem__, keys))

    def _branch(self, index: int, lookup: Row, rows: list[Row]) -> Found:
        if not rows and self._step.optional:
            return None
        try:
            if len(rows) == 1:
                return self._step.shape.branch(rows[0])
            reason = "there is more than one row" if rows else "there is no row, and 'optional' is not set"
        except ValueError as error:
            reason = str(error)
        asked = ", ".join(f"{name} = {visible(dump(value)[:80])}" for name, value in lookup.items())
        raise _Unanswered(index, f"for {asked}, {reason}" if asked else reason)


def _columns(found: list[Found], shape: Shape) -> dict[str, Column]:
    rows = [row for row in found if row]
    if len(rows) < len(found) or len(set(map(tuple, rows))) > 1:
        raise NotByColumns
    return {name: _column([row[name] for row in rows], shape.kinds.get(name)) for name in rows[0]}


def _column(values: list[Any], kind: str | None) -> Column:
    types = set(map(type, values)) - {type(None)}
    if types == {str}:
        return Column("date" if kind in ("Date", "DateTime") else "string", values)
    if types == {Number}:
        return Column("number", [None if value is None else str(value) for value in values])
    if types == {bool}:
        return Column("boolean", [None if value is None else dump(value) for value in values])
    if types:
        raise NotByColumns
    return Column("string", values)
