"""Writes many records of one element at once."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from dcnios.sidecar.records.columns import Cells, Columns, Path
from dcnios.sidecar.writing.assurance import Assurance
from dcnios.sidecar.writing.layouts import Layout
from dcnios.sidecar.writing.shapes import Shape, shape_of, skeleton

# A shape costs a pattern, which is slow to compile.
_LONGEST_SHAPE = 1 << 14


class RunText(NamedTuple):
    """`is_assured` says that every record reads back, provided that the first one does.

    `lengths` are those of the records, unless each is one line.
    """

    text: str
    data: bytes
    size: int
    is_assured: bool
    lengths: Sequence[int] = ()


class Run:
    def __init__(self, path: Path, layout: Layout, assurance: Assurance | None) -> None:
        self._path = path
        self._layout = layout
        self._assurance = assurance
        self._expects_tag = True
        self.shape: Shape | None = None
        """That of the latest lines."""

    def learn_shape(self, record: dict[str, Any], lines: list[str]) -> Shape | None:
        """`record` is the first of the lines. None unless they all have one shape."""
        if max(map(len, lines)) > _LONGEST_SHAPE:
            return None
        pieces = skeleton(lines[0])
        if any(skeleton(line) != pieces for line in lines[1:]):
            return None
        # The first field is usually a tag, and then need not be cut out of every line.
        first, *others = fields = self._layout.fields
        tag = first if others and first.value.is_any_text and self._expects_tag else None
        self._expects_tag = False
        self.shape = shape_of(pieces, record, self._path, fields, tag)
        return self.shape

    def cells_in(self, columns: Columns, body: dict[str, Any]) -> dict[str, Cells] | None:
        """`body` is that of the first record. None if a field is lacking, or of the wrong sort."""
        found = {}
        for field in self._layout.fields:
            column = columns.fields.get((*self._path[1:], field.name))
            sorts = ("number",) if field.value.is_number else ("string", "date")
            if column is None:
                if field.name in body or not field.may_be_missing:
                    return None
            elif column.sort in sorts or column.cells.count(None) == columns.size:
                found[field.name] = column.cells
            else:
                return None
        return found

    def text(self, cells: dict[str, Cells], size: int, may_assure: bool) -> RunText:
        """Raises Unwritable or ValueError, and then the records must be written singly to learn why."""
        layout = self._layout
        columns = [field.column(cells.get(field.name) or [field.constant] * size) for field in layout.fields]
        text = layout.text_of_columns(columns)
        assurance = self._assurance if may_assure else None
        is_assured = bool(assurance and assurance.covers(layout.fields, columns, layout.ending, text))
        is_lines = is_assured or (text.endswith("\n") and text.count("\n") == size)
        return RunText(text, text.encode(), size, is_assured, () if is_lines else layout.lengths(columns))
