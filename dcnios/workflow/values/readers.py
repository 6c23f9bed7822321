"""This module reads the first record of a file with one of the sidecar's codecs.

A mistake is a ValueError.
"""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

from dcnios.compiler.format import Format
from dcnios.errors import suggestion
from dcnios.sidecar.codecs import csv, json
from dcnios.sidecar.codecs.base import Read
from dcnios.sidecar.codecs.text import MAX_RECORD_LENGTH, text_stream
from dcnios.sidecar.host.messages import Park
from dcnios.workflow.values.source import HEADER_ADVICE, ValueRecord, with_sole_branch_lifted

_QUOTED_INPUT = re.compile(r",? found (?!the byte|the end|NaN$|-?Infinity$).*")


def csv_record(path: Path, separator: str | None, header_row: int | None) -> ValueRecord:
    try:
        with path.open("rb") as file:
            stream = text_stream(file.read)
            source = iter(lambda: stream.readline(MAX_RECORD_LENGTH + 1), "")
            above = sum(1 for _ in islice(source, (header_row or 1) - 1))
            header = ""
            for header in source:
                if header.strip(" \r\n,;\t|"):
                    break
                above += 1
            # Empty lines replace those above the header, so that a message names the right line.
            start = "\n" * above + header + stream.read(2 * MAX_RECORD_LENGTH)
            codec = csv.CsvCodec(separator or _separator_in(header))
            first = next(codec.read(io.BytesIO(start.encode(errors="surrogateescape")).read), None)
    except Park as error:
        message = str(error).partition("\n")[0].replace("in a format file", "with 'separator'")
        advice = f" {HEADER_ADVICE}" if isinstance(error, csv.BadHeader) else ""
        raise ValueError(message.replace("The first row must", "A row must") + advice) from None
    cells = first[0][1][csv.BRANCH].items() if first else ()
    return ValueRecord({name: cell.strip() for name, cell in cells} or None, f" {HEADER_ADVICE}")


def json_record(path: Path) -> ValueRecord:
    with _opened(path) as read:
        first = next(json.JsonCodec().read(read), None)
    return ValueRecord(first[0][1][json.BRANCH] if first else None)


def format_record(path: Path, format: Format, wanted: str | None) -> ValueRecord:
    if wanted and wanted not in (types := format.message_types()):
        raise ValueError(f"Its format has no message type '{wanted}'.{suggestion(wanted, types)}")
    with _opened(path) as read:
        for message, branches in chain.from_iterable(format.codec("read").read(read)):
            if wanted in (None, message):
                return ValueRecord(with_sole_branch_lifted({message: branches}))
    return ValueRecord(None)


def _separator_in(header: str) -> str:
    found = set(csv.USUAL_SEPARATORS) & set(re.sub('"[^"]*"', "", header))
    if len(found) > 1:
        choices = " and ".join(map(repr, sorted(found)))
        raise ValueError(f"Its header holds {choices}. Say which is the 'separator'. {HEADER_ADVICE}")
    return found.pop() if found else ","


@contextmanager
def _opened(path: Path) -> Iterator[Read]:
    try:
        with path.open("rb") as file:
            yield file.read
    except Park as error:
        raise ValueError(_QUOTED_INPUT.sub(".", str(error).partition("\n")[0])) from None
