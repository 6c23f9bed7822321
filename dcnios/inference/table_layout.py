"""Settles what the table reader leaves in doubt: which rows are titles, names, units, data and totals.

Every row that is left out is quoted in a comment.
"""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from statistics import median
from typing import Any

from dcnios.errors import count
from dcnios.inference.draft import commented
from dcnios.inference.odd_rows import Row, find_odd_rows
from dcnios.inference.sample import NoFormat, Sample
from dcnios.sidecar.codecs.csv import CsvCodec
from dcnios.sidecar.codecs.errors import BadValue
from dcnios.sidecar.codecs.excel import ExcelCodec
from dcnios.sidecar.codecs.table import layout, subtotals
from dcnios.sidecar.codecs.table.columns import Column
from dcnios.sidecar.codecs.table.layout import SAMPLE_ROWS, extent, filled_cells, is_blank
from dcnios.sidecar.codecs.table.names import distinct_names
from dcnios.sidecar.codecs.table.reader import Block, locate_header

_MOST_TITLES = 30
_MOST_DETAILS = 10
_MOST_HEADER_ROWS = 4
_LEAVING_OUT = (
    "To leave them out, infer from a copy without them, "
    "and add `skip_rows`, `skip_last`, `skip_totals`, `comment` or a Filter."
)


class TableScan:
    """This reads a whole table as bare rows, and keeps its first ones."""

    def __init__(self, sample: Sample, codec: CsvCodec | ExcelCodec) -> None:
        self.sample, self.codec = sample, codec
        self.head: list[Row] = []
        self.lengths: Counter[int] = Counter()
        self.cells = 0
        self.error_values: set[str] = set()
        """These are a spreadsheet's errors, such as #N/A."""
        self.broken_lines: list[int] = []
        """Each of these and the next would make one whole row, so a cell may hold a line break."""
        with sample.path.open("rb") as file:
            file.seek(-min(4, sample.path.stat().st_size), os.SEEK_END)
            self.has_line_ending = bool({*file.read()} & {*b"\r\n"})
            file.seek(0)
            for block in codec.blocks(file.read):
                self._note_errors(block)
                places = [n for n, row in enumerate(block.rows) if not is_blank(row)]
                lengths = [len(block.rows[n]) for n in places]
                self.lengths.update(lengths)
                self.cells += sum(lengths)
                self.head += _rows(block, places[: SAMPLE_ROWS - len(self.head)])
                self._note_break(block, places, lengths)
                if places:
                    (self.last,) = _rows(block, places[-1:])

    def rows(self, first_line: int) -> Iterator[Row]:
        """Read the table again, from this line on."""
        is_apart = False
        with self.sample.path.open("rb") as file:
            for block in self.codec.blocks(file.read):
                for place, cells in enumerate(block.rows):
                    if is_blank(cells):
                        is_apart = True
                        continue
                    if (line := block.origin(place).line or 0) >= first_line:
                        yield Row(cells, line, is_apart)
                    is_apart = False

    def _note_errors(self, block: Block) -> None:
        for index, error in block.errors.items():
            cells = block.rows[index]
            values = {str(each) for each in cells if type(getattr(each, "value", None)) is BadValue}
            if not values or not all(each.startswith("#") for each in values):
                raise error
            self.error_values |= values

    def _note_break(self, block: Block, places: list[int], lengths: list[int]) -> None:
        if len(self.broken_lines) > _MOST_TITLES or len(set(lengths)) < 2:
            return
        width = self.lengths.most_common(1)[0][0]
        for place, before, one, other in zip(places[1:], lengths, lengths[1:], lengths[2:], strict=False):
            if before == width == one + other - 1 and one < width:
                self.broken_lines.append(block.origin(place).line or 0)


def _rows(block: Block, places: Sequence[int]) -> list[Row]:
    rows = block.rows
    return [Row(rows[n], block.origin(n).line or 0, n > 0 and is_blank(rows[n - 1])) for n in places]


@dataclass
class Layout:
    codec: CsvCodec | ExcelCodec
    options: dict[str, Any] = field(default_factory=dict)
    comment: str = ""
    """This is said about the columns."""
    misfits: dict[int, tuple[int, str]] = field(default_factory=dict)

    def set(self, option: str, value: Any, comment: str = "") -> None:
        self.codec = replace(self.codec, **{"has_header" if option == "header" else option: value})
        self.options[option] = commented(comment, value)


