"""What an object under `values` reads, and the reader for it."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from dcnios.formats.format import Format
from dcnios.workflow.fields import Values
from dcnios.workflow.macros import Unasked
from dcnios.workflow.values.record import Record


@dataclass(frozen=True)
class Source:
    settings: Values = field(repr=False)
    file: Path | None = None
    sort: str = ""
    format: Format | None = None
    """For a sort that is a name under `formats`."""


def first_record(source: Source) -> Record:
    """Each reader is imported here, since most commands need none."""
    settings, file = source.settings, source.file
    if not file:
        from dcnios.workflow.values.query import query_record

        return query_record(settings)
    try:
        if source.sort == "excel":
            from dcnios.workflow.values.excel import excel_record

            return excel_record(file, settings["sheet"], settings["header_row"])
        if source.sort == "xml":
            from dcnios.workflow.values.xml_file import xml_record

            return xml_record(file, settings["record"])
        from dcnios.workflow.values.parsed import csv_record, format_record, json_record

        if source.format:
            return format_record(file, source.format, settings["record"])
        if source.sort == "json":
            return json_record(file)
        return csv_record(file, settings["separator"], settings["header_row"])
    except OSError as error:
        raise ValueError(f"Cannot read {file}: {error.strerror}.") from None
    except ValueError as error:
        raise ValueError(f"{file.name}: {error}") from None


def is_at_hand(settings: Values) -> bool:
    url = settings["url"].value if settings["url"] else ""
    return url.startswith("sqlite:///") and os.path.isfile(url.removeprefix("sqlite:///"))


def sample_of(name: str, path: str, settings: Values) -> Record:
    columns = settings["query"].columns
    selected = Record(dict.fromkeys(columns or ()), "" if columns else None)
    try:
        selected.text_at(path)
    except ValueError:
        raise ValueError(f"The query of '{name}' has no column '{path}'.{selected.meant(path)}") from None
    sample = Record(settings["sample"] or {})
    if not sample.text_at(path):
        raise Unasked(
            f"This command asks no database server. Give '{name}' a 'sample' with the field {path}."
        )
    return sample
