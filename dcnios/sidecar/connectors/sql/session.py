"""Defines one connection to a database, through its driver. Any call here may hang."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from dcnios.sidecar.connectors.sql.columns import Column
from dcnios.sidecar.connectors.sql.conversions import from_driver, shown
from dcnios.sidecar.connectors.sql.statements import Prepared, Sql, prepare
from dcnios.sidecar.connectors.sql.tables import DatabaseTable
from dcnios.sidecar.host.messages import Park, Retry
from dcnios.sidecar.transforms.formula import Row

_PLAIN_TYPES = {str, int, bool, type(None)}
_QUERY = re.compile(r"(?!.*\b(INSERT|UPDATE|DELETE|MERGE|INTO)\b)(SELECT|WITH)\b", re.IGNORECASE | re.DOTALL)
_DEFINITION = re.compile(r"\s*(CREATE|ALTER|DROP|RENAME|DO|CALL|SET|USE)\b", re.IGNORECASE)


class DatabaseSession(ABC):
    """A subclass holds what is special to one sort of database."""

    connection: Any
    cursor: Any
    style: str
    """This is the driver's `paramstyle`."""
    driver_error: type[Exception] | tuple[()] = ()
    is_sqlite = False
    open_writers_query = ""
    """This names the open transactions that may have written to the tables that this one has read."""

    def __init__(self, writes: bool, timeout: int) -> None:
        self.writes = writes
        self.timeout = timeout
        self._tables: dict[tuple[str, str], DatabaseTable | None] = {}
        self._prepared: dict[Sql, Prepared] = {}

    @abstractmethod
    def connect(self) -> None: ...

    @abstractmethod
    def begin(self) -> None: ...

    @abstractmethod
    def describe(self, schema: str, name: str) -> tuple[str, Sequence[Column]]:
        """Return a table's name for SQL, and its columns. There are none if there is no such table."""

    @abstractmethod
    def is_temporary(self, error: Exception) -> bool:
        """Return whether an error of the driver is temporary."""

    def end(self) -> None:
        (self.connection.commit if self.writes else self.connection.rollback)()

    def close(self) -> None:
        """Close the connection, which undoes an open transaction."""
        with suppress(Exception):
            self.connection.close()

    def savepoint(self) -> None:
        """Remember the state of the transaction, until it is released or rolled back."""
        self.cursor.execute("SAVEPOINT dcnios")

    def release_savepoint(self) -> None:
        self.cursor.execute("RELEASE SAVEPOINT dcnios")

    def roll_back_to_savepoint(self) -> bool:
        """Return to the savepoint, and say whether that was possible."""
        try:
            self.cursor.execute("ROLLBACK TO SAVEPOINT dcnios")
        except Exception:
            return False
        return True

    def open_writers(self) -> list[str]:
        """Name the transactions whose rows may yet appear, as far as the database shows them to this user."""
        if not self.open_writers_query:
            return []
        self.savepoint()
        try:
            self.cursor.execute(self.open_writers_query)
            names = [str(name) for (name,) in self.cursor.fetchall()]
        except Exception as error:
            if self.is_temporary(error) or not self.roll_back_to_savepoint():
                raise
            return []
        self.release_savepoint()
        return names

    def table(self, schema: str, name: str) -> DatabaseTable | None:
        if (schema, name) not in self._tables:
            own, columns = self.describe(schema, name)
            self._tables[schema, name] = (
                DatabaseTable(own, {each.name: each for each in columns}) if columns else None
            )
        return self._tables[schema, name]

    def quote(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def literal(self, value: Any) -> Any:
        """Return a parameter that the database will treat as it treats the same value written in SQL."""
        return value

    def check_undoable(self, table: DatabaseTable) -> None:  # noqa: B027 - most databases have none
        """Raise ValueError for a table that takes no part in transactions."""

    def insert_ending(self, table: DatabaseTable, keys: Sequence[str], others: Sequence[str]) -> str:
        """Return what must follow an INSERT, so that it updates the row that has these keys."""
        if not keys:
            return ""
        changes = ", ".join(f"{name} = excluded.{name}" for name in map(self.quote, others))
        action = f"UPDATE SET {changes}" if changes else "NOTHING"
        return f" ON CONFLICT ({', '.join(map(self.quote, keys))}) DO {action}"

    def run(self, sql: Sql, kinds: Mapping[str, str], rows: Sequence[Row]) -> int:
        """Run a user's statement for each row. Return the number of rows that it changed or selected."""
        count = self.execute(self._prepare(sql, kinds), rows)
        if _DEFINITION.match(sql.texts[0]):
            self._tables.clear()
            self._prepared.clear()
        return count

    def execute(self, statement: Prepared, rows: Sequence[Row]) -> int:
        arguments = statement.bind(rows)
        try:
            return self.send(statement.text, arguments)
        except Exception as error:
            raise self._with_column(error, statement, rows) from None

    def send(self, text: str, arguments: list[Any]) -> int:
        if len(arguments) > 1:
            self.cursor.executemany(text, arguments)
        else:
            self.cursor.execute(text, arguments[0])
        if self.cursor.description and self.cursor.rowcount < 0:
            return sum(1 for _ in self.cursor)
        return max(int(self.cursor.rowcount), 0)

    def find(self, sql: Sql, kinds: Mapping[str, str], lookups: Sequence[Row]) -> list[list[Row]]:
        """Return the first two rows of a query for each lookup."""
        statement = self._prepare(sql, kinds)
        answers = self.ask(statement.text, statement.bind(lookups))
        names = [column[0] for column in self.cursor.description or ()]
        if len(set(names)) < len(names):
            raise ValueError(f"two of the query's columns have one name: {', '.join(names)}")

        def recorded(row: Sequence[Any]) -> Row:
            is_plain = _PLAIN_TYPES.issuperset(map(type, row))
            return dict(zip(names, row if is_plain else map(from_driver, row, names)))

        return [list(map(recorded, rows)) for rows in answers]

    def ask(self, text: str, arguments: list[Any]) -> list[Sequence[Sequence[Any]]]:
        """Run a query for each set of arguments, and leave its description on the cursor."""
        answers = []
        for each in arguments:
            self.cursor.execute(text, each)
            answers.append(self.cursor.fetchmany(2))
        return answers

    def stream(self, text: str, arguments: Sequence[Any]) -> Any:
        """Run a query on a new cursor, which gets its rows only as they are fetched."""
        cursor = self.streaming_cursor()
        cursor.execute(text, tuple(arguments))
        return cursor

    def answer(self, sql: Sql, kinds: Mapping[str, str], row: Row) -> Any:
        """Run a user's statement for one row, and return a new cursor with the rows that it gives."""
        statement = self._prepare(sql, kinds)
        cursor = self.streaming_cursor(is_query=bool(_QUERY.match(statement.text)))
        try:
            cursor.execute(statement.text, *statement.bind([row]))
        except Exception as error:
            raise self._with_column(error, statement, [row]) from None
        if not cursor.description:
            raise Park("With 'output', the last statement must give rows, as SELECT and RETURNING do.")
        return cursor

    def streaming_cursor(self, is_query: bool = True) -> Any:
        return self.connection.cursor()

    def text_kind(self, type_code: Any) -> str | None:
        """Return `number` or `time` if a stream gives that for a column of this type as the server's text."""
        return None

    def limit_rows(self) -> None:  # noqa: B027 - most drivers need nothing
        """Have the server keep a query's later rows, where the driver would fetch them all."""

    def verdict(self, error: Exception) -> Exception:
        """Return the Retry or Park that an error leads to."""
        if isinstance(error, (Park, Retry)):
            return error
        if not isinstance(error, self.driver_error):
            return Park(self.error_text(error))
        return (Retry if self.is_temporary(error) else Park)(f"The database says: {self.error_text(error)}")

    def error_text(self, error: Exception) -> str:
        """Return the error's text, without any secret."""
        return str(error).strip()

    def blamed_parameter(self, error: Exception) -> int | None:
        """Return the index of the parameter at fault, if the error gives it in place of a column's name."""
        return None

    def may_refuse_nul(self, error: Exception) -> bool:
        """Return whether the driver raises this type of error for a NUL character in a value."""
        return False

    def _prepare(self, sql: Sql, kinds: Mapping[str, str]) -> Prepared:
        if sql not in self._prepared:
            changed = {table for slot in sql.slots if slot.use == "stored" for table in slot.tables}
            for table in filter(None, (self.table(*each) for each in changed)):
                self.check_undoable(table)
            self._prepared[sql] = prepare(self, sql, kinds)
        return self._prepared[sql]

    def _with_column(self, error: Exception, statement: Prepared, rows: Sequence[Row]) -> Exception:
        verdict = self.verdict(error)
        if len(rows) > 1 or isinstance(verdict, Retry):
            return verdict
        if (index := self.blamed_parameter(error)) is not None and index < len(statement.parameters):
            return Park(f"For {statement.parameters[index].label}: {verdict}")
        # A driver refuses these characters without saying where they are.
        for each in statement.parameters:
            value = rows[0][each.source]
            if isinstance(error, UnicodeError) and re.search(r"\\ud[89a-f]", ascii(value)):
                return Park(f"{shown(value)} is not valid Unicode, as it must be for {each.label}")
            if self.may_refuse_nul(error) and r"\x00" in ascii(value):
                return Park(f"For {each.label}: {verdict}")
        return verdict
