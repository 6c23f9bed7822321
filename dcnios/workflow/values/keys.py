"""The keys of an object under `values`."""

from collections.abc import Iterator, Sequence

from dcnios.workflow.fields import Field, Number, Raw, Table, Values
from dcnios.workflow.keys import EXTENDS, separator
from dcnios.workflow.model import Kind, Objection

_LIKE_ENRICH = ("url", "password", "driver_tls", "query", "timeout")
_OF_A_QUERY = (*_LIKE_ENRICH, "parameters", "sample")
_ONLY_FOR = {"separator": ("csv",), "sheet": ("excel",), "header_row": ("csv", "excel")}


_OF_A_FILE = (
    Raw("file", "The file to read."),
    Field("format", "`csv`, `excel`, `json`, `xml` or a name under `formats`. Else the file's ending says."),
    Field("separator", "Of a CSV file. Else the one in its header.", check=separator),
    Field("sheet", "Of an Excel file. Else the first visible one."),
    Number("header_row", "The row that names the columns. Else the first that is not empty.", minimum=1),
    Field("record", "The XML element, or the format's message type, of which to take the first."),
)


def object_keys(kinds: Sequence[Kind]) -> tuple[Field, ...]:
    return (
        EXTENDS,
        *_OF_A_FILE,
        *(field for field in _enrich(kinds).fields if field.name in _LIKE_ENRICH),
        Table("parameters", "A value for each of the query's parameters."),
        Table("sample", "Fields that stand in for a server's answer in `validate`, `test` and `pack`."),
    )


def check_query(settings: Values, kinds: Sequence[Kind]) -> Iterator[Objection]:
    for field in _OF_A_FILE:
        if settings.mentions(field.name):
            yield Objection(field.name, "This key is for a file, not a query.")
    if not (settings.mentions("url") and settings.mentions("query")):
        yield Objection("url", "Give 'file', or 'url' and 'query'.")
    elif settings["url"] and settings["query"]:
        yield from _enrich(kinds).check({**settings, "table": None})


def check_file(settings: Values, sort: str) -> Iterator[Objection]:
    for key in filter(settings.mentions, _OF_A_QUERY):
        yield Objection(key, "This key is for a query, not a file.")
    for key, sorts in _ONLY_FOR.items():
        if settings.mentions(key) and sort not in sorts:
            yield Objection(key, f"This key is only for the format {' or '.join(sorts)}.")
    if settings.mentions("record") and sort in ("csv", "excel", "json"):
        yield Objection("record", "This key is only for XML, and for a name under 'formats'.")


def _enrich(kinds: Sequence[Kind]) -> Kind:
    """It has the keys of a query, and their checks."""
    return next(kind for kind in kinds if kind.name == "Enrich")
