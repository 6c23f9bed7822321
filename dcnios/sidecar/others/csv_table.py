"""The built-in format `csv`: a header row, and then a record for each row."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice
from json.encoder import encode_basestring
from typing import Any

from dcnios.sidecar.others.branches import Path, frame, own_or_only_branch, within_limit, write_each
from dcnios.sidecar.others.exact_json import Misfit, dump, expected
from dcnios.sidecar.others.streams import MAX_RECORD_LENGTH, TOO_LONG, Read, Write, line_error, lines
from dcnios.sidecar.records.errors import BadInput, quoted, visible

_USUAL_SEPARATORS = ",;\t|"
_FIRST_ROW = "The first row must name the columns"


class _Rows:
    """Rows that hold something, and the place of the latest."""

    def __init__(self, read: Read, separator: str) -> None:
        self._read = read
        self._separator = separator
        self._number = 0
        self._length = 0
        self.first_line = ""

    def __iter__(self) -> Iterator[list[str]]:
        csv.field_size_limit(MAX_RECORD_LENGTH + 1)
        source = self._lines()
        try:
            yield from islice(self._rows(source, skip_spaces=True), 1)
            is_spaced = f"{self._separator} " in self.unquoted_line()
            yield from self._rows(source, skip_spaces=is_spaced)
        except csv.Error as error:
            if "end of data" in str(error):
                raise self.error("a quote in this row is never closed") from None
            raise self.error(
                f"expected {quoted(self._separator)} after a closing quote. Double a quote that is inside "
                "quotes; if the file has another separator, name it in a format file."
            ) from None

    def error(self, message: str) -> BadInput:
        return line_error(self._number, self.first_line, 0, message)

    def unquoted_line(self) -> str:
        return re.sub('"[^"]*"?', "x", self.first_line).rstrip(" \r\n")

    def _rows(self, source: Iterator[str], skip_spaces: bool) -> Iterator[list[str]]:
        skip_spaces &= self._separator != " "
        for row in csv.reader(source, delimiter=self._separator, strict=True, skipinitialspace=skip_spaces):
            self._length = 0
            # A spreadsheet pads with rows of bare separators. Quotes say that an empty field is meant.
            if "".join(row).strip() or '"' in self.first_line:
                yield row

    def _lines(self) -> Iterator[str]:
        for number, line in enumerate(lines(self._read), 1):
            if not self._length:
                self._number, self.first_line = number, line
            self._length += len(line)
            if self._length > MAX_RECORD_LENGTH:
                raise self.error(f"{TOO_LONG}. Is a quote never closed?")
            yield line


class Csv:
    def __init__(self, path: Path, separator: str | None) -> None:
        """With no `separator` it is a comma, and a header that seems to use another is refused."""
        self._path = path
        self._separator = separator or ","
        self._is_assumed = separator is None
        self._needs_quotes = re.compile(
            f'(?i)^sep=|["\r\n\ufeff{re.escape(_USUAL_SEPARATORS + self._separator)}]'
        ).search

    def read_lines(self, read: Read) -> Iterator[str]:
        return self._records(_Rows(read, self._separator))

    def write_records(self, read: Read, write: Write, each: bool = False) -> int:
        columns: dict[str, None] = {}

        def encode(record: dict[str, Any]) -> bytes:
            fields = own_or_only_branch(record, self._path)
            if not isinstance(fields, dict):
                raise expected("a branch with fields", fields)
            header = ""
            if each or not columns:
                columns.clear()
                columns.update(dict.fromkeys(fields))
                if any(not name or name != name.strip() for name in columns):
                    raise Misfit("expected field names with no space at either end, and none empty")
                header = self._row(columns)
            for name in fields:
                if name not in columns:
                    raise Misfit("the first record has no such field, and so the header has no column", name)
            cells = [_cell(name, fields.get(name)) for name in columns]
            if not cells or (len(cells) > 1 and [cell.strip() for cell in cells] == list(columns)):
                raise Misfit("this row would read as a second header" if cells else "it has no fields")
            return (header + self._row(cells)).encode()

        return write_each(read, write, encode)

    def _records(self, rows: _Rows) -> Iterator[str]:
        remaining = iter(rows)
        header = next(remaining, None)
        if header is None:
            return
        names = self._names(header, rows)
        keys = [encode_basestring(name) + ":" for name in names]
        before, after = frame(self._path)
        for row in remaining:
            if len(row) < len(keys) or "".join(row[len(keys) :]).strip() or len(row) > len(header) + 1:
                raise rows.error(
                    f"expected as many fields as the header has, {len(keys)}, found {len(row)}. "
                    f"{_FIRST_ROW}, and a field that holds {quoted(self._separator)} needs quotes."
                )
            if [cell.strip() for cell in row[: len(names)]] == names and len(names) > 1:
                raise rows.error("this row repeats the header. Remove it, or send each table on its own.")
            fields = ",".join([key + encode_basestring(cell) for key, cell in zip(keys, row)])
            yield f"{before}{{{fields}}}{after}"

    def _names(self, header: list[str], rows: _Rows) -> list[str]:
        if rows.first_line.lower().startswith("sep="):
            raise rows.error(f'{_FIRST_ROW}. Remove the "sep=" line.')
        likeliest = max(_USUAL_SEPARATORS, key=rows.unquoted_line().count)
        if self._is_assumed and likeliest != ",":
            raise rows.error(
                f"expected commas between the columns, found {quoted(likeliest)}. "
                f'Use a format file that says: csv: {{separator: "{visible(likeliest)}"}}'
            )
        names = [name.strip() for name in header]
        while len(names) > 1 and not names[-1]:
            names.pop()
        if "" in names:
            raise rows.error(f"column {names.index('') + 1} has no name. {_FIRST_ROW}.")
        ((name, times),) = Counter(names).most_common(1)
        if times > 1:
            raise rows.error(f"{times} columns have the name {quoted(name)}. {_FIRST_ROW}, each differently.")
        return names

    def _row(self, cells: Collection[str]) -> str:
        is_blank = not "".join(cells).strip()
        fields = (
            '"' + cell.replace('"', '""') + '"' if is_blank or self._needs_quotes(cell) else cell
            for cell in cells
        )
        return within_limit(self._separator.join(fields) + "\n")


def _cell(name: str, value: object) -> str:
    if isinstance(value, (dict, list)) or (isinstance(value, str) and "\0" in value):
        raise expected("a value that fits in a cell", value).inside(name)
    if value is None:
        return ""
    return value if isinstance(value, str) else dump(value)
