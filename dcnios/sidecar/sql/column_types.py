"""Reads the name of a column's type, such as `numeric(10,2)`, as each database means it."""

from __future__ import annotations

import re
from dataclasses import replace

from dcnios.sidecar.sql.columns import Column

_NAMES = {
    "String": "char character varchar varchar2 nchar nvarchar nvarchar2 bpchar name citext xml clob "
    "text tinytext mediumtext longtext ntext",
    "JSON": "json jsonb",
    "Long": "tinyint smallint mediumint int integer bigint year",
    "Decimal": "numeric decimal number money",
    "Double": "double float real",
    "Boolean": "boolean bool",
    "ByteString": "bytea binary varbinary blob tinyblob mediumblob longblob",
    "Date": "date",
    "DateTime": "timestamp timestamptz datetime datetime2",
    "Time": "time",
    "Spelt": "uuid inet inet4 inet6 cidr macaddr interval",
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}
_BITS = {"smallint": 16, "integer": 32, "bigint": 64}


def standard_column(name: str, type: str) -> Column:
    word, sizes = _parts(type)
    column = Column(name, type, _KINDS.get(word, "Any"))
    if column.kind == "String" and sizes:
        return replace(column, length=sizes[0], is_padded=not re.search("var", type.lower()))
    if column.kind == "Long":
        return replace(column, scale=0)
    if column.kind == "Decimal" and sizes:
        digits, scale, *_ = *sizes, 0
        limit = 10 ** max(digits - scale, 0)
        return replace(column, scale=scale, bounds=(-limit, limit))
    return replace(column, scale=sizes[0]) if column.kind in ("DateTime", "Time") and sizes else column


def postgresql_column(name: str, type: str) -> Column:
    if type.endswith("[]"):
        return Column(name, type, "Array", item=postgresql_column(name, type.removesuffix("[]")))
    column, (word, _) = standard_column(name, type), _parts(type)
    if word in _BITS:
        return replace(column, bounds=_signed(_BITS[word]))
    if column.kind == "Time" and "with time zone" in type:
        return replace(column, kind="ZonedTime")
    if word == "money":
        return replace(column, scale=2)
    return replace(column, kind="Single") if word == "real" else column


def mysql_column(name: str, type: str) -> Column:
    column, (word, sizes) = standard_column(name, type), _parts(type)
    if word in ("enum", "set"):
        choices = (each.replace("''", "'").casefold() for each in re.findall("'((?:[^']|'')*)'", type))
        return Column(name, type, "Choice" if word == "enum" else "Choices", choices=tuple(choices))
    if word == "bit" or (word, sizes) == ("tinyint", [1]):
        return Column(name, type, "FlagOrLong", scale=0)
    if word == "year":
        return replace(column, bounds=(1900, 2156))  # It would take 24 for 2024.
    if word == "json":
        return replace(column, keeps_doubles=True)
    if word == "binary":
        return replace(column, length=sizes[0])
    if column.kind == "Double":
        return replace(
            column, kind="Single" if word == "float" else "Double", scale=sizes[1] if sizes else None
        )
    return replace(column, scale=column.scale or 0) if column.kind in ("DateTime", "Time") else column


def sqlite_column(name: str, type: str) -> Column:
    """SQLite enforces no size, and finds out from parts of a type's name how to store a value."""
    standard, upper = standard_column(name, type), type.upper()
    column = Column(name, type, standard.kind, is_sqlite=True)
    if "INT" in upper and not re.search("INTERVAL|POINT", upper):
        return replace(column, kind="Long", scale=0, bounds=_signed(64))
    if re.search("CHAR|CLOB|TEXT", upper):
        return replace(column, kind="String")
    if column.kind == "Decimal":
        return replace(column, scale=standard.scale)
    if column.kind in ("Time", "Spelt"):
        return replace(column, kind="Spelt" if column.kind == "Time" else "TextOrNumber")
    is_unknown = column.kind in ("Any", "String") and upper not in ("", "ANY")
    return replace(column, kind="TextOrNumber") if is_unknown else column


def _parts(type: str) -> tuple[str, list[int]]:
    """Return a type's first word, and the numbers in its brackets."""
    sizes = re.search(r"\(([-0-9, ]+)\)", type)
    return re.split(r"[ (]", type.lower())[0], list(map(int, sizes[1].split(","))) if sizes else []


def _signed(bits: int) -> tuple[int, int]:
    return -(1 << bits - 1) - 1, 1 << bits - 1