def layout_options(scan: TableScan) -> Layout:
    if not scan.head:
        raise NoFormat("it has no rows.")
    found = Layout(scan.codec)
    place = _skip_titles(scan, found)
    first, below = scan.head[place], scan.head[place + 1 :]
    body = _settle_header(scan.head[:place], first, below, found)
    names = [] if body[:1] == [first] else [cell.strip() for cell in first.cells[: extent(first.cells)]]
    repeats: dict[int, None] = {}

    def data() -> Iterator[Row]:
        for row in scan.rows(body[0].line) if body else ():
            if names and names[0] in row.cells[0] and layout.repeats_header(row.cells, names):
                repeats[row.line] = None
            else:
                yield row

    findings = find_odd_rows(data, names)
    found.comment += findings.remark(scan.sample.keeps_odd_rows, _LEAVING_OUT)
    found.misfits = findings.misfits
    if any(subtotals.is_label(each.row.cells[0].strip()) for each in findings.odd):
        found.set("skip_totals", False, "With true, rows that have only Total and numbers are left out.")
    if repeats and not found.codec.has_header:
        raise NoFormat(f"its header of several rows comes again in line {min(repeats)}. Give one table.")
    if repeats:
        found.comment += f"Reading leaves out the header where it comes again, as in line {min(repeats)}. "
    if notes := list(scan.rows(findings.footer[0].line)) if findings.footer else []:
        shown = f"{count(len(notes), 'row')} of totals or notes:{_listed(notes)}"
        found.set("skip_last", len(notes), f"Guess: every file ends with {shown}")
    elif body and layout.looks_like_totals(scan.last.cells, [each.cells for each in body[:-1]]):
        found.set("skip_last", 0, f"Guess: the last row is data and not totals: {scan.last}.")
    outside = [*scan.head[:place], *notes]
    lengths = scan.lengths - Counter(len(each.cells) for each in outside)
    if short := sum(number for length, number in lengths.items() if length < extent(first.cells)):
        if short == 1 and not scan.has_line_ending and len(scan.last.cells) < extent(first.cells):
            raise NoFormat(f"it ends in the middle of line {scan.last.line}. Is the file incomplete?")
        if broken := {*scan.broken_lines} - {each.line for each in (first, *outside)}:
            raise NoFormat(f"line {min(broken)} is cut short. A cell with a line break needs quotes.")
        found.set(
            "short_rows",
            True,
            f"Guess: missing cells are the last ones. That is so in {count(short, 'row')}.",
        )
    return found


def _listed(rows: Sequence[Row]) -> str:
    return "".join(f"\n  line {row.line}: {row}" for row in rows)


