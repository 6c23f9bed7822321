"""This module reads the first record of an Excel sheet. A mistake is a ValueError."""

import io
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from decimal import Decimal
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from defusedxml import DefusedXmlException
from openpyxl import load_workbook
from openpyxl.styles.numbers import is_datetime
from openpyxl.utils import get_column_letter

from dcnios.errors import suggestion
from dcnios.workflow.package.archive import is_zip, read_zip, zipped
from dcnios.workflow.values.source import HEADER_ADVICE, Unusable, ValueRecord

MOST_EMPTY_CELLS = 100_000

_DIGITS = 15
_NOT_A_WORKBOOK = "This is not an .xlsx workbook, or it has a password. Save it as .xlsx, without one."
# Programs that cannot calculate write a 0 for each result, and ask Excel for this.
_NEVER_CALCULATED = re.compile(rb'fullCalcOnLoad="(1|true)"')
_CELLS = re.compile(rb"<(\w{1,20}:|)sheetData\b")
_ESCAPE = re.compile("_x(00[01][0-9A-F])_")

Row = tuple[int, list[str | Unusable]]


class _TooEmpty(Exception):
    """A few bytes can stand for any number of empty cells."""


def excel_record(path: Path, sheet: str | None, header_row: int | None) -> ValueRecord:
    if not is_zip(path):
        raise ValueError(_NOT_A_WORKBOOK)
    # openpyxl would read through each sheet that states no size. The stated one is not used.
    parts = {
        name: _CELLS.sub(rb'<\1dimension ref="A1"/>\g<0>', part, 1) for name, part in read_zip(path).items()
    }
    try:
        with warnings.catch_warnings(action="ignore"):
            results, formulas = (
                load_workbook(io.BytesIO(zipped(parts)), read_only=True, data_only=only, keep_links=False)
                for only in (True, False)
            )
            titles = [each.title for each in results.worksheets]
            visible = [each.title for each in results.worksheets if each.sheet_state == "visible"]
            chosen = [each for each in titles if each.lower() == sheet.lower()] if sheet else visible
            is_calculated = not _NEVER_CALCULATED.search(parts.get("xl/workbook.xml", b""))
            title = chosen[0] if chosen else titles[0]
            rows = list(islice(_rows(results[title], formulas[title], header_row or 1, is_calculated), 2))
    except _TooEmpty:
        raise ValueError(
            f"Up to {MOST_EMPTY_CELLS:,} empty cells may come before its first record."
        ) from None
    except Exception as error:  # openpyxl lets any sort of error out of a file that it cannot read.
        if isinstance(error, DefusedXmlException) or isinstance(error.__cause__, DefusedXmlException):
            raise ValueError("Its XML declares an entity, which no spreadsheet program writes.") from None
        raise ValueError(_NOT_A_WORKBOOK) from None
    if sheet and not chosen:
        raise ValueError(f"It has no sheet '{sheet}'.{suggestion(sheet, titles)}")
    advice = f" {HEADER_ADVICE}"
    if len(titles) > 1 and not sheet:
        if not rows[1:]:
            raise ValueError(f"Its first sheet, '{title}', has no table. Choose one with 'sheet'.")
        advice += f" This is the sheet '{title}'; 'sheet' chooses another."
    return ValueRecord(_fields(rows[0], rows[1], advice) if rows[1:] else None, advice)


def _fields(header: Row, first: Row, advice: str) -> dict[str, Any]:
    fields = []
    for column, (name, value) in enumerate(zip_longest(header[1], first[1], fillvalue=""), 1):
        if isinstance(name, Unusable):
            raise ValueError(name.reason)
        if name:
            fields.append((" ".join(name.split()), value))
        elif value:
            raise ValueError(f"Column {get_column_letter(column)} has no name in row {header[0]}.{advice}")
    counts = Counter(name for name, _ in fields)
    twice = Unusable(f"Several columns have this name in row {header[0]}.")
    return {name: twice if counts[name] > 1 else value for name, value in fields}


def _rows(results: Any, formulas: Any, start: int, is_calculated: bool) -> Iterator[Row]:
    """Yield the rows that are not empty."""
    for sheet in (results, formulas):
        sheet.reset_dimensions()  # Some programs write wrong dimensions.
    both = (sheet.iter_rows(min_row=start) for sheet in (results, formulas))
    empty = 0
    for number, (row, written) in enumerate(zip(*both, strict=True), start):
        cells = [_cell(cell, source, is_calculated) for cell, source in zip(row, written, strict=True)]
        if any(cells):
            yield number, cells
        elif (empty := empty + len(cells) + 1) > MOST_EMPTY_CELLS:
            raise _TooEmpty


def _cell(cell: Any, source: Any, is_calculated: bool) -> str | Unusable:
    if source.data_type == "f" and (
        (cell.value is None and cell.data_type == "n") or (not cell.value and not is_calculated)
    ):
        advice = "Open the file in a spreadsheet program, and save it."
        return Unusable(f"Cell {cell.coordinate} has a formula whose result was not saved. {advice}")
    if cell.data_type == "e":
        return Unusable(f"Cell {cell.coordinate} holds the error {cell.value}.")
    return "" if cell.value is None else _text(cell.value, cell.number_format or "")


def _text(value: Any, shown_as: str) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        # Excel keeps this many digits. Further ones are the noise of binary fractions.
        digits = f"{Decimal(value if isinstance(value, int) else f'{value:.{_DIGITS}g}'):f}"
        return digits.zfill(len(shown_as)) if re.fullmatch("0+", shown_as) and digits.isdigit() else digits
    if isinstance(value, datetime) and value.time() == time() and is_datetime(shown_as.lower()) == "date":
        return value.date().isoformat()
    if isinstance(value, timedelta):
        minutes, seconds = divmod(abs(round(value.total_seconds())), 60)
        return f"{'-' * (value.days < 0)}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, str):
        return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), value).strip()
    return str(value.isoformat())
