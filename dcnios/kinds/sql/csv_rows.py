"""Enrich's CSV table, which the CLI reads and the flow carries."""

import io
import os
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cache

from dcnios.errors import suggestion
from dcnios.sidecar.others.csv_table import Csv
from dcnios.sidecar.others.exact_json import DECODER
from dcnios.sidecar.steps.bindings import Row
from dcnios.sidecar.steps.found_rows import column_named
from dcnios.sidecar.steps.listed_rows import can_match
from dcnios.sidecar.verdicts import Park
from dcnios.workflow.model import Objection

LARGEST_KB = 500
"""A process's environment, in which the flow carries it, holds 1 or 2 MB in all."""
_EXAMPLES = {"Date": "2020-08-20", "DateTime": "2020-08-20T14:30:00Z", "Boolean": "true"}


@dataclass(frozen=True)
class CsvFile:
    name: str
    content: bytes


def read_file(path: str) -> CsvFile:
    try:
        with open(path, "rb") as file:
            content = file.read(LARGEST_KB * 1000 + 1)
    except OSError as error:
        raise ValueError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > LARGEST_KB * 1000:
        raise ValueError(f"A table may have up to {LARGEST_KB} KB. Put a larger one in a database.")
    return CsvFile(os.path.basename(path), content)


@cache
def rows_of(file: CsvFile, separator: str | None) -> list[Row]:
    """A mistake is a Park."""
    lines = Csv(("Row",), separator).read_lines(io.BytesIO(file.content).read)
    return [DECODER.decode(line)["Row"] for line in lines]


def check_keys(row: Row, kinds: Mapping[str, str]) -> None:
    """A row that nothing can match would go unnoticed where the lookup is optional."""
    for name, kind in kinds.items():
        if (column := column_named(name, row)) and row[column].strip() and not can_match(row[column], kind):
            example = _EXAMPLES.get(kind, "1234.5")
            raise ValueError(f"{column} = {row[column]!r} can match no {kind}. Write it as in {example}")


def check_table(file: CsvFile, separator: str | None, keys: Collection[str]) -> Iterator[Objection]:
    try:
        rows = rows_of(file, separator)
    except Park as error:
        reason = re.sub(r"Use a format file that says: csv: \{(.*)\}", r"Add the key \1", str(error))
        yield Objection("table", f"{file.name}, {reason.replace('in a format file', 'with separator')}")
        return
    if not rows:
        yield Objection("table", f"{file.name} has no rows below its header.")
        return
    columns = [column for key in keys if (column := column_named(key, rows[0]))]
    for key in keys:
        if not column_named(key, rows[0]):
            advice = f"Its first row must name the columns.{suggestion(key, rows[0])}"
            yield Objection("parameters", f"{file.name} has no column '{key}'. {advice}")
            return
    seen = set()
    for row in rows:
        if (values := tuple(row[column].strip() for column in columns)) in seen:
            shown = ", ".join(f"{column} = {value!r}" for column, value in zip(columns, values, strict=True))
            yield Objection("table", f"{file.name} has more than one row with {shown}.")
            return
        seen.add(values)
