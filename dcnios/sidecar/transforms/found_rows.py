"""Makes a branch of a row that a lookup found."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from dcnios.sidecar.expressions.conversions import as_type, recorded
from dcnios.sidecar.transforms.formula import Row
from dcnios.sidecar.types.exact_json import SpelledNumber, ValidationError, decode, is_number, number_text

_Fields = list[tuple[str, "str | None", str]]
"""Each field's name, its column if the row has one, and its type."""

FLAGS = {
    **dict.fromkeys(("true", "t", "yes", "y", "on", "1"), True),
    **dict.fromkeys(("false", "f", "no", "n", "off", "0"), False),
}


@dataclass(frozen=True)
class Shape:
    kinds: Mapping[str, str]
    """The type of each field that the data dictionary lists."""
    optional: Collection[str]
    others: str | None
    """The type of further fields, if it may have any."""

    def branch(self, row: Row) -> Row:
        """Return the row's values under the fields' names and in their types. A failure is a ValueError."""
        columns = tuple(row)
        if columns not in self._known:
            self._known[columns] = self._fields(row)
        return {
            name: None
            if column is None
            else row[column]
            if kind == "Any" or (kind == "String" and type(row[column]) is str)
            else _typed(row[column], kind, column)
            for name, column, kind in self._known[columns]
        }

    @cached_property
    def _known(self) -> dict[tuple[str, ...], _Fields]:
        return {}

    def _fields(self, row: Row) -> _Fields:
        columns = {name: column_named(name, row) for name in self.kinds}
        spare = [column for column in row if column not in columns.values()]
        for name, column in columns.items():
            # A spare column may be an optional field, misspelt.
            if column is None and (name not in self.optional or (spare and not self.others)):
                raise ValueError(f"the row has no column {name}. It has {', '.join(row)}")
        listed = [(name, column, self.kinds[name]) for name, column in columns.items()]
        return [*listed, *((name, name, self.others) for name in spare if self.others)]


def column_named(name: str, columns: Collection[str]) -> str | None:
    """Databases and spreadsheets change letter case, so it counts only where two are otherwise alike."""
    if name in columns:
        return name
    alike = [column for column in columns if column.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else None


def _typed(value: Any, kind: str, column: str) -> Any:
    """A CSV table has only text, and SQLite has no dates, flags or exact decimals."""
    if is_number(value) and kind in ("String", "Boolean"):
        value = number_text(value)
    if isinstance(value, str) and kind != "String":
        value = _read(value.strip(), kind, column)
    return recorded(as_type(value, "DateTime" if kind == "Date" else kind, f"the column {column}"), kind)


def _read(text: str, kind: str, column: str) -> Any:
    if not text:
        return None
    if kind in ("Long", "Decimal", "Double"):
        return SpelledNumber(text)  # `as_type` reads its text, and says if that is no number.
    if kind in ("Branch", "Array"):
        try:
            return decode(text)
        except (ValueError, ValidationError):
            raise ValueError(f"the column {column} does not hold JSON") from None
    return FLAGS.get(text.lower(), text) if kind == "Boolean" else text
