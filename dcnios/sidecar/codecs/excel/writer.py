"""Writes an .xlsx workbook of one sheet, a batch of rows at a time. No cell is ever a formula.

Writing its XML here is much quicker than openpyxl.
"""

from __future__ import annotations

import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from datetime import date, datetime, timedelta, timezone
from functools import lru_cache
from html import escape
from itertools import chain
from typing import Any

from dcnios.sidecar.codecs import schema
from dcnios.sidecar.codecs.base import Batch, EncodeError, Write
from dcnios.sidecar.codecs.excel.xlsx import DIGITS, letters
from dcnios.sidecar.codecs.libraries import Sink
from dcnios.sidecar.codecs.schema import Column, Stored
from dcnios.sidecar.host.messages import Park
from dcnios.sidecar.types.dates import CACHE_ENTRIES, parse_iso
from dcnios.sidecar.types.foreign import NOT_FINITE, record_value

MOST_ROWS = 1 << 20
LONGEST_TEXT = 32_767

_DAY_ZERO = datetime(1899, 12, 30, tzinfo=timezone.utc)
_FIRST_DAY = "1900-03-01"
"""Excel has no earlier dates, apart from two months that it counts wrongly."""
_MILLISECOND_DIGITS = 3
_COMPRESSION_LEVEL = 3
_FORMATS = ("General", "yyyy\\-mm\\-dd", "yyyy\\-mm\\-dd\\ hh:mm:ss", "yyyy\\-mm\\-dd\\ hh:mm:ss.000", "0")
_NUMBER_FORMATS = (*_FORMATS, *("0." + "0" * places for places in range(1, DIGITS + 1)))
_DATE, _SECONDS, _MILLISECONDS, _WHOLE = range(1, len(_FORMATS))
_ESCAPED = "[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)"
_needs_escapes = re.compile("[&<>\x00-\x08\x0b-\x1f\ufffe\uffff]|_x").search

_HEAD = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_LINK_TYPES = f"{_SCHEMAS}/officeDocument/2006/relationships"
_CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_SHEET = "xl/worksheets/sheet1.xml"


def within_row_limit(batches: Iterable[Batch], has_header: bool) -> Iterator[Batch]:
    most, count = MOST_ROWS - has_header, 0
    for batch in batches:
        if (count := count + len(batch)) > most:
            advice = "Put a Split before this Write, or write another format."
            raise Park(f"expected at most {most:,} records, which fill a sheet, found more. {advice}")
        yield batch


def write_workbook(
    root: Column, count: int, stored: Iterable[tuple[int, Stored]], name: str, has_header: bool, write: Write
) -> None:
    columns = list(root.members.values())
    if nested := next((each for each in columns if each.kind in (schema.ARRAY, schema.RECORD)), None):
        raise Park(f"field {nested.name}: a cell cannot hold an object or an array. Flatten it with a Map.")
    widths = "".join(
        f'<col min="{n}" max="{n}" width="{_width(each)}" customWidth="1"/>'
        for n, each in enumerate(columns, 1)
    )
    corner = f"{letters(max(len(columns) - 1, 0))}{max(count + has_header, 1)}"
    with zipfile.ZipFile(Sink(write), "w", zipfile.ZIP_DEFLATED, compresslevel=_COMPRESSION_LEVEL) as archive:
        for part, text in _fixed_parts(name).items():
            with archive.open(part, "w") as file:
                file.write((_HEAD + text).encode())
        with archive.open(_SHEET, "w") as file:
            start = f'{_HEAD}<worksheet {_MAIN}><dimension ref="A1:{corner}"/>'
            file.write(f"{start}{widths and f'<cols>{widths}</cols>'}<sheetData>".encode())
            if has_header:
                file.write(_rows([_texts([each.name], each, 0) for each in columns], 1, 1))
            done = 0
            for size, (_, members) in stored:
                contents = (
                    _contents(each, each.scalars(members.get(each.name), size), done) for each in columns
                )
                file.write(_rows(contents, done + has_header + 1, size))
                done += size
            file.write(b"</sheetData></worksheet>")


def _rows(columns: Iterable[list[str | None]], first: int, size: int) -> bytes:
    numbers = list(map(str, range(first, first + size)))
    pieces = [[f'<row r="{number}">' for number in numbers]]
    for letter, contents in zip(map(letters, range(schema.MOST_COLUMNS)), columns):
        pieces.append([f'<c r="{letter}{n}"{each}</c>' if each else "" for n, each in zip(numbers, contents)])
    return "".join(chain.from_iterable(zip(*pieces, ["</row>"] * size))).encode()


