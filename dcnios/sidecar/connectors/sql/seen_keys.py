"""Stores the keys that one Dedupe step has passed on, in a database or in a file of its own.

One table has a row for each input, and the other says which input brought each key. A key counts only while
its input has a row. So deleting that row forgets all its keys at once: when they have expired, when the
input is replayed, when a later step gives it up, and when NiFi offers it again because it did not commit the
first result.
"""

from __future__ import annotations

import os
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from hashlib import blake2s
from typing import Any

from dcnios.sidecar.connectors.sql.database import Alive, Database
from dcnios.sidecar.connectors.sql.session import DatabaseSession
from dcnios.sidecar.connectors.sql.sqlite import SqliteSession
from dcnios.sidecar.host.boot import last_boot
from dcnios.sidecar.host.messages import Park, before_commit

FORMAT = 1
HASH_SIZE = 16
INPUT_END, REPLAY_END, PART_END = 6, 9, 13
"""An origin has bytes for the input, for its replay and for its part. The rest tell copies of that apart."""

_BINARY = {"sqlite": "BLOB", "postgresql": "BYTEA", "mysql": f"BINARY({HASH_SIZE})"}
_REPLACING = {"mysql": "ON DUPLICATE KEY UPDATE input = VALUES(input)"}
_AT_ONCE = 200
_SWEPT_FOR_A_KEY = 2
_SWEPT_AT_ONCE = 50_000
_LOCK = 0
"""Each transaction first locks the row of this number, which is no input's."""


@dataclass(frozen=True)
class KeyStore:
    """This says where one Dedupe step keeps its keys. It travels in the flow."""

    label: str
    place: str
    """This is the path of a file, or else a part of the names of the database's tables."""
    address: tuple[str, str | None, bool, int]
    dialect: str | None = None
    """This is None for a file."""

    @cached_property
    def keys(self) -> SeenKeys:
        if self.dialect:
            return SeenKeys(self.address, self.dialect, self.place)
        return KeyFile(self.place, self.address[-1])

    @property
    def stamp(self) -> str:
        """Name the attribute that NiFi gives a message before the step."""
        return f"dcnios.copy.{self._id}"

    @property
    def origin(self) -> str:
        """Name the attribute that says under which origin a message's keys are stored."""
        return f"dcnios.origin.{self._id}"

    @property
    def _id(self) -> str:
        return blake2s(self.label.encode(), digest_size=6).hexdigest()


