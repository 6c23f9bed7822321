"""Asks for the rows of a user's query in the order of its cursor and key, one range at a time.

The database makes every comparison, since only it knows how it sorts text. The rows after an edge are
exactly those that are not up to it, so consecutive ranges miss no row and repeat none.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from itertools import takewhile
from typing import Any, NamedTuple

from dcnios.sidecar.codecs.table.names import column_named
from dcnios.sidecar.connectors.sql.database import Alive, Database
from dcnios.sidecar.connectors.sql.session import DatabaseSession
from dcnios.sidecar.host.messages import Park


class Edge(NamedTuple):
    """An edge is a place between two rows: after all that start with these values, or before them."""

    values: tuple[Any, ...]
    is_after: bool = True

    @classmethod
    def behind(cls, row: Sequence[Any]) -> Edge:
        """Nothing compares with a null, so a row's key counts only up to its first."""
        values = takewhile(lambda value: value is not None, row)
        return cls(tuple(map(_parameter, values)))

    @classmethod
    def from_json(cls, stored: Sequence[Any]) -> Edge:
        return cls(tuple(map(_from_json, stored[0])), stored[1])

    def to_json(self) -> list[Any]:
        return [list(map(_to_json, self.values)), self.is_after]


def _parameter(value: Any) -> Any:
    if isinstance(value, (memoryview, bytearray)):
        return bytes(value)
    return value if isinstance(value, (str, int, float, Decimal, bytes)) else str(value)


def _to_json(value: Any) -> Any:
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    return {"decimal": str(value)} if isinstance(value, Decimal) else value


def _from_json(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return bytes.fromhex(value["bytes"]) if "bytes" in value else Decimal(value["decimal"])


class Range(NamedTuple):
    """A range holds the rows after `start` and up to `end`, unless their first column is null."""

    start: Edge | None = None
    end: Edge | None = None


class RowStream:
    """The database keeps a query's rows until they are fetched."""

    def __init__(self, database: Database, cursor: Any, alive: Alive) -> None:
        self._database = database
        self._cursor = cursor
        self._alive = alive
        self.description = cursor.description or ()

    def fetch(self, count: int) -> Sequence[Sequence[Any]]:
        rows: Sequence[Sequence[Any]] = self._database.call(
            lambda _: self._cursor.fetchmany(count), self._alive
        )
        return rows


class OrderedQuery:
    """It must be used within one transaction of its database."""

    def __init__(self, database: Database, query: str, order: Sequence[str], alive: Alive) -> None:
        self._database = database
        self._alive = alive
        self.session: DatabaseSession = database.call(lambda session: session, alive)
        self._marker = "?" if self.session.style == "qmark" else "%s"
        self._query = self._escaped(query)
        self._source = f"FROM ({self._query}) AS dcnios_rows"
        self.places: list[int] = []
        """The columns of the order have these places in a row."""
        self._order: list[str] = []
        if order:
            with self._stream(f"SELECT * {self._source} LIMIT 0", ()) as stream:
                names = [column[0] for column in stream.description]
            self.places = list(dict.fromkeys(names.index(_column(name, names)) for name in order))
            self._order = [self._escaped(self.session.quote(names[place])) for place in self.places]

    def everything(self) -> Any:
        """Open the rows in the query's own order."""
        return self._stream(self._query, ())

    def rows(self, within: Range, limit: int | None = None) -> Any:
        condition, arguments = self._condition(within)
        ending = f"ORDER BY {', '.join(self._order)}{_limit(limit)}"
        return self._stream(f"SELECT * {self._source} WHERE {condition} {ending}", arguments)

    def unordered_rows(self, limit: int | None = None) -> Any:
        """Open the rows that are in no range."""
        return self._stream(f"SELECT * {self._source} WHERE {self._order[0]} IS NULL{_limit(limit)}", ())

    def edge_at(self, within: Range, number: int) -> Edge | None:
        """Return the edge behind the row that has this number, counting from 1."""
        return self._edge(within, f"{', '.join(self._order)} LIMIT 1 OFFSET {number - 1}")

    def last_edge(self, within: Range, spared: int = 0) -> Edge | None:
        """Return the edge that has only so many rows of the range after it."""
        descending = ", ".join(f"{name} DESC" for name in self._order)
        return self._edge(within, f"{descending} LIMIT 1 OFFSET {spared}")

    def count_ties(self, within: Range) -> int:
        """Count the rows of a range whose first column has the same value as at its end."""
        assert within.end
        condition, arguments = self._condition(within)
        text = f"SELECT count(*) {self._source} WHERE {condition} AND {self._order[0]} = {self._marker}"
        return int(self._first(text, [*arguments, within.end.values[0]])[0][0])

    def _edge(self, within: Range, order: str) -> Edge | None:
        condition, arguments = self._condition(within)
        text = f"SELECT {', '.join(self._order)} {self._source} WHERE {condition} ORDER BY {order}"
        return next(map(Edge.behind, self._first(text, arguments)), None)

    def _condition(self, within: Range) -> tuple[str, list[Any]]:
        """The first column is also compared by itself, so that any index on it is used."""
        first, marker = self._order[0], self._marker
        parts, arguments = [f"{first} IS NOT NULL"], []
        if start := within.start:
            parts.append(f"{first} >= {marker} AND {self._is_past(start)}")
            arguments += [start.values[0], *start.values]
        if end := within.end:
            parts.append(f"{first} <= {marker} AND ({self._is_past(end)}) IS NOT TRUE")
            arguments += [end.values[0], *end.values]
        return " AND ".join(parts), arguments

    def _is_past(self, edge: Edge) -> str:
        names, markers = self._order[: len(edge.values)], [self._marker] * len(edge.values)
        return f"({', '.join(names)}) {'>' if edge.is_after else '>='} ({', '.join(markers)})"

    def _first(self, text: str, arguments: Sequence[Any]) -> Sequence[Sequence[Any]]:
        with self._stream(text, arguments) as stream:
            return stream.fetch(1)

    @contextmanager
    def _stream(self, text: str, arguments: Sequence[Any]) -> Iterator[RowStream]:
        """After an error, the transaction closes the whole connection."""
        cursor = self._database.call(lambda session: session.stream(text, arguments), self._alive)
        yield RowStream(self._database, cursor, self._alive)
        self._database.call(lambda _: cursor.close(), self._alive)

    def _escaped(self, text: str) -> str:
        return text if self._marker == "?" else text.replace("%", "%%")


def _limit(limit: int | None) -> str:
    return "" if limit is None else f" LIMIT {limit}"


def _column(name: str, names: Sequence[str]) -> str:
    if found := column_named(name, names):
        return found
    raise Park(f"The query has no column {name}. It has {', '.join(names)}.")
