"""Opens an SQLite file through Python's own module."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from dcnios.sidecar.connectors.sql.columns import Column, sqlite_column
from dcnios.sidecar.connectors.sql.session import DatabaseSession
from dcnios.sidecar.host.messages import Park

_BUSY, _LOCKED, _IOERR, _FULL = 5, 6, 10, 13
_TEMPORARY_TEXT = re.compile("database (table )?is locked|database or disk is full|disk I/O")
# Python's sqlite3 runs nothing else for many rows at once, or not with a count.
_PLAIN_CHANGE = re.compile(r"(INSERT|UPDATE|DELETE|REPLACE)\b(?!.*\bRETURNING\b)", re.IGNORECASE | re.DOTALL)


class SqliteSession(DatabaseSession):
    style = "qmark"
    is_sqlite = True

    def __init__(self, path: str, writes: bool, timeout: int) -> None:
        super().__init__(writes, timeout)
        self._path = path

    def connect(self) -> None:
        import sqlite3  # Some builds of Python lack it.

        if not os.path.isfile(self._path):
            raise Park(f"There is no SQLite database {self._path}.")
        self.driver_error = sqlite3.Error
        uri = f"file:{quote(self._path)}?mode={'rw' if self.writes else 'ro'}"
        self.connection = sqlite3.connect(
            uri, self.timeout, isolation_level=None, check_same_thread=False, uri=True
        )
        self.cursor = self.connection.cursor()

    def begin(self) -> None:
        self.cursor.execute("BEGIN IMMEDIATE" if self.writes else "BEGIN")

    def end(self) -> None:
        # A query with unread rows would keep the file locked.
        self.cursor.close()
        self.cursor = self.connection.cursor()
        super().end()

    def close(self) -> None:
        # SQLite keeps its locks for as long as any statement exists.
        with suppress(Exception):
            self.cursor.close()
            self.connection.rollback()
        super().close()

    def describe(self, schema: str, name: str) -> tuple[str, Sequence[Column]]:
        found = self.cursor.execute("SELECT name, type FROM pragma_table_info(?, ?)", (name, schema or None))
        own = ".".join(map(self.quote, filter(None, (schema, name))))
        return own, [sqlite_column(*each) for each in found]

    def is_temporary(self, error: Exception) -> bool:
        import sqlite3

        if code := getattr(error, "sqlite_errorcode", None):
            return code & 0xFF in (_BUSY, _LOCKED, _IOERR, _FULL)
        # Python gives the code only from 3.11 on. A trigger's own text has another type of error.
        return isinstance(error, sqlite3.OperationalError) and bool(_TEMPORARY_TEXT.match(str(error)))

    def send(self, text: str, arguments: list[Any]) -> int:
        if _PLAIN_CHANGE.match(text):
            return int(self.cursor.executemany(text, arguments).rowcount)
        count = 0
        for each in arguments:
            before = self.connection.total_changes
            selected = sum(1 for _ in self.cursor.execute(text, each))
            count += selected if self.cursor.description else self.connection.total_changes - before
        return count
