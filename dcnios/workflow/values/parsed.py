"""The first record of a file that one of our own readers reads. A mistake is a ValueError."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

from dcnios.errors import suggestion
from dcnios.formats.format import Format
from dcnios.formats.generate.batch_sink import BatchSink
from dcnios.formats.generate.reader import reader_source
from dcnios.formats.load import GrammarFormat
from dcnios.formats.others.tabled import TabledFormat
from dcnios.sidecar.others.csv_table import Csv
from dcnios.sidecar.others.exact_json import DECODER
from dcnios.sidecar.others.plain import Json
from dcnios.sidecar.others.streams import Read, lines
from dcnios.sidecar.steps.batches import records_of
from dcnios.sidecar.steps.reading import Gathered
from dcnios.sidecar.verdicts import Park
from dcnios.workflow.values.record import HEADER_ADVICE, Record, hoisted

_USUAL_SEPARATORS = set(",;\t|")
_QUOTED_INPUT = re.compile(r",? found (?!the byte|the end|NaN$|-?Infinity$).*")


def csv_record(path: Path, separator: str | None, header_row: int | None) -> Record:
    try:
        with path.open("rb") as file:
            source = lines(file.read)
            above = sum(1 for _ in islice(source, (header_row or 1) - 1))
            header = ""
            for header in source:
                if header.strip(" \r\n,;\t|"):
                    break
                above += 1
            # Empty lines stand in for those above the header, so that a message names the right line.
            rest = chain(repeat("\n", above), [header], source)
            reader = Csv(("Row",), separator or _separator_in(header))
            first = next(reader.read_lines(_reading(rest)), None)
    except Park as error:
        message = str(error).partition("\n")[0].replace("in a format file", "with 'separator'")
        advice = f" {HEADER_ADVICE}" if "must name the columns" in message else ""
        raise ValueError(message.replace("The first row must", "A row must") + advice) from None
    cells = DECODER.decode(first)["Row"].items() if first else ()
    return Record({name: cell.strip() for name, cell in cells} or None, f" {HEADER_ADVICE}")


def json_record(path: Path) -> Record:
    with _opened(path) as read:
        first = next(iter(Json(("Object",)).read_lines(read)), None)
    return Record(DECODER.decode(first)["Object"] if first else None)


def format_record(path: Path, format: Format, wanted: str | None) -> Record:
    if wanted and wanted not in (types := format.message_types()):
        raise ValueError(f"Its format has no message type '{wanted}'.{suggestion(wanted, types)}")
    with _opened(path) as read:
        for message, branches in _records(format, read):
            if wanted in (None, message):
                return Record(hoisted({message: branches}))
    return Record(None)


def _separator_in(header: str) -> str:
    found = _USUAL_SEPARATORS & set(re.sub('"[^"]*"', "", header))
    if len(found) > 1:
        choices = " and ".join(map(repr, sorted(found)))
        raise ValueError(f"Its header holds {choices}. Say which is the 'separator'. {HEADER_ADVICE}")
    return found.pop() if found else ","


def _reading(source: Iterator[str]) -> Read:
    """One line at a time, so that no later one can be at fault."""
    line = io.BytesIO()

    def read(size: int) -> bytes:
        nonlocal line
        if block := line.read(size):
            return block
        line = io.BytesIO(next(source, "").encode())
        return line.read(size)

    return read


@contextmanager
def _opened(path: Path) -> Iterator[Read]:
    try:
        with path.open("rb") as file:
            yield file.read
    except Park as error:
        raise ValueError(_QUOTED_INPUT.sub(".", str(error).partition("\n")[0])) from None


def _records(format: Format, read: Read) -> Iterator[tuple[str, dict[str, Any]]]:
    """Without the reading ahead that batches need."""
    if isinstance(format, GrammarFormat):
        source = reader_source(format.grammar, sink=BatchSink, runs=False)
    else:
        assert isinstance(format, TabledFormat)
        source = format.batch_reader_source()
    reader: dict[str, Any] = {}
    exec(compile(source, "<generated reader>", "exec"), reader)
    if isinstance(format, TabledFormat):
        for line in reader["_format"].read_lines(read):
            yield from DECODER.decode(line).items()
        return
    reader["Gathered"] = _Singly
    for batch in reader["read_batches"](read):
        yield from records_of(batch)


class _Singly(Gathered):
    def _check(self) -> None:
        self.is_full = self._window is not None
