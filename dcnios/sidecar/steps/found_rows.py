"""Makes a branch of a row that a lookup found."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from dcnios.sidecar.expressions.values import as_type, recorded
from dcnios.sidecar.others.exact_json import DECODER, Misfit, Number
from dcnios.sidecar.steps.bindings import Row

FLAGS = {
    **dict.fromkeys(("true", "t", "yes", "y", "on", "1"), True),
    **dict.fromkeys(("false", "f", "no", "n", "off", "0"), False),
}


class Shape(NamedTuple):
    kinds: Mapping[str, str]
    """The type of each field that the data dictionary lists."""
    optional: Collection[str]
    others: str | None
    """The type of further fields, if it may have any."""

    def branch(self, row: Row) -> Row:
        """A failure is a ValueError."""
        columns = {name: column_named(name, row) for name in self.kinds}
        spare = [column for column in row if column not in columns.values()]
        for name, column in columns.items():
            # A spare column may be an optional field, misspelt.
            if column is None and (name not in self.optional or (spare and not self.others)):
                raise ValueError(f"the row has no column {name}. It has {', '.join(row)}")
        listed = {n: None if c is None else typed(row[c], self.kinds[n], c) for n, c in columns.items()}
        return {**listed, **{name: typed(row[name], self.others, name) for name in spare if self.others}}


def column_named(name: str, columns: Collection[str]) -> str | None:
    """Databases and spreadsheets change letter case, so it counts only where two are otherwise alike."""
    if name in columns:
        return name
    alike = [column for column in columns if column.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else None


def typed(value: Any, kind: str, column: str) -> Any:
    """A CSV table has only text, and SQLite has no dates, flags or exact decimals."""
    if isinstance(value, str) and kind != "Any":
        text = str(value)
        if kind == "String":
            return text
        if not (text := text.strip()):
            return None
        if kind == "Boolean":
            value = FLAGS.get(text.lower(), value)
        elif kind in ("Long", "Decimal", "Double"):
            value = Number(text)
        elif kind in ("Branch", "Array"):
            try:
                value = DECODER.decode(text)
            except (ValueError, Misfit):
                raise ValueError(f"the column {column} does not hold JSON") from None
        else:
            value = text
    if kind == "Any":
        return value
    return recorded(as_type(value, "DateTime" if kind == "Date" else kind, f"the column {column}"), kind)
