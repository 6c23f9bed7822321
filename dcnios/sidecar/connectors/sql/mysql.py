"""Talks to MySQL and MariaDB. Each connection is made strict and put in UTC, on any server."""

from __future__ import annotations

import re
import ssl
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from dcnios.sidecar.connectors.sql.columns import Column, mysql_column
from dcnios.sidecar.connectors.sql.hosts import is_remote, lacking
from dcnios.sidecar.connectors.sql.server import ConnectFailure, ServerSession
from dcnios.sidecar.connectors.sql.tables import DatabaseTable
from dcnios.sidecar.host.messages import Park
from dcnios.sidecar.types.exact_json import decode

_LOCKS = (1020, 1205, 1213, 3572)
_OUTAGES = (1047, 1053, 1152, 1158, 1159, 1160, 1161, 1180, 1317, 1927, 2006, 2013, 2055, 4031)
_SHORTAGES = (1021, 1037, 1038, 1040, 1041, 1114, 1203, 1226, 1969, 3024)
_READ_ONLY = (1792, 1836)
_FORBIDDEN_BY_OPTION = 1290
_LOGIN_REFUSED = (1044, 1045, 1049, 1130, 1227, 1698, 3118, 3159, 3955, 4151)
_TLS_REFUSED = 2026
_CHANGED_VALUE = (1264, 1265, 1292, 1366, 1406)
_NOT_UNDONE = 1196
_SEVERAL_ROWS = 1242
_OTHER_ROW = "(SELECT 'dcnios' UNION SELECT 'other row')"
_LONGEST_BATCH = 500_000
_SETTINGS = (
    "SET time_zone = '+00:00', innodb_lock_wait_timeout = {0}, lock_wait_timeout = {0}, "
    "sql_mode = CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO')"
)
_WITHOUT_TRANSACTIONS = re.compile(r"\n\) ENGINE=(MyISAM|Aria|MEMORY|ARCHIVE|CSV)\b")
_TLS_OPTIONS = ("ssl_ca", "ssl_capath", "ssl_cert", "ssl_key")
_SWITCHES = ("ssl_disabled", "ssl", "ssl_check_hostname", "ssl_verify_cert", "ssl_verify_identity")
_ON = ("true", "1")


