"""Sorts the records of one input by the values that they give to ${msg:…} macros."""

from __future__ import annotations

import io
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from dcnios.sidecar.codecs.base import BATCH_LENGTH, Read
from dcnios.sidecar.host.messages import Park, Retry
from dcnios.sidecar.transforms.message_fields import MessageField, MissingField

Values = tuple[Any, ...]
"""These are a text or None for each macro."""

_BYTES_IN_MEMORY = 1 << 22
_BYTES_FOR_A_VALUE = 200
_SIGN_OF_LIFE_STEPS = 100_000


def needs_records(lookups: Sequence[Mapping[str, Any]]) -> bool:
    """Return whether an input without records has no target, and so gives no message."""
    return any(each["default"] is None for each in lookups)


class Partitioner:
    """A partitioner sees every record of an input, and says which part each would go to."""

    def __init__(self, lookups: Sequence[Mapping[str, Any]]) -> None:
        self.fields = list(map(MessageField, lookups))
        self._count = 0
        self._first_lacking: tuple[int, MessageField] | None = None

    def values_in(self, document: Any) -> Values:
        self._count += 1
        values = []
        for field in self.fields:
            value = field.value_in(document)
            text = field.default if isinstance(value, MissingField) else value
            if text is None and not self._first_lacking:
                self._first_lacking = self._count, field
            values.append(text)
        return tuple(values)

    def shared_values(self) -> Values | None:
        """Return the values if the input stays whole, or None if it is to be split. Otherwise raise Park."""
        differing = next((field for field in self.fields if field.differs), None)
        if not differing:
            return tuple(field.only_value for field in self.fields)
        if self._first_lacking:
            number, field = self._first_lacking
            raise Park(
                f"The records give different values for {differing}, so each gets a message of its own. "
                f"But record {number} has no value for {field}. Remove such records with a Filter, copy the "
                f"value into them with a Map, or give them a default, as in ${{msg:{field.key}:-other}}."
            )
        return None


class Partitions:
    """This keeps lines in order under their values, in a temporary database once they are many."""

    def __init__(self, alive: Callable[[], None]) -> None:
        self._alive = alive
        self._held: dict[Values, bytearray] = {}
        self._size = 0
        self._database: Any = None

    def __enter__(self) -> Partitions:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if self._database:
            self._database.close()
            if isinstance(error, self._database.OperationalError):
                raise Retry(f"The records cannot be sorted in the temporary folder: {error}.") from None

    def add(self, values: Values, line: bytes) -> None:
        if values not in self._held:
            self._held[values] = bytearray()
            self._size += _BYTES_FOR_A_VALUE
        self._held[values] += line
        self._size += len(line)
        if self._size > _BYTES_IN_MEMORY:
            self._store()

    def __iter__(self) -> Iterator[tuple[Values, Read]]:
        """Yield each part, in the order of their first records."""
        if not self._database:
            yield from ((values, io.BytesIO(lines).read) for values, lines in self._held.items())
            return
        self._store()
        execute = self._database.execute
        execute("CREATE INDEX by_part ON chunks (part)")
        for (part,) in execute("SELECT part FROM chunks GROUP BY part ORDER BY min(rowid)"):
            chunks = execute("SELECT lines FROM chunks WHERE part = ? ORDER BY rowid", (part,))
            yield tuple(json.loads(part)), reader_of(lines for (lines,) in chunks)

    def _store(self) -> None:
        if not self._database:
            import sqlite3

            self._database = sqlite3.connect("")
            self._database.set_progress_handler(self._alive, _SIGN_OF_LIFE_STEPS)
            self._database.execute("CREATE TABLE chunks (part TEXT, lines BLOB)")
        chunks = (
            (json.dumps(values), lines[start : start + BATCH_LENGTH])
            for values, lines in self._held.items()
            for start in range(0, len(lines), BATCH_LENGTH)
        )
        self._database.executemany("INSERT INTO chunks VALUES (?, ?)", chunks)
        self._held, self._size = {}, 0


def reader_of(chunks: Iterator[bytes]) -> Read:
    chunk = io.BytesIO()

    def read(size: int) -> bytes:
        nonlocal chunk
        if data := chunk.read(size):
            return data
        chunk = io.BytesIO(next(chunks, b""))
        return chunk.read(size)

    return read
