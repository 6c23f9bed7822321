"""Reads and writes the format `excel`, which is one sheet of a workbook with the header rules of CSV."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

from dcnios.sidecar.codecs.base import Batch, Origin, Read, Reject, Write, fail
from dcnios.sidecar.codecs.errors import BadOption
from dcnios.sidecar.codecs.excel.reader import row_blocks
from dcnios.sidecar.codecs.excel.writer import within_row_limit, write_workbook
from dcnios.sidecar.codecs.libraries import library
from dcnios.sidecar.codecs.schema import SchemaCodec
from dcnios.sidecar.codecs.table.options import TableCodec
from dcnios.sidecar.codecs.table.reader import Block, read_table
from dcnios.sidecar.host.messages import Park

_is_sheet_name = re.compile(r"(?!')[^\x00-\x1f\[\]:*?/\\]{1,31}(?<!')").fullmatch


@dataclass(frozen=True)
class ExcelCodec(SchemaCodec, TableCodec):
    sheet: str | None = None
    """A sheet's name, or its number among the visible ones. By default, only one may hold a table."""

    branch: ClassVar[str] = "EXCEL"
    has_typed_cells = True
    requires: ClassVar = {"python_calamine": "python-calamine>=0.12"}
    writing_needs_packages = False
    mime_type = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.sheet is not None and not _is_sheet_name(self.sheet):
            raise BadOption("sheet", r"A sheet's name has 1 to 31 characters, and none of [ ] : * ? / \.")

    def read(self, read: Read, reject: Reject = fail) -> Iterator[Batch]:
        return read_table(replace(self, null=(*self.null, "")), self.blocks(read), reject)

    def blocks(self, read: Read) -> Iterator[Block]:
        calamine = library("python_calamine", self.requires, "CellError")
        return row_blocks(calamine, read, self.sheet, self.skip_rows or 0, self.null)

    def write(self, batches: Iterable[Batch], write: Write) -> int:
        has_header = self.has_header is not False
        with self.spooled(within_row_limit(batches, has_header)) as (root, count, stored):
            write_workbook(root, count, stored, self.sheet or "Sheet1", has_header, write)
        return count

    def row_error(self, origin: Origin, message: str, subject: str = "") -> Park:
        return Park(f"{', '.join(filter(None, (f'row {origin.line}', subject)))}: {message}")


CODEC = ExcelCodec