def _contents(column: Column, values: list[Any], done: int) -> list[str | None]:
    """Return each cell from the end of its reference onwards. What Excel would round is written as text."""
    kind, places = column.kind, column.fraction_digits
    if kind == schema.BOOLEAN:
        return [None if value is None else f' t="b"><v>{value:d}</v>' for value in values]
    if kind == schema.DOUBLE:
        return [text and (_text(text) if text in NOT_FINITE else f"><v>{text}</v>") for text in values]
    if kind in (schema.LONG, schema.DECIMAL) and column.significant_digits <= DIGITS:
        style = _WHOLE + min(places, DIGITS)
        return [None if value is None else f' s="{style}"><v>{value}</v>' for value in values]
    if kind in (schema.DATE, schema.LOCAL_TIME, schema.INSTANT) and places <= _MILLISECOND_DIGITS:
        convert: Callable[[str], str] = _day if kind == schema.DATE else _time
        style = _DATE if kind == schema.DATE else _MILLISECONDS if places else _SECONDS
        return [
            text and (f' s="{style}"><v>{convert(text)}</v>' if text >= _FIRST_DAY else _text(text))
            for text in values
        ]
    if kind in (schema.LONG, schema.BYTES):
        values = [None if value is None else str(record_value(value)) for value in values]
    return _texts(values, column, done)


def _texts(values: list[str | None], column: Column, done: int) -> list[str | None]:
    joined = "".join(filter(None, values))
    for number, text in enumerate(values, done + 1) if len(joined) > LONGEST_TEXT // 2 else ():
        if text and len(text) > LONGEST_TEXT // 2 and len(text.encode("utf-16-le")) > 2 * LONGEST_TEXT:
            raise EncodeError(number, column.name, f"a cell holds at most {LONGEST_TEXT:,} characters")
    if _needs_escapes(joined):
        values = [text and _escaped(text) for text in values]
    return [text and _text(text) for text in values]


def _text(escaped: str) -> str:
    return f' t="inlineStr"><is><t xml:space="preserve">{escaped}</t></is>'


def _escaped(text: str) -> str:
    return re.sub(_ESCAPED, lambda found: f"_x{ord(found[0]):04X}_", escape(text, quote=False))


@lru_cache(CACHE_ENTRIES)
def _day(text: str) -> str:
    return str((date.fromisoformat(text) - _DAY_ZERO.date()).days)


def _time(text: str) -> str:
    return repr((parse_iso(text) - _DAY_ZERO) / timedelta(days=1))


def _width(column: Column) -> int:
    """A number or date in a column that is too narrow is shown as ####."""
    is_time = column.kind in (schema.LOCAL_TIME, schema.INSTANT)
    needed = (
        22 if is_time or column.kind == schema.STRING else column.whole_digits + column.fraction_digits + 2
    )
    return min(max(needed, len(column.name), 10) + 2, 60)


def _links(*targets: tuple[str, str]) -> str:
    links = (
        f'<Relationship Id="rId{n}" Type="{_LINK_TYPES}/{kind}" Target="{target}"/>'
        for n, (kind, target) in enumerate(targets, 1)
    )
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{"".join(links)}</Relationships>'


def _fixed_parts(name: str) -> dict[str, str]:
    types = {"xl/workbook.xml": "sheet.main", _SHEET: "worksheet", "xl/styles.xml": "styles"}
    overrides = (
        f'<Override PartName="/{p}" ContentType="{_CONTENT_TYPE}.{t}+xml"/>' for p, t in types.items()
    )
    # A workbook numbers its own formats from 164.
    numbered = list(enumerate(_NUMBER_FORMATS[1:], 164))
    plain = 'fontId="0" fillId="0" borderId="0"'
    return {
        "[Content_Types].xml": (
            f'<Types xmlns="{_SCHEMAS}/package/2006/content-types"><Default Extension="rels" '
            'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
            f'<Default Extension="xml" ContentType="application/xml"/>{"".join(overrides)}</Types>'
        ),
        "_rels/.rels": _links(("officeDocument", "xl/workbook.xml")),
        "xl/workbook.xml": (
            f'<workbook {_MAIN} xmlns:r="{_LINK_TYPES}"><sheets>'
            f'<sheet name="{escape(name)}" sheetId="1" r:id="rId1"/></sheets></workbook>'
        ),
        "xl/_rels/workbook.xml.rels": _links(
            ("worksheet", "worksheets/sheet1.xml"), ("styles", "styles.xml")
        ),
        "xl/styles.xml": (
            f'<styleSheet {_MAIN}><numFmts count="{len(numbered)}">'
            + "".join(f'<numFmt numFmtId="{n}" formatCode="{code}"/>' for n, code in numbered)
            + '</numFmts><fonts count="1"><font><sz val="11"/><name val="Calibri"/></font></fonts>'
            '<fills count="2"><fill><patternFill patternType="none"/></fill>'
            '<fill><patternFill patternType="gray125"/></fill></fills>'
            '<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>'
            f'<cellStyleXfs count="1"><xf numFmtId="0" {plain}/></cellStyleXfs>'
            f'<cellXfs count="{len(_NUMBER_FORMATS)}"><xf numFmtId="0" {plain} xfId="0"/>'
            + "".join(f'<xf numFmtId="{n}" {plain} xfId="0" applyNumberFormat="1"/>' for n, _ in numbered)
            + '</cellXfs><cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>'
            "</styleSheet>"
        ),
    }
