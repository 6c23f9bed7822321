"""The formats that need no file."""

from dcnios.errors import Position
from dcnios.formats.dictionary import Declaration, Member, Record, Simple
from dcnios.formats.format import CodecFormat, Format
from dcnios.sidecar.codecs import csv, json, lines


def csv_format(separator: str | None, position: Position) -> Format:
    row = Declaration((csv.MESSAGE, csv.BRANCH), Record((), others=Simple.STRING), position)
    return CodecFormat(csv.CsvCodec(separator), f"csv{separator or ''}", (row,))


_OBJECT = Declaration((json.MESSAGE, json.BRANCH), Record((), others=Simple.ANY), Position("json"))
_TEXT = Record((Member(lines.FIELD, Simple.STRING),))
_LINE = Declaration((lines.MESSAGE, lines.BRANCH), _TEXT, Position("lines"))

BUILT_IN: dict[str, Format] = {
    "json": CodecFormat(json.JsonCodec(), "json", (_OBJECT,)),
    "csv": csv_format(None, Position("csv")),
    "lines": CodecFormat(lines.LinesCodec(), "lines", (_LINE,)),
}
