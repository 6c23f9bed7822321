"""An expression that reads a CSV file's columns, which are known only once the file has come."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from dcnios.sidecar.expressions.values import follow, no_column
from dcnios.sidecar.records.columns import Path
from dcnios.sidecar.steps.formulas import Fields, Formula, NotByColumns


class CsvFormula(Formula):
    def __init__(self, *arguments: Any, needs: Sequence[tuple[str, Path]]) -> None:
        """`needs` has the root and path of each column that must be there."""
        super().__init__(*arguments)
        self._needs = needs

    def of(self, roots: Mapping[str, Any]) -> Any:
        for root, path in self._needs:
            row = follow(roots[root], path[:-1])
            if type(row) is dict and path[-1] not in row:
                raise no_column(row, path[-1])
        return super().of(roots)

    def of_columns(self, tables: Mapping[str, Fields], attributes: dict[str, str], size: int) -> list[Any]:
        if not all(path in tables[root] for root, path in self._needs):
            raise NotByColumns
        return super().of_columns(tables, attributes, size)
