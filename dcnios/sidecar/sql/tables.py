"""Inserts rows into a table. Only names that the database itself gave reach the SQL, and in quotes."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal
from importlib import import_module
from itertools import groupby
from typing import Any

import sqlalchemy
from sqlalchemy import types

from dcnios.sidecar.expressions.values import as_type
from dcnios.sidecar.others.exact_json import Number, dump
from dcnios.sidecar.records.errors import quoted
from dcnios.sidecar.sql.engine import Session
from dcnios.sidecar.sql.values import to_driver
from dcnios.sidecar.steps.bindings import Row
from dcnios.sidecar.steps.found_rows import column_named, typed

_KINDS: list[tuple[Any, str]] = [
    (types.String, "String"),
    (types.JSON, "JSON"),
    (types.Float, "Double"),
    (types.Numeric, "Decimal"),
    (types.Integer, "Long"),
    (types.Boolean, "Boolean"),
    ((types.Time, types.Uuid), "Spelt"),
    (types.DateTime, "DateTime"),
    (types.Date, "Date"),
    (types.LargeBinary, "ByteString"),
]


def insert(session: Session, name: str, key: Sequence[str], rows: Sequence[Row]) -> int:
    """With a `key`, a row that is there already is updated. A failure of ours is a ValueError."""
    if name not in session.tables:
        session.tables[name] = _Table(session, name)
    # A field that a record lacks is left to the column's default.
    for fields, alike in groupby(rows, tuple):
        session.tables[name].insert(fields, key, list(alike))
    return len(rows)


class _Table:
    def __init__(self, session: Session, written: str) -> None:
        self._session = session
        inspector = sqlalchemy.inspect(session.connection)
        schema, _, name = written.rpartition(".")
        self._schema = schema and (column_named(schema, inspector.get_schema_names()) or schema)
        spellings = (each for each in (name, name.lower()) if inspector.has_table(each, self._schema or None))
        self._name = next(spellings, "")
        if not self._name:
            raise ValueError(f"the database has no table {quoted(written)}")
        self._types = {c["name"]: c["type"] for c in inspector.get_columns(self._name, self._schema or None)}
        self._kinds = {
            column: next((kind for sort, kind in _KINDS if isinstance(of, sort)), "Any")
            for column, of in self._types.items()
        }

    def insert(self, fields: Sequence[str], key: Sequence[str], rows: list[Row]) -> None:
        columns, keys = list(map(self._column, fields)), list(map(self._column, key))
        if not columns or len(set(columns)) < len(columns):
            raise ValueError(f"expected one field for each column, found: {', '.join(fields) or 'none'}")
        names = [f"dcnios_{number}" for number in range(len(columns))]
        values = [dict(zip(names, map(self._value, row.values(), columns))) for row in rows]
        for column in keys:
            # No two nulls are equal, so a redelivery would add the row again.
            name = names[columns.index(column)] if column in columns else ""
            if any(each.get(name) is None for each in values):
                raise ValueError(f"a record has no value for the key {column}")
        self._session.connection.execute(self._statement(dict(zip(columns, names)), keys), values)

    def _statement(self, parameters: dict[str, str], keys: list[str]) -> Any:
        columns: list[Any] = [sqlalchemy.column(_quoted(column)) for column in parameters]
        schema = _quoted(self._schema) if self._schema else None
        table = sqlalchemy.table(_quoted(self._name), *columns, schema=schema)
        values: dict[Any, Any] = {table.c[c]: sqlalchemy.bindparam(name) for c, name in parameters.items()}
        if not keys:
            return table.insert().values(values)
        statement = import_module(f"sqlalchemy.dialects.{self._session.dialect}").insert(table).values(values)
        unique = [table.c[column] for column in keys]
        changes = {table.c[c]: statement.excluded[c] for c in parameters if c not in keys}
        if not changes:
            return statement.on_conflict_do_nothing(index_elements=unique)
        return statement.on_conflict_do_update(index_elements=unique, set_=changes)

    def _column(self, field: str) -> str:
        if (column := column_named(field, self._types)) is None:
            raise ValueError(f"{self._name} has no column {quoted(field)}. It has {', '.join(self._types)}")
        return column

    def _value(self, value: Any, column: str) -> Any:
        kind = self._kinds[column]
        if type(value) is str and kind not in ("String", "ByteString", "Any"):
            value = value.strip() or None
        if value is None:
            return None
        if kind == "Boolean":
            return typed(value, kind, column)
        if kind in ("String", "JSON"):
            return value if type(value) is str else dump(value)
        if kind in ("Decimal", "Long", "Double") and isinstance(value, str):
            number = as_type(Number(value), "Decimal", column)
            self._refuse_rounding(number, column)
            value = Number(format(number, "f"))
        return to_driver(value, kind, column, self._session.is_sqlite)

    def _refuse_rounding(self, number: Decimal, column: str) -> None:
        of = self._types[column]
        scale = 0 if isinstance(of, types.Integer) else getattr(of, "scale", None)
        if scale is not None and len(format(number, "f").partition(".")[2].rstrip("0")) > max(scale, 0):
            raise ValueError(f"{number} has more decimals than the column {column}, {of}. Use round(…)")


def _quoted(name: str) -> str:
    return sqlalchemy.quoted_name(name, True)
