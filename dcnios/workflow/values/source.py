"""This module describes what an object under `values` reads, and finds a field in its record."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dcnios.compiler.format import Format
from dcnios.errors import nearest
from dcnios.sidecar.codecs.errors import BadValue
from dcnios.sidecar.types.exact_json import encode
from dcnios.workflow.fields import Values
from dcnios.workflow.macros import NeedsDatabase

HEADER_ADVICE = "If the columns' names are in a later row, give its number as 'header_row'."

_STEP = re.compile(r"(?:\[([0-9]{1,9})\])?(?:\.|\Z)")


@dataclass(frozen=True, repr=False)
class ValueRecord:
    fields: dict[str, Any] | None
    """This is None if there is no record."""
    unknown_field_advice: str | None = None
    """This is set if all records have the same fields.

    Another field is then a mistake, even with a default.
    """

    def text_at(self, path: str) -> str:
        """Return the text of a field, which is empty if there is no such field."""
        value, rest = self.fields, path
        while rest and isinstance(value, dict):
            name, rest, index = _next_step(value, rest)
            if name is None and self.unknown_field_advice is not None and value is self.fields:
                raise ValueError(
                    f"There is no such field.{self.suggestion_for(path)}{self.unknown_field_advice}"
                )
            value = _item(value[name], index) if name is not None else None
        if isinstance(value, BadValue):
            raise value
        if rest or value is None:
            return ""
        if isinstance(value, dict):
            if "" not in value:
                raise ValueError("This is a group of fields. Name one of them after a dot.")
            value = value[""]
        return str(value) if isinstance(value, str) else encode(value)

    def suggestion_for(self, path: str) -> str:
        found = nearest(path, self.fields or ())
        return f" Did you mean '{found}'?" if found and not path.startswith(found) else ""


def with_sole_branch_lifted(fields: dict[str, Any]) -> dict[str, Any]:
    """The fields of a sole branch need not have its name before them."""
    inner = _item(next(iter(fields.values())), 0) if len(fields) == 1 else None
    return with_sole_branch_lifted(inner) | fields if isinstance(inner, dict) else fields


def _next_step(fields: dict[str, Any], path: str) -> tuple[str | None, str, int]:
    """A name may hold dots itself. Its letter case counts only where it tells two apart."""
    steps = {
        name: step
        for name in fields
        if path[: len(name)].lower() == name.lower() and (step := _STEP.match(path, len(name)))
    }
    if not steps:
        return None, "", 0
    name = max(steps, key=lambda name: (len(name), path.startswith(name)))
    if not path.startswith(name) and sum(len(other) == len(name) for other in steps) > 1:
        raise ValueError("Several fields have this name, in other letter case. Write it as one of them does.")
    return name, path[steps[name].end() :], int(steps[name][1] or 0)


def _item(value: Any, index: int) -> Any:
    items = value if isinstance(value, list) else [value]
    return items[index] if index < len(items) else None


@dataclass(frozen=True)
class Source:
    settings: Values = field(repr=False)
    file: Path | None = None
    sort: str = ""
    format: Format | None = None
    """This is set if the object names one of the workflow's `formats`."""


def first_record(source: Source) -> ValueRecord:
    """Each reader is imported here, since most commands need none."""
    settings, file = source.settings, source.file
    if not file:
        from dcnios.workflow.values.query import query_record

        return query_record(settings)
    try:
        from dcnios.workflow.values.readers import format_record, named_format_record

        if source.format:
            return format_record(file, source.format, settings["record"])
        return named_format_record(file, source.sort, settings)
    except OSError as error:
        raise ValueError(f"Cannot read {file}: {error.strerror}.") from None
    except ValueError as error:
        raise ValueError(f"{file.name}: {error}") from None


def is_local_database(settings: Values) -> bool:
    url = settings["url"].value if settings["url"] else ""
    return url.startswith("sqlite:///") and os.path.isfile(url.removeprefix("sqlite:///"))


def sample_of(name: str, path: str, settings: Values) -> ValueRecord:
    columns = settings["query"].columns
    selected = ValueRecord(dict.fromkeys(columns or ()), "" if columns else None)
    try:
        selected.text_at(path)
    except ValueError:
        raise ValueError(
            f"The query of '{name}' has no column '{path}'.{selected.suggestion_for(path)}"
        ) from None
    sample = ValueRecord(settings["sample"] or {})
    if not sample.text_at(path):
        raise NeedsDatabase(
            f"This command asks no database server. Give '{name}' a 'sample' with the field {path}."
        )
    return sample
