"""An expression that reads a CSV file's columns, which are known only once the file has come."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from dcnios.sidecar.expressions.values import follow
from dcnios.sidecar.records.columns import Path
from dcnios.sidecar.records.errors import quoted
from dcnios.sidecar.steps.formulas import Fields, Formula, NotByColumns

_MOST_NAMED = 20


class CsvFormula(Formula):
    """Taking a misspelt column for null would filter out every record, or blank a field, in silence."""

    def __init__(self, *arguments: Any, needs: Sequence[Path]) -> None:
        super().__init__(*arguments)
        self._needs = needs

    def of(self, roots: Mapping[str, Any]) -> Any:
        for path in self._needs:
            row = follow(roots["source"], path[:-1])
            if type(row) is dict and path[-1] not in row:
                named = ", ".join(map(quoted, list(row)[:_MOST_NAMED]))
                advice = "If it may be left out, ask with msgExists"
                raise ValueError(f"there is no column {quoted(path[-1])} among {named}. {advice}")
        return super().of(roots)

    def of_columns(self, tables: Mapping[str, Fields], attributes: dict[str, str], size: int) -> list[Any]:
        if not all(path in tables["source"] for path in self._needs):
            raise NotByColumns
        return super().of_columns(tables, attributes, size)
