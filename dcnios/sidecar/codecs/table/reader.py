"""Makes records of a table's rows: it finds the header, checks each row and converts the typed columns."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from operator import itemgetter
from typing import Any, NamedTuple

from dcnios.sidecar.codecs.base import BadRecord, Batch, LocatedBatch, Origin, Reject
from dcnios.sidecar.codecs.errors import BadValue, quoted, visible
from dcnios.sidecar.codecs.table import layout, subtotals
from dcnios.sidecar.codecs.table.batches import record_builder, text_batch
from dcnios.sidecar.codecs.table.columns import Column, TypedCell, cell_type
from dcnios.sidecar.codecs.table.layout import SAMPLE_ROWS, Header, Row, extent, is_blank, repeats_header
from dcnios.sidecar.codecs.table.names import column_named, distinct_names
from dcnios.sidecar.codecs.table.options import TableCodec
from dcnios.sidecar.host.messages import Park

_MOST_SAMPLE_BLOCKS = 16
_SUBTOTAL = "this row looks like a subtotal. Set `skip_totals: true`, or `skip_totals: false` if it is data."
_OTHER_HEADER = (
    "this row has the header's names in another order or letter case, so another table may start here. "
    "Send each table as a file of its own, or set `header: true` if the row is data."
)
_SKIP_LAST = "If this last row is no data, set `skip_last: 1`."


class Block(NamedTuple):
    """These rows follow one another in the input. An empty row or line is an empty list."""

    rows: list[list[str]]
    origin: Callable[[int], Origin]
    """This takes a row's index. It is called for few rows, but perhaps after reading has gone on."""
    errors: Mapping[int, Park]
    """These rows, by their indexes, could not be cut into cells. They hold what could be made out."""

    def part(self, start: int, end: int) -> Block:
        errors = {index - start: error for index, error in self.errors.items() if start <= index < end}
        return Block(self.rows[start:end], lambda index: self.origin(start + index), errors)


def read_table(
    codec: TableCodec, blocks: Iterable[Block], reject: Reject, lazily: bool = False
) -> Iterator[Batch]:
    """Yield the records of a table. The blocks start below the codec's `skip_rows`.

    With `lazily`, rows that need no conversion come as a LazyBatch.
    """
    return _Reader(codec, blocks, reject).batches(lazily)


def locate_header(codec: TableCodec, rows: Sequence[Row]) -> Header | None:
    """Return the header, or else the first row of data, among a table's first rows."""
    first = next((place for place, row in enumerate(rows) if not is_blank(row)), None)
    if first is None or codec.skip_rows is not None or codec.has_header is False:
        return None if first is None else Header(first)
    rows = rows[: first + SAMPLE_ROWS]
    found = layout.find_header(rows)
    if found and codec.columns:
        for place, row in enumerate(rows[found.place :], found.place):
            if all(column_named(column.name, row) for column in codec.columns):
                return Header(place, is_confirmed=True)
    return found