class SeenKeys(Database):
    """Tasks and nodes take turns: one transaction lasts from an input's first record to its result."""

    def __init__(self, address: tuple[str, str | None, bool, int], dialect: str, name: str) -> None:
        super().__init__(*address)
        self._dialect = dialect
        self._names = {table: f"dcnios_dedupe{FORMAT}_{name}_{table}" for table in ("inputs", "keys")}
        self._is_ready = False
        self._input = self._added = 0

    @contextmanager
    def recording(
        self, origin: bytes, earlier: bytes, window: int, alive: Alive, is_replay: bool = False
    ) -> Iterator[None]:
        """Keep the keys that are added meanwhile, unless there is an error.

        `origin` identifies the input, and so did `earlier` if its source has taken it a second time.
        """
        self._prepare(alive)
        with self.transaction(alive):
            self.call(partial(self._begin, origin, earlier, window), alive)
            if is_replay:
                self.call(partial(self._forget_other_replays, origin), alive)
            yield
            self.call(partial(self._finish, origin), alive)

    def add(self, hashes: Collection[bytes], alive: Alive) -> set[bytes]:
        """Add these keys, and return those that were not there."""
        return self.call(partial(self._add, sorted(hashes)), alive)

    def forget(self, origin: bytes, alive: Alive) -> None:
        self._delete_inputs("origin = ?", (origin,), alive)

    def forget_between(self, first: int, last: int, alive: Alive) -> None:
        """Forget the inputs that went on between these times, in milliseconds."""
        self._delete_inputs("seen BETWEEN ? AND ?", (first, last), alive)

    def _delete_inputs(self, condition: str, arguments: Sequence[object], alive: Alive) -> None:
        def delete(_: DatabaseSession) -> None:
            self._lock()
            self._run(f"DELETE FROM {{inputs}} WHERE {condition}", *arguments)

        self._prepare(alive)
        with self.transaction(alive):
            self.call(delete, alive)

    def _prepare(self, alive: Alive) -> None:
        # Of two tasks that create the tables at once, one may fail. It then finds the other's.
        for tolerated in () if self._is_ready else ((Park,), ()):
            with suppress(*tolerated):
                with self.transaction(alive):
                    self.call(self._create, alive)
                self._is_ready = True
                return

    def _create(self, session: DatabaseSession) -> None:
        binary, ending = _BINARY[self._dialect], " WITHOUT ROWID" * session.is_sqlite
        if not session.describe("", self._names["keys"])[1]:
            self._run(
                "CREATE TABLE IF NOT EXISTS {inputs} (input BIGINT PRIMARY KEY, "
                f"origin {binary} UNIQUE, seen BIGINT NOT NULL, UNIQUE (seen, input)){ending}"
            )
            self._run(
                f"CREATE TABLE IF NOT EXISTS {{keys}} "
                f"(hash {binary} PRIMARY KEY, input BIGINT NOT NULL){ending}"
            )
        if not self._run("SELECT 1 FROM {inputs} WHERE input = ?", _LOCK).fetchall():
            self._run("INSERT INTO {inputs} VALUES (?, NULL, ?)", _LOCK, 1 << 62)

    def _begin(self, origin: bytes, earlier: bytes, window: int, session: DatabaseSession) -> None:
        self._lock()
        # A power cut may have undone the commit that made this copy, which NiFi has then made anew.
        if self._run(
            "DELETE FROM {inputs} WHERE origin = ? OR origin BETWEEN ? AND ? "
            "OR (origin BETWEEN ? AND ? AND seen < ?)",
            origin,
            *_starting_with(earlier[:PART_END] or origin),
            *_starting_with(origin[:PART_END]),
            int(last_boot() * 1000),
        ).rowcount:
            # The earlier result was never committed. It must stay forgotten, even if this attempt fails.
            session.end()
            session.begin()
            self._lock()
        self._run("DELETE FROM {inputs} WHERE seen <= ?", _milliseconds() - window * 1000)
        self._input, self._added = 1 + (int.from_bytes(os.urandom(8), "big") >> 2), 0

    def _forget_other_replays(self, origin: bytes, _: DatabaseSession) -> None:
        """Forget the keys that the input brought before, in whatever parts it came then."""
        bounds = *_starting_with(origin[:INPUT_END]), *_starting_with(origin[:REPLAY_END])
        self._run("DELETE FROM {inputs} WHERE origin BETWEEN ? AND ? AND origin NOT BETWEEN ? AND ?", *bounds)

    def _lock(self) -> None:
        self._run("UPDATE {inputs} SET seen = seen WHERE input = ?", _LOCK)

    def _add(self, hashes: Sequence[bytes], _: DatabaseSession) -> set[bytes]:
        known: set[bytes] = set()
        for some in _pieces(hashes):
            found = self._run(
                f"SELECT hash FROM {{keys}} k WHERE hash IN ({'?, ' * (len(some) - 1)}?) AND "
                "(input = ? OR EXISTS (SELECT 1 FROM {inputs} i WHERE i.input = k.input))",
                *some,
                self._input,
            )
            known.update(bytes(each) for (each,) in found.fetchall())
        added = [each for each in hashes if each not in known]
        replacing = _REPLACING.get(self._dialect, "ON CONFLICT (hash) DO UPDATE SET input = excluded.input")
        for some in _pieces(added):
            rows = ", ".join([f"(?, {self._input})"] * len(some))
            self._run(f"INSERT INTO {{keys}} VALUES {rows} {replacing}", *some)
        self._added += len(added)
        if self._added * _SWEPT_FOR_A_KEY >= _SWEPT_AT_ONCE:
            self._sweep()
        return set(added)

    def _finish(self, origin: bytes, _: DatabaseSession) -> None:
        self._sweep()
        self._run("INSERT INTO {inputs} VALUES (?, ?, ?)", self._input, origin, _milliseconds())

    def _sweep(self) -> None:
        """Remove forgotten keys from a random stretch of the table, faster than new ones can come."""
        start, length, self._added = os.urandom(HASH_SIZE), self._added * _SWEPT_FOR_A_KEY, 0
        ends = self._run(
            "SELECT hash FROM {keys} WHERE hash >= ? ORDER BY hash LIMIT 1 OFFSET ?", start, length
        )
        (end,) = next(iter(ends.fetchall()), (b"\xff" * HASH_SIZE,))
        self._run(
            "DELETE FROM {keys} WHERE hash BETWEEN ? AND ? AND input <> ? "
            "AND NOT EXISTS (SELECT 1 FROM {inputs} i WHERE i.input = {keys}.input)",
            start,
            end,
            self._input,
        )

    def _run(self, sql: str, *arguments: object) -> Any:
        session = self._session
        assert session
        text = sql.format(**self._names)
        session.cursor.execute(text if session.style == "qmark" else text.replace("?", "%s"), arguments)
        return session.cursor


class KeyFile(SeenKeys):
    """This keeps the keys in an SQLite file on NiFi's host."""

    def __init__(self, path: str, timeout: int) -> None:
        super().__init__(("", None, True, timeout), "sqlite", "own")
        self._path = os.path.abspath(path)

    def _connect(self, alive: Alive) -> None:
        os.makedirs(os.path.dirname(self._path), exist_ok=True)
        if not os.path.exists(self._path):
            os.close(os.open(self._path, os.O_CREAT, 0o600))
        session = self._session = _FileSession(self._path, True, self._timeout)
        before_commit[self._path] = session.close
        try:
            self.call(lambda each: each.connect(), alive)
        except Exception:
            self._session = None
            raise


class _FileSession(SqliteSession):
    def connect(self) -> None:
        super().connect()
        # A power cut may then undo the latest inputs' keys, which repeats records but loses none.
        for setting in ("journal_mode = WAL", "synchronous = NORMAL", "cache_size = -32000"):
            self.cursor.execute(f"PRAGMA {setting}").fetchall()


def _starting_with(start: bytes) -> tuple[bytes, bytes]:
    return start.ljust(HASH_SIZE, b"\0"), start.ljust(HASH_SIZE, b"\xff")


def _pieces(hashes: Sequence[bytes]) -> Iterator[Sequence[bytes]]:
    """Yield pieces of one size as far as possible, so that the database can reuse its statement."""
    return (hashes[start : start + _AT_ONCE] for start in range(0, len(hashes), _AT_ONCE))


def _milliseconds() -> int:
    return time.time_ns() // 1_000_000
