"""The keys of an object under `values`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from dcnios.workflow.fields import Field, Number, Raw, Table, Values
from dcnios.workflow.keys import EXTENDS, separator
from dcnios.workflow.model import Kind, Objection

_LIKE_ENRICH = ("url", "password", "driver_tls", "query")
_OF_A_QUERY = (*_LIKE_ENRICH, "timeout", "parameters", "sample")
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
    of_enrich = {field.name: field for field in _enrich(kinds).fields}
    return (
        EXTENDS,
        *_OF_A_FILE,
        *(of_enrich[name] for name in _LIKE_ENRICH),
        replace(of_enrich["timeout"], doc="Seconds to wait for an answer. Then the command fails."),
        Table("parameters", "A value for each of the query's parameters."),
        Table(
            "sample", "Fields that stand in for a server's answer in `validate`, `test`, `pack` and `graph`."
        ),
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
