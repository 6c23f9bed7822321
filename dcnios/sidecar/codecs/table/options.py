"""Declares the options that every format of rows and columns has."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from dcnios.sidecar.codecs.base import Origin, RecoveringCodec
from dcnios.sidecar.codecs.errors import BadOption
from dcnios.sidecar.codecs.table.columns import CellType, Column, cell_type
from dcnios.sidecar.codecs.table.names import column_named
from dcnios.sidecar.codecs.text import line_error
from dcnios.sidecar.host.messages import Park

MESSAGE = "Row"

_MOST_SKIPPED_LAST = 1000


@dataclass(frozen=True)
class TableCodec(RecoveringCodec):
    """A codec that derives from this one cuts its input into cells, and gives them to `read_table`."""

    has_header: bool | None = field(default=None, metadata={"option": "header"})
    """Whether a row names the columns. By default, one must, and it may not look like data."""
    columns: tuple[Column, ...] = ()
    """The columns' names, or names with types. Without a header, list all columns in their order."""
    skip_rows: int | None = None
    """The number of lines above the header, empty ones included. By default, titles are detected."""
    skip_last: int | None = None
    """The number of rows to leave out at the end. By default, a last row of totals is an error."""
    skip_totals: bool | None = None
    """Whether to leave out rows with only a word like Total and numbers. By default, they are errors."""
    null: tuple[str, ...] = ()
    """The texts that mean null. Writing uses the first."""
    decimal_separator: str = "."
    """The decimal separator in columns of numbers: "." or ","."""
    grouping_separator: str = ""
    """The thousands separator in columns of numbers."""
    short_rows: bool = False
    """Whether a row may lack its last cells, which are then null."""

    branch: ClassVar[str]
    has_typed_cells: ClassVar[bool] = False
    """This is true if a cell may be a TypedCell."""

    def __post_init__(self) -> None:
        for name, count in Counter(column.name for column in self.columns).items():
            if count > 1:
                raise BadOption("columns", f"The column '{name}' is listed twice.")
        if (self.skip_rows or 0) < 0:
            raise BadOption("skip_rows", "Expected 0 or more.")
        if not 0 <= (self.skip_last or 0) <= _MOST_SKIPPED_LAST:
            raise BadOption("skip_last", f"Expected a number from 0 to {_MOST_SKIPPED_LAST}.")
        if self.decimal_separator not in (".", ","):
            raise BadOption("decimal_separator", 'Expected "." or ",".')
        if self.grouping_separator not in ("", ".", ",", " ", "'", "\u2019"):
            raise BadOption("grouping_separator", 'Expected ".", ",", " " or an apostrophe.')
        if self.grouping_separator == self.decimal_separator:
            raise BadOption("grouping_separator", "This must differ from 'decimal_separator'.")

    @property
    def branches(self) -> Mapping[str, Mapping[str, str]]:  # type: ignore[override]
        types: dict[str, str] = {column.name: column.type for column in self.columns}
        return {f"{MESSAGE}.{self.branch}": {**types, "*": "Any" if self.has_typed_cells else "String"}}

    def cell_type(self, column: Column) -> CellType:
        return cell_type(column, self.decimal_separator, self.grouping_separator)

    def listed(self, names: Sequence[str]) -> dict[int, Column]:
        """Return those of `columns` that these names include, by their places."""
        found = {column_named(column.name, names): column for column in self.columns}
        found.update((column.name, column) for column in self.columns)
        return {place: found[name] for place, name in enumerate(names) if name in found}

    def is_padding(self, origin: Origin) -> bool:
        """Return whether a row of empty cells is left out."""
        return True

    def row_error(self, origin: Origin, message: str, subject: str = "") -> Park:
        text = str(origin.text or "").replace("\r", "\n").partition("\n")[0]
        return line_error(origin.line or 0, text, 0, message, subject)
