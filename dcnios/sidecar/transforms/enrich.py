"""The Enrich step adds to each record the row that its parameters find."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from dcnios.sidecar.codecs.base import Batch
from dcnios.sidecar.records.errors import visible
from dcnios.sidecar.transforms.base import Context, Transform
from dcnios.sidecar.transforms.formula import Bindings, Row, numbered
from dcnios.sidecar.transforms.found_rows import Shape
from dcnios.sidecar.types.exact_json import encode

_CACHE_SIZE = 32 << 20
_SIZE_OF_AN_ENTRY = 300
_EQUAL_ONLY_IF_SAME = {"String", "Long", "Boolean", "Date", "DateTime", "ByteString"}


class Finder(Protocol):
    def find(self, lookups: Sequence[Row], alive: Callable[[], None]) -> list[list[Row]]:
        """Return the rows of each lookup. Two are enough to tell that there are too many."""


@dataclass(frozen=True)
class Enrich(Transform):
    bindings: Bindings
    finder: Finder
    message: str | None
    """This is None for records of every type."""
    into: str
    shape: Shape
    optional: bool

    def run(self, batches: Iterator[Batch], context: Context) -> Iterator[Batch]:
        # The cache ends with the input, so that no input is given a row from before it came.
        cache = _Cache({})
        into = self.into
        for batch, numbers in numbered(batches):
            places: Sequence[int] = range(len(batch))
            records, own_numbers = batch, list(numbers)
            if self.message and {message for message, _ in batch} != {self.message}:
                places = [place for place in places if batch[place][0] == self.message]
                records, own_numbers = [batch[p] for p in places], [numbers[p] for p in places]
            found = self._found(records, own_numbers, cache, context)
            given = batch.copy()
            for place, (message, body), branch in zip(places, records, found):
                body = body.copy()
                if body.pop(into, None) is not None:
                    reason = f"it has a branch {into}, which would be lost. Choose another 'into'"
                    raise self.bindings.failure(batch[place], numbers[place], reason)
                if branch is not None:
                    body[into] = branch
                given[place] = message, body
            yield given

    def _found(self, records: Batch, numbers: list[int], cache: _Cache, context: Context) -> list[Row | None]:
        values = self.bindings.of_records(records, context.attributes, numbers)
        # Unlike other values, their spelling tells 1 from 1.0 and from true, and can always be hashed.
        is_plain = _EQUAL_ONLY_IF_SAME.issuperset(self.bindings.kinds.values())
        keys = values if is_plain else list(map(repr, values))
        if cache.size > _CACHE_SIZE:
            cache.branches, cache.size = {}, 0
        branches = cache.branches
        wanted: dict[Hashable, int] = {}
        for index, key in enumerate(keys):
            if key not in branches:
                wanted.setdefault(key, index)
        lookups = [self.bindings.row(values[index]) for index in wanted.values()]
        answers = self.finder.find(lookups, context.alive) if lookups else []
        new: dict[Hashable, Row | None] = {}
        for (key, index), lookup, rows in zip(wanted.items(), lookups, answers):
            try:
                new[key] = self._branch(rows)
            except ValueError as error:
                asked = ", ".join(f"{name} = {visible(encode(each)[:80])}" for name, each in lookup.items())
                reason = f"for {asked}, {error}" if asked else str(error)
                raise self.bindings.failure(records[index], numbers[index], reason) from None
        branches.update(new)
        cache.size += _SIZE_OF_AN_ENTRY * len(new) + len(repr(new))
        return list(map(branches.__getitem__, keys))

    def _branch(self, rows: list[Row]) -> Row | None:
        if len(rows) == 1:
            return self.shape.branch(rows[0])
        if rows:
            raise ValueError("there is more than one row")
        if not self.optional:
            raise ValueError("there is no row, and 'optional' is not set")
        return None


@dataclass
class _Cache:
    """Remembers the branch that each key found. Its size is an estimate, in bytes."""

    branches: dict[Any, Row | None]
    size: int = 0
