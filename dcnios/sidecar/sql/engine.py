"""One connection through SQLAlchemy, and what its faults mean. Any call here may hang."""

from __future__ import annotations

import os
import re
import ssl
from collections.abc import Sequence
from functools import cache, partial
from typing import Any
from urllib.parse import quote

import sqlalchemy
from sqlalchemy import exc

from dcnios.sidecar.others.exact_json import DECODER
from dcnios.sidecar.sql.hosts import is_remote
from dcnios.sidecar.sql.packages import lacking
from dcnios.sidecar.sql.values import from_driver, to_driver
from dcnios.sidecar.steps.bindings import Row
from dcnios.sidecar.verdicts import Park, Retry

# Drivers give no code for a connection that fails.
_LASTING_REFUSAL = re.compile(
    "authentication failed|no password supplied|does not exist|pg_hba|permission denied|not permitted"
    "|certificate|does not support SSL|invalid .*value|Access denied|Unknown database|Login failed",
    re.IGNORECASE,
)
_TLS_REFUSAL = re.compile("certificate|does not support SSL")
_TLS_ADVICE = "In the url, sslrootcert=/path/ca.pem names an authority, and sslmode=disable does without TLS."
_PASSING_STATES = ("08", "40", "53", "55P03", "57", "58")
_PASSING_TEXT = re.compile("^database (table )?is locked|^database or disk is full|^disk I/O|try restarting")
_SECRET_OPTION = re.compile("pass|pwd|secret|token|odbc_connect", re.IGNORECASE)
# Python's sqlite3 runs nothing else for many rows at once, or not with a count.
_PLAIN_CHANGE = re.compile(r"(INSERT|UPDATE|DELETE|REPLACE)\b(?!.*\bRETURNING\b)", re.IGNORECASE | re.DOTALL)
# For one transaction, so that a connection pooler passes none of it on.
_POSTGRES_SETTINGS = (
    "SELECT set_config('statement_timeout', :timeout, true), set_config('TimeZone', 'UTC', true)"
)

_text = cache(sqlalchemy.text)


