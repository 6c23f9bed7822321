"""This module resolves the objects under one file's `values`. Each is read when a macro first asks for it."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from dcnios.compiler.format import Format
from dcnios.compiler.named_formats import NAMED_FORMATS
from dcnios.config.nodes import Node, Pairs, Scalar, fold
from dcnios.errors import suggestion
from dcnios.sidecar.codecs.suffixes import format_of_file
from dcnios.workflow.elements import Inheritance
from dcnios.workflow.fields import Field, Number, Raw, Table, Values, read_fields
from dcnios.workflow.keys import EXTENDS, separator
from dcnios.workflow.macros import MissingValue, Reported
from dcnios.workflow.model import Diagnostic, Kind, Kinds, Role
from dcnios.workflow.reading import LoadContext
from dcnios.workflow.values.source import Source, ValueRecord, first_record, is_local_database, sample_of

_LIKE_ENRICH = ("url", "password", "driver_tls", "query")
_OF_A_QUERY = (*_LIKE_ENRICH, "timeout", "parameters", "sample")
_ONLY_FOR = {"separator": ("csv",), "sheet": ("excel",), "header_row": ("csv", "excel")}


_OF_A_FILE = (
    Raw("file", "The file to read."),
    Field("format", "A built-in format, or a name under `formats`. Default: the file's extension decides."),
    Field("separator", "The separator of a CSV file. Default: the one in its header.", check=separator),
    Field("sheet", "The sheet of an Excel file. Default: the first visible one."),
    Number(
        "header_row", "The row that names the columns. Default: the first row after any titles.", minimum=1
    ),
    Field("record", "An XML element's name, or a message type of the format. The first such record is read."),
)

CONTEXT = "Context"
LONGEST_CHAIN = 5

_DEFAULT = " If that may be, add a default after ':-'."
_OWNER = "An object under 'values'"


def object_keys(kinds: Kinds) -> tuple[Field, ...]:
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


def check_query(settings: Values, kinds: Kinds) -> Iterator[Diagnostic]:
    for field in _OF_A_FILE:
        if settings.mentions(field.name):
            yield Diagnostic(field.name, "This key is for a file, not a query.")
    if not (settings.mentions("url") and settings.mentions("query")):
        yield Diagnostic("url", "Give 'file', or 'url' and 'query'.")
    elif settings["url"] and settings["query"]:
        kind = _enrich(kinds)
        yield from kind.check(kind.settings_type(settings))


def check_file(settings: Values, sort: str) -> Iterator[Diagnostic]:
    for key in filter(settings.mentions, _OF_A_QUERY):
        yield Diagnostic(key, "This key is for a query, not a file.")
    for key, sorts in _ONLY_FOR.items():
        if settings.mentions(key) and sort not in sorts:
            yield Diagnostic(key, f"This key is only for the format {' or '.join(sorts)}.")
    if settings.mentions("record") and sort not in ("", "xml"):
        yield Diagnostic("record", "This key is only for XML, and for a name under 'formats'.")


def _enrich(kinds: Kinds) -> Kind:
    """Return the kind that has the keys of a query, and their checks."""
    kind = kinds.named("Enrich", Role.ALTERATION)
    assert kind
    return kind


class ValueObjects:
    def __init__(
        self, top: Values, load_format: Callable[[Node], Format], kinds: Kinds, reading: LoadContext
    ) -> None:
        self._top = top
        self._load_format = load_format
        self._kinds = kinds
        self._reading = reading
        self._macros = reading.macros
        self._entries = {name.text: (name, node) for name, node in reading.pairs(top["values"], "values")}
        self._sources: dict[str, Source | None] = {}
        self._records: dict[str, ValueRecord | None] = {}
        self._chain: list[str] = []

    def check_keys(self) -> None:
        """Check only the names of the keys, since a shared object that this file does not use must cost it
        nothing.
        """
        keys = [Raw(key.name, "") for key in object_keys(self._kinds)] if self._entries else []
        for name, node in self._entries.values():
            if name.text == CONTEXT or "." in name.text:
                message = f"An object's name has no dot, and '{CONTEXT}' is taken."
                self._reading.report(name.position, name.text, message)
            read_fields(node, keys, self._reading, _OWNER)

    def value(self, key: str, has_default: bool) -> str:
        name, _, path = key.partition(".")
        if name != CONTEXT and name not in self._entries:
            known = suggestion(name, [*self._entries, CONTEXT])
            raise ValueError(f"There is no '{name}' under 'values'.{known}")
        if not path:
            raise ValueError(f"Name a field too, as in ${{value:{name}.Field}}.")
        record = self._record(name, path)
        try:
            text = record.text_at(path)
        except ValueError as error:
            raise ValueError(f"${{value:{key}}}: {error}") from None
        if not (text or has_default):
            reason = "The field is missing or empty." if record.fields else f"'{name}' has no record."
            raise MissingValue(
                f"${{value:{key}}} has no value. {reason}{record.suggestion_for(path) or _DEFAULT}"
            )
        return text

    def file_of(self, key: str) -> Path | None:
        name = key.partition(".")[0]
        source = self._source(name) if name in self._entries else None
        return source.file if source else None

    def _record(self, name: str, path: str) -> ValueRecord:
        if name == CONTEXT:
            return ValueRecord({"Name": None, **self._reading.context}, " It has Name and Environment.")
        if not (source := self._source(name)):
            raise Reported
        if source.file and not os.path.isfile(source.file):
            raise MissingValue(f"'{name}' has no values, since there is no file {source.file}.")
        if not (source.file or self._reading.asks_servers or is_local_database(source.settings)):
            return sample_of(name, path, source.settings)
        if name not in self._records:
            self._records[name] = None
            node = source.settings["file"] or Scalar(source.settings.where("query"), "", True)
            with self._reading.at(node, name):
                self._records[name] = self._read_once(source)
        if not (record := self._records[name]):
            raise Reported
        return record

    def _read_once(self, source: Source) -> ValueRecord:
        settings = source.settings
        parameters = tuple((settings["parameters"] or {}).items())
        rest = (value for key, value in settings.items() if key not in ("parameters", "sample"))
        if (same := (source.file, parameters, *rest)) not in self._reading.records:
            if not (source.file or self._reading.opens_databases):
                raise ValueError("This command opens no database.")
            self._reading.records[same] = first_record(source)
        record: ValueRecord = self._reading.records[same]
        if self._reading.inventory and source.file:
            self._reading.inventory.records.append((source.file, record.fields))
        return record

    def _source(self, name: str) -> Source | None:
        """Return what an object reads, or None after a mistake."""
        if name in self._chain:
            raise ValueError(f"These need each other's values: {' -> '.join([*self._chain, name])}.")
        if name not in self._sources:
            if len(self._chain) == LONGEST_CHAIN:
                raise ValueError(f"Up to {LONGEST_CHAIN} objects may each need a value of the next.")
            self._chain.append(name)
            errors_before = self._reading.errors
            with self._reading.in_value_object(self._macros):
                source = self._read_keys(self._entries[name][1])
            self._sources[name] = source if self._reading.errors == errors_before else None
            self._chain.pop()
        return self._sources[name]

    def _read_keys(self, written: Node) -> Source | None:
        reading, keys = self._reading, object_keys(self._kinds)
        parents = (*reading.pairs(self._top["assets"], "assets"), *self._entries.values())
        if not (node := Inheritance(Pairs(written.position, (), parents), reading).completed(written)):
            return None
        errors_before = reading.errors
        settings = read_fields(node, keys, reading, _OWNER, outward=[key for key in keys if key.secret])
        if reading.errors > errors_before:
            return None
        source = self._file(settings) if settings["file"] else Source(settings)
        if source:
            diagnostics = (
                check_file(settings, source.sort) if source.file else check_query(settings, self._kinds)
            )
            for key, message, severity in diagnostics:
                reading.report(settings.where(key), key, message, severity)
        return source

    def _file(self, settings: Values) -> Source | None:
        reading = self._reading
        formats = {name.text: node for name, node in reading.pairs(self._top["formats"], "formats")}
        with reading.at(settings["file"], "file"):
            file = reading.own_file(settings["file"])
            sort = settings["format"] or format_of_file(file.name) or ""
            if settings["format"] in formats:
                with reading.at(formats[sort], sort):
                    return Source(settings, file, "", self._load_format(formats[sort]))
            elif fold(sort) in NAMED_FORMATS:
                return Source(settings, file, fold(sort))
            else:
                fault = f"There is no format '{sort}'." if sort else "Say which 'format' the file has."
                reading.report(
                    settings.where("format"), "format", fault + suggestion(sort, [*NAMED_FORMATS, *formats])
                )
        return None
