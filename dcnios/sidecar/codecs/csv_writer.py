"""Writes records as the rows of a CSV file."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import reduce
from itertools import chain, compress, count
from operator import iadd, itemgetter
from typing import Any

from dcnios.sidecar.codecs.base import Batch, objects_of
from dcnios.sidecar.codecs.csv_dialect import USUAL_SEPARATORS, Dialect
from dcnios.sidecar.codecs.errors import BadValue
from dcnios.sidecar.codecs.lazy_batch import LazyBatch
from dcnios.sidecar.codecs.table.columns import CellType
from dcnios.sidecar.codecs.table.layout import repeats_header
from dcnios.sidecar.codecs.table.options import TableCodec
from dcnios.sidecar.codecs.text import MAX_RECORD_LENGTH, TOO_LONG, TextEncoder
from dcnios.sidecar.types.exact_json import ValidationError, expected, is_number, number_text, to_text

_FITTING = "a value that fits in a cell"


class CsvWriter:
    """This writes one document. Its first record decides which columns there are."""

    def __init__(self, codec: TableCodec, dialect: Dialect) -> None:
        self._codec = codec
        self._dialect = dialect
        self._encoder = TextEncoder(dialect.encoding)
        self._names: list[str] = []
        # Quotes around the other usual separators let the file be read with no options.
        others = f"\ufeff\x1a{USUAL_SEPARATORS}".replace(codec.decimal_separator, "") if dialect.quote else ""
        special = f"\r\n{dialect.separator}{dialect.quote}{dialect.escape or ''}{others}"
        starts = [*(["(?i:sep=)"] if dialect.quote else []), *map(re.escape, filter(None, [dialect.comment]))]
        self._needs_quotes = re.compile("|^".join([f"[{re.escape(special)}]", *starts])).search
        self._suspect = list(dict.fromkeys(f"{special}={(dialect.comment or '')[:1]}"))
        self._types = {column.name: codec.cell_type(column) for column in codec.columns}
        self._is_plain = not (codec.columns or codec.null) and codec.decimal_separator == "."

    def encode(self, batch: Batch) -> bytes:
        if self._is_plain and isinstance(batch, LazyBatch) and batch.field_names() == self._names:
            names, values = self._names, batch.cells
        else:
            objects = objects_of(batch, self._codec.branch)
            names = self._names or self._columns(list(objects[0]))
            values = self._values(objects, names)
        try:
            lines = self._lines(values, names)
        except _NotACell as error:
            wanted, value = error.args
            (first,) = objects_of(batch[:1], self._codec.branch)
            name = next((name for name, each in first.items() if each is value), "")
            raise expected(wanted, value).inside(name) from None
        if max(map(len, lines)) >= MAX_RECORD_LENGTH:
            raise ValidationError(TOO_LONG)
        encoded = self._encoder.encode("\n".join([*self._header(names), *lines, ""]))
        self._names = names
        return encoded

    def without_records(self) -> bytes:
        names = [column.name for column in self._codec.columns]
        return self._encoder.encode("".join(f"{line}\n" for line in self._header(names)))

    def _columns(self, fields: list[str]) -> list[str]:
        """The listed columns come in their order. If there is a header, any other field keeps its place."""
        columns, listed = self._codec.columns, self._codec.listed(fields)
        if columns and self._codec.has_header is False:
            return [column.name for column in columns]
        in_order = iter(columns)
        names = [next(in_order).name if place in listed else name for place, name in enumerate(fields)]
        names += (column.name for column in in_order)
        if any(not name or name != name.strip() for name in names):
            raise ValidationError("expected field names with no space at either end, and none empty")
        if not names:
            raise ValidationError("it has no fields")
        return names

    def _header(self, names: list[str]) -> list[str]:
        is_wanted = names and not self._names and self._codec.has_header is not False
        return [self._dialect.separator.join(self._quoted(names))] if is_wanted else []

    def _with_all_columns(self, fields: dict[str, Any], names: list[str]) -> dict[str, Any]:
        filled = {**dict.fromkeys(names), **fields}
        if len(filled) > len(names) and self._codec.columns:
            listed = self._codec.listed(list(fields))
            respelt = (listed[n].name if n in listed else name for n, name in enumerate(fields))
            filled = {**dict.fromkeys(names), **dict(zip(respelt, fields.values()))}
        if len(filled) > len(names):
            reason = "the first record has no such field, and so the header has no column. List it"
            reason = "the file has no column for it. List it" if self._codec.columns else reason
            raise ValidationError(f"{reason} under `columns`.", list(filled)[len(names)])
        return filled

    def _values(self, objects: list[dict[str, Any]], names: list[str]) -> list[Any]:
        """Return a value for each column, for one row after another."""
        take = itemgetter(*names) if names[1:] else lambda fields: (fields[names[0]],)
        if set(map(len, objects)) == {len(names)}:
            with suppress(KeyError):
                return reduce(iadd, map(take, objects), [])
        return reduce(iadd, (take(self._with_all_columns(each, names)) for each in objects), [])

    def _lines(self, values: list[Any], names: list[str]) -> list[str]:
        # Most runs of cells need no work on any one cell. They go down or across, whichever is longer.
        width = len(names)
        first, _ = _cells(self._column(values[::width], names[0]))
        rows: Iterable[Sequence[str]]
        if len(first) >= width or not self._is_plain:
            others = (self._column(values[place::width], names[place]) for place in range(1, width))
            rows = zip(*map(self._quoted, chain([first], others)))
        else:
            rows = map(self._quoted, zip(*[iter(values)] * width))
        separator = self._dialect.separator
        lines = list(map(separator.join, rows))
        doubtful = {"", names[0], f"\ufeff{names[0]}"}
        for index in compress(count(), map(doubtful.__contains__, map(str.strip, first))):
            row = zip(values[index * width : (index + 1) * width], names)
            cells, joined = _cells([self._column([value], name)[0] for value, name in row])
            if self._codec.has_header is not False and repeats_header(cells, names):
                raise ValidationError("this row would read as a second header")
            if not joined.strip():
                if not self._dialect.quote:
                    raise ValidationError("a row of empty cells needs a `quote`, or it would be left out")
                lines[index] = separator.join(map(self._protected, cells))
        return lines

    def _column(self, values: list[Any], name: str) -> list[Any]:
        if self._is_plain:
            return values
        if of := self._types.get(name):
            values = of.format_all(values) or [_formatted(of, value) for value in values]
        if (point := self._codec.decimal_separator) != ".":
            values = [number_text(each).replace(".", point) if is_number(each) else each for each in values]
        null = self._codec.null
        return [null[0] if each is None else each for each in values] if null else values

    def _quoted(self, values: Sequence[Any]) -> Sequence[str]:
        cells, joined = _cells(values)
        if "\0" in joined:
            raise _NotACell(_FITTING, next(cell for cell in cells if "\0" in cell))
        found = [char for char in self._suspect if char in joined]
        if not found:
            return cells
        quote = self._dialect.quote
        if quote and found == [self._dialect.separator]:
            return [f"{quote}{cell}{quote}" if found[0] in cell else cell for cell in cells]
        needs_quotes, protected = self._needs_quotes, self._protected
        return [protected(cell) if needs_quotes(cell) else cell for cell in cells]

    def _protected(self, cell: str) -> str:
        quote, escape, separator = self._dialect.quote, self._dialect.escape, self._dialect.separator
        if quote and not escape:
            return quote + cell.replace(quote, 2 * quote) + quote
        if escape and (cell,) == self._codec.null[:1] and separator not in cell:
            return cell  # Other programs know \N only in this spelling.
        if escape and quote:
            return quote + cell.replace(escape, 2 * escape).replace(quote, escape + quote) + quote
        if escape and len(separator) == 1 and not cell.startswith(self._dialect.comment or "\0"):
            return "".join(escape + char if char in f"{escape}{separator}\r\n" else char for char in cell)
        raise _NotACell("a value that needs no `quote`", cell)


class _NotACell(Exception):
    """Its arguments are what was expected, and a value that the file cannot hold."""


def _formatted(of: CellType, value: Any) -> Any:
    try:
        return None if value is None or value == "" else of.format(value)
    except BadValue as error:
        raise _NotACell(error.expected, value) from None


def _cells(values: Sequence[Any]) -> tuple[Sequence[str], str]:
    """Return the text of each value, and all of these joined."""
    if type(values[0]) is str:
        with suppress(TypeError):
            return values, "".join(values)
    types = set(map(type, values))
    if types == {int} or types == {Decimal}:
        cells = [f"{value}" for value in values] if int in types else list(map(to_text, values))
        if "E" not in (joined := "".join(cells)):
            return cells, joined
    cells = [value if type(value) is str else _cell(value) for value in values]
    return cells, "".join(cells)


def _cell(value: Any) -> str:
    if value is None:
        return ""
    if type(value) is bool:
        return "true" if value else "false"
    if isinstance(value, (dict, list)):
        raise _NotACell(_FITTING, value)
    return number_text(value)