class MysqlSession(ServerSession):
    # This needs the privilege PROCESS.
    open_writers_query = "SELECT trx_id FROM information_schema.innodb_trx WHERE trx_rows_modified > 0"
    tls_advice = "In the url, ssl_ca=/path/ca.pem names an authority, and ssl_disabled=true does without TLS."

    def engine_arguments(self) -> dict[str, Any]:
        url = self.url.update_query_dict({"charset": "utf8mb4"})
        if url.get_driver_name() != "pymysql":
            return {"url": url}
        from pymysql.constants import CLIENT, FIELD_TYPE
        from pymysql.converters import conversions

        read: dict[Any, Any] = {
            **conversions,
            FIELD_TYPE.BIT: lambda bits: int.from_bytes(bits, "big"),
            FIELD_TYPE.TIME: str,
            FIELD_TYPE.JSON: decode,
        }
        # The driver would send a password in Latin-1.
        options = {"password": (url.password or "").encode(), "conv": read, **self._tls()}
        options["client_flag"] = CLIENT.FOUND_ROWS | (CLIENT.MULTI_STATEMENTS if self._batches_queries else 0)
        url = url.difference_update_query((*_TLS_OPTIONS, *_SWITCHES))._replace(password=None)
        return {"url": url, "connect_args": options}

    @property
    def _batches_queries(self) -> bool:
        return not self.writes and self.url.get_driver_name() == "pymysql"

    def _tls(self) -> dict[str, Any]:
        import pymysql

        query = {name: values[0] for name, values in self.url.normalized_query.items()}
        if query.get("ssl_disabled", "").lower() in _ON:
            return {"ssl_disabled": True}
        is_asked_for = query.keys() & _TLS_OPTIONS or any(query.get(s, "").lower() in _ON for s in _SWITCHES)
        if not is_asked_for and not is_remote(self.url.host, self.url.normalized_query):
            return {}
        if pymysql.VERSION < (1, 2):
            raise lacking(
                "PyMySQL 1.2", ImportError("older ones go on without TLS if the server offers none")
            )
        context = ssl.create_default_context(cafile=query.get("ssl_ca"), capath=query.get("ssl_capath"))
        if "ssl_cert" in query:
            context.load_cert_chain(query["ssl_cert"], query.get("ssl_key"))
        context.check_hostname = query.get("ssl_check_hostname", "true").lower() in _ON
        return {"ssl": context}

    def connect(self) -> None:
        super().connect()
        self.cursor.execute(_SETTINGS.format(self.timeout))
        if not self.writes:
            self.cursor.execute("SET SESSION TRANSACTION READ ONLY")
        # The driver runs a batch through `execute`, piece by piece, and each piece has its own warnings.
        self._execute = self.cursor.execute
        self.cursor.execute = self._execute_strictly

    def connect_failure(self, error: BaseException) -> ConnectFailure:
        code, cause = _code(error), getattr(error, "original_exception", None)
        # OpenSSL's `reason` is the name of its code, such as CERTIFICATE_VERIFY_FAILED.
        is_bad_certificate = isinstance(cause, ssl.SSLError) and "CERTIFICATE" in (cause.reason or "")
        if code == _TLS_REFUSED or is_bad_certificate:
            return "tls"
        return "login" if code in _LOGIN_REFUSED else "outage"

    def _execute_strictly(self, text: Any, arguments: Any = None) -> Any:
        """Fail where MySQL changed a value and only warned, as it does in a comparison or after IGNORE."""
        count = self._execute(text, arguments)
        if getattr(self.cursor, "warning_count", 0):
            for level, code, message in self.connection.show_warnings():
                if (level == "Warning" and code in _CHANGED_VALUE) or code == _NOT_UNDONE:
                    raise Park(f"The database says: {message}")
        return count

    def streaming_cursor(self, is_query: bool = True) -> Any:
        from pymysql.cursors import SSCursor

        return self.connection.cursor(SSCursor)

    def limit_rows(self) -> None:
        self.cursor.execute("SET sql_select_limit = 1000")  # This limits the columns that SHOW lists too.

    def release_savepoint(self) -> None:
        """Do nothing. The next savepoint replaces this one, which a CREATE may have committed already."""

    def describe(self, schema: str, name: str) -> tuple[str, Sequence[Column]]:
        for spelling in dict.fromkeys((name, name.lower())):
            own = ".".join(map(self.quote, filter(None, (schema, spelling))))
            if not (found := self._show(f"COLUMNS FROM {own}")):
                continue
            # An INSERT without a list of columns passes over the invisible ones.
            found.sort(key=lambda row: "INVISIBLE" in _text(row[5]))
            columns = [mysql_column(row[0], _text(row[1])) for row in found]
            # MariaDB's JSON is text with a check.
            definition = self._definition(own) if any(each.type == "longtext" for each in columns) else ""
            checked = [f"json_valid({self.quote(each.name)})" in definition for each in columns]
            return own, [replace(c, kind="JSON") if is_json else c for c, is_json in zip(columns, checked)]
        return "", ()

    def quote(self, name: str) -> str:
        return "`" + name.replace("`", "``") + "`"

    def check_undoable(self, table: DatabaseTable) -> None:
        if engine := _WITHOUT_TRANSACTIONS.search(self._definition(table.name)):
            advice = f"Run ALTER TABLE {table.name} ENGINE=InnoDB"
            raise ValueError(f"a {engine[1]} table would keep part of an input that fails. {advice}")

    def insert_ending(self, table: DatabaseTable, keys: Sequence[str], others: Sequence[str]) -> str:
        if not keys:
            return ""
        unique: dict[str, set[str]] = {}
        for row in self._show(f"INDEX FROM {table.name} WHERE Non_unique = 0"):
            unique.setdefault(row[2], set()).add(row[4])
        if set(keys) not in unique.values():
            raise ValueError(f"{table.name} has no unique key of exactly these columns: {', '.join(keys)}")
        changes = [f"{name} = VALUES({name})" for name in map(self.quote, others)]
        # MySQL updates the row with which any unique key clashes. The subquery fails if that is another row.
        is_same = " AND ".join(f"{name} <=> VALUES({name})" for name in map(self.quote, keys))
        first = self.quote(keys[0])
        guard = f"{first} = IF({is_same}, {first}, {_OTHER_ROW})"
        return f" ON DUPLICATE KEY UPDATE {', '.join([guard, *changes])}"

    def send(self, text: str, arguments: list[Any]) -> int:
        try:
            return super().send(text, arguments)
        except self.driver_error as error:
            if _OTHER_ROW not in text or _code(error) != _SEVERAL_ROWS:
                raise
        # Without the update, the database says which unique key it is.
        return super().send(text.rpartition(" ON DUPLICATE KEY UPDATE ")[0], arguments)

    def ask(self, text: str, arguments: list[Any]) -> list[Sequence[Sequence[Any]]]:
        if not self._batches_queries or len(arguments) == 1:
            return super().ask(text, arguments)
        queries = [self.cursor.mogrify(text, each) for each in arguments]
        step = max(1, _LONGEST_BATCH // max(map(len, queries)))
        answers, warnings = [], 0
        for start in range(0, len(queries), step):
            self._execute("\n;".join(queries[start : start + step]))
            while True:
                answers.append(self.cursor.fetchmany(2))
                warnings += self.cursor.warning_count
                if not self.cursor.nextset():
                    break
        # Only the last query's warnings can be read.
        return super().ask(text, arguments) if warnings else answers

    def is_temporary(self, error: Exception) -> bool:
        code = _code(error)
        # One code serves all of the server's options, and only the text says which one it is.
        is_read_only_option = code == _FORBIDDEN_BY_OPTION and bool(re.search("(?i)read.only", str(error)))
        is_replica = self.writes and (code in _READ_ONLY or is_read_only_option)
        return is_replica or code in (*_LOCKS, *_OUTAGES, *_SHORTAGES) or super().is_temporary(error)

    def error_text(self, error: Exception) -> str:
        arguments = getattr(error, "orig", error).args
        is_coded = len(arguments) == 2 and isinstance(arguments[0], int)
        return super().error_text(Exception(f"{arguments[1]} (error {arguments[0]})") if is_coded else error)

    def _definition(self, table: str) -> str:
        return "".join(_text(row[1]) for row in self._show(f"CREATE TABLE {table}"))

    def _show(self, subject: str) -> list[Sequence[Any]]:
        """Return no rows for what does not exist, or what this user may not see."""
        try:
            self.cursor.execute(f"SHOW {subject}")
        except self.driver_error as error:
            if self.is_temporary(error):
                raise
            return []
        return list(self.cursor.fetchall())


def _code(error: BaseException) -> object:
    """Return the error's number, which some drivers give as `errno` and others as the first argument."""
    return getattr(error, "errno", None) or next(iter(error.args), None)


def _text(value: str | bytes) -> str:
    return value if isinstance(value, str) else value.decode()