class Session:
    connection: sqlalchemy.Connection

    def __init__(self, url: str, password: str | None, writes: bool, timeout: int) -> None:
        try:
            self._url = sqlalchemy.make_url(url)
        except (exc.ArgumentError, ValueError):
            raise Park("SQLAlchemy cannot read this url.") from None
        self._url = self._url.set(password=password) if password else self._url
        # Versions of SQLAlchemy differ in what they make of a % here.
        self._sqlite_path = url.removeprefix("sqlite:///")
        self._writes = writes
        self._timeout = timeout
        self.dialect = self._url.get_backend_name()
        self.is_sqlite = self.dialect == "sqlite"
        self.tables: dict[str, Any] = {}
        """What is known of each table, for as long as the connection lasts."""

    def connect(self) -> None:
        try:
            self.connection = self._engine().connect()
        except (ImportError, exc.NoSuchModuleError) as error:
            raise lacking(f"driver for {self._url.drivername}", error) from None
        except (exc.OperationalError, exc.InterfaceError) as error:
            verdict = Park if _LASTING_REFUSAL.search(str(error.orig)) else Retry
            is_tls = self.dialect == "postgresql" and _TLS_REFUSAL.search(str(error.orig))
            advice = f"\n{_TLS_ADVICE}" if is_tls else ""
            raise verdict(f"Cannot connect to the database: {self._told(error)}{advice}") from None

    def begin(self) -> None:
        if self.is_sqlite:
            self.connection.exec_driver_sql("BEGIN IMMEDIATE" if self._writes else "BEGIN")
        elif self.dialect == "postgresql":
            read_only = "" if self._writes else ", set_config('transaction_read_only', 'on', true)"
            self.connection.execute(_text(_POSTGRES_SETTINGS + read_only), {"timeout": f"{self._timeout}s"})

    def first_two(self, query: str, kinds: dict[str, str], lookup: Row) -> list[Row]:
        with self.connection.execute(_text(query), self._bound(lookup, kinds)) as result:
            names = list(result.keys())
            if len(set(names)) < len(names):
                raise ValueError(f"two of the query's columns have one name: {', '.join(names)}")
            return [dict(zip(names, map(from_driver, row, names))) for row in result.fetchmany(2)]

    def execute(self, statement: str, kinds: dict[str, str], rows: Sequence[Row]) -> int:
        """Gives the number of rows that it changed or selected."""
        bound = [self._bound(row, kinds) for row in rows]
        if self.is_sqlite and not _PLAIN_CHANGE.match(statement):
            return sum(self._execute_in_sqlite(statement, each) for each in bound)
        with self.connection.execute(_text(statement), bound) as result:
            return sum(1 for _ in result) if result.returns_rows else max(result.rowcount, 0)

    def verdict(self, error: Exception) -> Exception:
        if isinstance(error, (Park, Retry)):
            return error
        if not isinstance(error, exc.DBAPIError):
            return Park(self._told(error))
        state = str(getattr(error.orig, "sqlstate", None) or getattr(error.orig, "pgcode", None) or "")
        passing = state.startswith(_PASSING_STATES) if state else _PASSING_TEXT.search(str(error.orig))
        verdict = Retry if passing or error.connection_invalidated else Park
        return verdict(f"The database says: {self._told(error)}")

    def _execute_in_sqlite(self, statement: str, values: dict[str, Any]) -> int:
        driver: Any = self.connection.connection.driver_connection
        before = driver.total_changes
        with self.connection.execute(_text(statement), values) as result:
            if result.returns_rows:
                return sum(1 for _ in result)
            return int(result.rowcount if result.rowcount >= 0 else driver.total_changes - before)

    def _bound(self, row: Row, kinds: dict[str, str]) -> dict[str, Any]:
        bound = {name: to_driver(value, kinds[name], name, self.is_sqlite) for name, value in row.items()}
        if self.connection.dialect.driver == "psycopg":
            from psycopg.types.numeric import Int4

            # As in a literal. By itself it sends 200 as a smallint, whose square overflows.
            bound.update({k: Int4(v) for k, v in bound.items() if type(v) is int and abs(v) < 1 << 31})
        return bound

    def _engine(self) -> sqlalchemy.Engine:
        create = partial(sqlalchemy.create_engine, poolclass=sqlalchemy.NullPool)
        if self.is_sqlite:
            return create("sqlite://", creator=self._open_sqlite)
        if self.dialect == "postgresql":
            # Or the text of an SQL_ASCII database would come as bytes.
            url = _verified(self._url).update_query_dict({"client_encoding": "utf8"})
            return create(url, json_deserializer=_exact_json)
        return create(self._url)

    def _open_sqlite(self) -> Any:
        import sqlite3  # Some builds of Python lack it.

        path = self._sqlite_path
        if not os.path.isfile(path):
            raise Park(f"There is no SQLite database {path}.")
        uri = f"file:{quote(path)}?mode={'rw' if self._writes else 'ro'}"
        return sqlite3.connect(uri, self._timeout, isolation_level=None, check_same_thread=False, uri=True)

    def _told(self, error: Exception) -> str:
        text = str(getattr(error, "orig", None) or error).strip()
        options = self._url.normalized_query.items()
        hidden = [value for name, values in options if _SECRET_OPTION.search(name) for value in values]
        for secret in filter(None, [self._url.password, *hidden]):
            text = text.replace(secret, "***")
        return text


def _exact_json(text: str | bytes) -> Any:
    return DECODER.decode(text if isinstance(text, str) else text.decode())


def _verified(url: sqlalchemy.URL) -> sqlalchemy.URL:
    """By itself, PostgreSQL's `require` takes any certificate, and its default does without one too."""
    needs_tls = {"sslrootcert", "requiressl"} & set(url.query) or is_remote(url.host, url.normalized_query)
    mode = url.query.get("sslmode", "require" if needs_tls else None)
    if mode not in ("require", "verify-full"):
        return url
    authorities = url.query.get("sslrootcert") or ssl.get_default_verify_paths().cafile or "system"
    return url.update_query_dict({"sslmode": "verify-full", "sslrootcert": str(authorities)})