def _skip_titles(scan: TableScan, found: Layout) -> int:
    """Return the place of the header, or else of the first row of data."""
    head = scan.head
    spaced = [cells for row in head for cells in [*[[]] * row.is_apart, row.cells]]
    own = locate_header(scan.codec, spaced)
    assert own
    own_place = place = sum(map(bool, spaced[: own.place]))
    usual = median(filled_cells(row.cells) for row in head[len(head) // 3 :])
    length = scan.lengths.most_common(1)[0][0]
    shortest = length - 1 if length > 2 else length
    for later, row in enumerate(head[: min(_MOST_TITLES, len(head) - 1)]):
        is_wide = len(row.cells) >= shortest and 2 * filled_cells(row.cells) > usual
        below = [each.cells for each in head[later + 1 :]]
        is_table = sum(len(each) > len(row.cells) + 1 for each in below[:5]) < 2
        if later >= place and is_wide and is_table and not _has_better_header(head[later:], length):
            # Rows above data are left out only if they cannot be sparse data themselves.
            if not _is_data(row, head[later + 1 :]) or all(
                len(each.cells) < shortest for each in head[:later]
            ):
                place = later
            break
    while place and _names_more_columns(head[place - 1], head[place]):
        place -= 1
    row = head[place]
    is_data = _is_data(row, head[place + 1 :])
    is_sparse = "" in [cell.strip() for cell in row.cells[1 : max(extent(row.cells), length - 1)]]
    above = f"{count(row.line - 1, 'line')} above the table:{_listed(head[:place])}"
    if place != own_place or is_sparse or (is_data and row.line > 1):
        titles = f"Guess: every file has {above}" if place else ""
        found.set("skip_rows", row.line - 1, titles)
    elif place:
        found.comment = f"Reading leaves out {above}\n"
    return place


def _has_better_header(rows: list[Row], length: int) -> bool:
    """A row that is too long or has gaps is a title, if a complete row of names follows it."""
    is_too_long = extent(rows[0].cells) > length
    above = [each.cells for each in rows[is_too_long:]]
    for place, cells in enumerate(above[:_MOST_DETAILS]):
        below = above[place + 1 :]
        if len({*filter(str.strip, cells)}) >= max(map(filled_cells, above)):
            is_words = not any(re.match(r"[-+]?\d", cell) or layout.is_unit(cell) for cell in cells)
            return (
                is_words and (is_too_long or place > 0) and bool(layout.names_above_values(cells, below[:4]))
            )
    return False


def _names_more_columns(upper: Row, header: Row) -> bool:
    """The upper row is part of the header if it names groups of columns. A title starts at the left."""
    if upper.line != header.line - 1 or any(re.fullmatch(r"[-+.,\d]+", cell) for cell in upper.cells):
        return False
    if upper.cells[0].strip():
        return filled_cells(upper.cells) > 2 and not header.cells[0].strip()
    return filled_cells(upper.cells) > 1


def _joined_names(rows: list[list[str]], width: int) -> list[str]:
    """A merged cell of an upper row has its text in its first column, and stands for the next ones too."""
    *upper, last = ([*row, *[""] * width][:width] for row in rows)
    for row in upper:
        for place in range(1, width):
            if not row[place].strip() and last[place].strip() and last[place - 1].strip():
                row[place] = row[place - 1]
    return distinct_names([" ".join(" ".join(parts).split()) for parts in zip(*upper, last, strict=True)])


def _is_data(row: Row, below: list[Row]) -> bool:
    """A row is data too if a different row starts with the same word, such as the name of a record type."""
    starts_again = any(each.cells[0] == row.cells[0] and each.cells[1:2] != row.cells[1:2] for each in below)
    rows = [each.cells for each in below]
    return layout.looks_like_data(row.cells, rows) or (
        starts_again and bool(row.cells[0].strip()) and not layout.names_above_values(row.cells, rows)
    )


def _settle_header(titles: list[Row], first: Row, below: list[Row], found: Layout) -> list[Row]:
    """Return the first rows of data."""
    rows = [each.cells for each in below]
    if _is_data(first, below):
        found.set(
            "header", False, f"Guess: line {first.line} is data, and no row names the columns: {first}."
        )
        found.comment += "Give the columns your own names."
        return [first, *below]
    extra = 0
    while extra < min(_MOST_HEADER_ROWS, len(rows) - 2) and _is_more_names(
        first, below[extra], rows[extra + 1 :]
    ):
        extra += 1
    if extra:
        names = _joined_names([each.cells for each in (first, *below[:extra])], max(map(len, rows)))
        comment = f"Guess: these rows together name the columns:{_listed([first, *below[:extra]])}"
        comment += f"\nThese come above them:{_listed(titles)}" * bool(titles)
        found.set("skip_rows", below[extra].line - 1, comment)
        found.comment = ""
        found.set("header", False)
        found.codec = replace(found.codec, columns=tuple(map(Column, names)))
    elif 2 * filled_cells(first.cells) < len(
        {n for row in rows for n, cell in enumerate(row) if cell.strip()}
    ):
        raise NoFormat(
            f"line {first.line} leaves most columns without a name, and no later line is clearly the header. "
            "Write a format with `skip_rows` and `columns` by hand."
        )
    elif layout.names_above_values(first.cells, rows):
        found.set("header", True)
    else:
        found.set("header", True, f"Guess: line {first.line} names the columns, and is no data: {first}.")
    return below[extra:]


def _is_more_names(header: Row, row: Row, below: list[list[str]]) -> bool:
    """A word such as "none" in a row of data must not make it a row of names."""
    names = layout.names_above_values(row.cells, below)
    is_new = all(row.cells[n] not in (other[n] for other in below if n < len(other)) for n in names)
    # Statistics offices put a row of short names, such as POP2020, under the long ones.
    are_short_names = len(names) > 2 and not any(re.match(r"[-+]?\d", cell) for cell in row.cells)
    are_units = layout.looks_like_units(row.cells, header.cells, below, row.is_apart)
    return bool(names) and extent(row.cells) > 1 and is_new and (are_short_names or are_units)
