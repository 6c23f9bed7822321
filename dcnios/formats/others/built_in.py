"""The formats that need no file."""

from dcnios.errors import Position
from dcnios.formats.dictionary import Declaration, Member, Record, Simple
from dcnios.formats.format import Format
from dcnios.formats.others.tabled import TabledFormat


def csv_format(separator: str | None, position: Position) -> Format:
    row = Declaration(("Row", "CSV"), Record((), others=Simple.STRING), position)
    return TabledFormat("csv_table.Csv", (row.path, separator), (row,))


_OBJECT = Declaration(("Object", "JSON"), Record((), others=Simple.ANY), Position("json"))
_LINE = Declaration(("Line", "LINES"), Record((Member("TEXT", Simple.STRING),)), Position("lines"))

BUILT_IN: dict[str, Format] = {
    "json": TabledFormat("plain.Json", (_OBJECT.path,), (_OBJECT,)),
    "csv": csv_format(None, Position("csv")),
    "lines": TabledFormat("plain.Lines", (_LINE.path,), (_LINE,)),
}
