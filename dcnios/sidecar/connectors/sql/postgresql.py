"""Talks to PostgreSQL. Its usual driver, psycopg, sends a batch without waiting for each answer."""

from __future__ import annotations

import re
import ssl
from collections.abc import Sequence
from contextlib import closing
from typing import Any

import sqlalchemy

from dcnios.sidecar.connectors.sql.columns import Column, postgresql_column
from dcnios.sidecar.connectors.sql.hosts import is_remote
from dcnios.sidecar.connectors.sql.server import ServerSession
from dcnios.sidecar.connectors.sql.session import DatabaseSession
from dcnios.sidecar.types.exact_json import ValidationError, decode

_TEMPORARY_STATES = ("08", "40", "53", "55P03", "57", "58")
_READ_ONLY = "25006"
# These hold for one transaction, so that a connection pooler passes none of them on.
_SETTINGS = (
    "SELECT set_config('statement_timeout', '{}s', true), set_config('TimeZone', 'UTC', true), "
    "set_config('IntervalStyle', 'iso_8601', true), set_config('extra_float_digits', '3', true), "
    "set_config('DateStyle', 'ISO', true)"
)
# A stream leaves these as text, which is quick and exact. Python has no value for some, such as 'infinity'.
_NUMBERS, _TIMES, _OTHER_TEXTS = (700, 701, 1700), (1114, 1184), (1082, 1083, 1266, 2950)
_NUMBER_ARRAYS, _TIME_ARRAYS = (1021, 1022, 1231), (1115, 1185)
# A domain is followed down to the type that it is based on.
_COLUMNS = """
WITH RECURSIVE c(number, name, type, size) AS (
    SELECT attnum, attname, atttypid, atttypmod FROM pg_attribute
    WHERE attrelid = to_regclass(%s) AND attnum > 0 AND NOT attisdropped
  UNION ALL
    SELECT number, name, typbasetype, typtypmod FROM c JOIN pg_type ON oid = type WHERE typtype = 'd'
)
SELECT name, format_type(type, size) FROM c JOIN pg_type ON oid = type WHERE typtype <> 'd' ORDER BY number
"""
# Every user may read the locks. A query keeps its own on the tables behind any views.
_OPEN_WRITERS = """
SELECT DISTINCT virtualtransaction FROM pg_locks WHERE mode = 'RowExclusiveLock' AND (database, relation) IN (
    SELECT database, relation FROM pg_locks WHERE pid = pg_backend_pid() AND database <> 0
)
"""


class PostgresqlSession(ServerSession):
    open_writers_query = _OPEN_WRITERS
    tls_advice = (
        "In the url, sslrootcert=/path/ca.pem names an authority, and sslmode=disable does without TLS."
    )

    def engine_arguments(self) -> dict[str, Any]:
        # Without this encoding, the text of an SQL_ASCII database would come as bytes.
        url = _verified(self.url).update_query_dict({"client_encoding": "utf8"})
        return {"url": url, "json_deserializer": _exact_json}

    def connect(self) -> None:
        super().connect()
        self._is_psycopg = self.url.get_driver_name() == "psycopg"
        if self._is_psycopg:
            from psycopg.types.numeric import Int4
            from psycopg.types.string import TextLoader

            self._integer = Int4
            # Python's timedelta would turn a month into 30 days.
            self.connection.adapters.register_loader("interval", TextLoader)
            self.cursor = self.connection.cursor()

    def begin(self) -> None:
        read_only = "" if self.writes else ", set_config('transaction_read_only', 'on', true)"
        self.cursor.execute(_SETTINGS.format(self.timeout) + read_only)

    def describe(self, schema: str, name: str) -> tuple[str, Sequence[Column]]:
        for own_schema in dict.fromkeys((schema, schema.lower())):
            for own_name in dict.fromkeys((name, name.lower())):
                own = ".".join(map(self.quote, filter(None, (own_schema, own_name))))
                with closing(self.connection.cursor()) as cursor:
                    cursor.execute(_COLUMNS, (own,))
                    found = cursor.fetchall()
                if found:
                    return own, [postgresql_column(*each) for each in found]
        return "", ()

    def quote(self, name: str) -> str:
        return DatabaseSession.quote(self, name)

    def literal(self, value: Any) -> Any:
        # By itself psycopg sends 200 as a smallint, whose square overflows.
        is_small = self._is_psycopg and type(value) is int and abs(value) < 1 << 31
        return self._integer(value) if is_small else value

    def ask(self, text: str, arguments: list[Any]) -> list[Sequence[Sequence[Any]]]:
        if not self._is_psycopg or len(arguments) == 1:
            return super().ask(text, arguments)
        self.cursor.executemany(text, arguments, returning=True)
        answers = [self.cursor.fetchmany(2)]
        while self.cursor.nextset():
            answers.append(self.cursor.fetchmany(2))
        return answers

    def streaming_cursor(self, is_query: bool = True) -> Any:
        from psycopg.types.json import set_json_loads
        from psycopg.types.string import TextLoader

        # Only a query can stay on the server, which a cursor with a name does.
        cursor = self.connection.cursor("dcnios" if is_query else "")
        set_json_loads(_json_or_text, cursor)
        for type_code in (*_NUMBERS, *_TIMES, *_OTHER_TEXTS):
            cursor.adapters.register_loader(type_code, TextLoader)
        return cursor

    def text_kind(self, type_code: Any) -> str | None:
        if type_code in _NUMBERS + _NUMBER_ARRAYS:
            return "number"
        return "time" if type_code in _TIMES + _TIME_ARRAYS else None

    def limit_rows(self) -> None:
        if self._is_psycopg:
            self.cursor = self.connection.cursor("first_rows")

    def is_temporary(self, error: Exception) -> bool:
        state = _sqlstate(error)
        # During a failover, the address leads to a standby for a while.
        is_standby = self.writes and state == _READ_ONLY
        return is_standby or state.startswith(_TEMPORARY_STATES) or super().is_temporary(error)

    def blamed_parameter(self, error: Exception) -> int | None:
        # The server has no field for this number. It only adds a column's name to the reason.
        found = re.search(
            r"parameter \$([0-9]+)", getattr(getattr(error, "diag", None), "context", None) or ""
        )
        return int(found[1]) - 1 if found else None

    def may_refuse_nul(self, error: Exception) -> bool:
        return isinstance(error, (ValueError, self._dialect.loaded_dbapi.DataError)) and not _sqlstate(error)


def _sqlstate(error: Exception) -> str:
    """Return the server's code for the error. It is empty if the driver itself raised the error."""
    return str(getattr(error, "sqlstate", None) or getattr(error, "pgcode", None) or "")


def _exact_json(text: str | bytes) -> Any:
    return decode(text if isinstance(text, str) else text.decode())


def _json_or_text(text: str | bytes) -> Any:
    """The type json may repeat a key, which a record cannot. One such value must not hold up a table."""
    try:
        return _exact_json(text)
    except (ValidationError, RecursionError):
        return text if isinstance(text, str) else text.decode()


def _verified(url: sqlalchemy.URL) -> sqlalchemy.URL:
    """Make the url verify the server's certificate, which PostgreSQL's default and `require` do not."""
    needs_tls = {"sslrootcert", "requiressl"} & set(url.query) or is_remote(url.host, url.normalized_query)
    mode = url.query.get("sslmode", "require" if needs_tls else None)
    if mode not in ("require", "verify-full"):
        return url
    authorities = url.query.get("sslrootcert") or ssl.get_default_verify_paths().cafile or "system"
    return url.update_query_dict({"sslmode": "verify-full", "sslrootcert": str(authorities)})