class _Reader:
    def __init__(self, codec: TableCodec, blocks: Iterable[Block], reject: Reject) -> None:
        self._codec = codec
        self._reject = reject
        self._fault: Park | None = None
        self._blocks = self._until_fault(blocks)
        self._header: list[str] = []
        self._rival_line: int | None = None
        self._first_line = self._last_line = 0
        self._rows_before: Sequence[Row] = ()

    def batches(self, lazily: bool) -> Iterator[Batch]:
        sample: list[Block] = []
        for block in islice(self._blocks, _MOST_SAMPLE_BLOCKS):
            sample.append(block)
            if sum(len(each.rows) for each in sample) >= SAMPLE_ROWS:
                break
        if sample:
            data = self._below_header(_joined(sample))
            for block in self._without_last(chain([data], self._blocks)):
                yield from self._records(block, lazily)
                self._rows_before = block.rows
        if self._fault:
            raise self._fault

    def _until_fault(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """Keep a fault back, since the rows that are waiting come before it."""
        try:
            yield from (block for block in blocks if any(self._filled_from_end(block)))
        except Park as fault:
            self._fault = fault

    def _filled_from_end(self, block: Block) -> Iterator[int]:
        """Yield the number of each row that is not padding, counted from 1, starting with the last."""
        return (n for n in range(len(block.rows), 0, -1) if not self._is_padding(block, n - 1))

    def _is_padding(self, block: Block, index: int) -> bool:
        row = block.rows[index]
        if index in block.errors or not is_blank(row):
            return False
        return not row or self._codec.is_padding(block.origin(index))

    def _below_header(self, sample: Block) -> Block:
        codec, rows = self._codec, sample.rows
        found = locate_header(codec, rows) or Header(next(self._filled_from_end(sample)) - 1)
        start = 0 if codec.has_header is False else found.place + 1
        below = [n for n in range(start, len(rows)) if n not in sample.errors and not is_blank(rows[n])]
        self._sample = [rows[n] for n in below]
        self._first_line = (sample.origin(below[0]).line or 0) if below else 0
        if codec.has_header is False:
            width = len(codec.columns) or len(rows[found.place])
            width = max(map(len, rows)) if codec.short_rows and not codec.columns else width
            self._use(distinct_names([column.name for column in codec.columns] or [""] * width), width, width)
            return sample
        if found.place in sample.errors:
            raise sample.errors[found.place]
        self._header = [cell.strip() for cell in rows[found.place]]
        self._rival_line = None if found.rival is None else sample.origin(found.rival).line
        # Many programs end each row with a separator, which makes no column.
        named = extent(self._header)
        has_more = named < len(self._header)
        used = (extent(row) for row in self._sample if has_more and len(row) == len(self._header))
        self._use(distinct_names(self._header), named, max([named, *used, 1]))
        if doubt := self._doubt_about_header():
            raise codec.row_error(sample.origin(found.place), doubt)
        if below and codec.has_header is None:
            is_apart = below[0] > start and below[1:2] == [below[0] + 1]
            if layout.looks_like_units(self._sample[0], self._header, self._sample[1:], is_apart):
                message = f"this row looks like units or a second header. {self._units_advice()}"
                raise codec.row_error(
                    sample.origin(below[0]), f"{message} If it is data, set `header: true`."
                )
        return sample.part(start, len(rows))

    def _use(self, names: list[str], fewest: int, width: int) -> None:
        """A row has at least `fewest` cells, and every record has the first `width` of the names."""
        self._listed = self._codec.listed(names)
        self._names = [self._listed[n].name if n in self._listed else name for n, name in enumerate(names)]
        self._fewest, self._width = fewest, max([width, *(place + 1 for place in self._listed)])
        self._fields = tuple(self._names[: self._width])
        self._typed = {place: column for place, column in self._listed.items() if column.type != "String"}
        self._converts = bool(self._typed or self._codec.null or self._codec.has_typed_cells)
        spellings = layout.spellings(self._header)
        self._doubtful = {"", *spellings, *(f"\ufeff{name}" for name in spellings)}
        codec = self._codec
        self._minds_totals = codec.skip_totals or (codec.skip_totals is None and codec.skip_last != 0)

    def _doubt_about_header(self) -> str | None:
        codec, header = self._codec, self._header[: self._width]
        if codec.has_header is None and not self._listed and layout.looks_like_data(header, self._sample):
            return (
                "this row looks like data, not like the names of columns. If it is data, "
                "set `header: false`, and name the `columns`. If it does name them, set `header: true`."
            )
        if missing := next((each for each in codec.columns if each not in self._listed.values()), None):
            return (
                f"the header lacks {quoted(missing.name)}, which is listed under `columns`. If no row names "
                "the columns, set `header: false`; if a later one does, set `skip_rows`."
            )
        unnamed = header[1:].count("")
        if codec.skip_rows is None and unnamed and (self._rival_line or 2 * unnamed > len(header)):
            return (
                "this row leaves many columns without a name, so it may be a title. "
                "Say with `skip_rows` how many lines come before the header, even if that is 0."
            )
        return None

    def _units_advice(self) -> str:
        line = self._first_line
        return (
            f"If it names the columns, set `skip_rows: {line - 1}`. "
            f"To leave it out, set `skip_rows: {line}` and `header: false`, and name the `columns`."
        )

    def _without_last(self, blocks: Iterator[Block]) -> Iterator[Block]:
        """Hold blocks back until it is known that the last rows are not among them."""
        skipped = self._codec.skip_last
        wanted = skipped or 1
        held: deque[tuple[Block, list[int]]] = deque()
        for block in blocks:
            held.append((block, list(islice(self._filled_from_end(block), wanted))))
            while sum(len(ends) for _, ends in islice(held, 1, None)) >= wanted:
                yield held.popleft()[0]
        tail = _joined([block for block, _ in held])
        ends = [] if self._fault else list(islice(self._filled_from_end(tail), wanted))
        if ends and skipped:
            yield tail.part(0, ends[-1] - 1)
        elif ends and skipped is None:
            last, origin = tail.rows[ends[0] - 1], tail.origin(ends[0] - 1)
            self._last_line = origin.line or 0
            is_settled = self._codec.skip_totals is not None and layout.is_total_row(last)
            above = [row for row in self._sample if row is not last]
            if not is_settled and layout.looks_like_totals(last, above):
                message = "this row looks like totals. Set `skip_last: 1`, or `skip_last: 0` if it is data."
                self._fault = self._codec.row_error(origin, message)
            yield tail.part(0, ends[0] - bool(self._fault))
        else:
            yield tail

    def _records(self, block: Block, lazily: bool) -> Iterator[Batch]:
        rows: Sequence[Sequence[Any]] = block.rows
        places: Sequence[int] = range(len(rows))
        errors = dict(block.errors)
        is_regular = (
            not errors
            and set(map(len, rows)) == {self._width}
            and self._doubtful.isdisjoint(firsts := list(map(str.strip, map(itemgetter(0), rows))))
            and not (self._minds_totals and subtotals.has_label(firsts))
        )
        if lazily and is_regular and not self._converts:
            yield text_batch(self._codec.branch, self._fields, rows, block.origin)
            return
        if not is_regular:
            fitted = {index: row for index in places if (row := self._fitted(block, index, errors))}
            places, rows = list(fitted), list(fitted.values())
        values = self._converted(rows, block, places, errors) if rows and self._converts else rows
        records = record_builder(self._codec.branch, self._fields)(values)
        if not is_regular and self._width < len(self._names):
            self._add_unnamed(records, (block.rows[index] for index in places))
        if not errors:
            if records:
                yield LocatedBatch(records, partial(_origin_at, block, places))
            return
        by_place = dict(zip(places, records))
        start = 0
        for end in [*sorted(errors), len(block.rows)]:
            if good := [index for index in range(start, end) if index in by_place]:
                yield LocatedBatch(map(by_place.__getitem__, good), partial(_origin_at, block, good))
            if end in errors:
                self._reject(BadRecord(errors[end], block.origin(end)))
            start = end + 1

    def _fitted(self, block: Block, index: int, errors: dict[int, Park]) -> list[Any] | None:
        """Return a cell for each column, or None for a row that is left out or bad."""
        row, width = block.rows[index], self._width
        if index in errors:
            return None
        if row and row[0].strip() in self._doubtful:
            if repeats_header(row, names := self._header[: self._fewest]):
                return None
            if self._codec.has_header is None and layout.is_other_header(row, names):
                errors[index] = self._codec.row_error(block.origin(index), _OTHER_HEADER)
                return None
        if self._is_padding(block, index):
            return None
        if self._minds_totals and row and subtotals.has_only_label_and_numbers(row):
            if self._codec.skip_totals and layout.is_total_row(row):
                return None
            upwards = chain(map(block.rows.__getitem__, reversed(range(index))), reversed(self._rows_before))
            if subtotals.is_subtotal(row, self._sample, upwards):
                if not self._codec.skip_totals:
                    errors[index] = self._codec.row_error(block.origin(index), _SUBTOTAL)
                return None
        if len(row) == len(self._names) or (
            width <= len(row) <= len(self._names) + 1 and is_blank(row[width:])
        ):
            return row[:width]
        if len(row) < width and (len(row) >= self._fewest or self._codec.short_rows):
            return [*row, *[None if len(row) < self._fewest else ""] * (width - len(row))]
        advice = "A field that holds the separator needs quotes."
        if len(row) < width:
            advice = "If a row may lack its last fields, set `short_rows: true`."
        elif self._rival_line:
            advice += f" If line {self._rival_line} is the header, set `skip_rows: {self._rival_line - 1}`."
        if not self._header and self._codec.columns:
            advice += " With no header, `columns` lists every column."
        if not self._header and self._codec.skip_rows is None:
            advice += " Leave out titles with `skip_rows`."
        origin = block.origin(index)
        advice += f" {_SKIP_LAST}" if origin.line == self._last_line != self._first_line else ""
        message = f"expected {width} field{'s' * (width > 1)}, found {len(row)}. {advice}"
        errors[index] = self._codec.row_error(origin, message)
        return None

    def _add_unnamed(self, records: Batch, rows: Iterable[list[str]]) -> None:
        """Keep the cells of a last column that has no name, and that was empty in the first rows."""
        for (_, body), row in zip(records, rows):
            further = zip(self._names[self._width :], row[self._width :])
            body[self._codec.branch].update(
                (name, getattr(cell, "value", cell)) for name, cell in further if cell.strip()
            )

    def _converted(
        self, rows: Sequence[Sequence[Any]], block: Block, places: Sequence[int], errors: dict[int, Park]
    ) -> Iterable[Sequence[Any]]:
        codec, typed = self._codec, self._typed
        columns: list[Sequence[Any]] = list(zip(*rows))
        nulls = frozenset(codec.null)
        for place, cells in enumerate(columns):
            if nulls and not nulls.isdisjoint(cells):
                columns[place] = cells = [None if cell in nulls else cell for cell in cells]
            if place in typed:
                columns[place], bad = self._values(typed[place], cells)
                for index, error in bad.items():
                    if places[index] not in errors:
                        origin = block.origin(places[index])
                        errors[places[index]] = self._misfit(origin, typed[place], cells[index], error)
            elif codec.has_typed_cells and place in self._listed:
                columns[place] = [cell if cell is None else str(cell) for cell in cells]
            elif codec.has_typed_cells:
                columns[place] = [cell.value if type(cell) is TypedCell else cell for cell in cells]
        return zip(*columns)

    def _values(self, column: Column, cells: Sequence[Any]) -> tuple[Sequence[Any], dict[int, BadValue]]:
        codec = self._codec
        if codec.null or codec.short_rows:
            cells = [cell or "" for cell in cells]
        of_text, of_typed = codec.cell_type(column), cell_type(Column(column.name, column.type))
        sorts = set(map(type, cells)) if codec.has_typed_cells else {str}
        if len(sorts) == 1 and (quickly := (of_text if str in sorts else of_typed).parse_all(cells)):
            return quickly, {}
        values, bad = [None] * len(cells), {}
        for index, cell in enumerate(cells):
            if cell.strip() and cell.strip() not in codec.null:
                # A sheet stores a date like 20240301 as a number, to which the pattern applies.
                is_typed = type(cell) is TypedCell and not (column.pattern and cell.isdigit())
                try:
                    values[index] = (of_typed if is_typed else of_text).parse(cell)
                except BadValue as error:
                    bad[index] = error
        return values, bad

    def _misfit(self, origin: Origin, column: Column, cell: str, error: BadValue) -> Park:
        advice = error.advice
        if not any(map(str.isdigit, cell)):
            advice = "If that stands for no value, list it under `null`."
            if origin.line == self._first_line and self._header:
                advice += f" Is this a row of units? {self._units_advice()}"
            elif origin.line == self._first_line:
                advice += " If this row names the columns, set `header: true`."
        if origin.line == self._last_line != self._first_line:
            advice += f" {_SKIP_LAST}"
        message = f"expected {error.expected}, found {quoted(cell)}. {advice.strip()}".strip()
        return self._codec.row_error(origin, message, f"field {visible(column.name)}")


def _origin_at(block: Block, places: Sequence[int], index: int) -> Origin:
    return block.origin(places[index])


def _joined(blocks: Sequence[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    rows: list[list[str]] = []
    errors: dict[int, Park] = {}
    starts = []
    for block in blocks:
        starts.append(len(rows))
        errors.update((len(rows) + index, error) for index, error in block.errors.items())
        rows += block.rows

    def origin(index: int) -> Origin:
        start, block = next(pair for pair in zip(starts[::-1], blocks[::-1]) if pair[0] <= index)
        return block.origin(index - start)

    return Block(rows, origin, errors)
