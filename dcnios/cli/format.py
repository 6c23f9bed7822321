"""The `format` commands find or check a format, and read or write with it, without NiFi."""

import gc
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby, islice
from pathlib import Path
from typing import IO, Any

import click

from dcnios.cli.output import table
from dcnios.compiler.format import Format, dictionary_of
from dcnios.compiler.named_formats import NAMED_FORMATS
from dcnios.config import entry_points
from dcnios.errors import DcniosError, InvalidFile, Problem, count
from dcnios.log import timed
from dcnios.sidecar.codecs.base import Read, Write
from dcnios.sidecar.codecs.errors import visible
from dcnios.sidecar.codecs.records import read_records
from dcnios.sidecar.codecs.signatures import naming_other_format
from dcnios.sidecar.host.messages import Park
from dcnios.sidecar.transforms.rejects import Rejects

MOST_SHOWN = 200

_SPOOL_IN_MEMORY = 1 << 20
_PROGRESS_AFTER_BYTES = 4 << 20

_format_argument = click.argument("name", metavar="FORMAT")
_file_argument = click.argument("file", default="-", type=click.Path(allow_dash=True))
sheet_option = click.option(
    "--sheet", help="The sheet to read, if the sample is a workbook. Default: the largest."
)
odd_rows_option = click.option(
    "--keep-odd-rows", is_flag=True, help="Read rows that look like headings or subtotals as records."
)


class _Number(str):
    """A JSON number is kept as text, so that it keeps all of its digits."""


def record_tables(lines: Iterable[bytes]) -> str:
    remaining = iter(lines)
    records = [_titled(line) for line in islice(remaining, MOST_SHOWN)]
    blocks = [
        click.style(visible(title), fg="cyan") + "\n" + _table([fields for _, fields in run])
        for title, run in groupby(records, key=lambda record: record[0])
    ]
    hidden = sum(1 for _ in remaining)
    total = count(len(records) + hidden, "record")
    return "\n\n".join([*blocks, f"{total}; the first {MOST_SHOWN} are shown." if hidden else f"{total}."])


def _titled(line: bytes) -> tuple[str, dict[str, object]]:
    ((title, content),) = json.loads(line, parse_int=_Number, parse_float=_Number).items()
    if isinstance(content, dict) and len(content) == 1:
        ((branch, inner),) = content.items()
        if isinstance(inner, dict):
            title, content = f"{title}.{branch}", inner
    return title, dict(_flattened("", content))


def _flattened(path: str, value: object) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict) and value:
        for name, member in value.items():
            yield from _flattened(f"{path}.{name}" if path else name, member)
    elif isinstance(value, list) and value:
        for index, item in enumerate(value):
            yield from _flattened(f"{path}[{index}]", item)
    elif isinstance(value, str) or value is None:
        yield path, value
    else:
        yield path, json.dumps(value)


def _table(rows: list[dict[str, object]]) -> str:
    names = list(dict.fromkeys(name for row in rows for name in row))
    columns = []
    for name in names:
        values = [row.get(name) for row in rows]
        cells = [visible(name), *("" if value is None else visible(str(value)) for value in values)]
        if all(value is None or isinstance(value, _Number) for value in values):
            width = max(map(len, cells))
            cells = [cell.rjust(width) for cell in cells]
        columns.append(cells)
    header, *body = zip(*columns, strict=True)
    return table(header, body)


@click.group("format")
def format_group() -> None:
    """Infer, check or try a format, without NiFi.

    FORMAT is a grammar, an ASN.1 module (.asn), a YAML format file, or a built-in format: avro, csv,
    excel, json, lines, parquet or xml.
    """


@format_group.command()
@click.argument("sample", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@sheet_option
@odd_rows_option
def infer(sample: Path, sheet: str | None, keep_odd_rows: bool) -> None:
    """Print a format that reads the file SAMPLE.

    The result is a YAML format file or a grammar. It has been tried on the whole sample. Comments mark each
    guess.
    """
    from dcnios.inference.infer import inferred

    with timed("Inferring"), inferred(sample, sheet, keep_odd_rows) as found:
        click.echo(found.text.encode(), nl=False)
    if not sys.stdout.isatty():
        click.echo(f"{found.summary} The format's file name must end in {found.draft.suffix}.", err=True)


@format_group.command()
@_format_argument
def check(name: str) -> None:
    """List every mistake in FORMAT."""
    loaded = _load(name)
    clashes: list[Problem] = []
    dictionary_of([loaded], clashes)
    if clashes:
        raise InvalidFile(clashes)
    message_types = ", ".join(loaded.message_types()) or "none"
    click.echo(f"{name} is valid. Message types: {message_types}.")


@format_group.command()
@_format_argument
@_file_argument
@click.option("--table", "as_table", is_flag=True, help="Show the first records as tables.")
def parse(name: str, file: str, as_table: bool) -> None:
    """Print the records of FILE, or of standard input, as JSON lines.

    If the input has errors, it prints the first ten of them, and no records.
    """
    codec = _load(name).codec("read_json")

    def convert(read: Read, emit: Write) -> None:
        with naming_other_format(read, codec) as watched, Rejects() as rejects:
            rejects.judge().read_json(codec, watched, emit)

    with _converted(file, convert) as records:
        if as_table:
            click.echo(record_tables(records))
        else:
            _print(records)


@format_group.command()
@_format_argument
@_file_argument
@click.option("--each", is_flag=True, help="Make every record a document of its own.")
def write(name: str, file: str, each: bool) -> None:
    """Print the JSON lines of FILE, or of standard input, in FORMAT.

    If any record is bad, nothing is printed.
    """
    codec = _load(name).codec("write")
    if each and not codec.can_be_joined:
        raise click.UsageError(
            "Several documents of this format in a row are not a valid file. Leave out --each."
        )

    def convert(read: Read, emit: Write) -> None:
        if each:
            for document in codec.write_each(read_records(read)):
                emit(document)
        else:
            codec.write_json(read, emit)

    with _converted(file, convert) as output:
        _print(output)


@timed("Reading the format")
def _load(name: str) -> Format:
    if name in NAMED_FORMATS:
        return NAMED_FORMATS[name]
    from dcnios.compiler.load import load_format

    loaded = load_format(Path(name))
    for warning in loaded.warnings:
        click.echo(warning, err=True)
    return loaded


@contextmanager
def _converted(file: str, convert: Callable[[Read, Write], object]) -> Iterator[IO[bytes]]:
    gc.freeze()  # What is loaded stays, and need not be searched for garbage, now or at exit.
    with click.open_file(file, "rb") as source, tempfile.SpooledTemporaryFile(_SPOOL_IN_MEMORY) as spool:
        try:
            with timed("Converting"), _showing_progress(source) as read:
                convert(read, spool.write)
        except Park as error:
            raise DcniosError(str(error) if file == "-" else f"{file}: {error}") from error
        except Exception as error:
            if reason := entry_points.blame(error):
                raise DcniosError(reason) from error
            raise
        spool.seek(0)
        yield spool


@contextmanager
def _showing_progress(source: IO[Any]) -> Iterator[Read]:
    if not sys.stderr.isatty():
        yield source.read
        return
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

    bar = Progress(
        "Reading",
        BarColumn(),
        DownloadColumn(),
        TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
    )
    task = bar.add_task("", total=os.fstat(source.fileno()).st_size or None)

    def read(size: int) -> bytes:
        block: bytes = source.read(size)
        bar.advance(task, len(block))
        if bar.tasks[0].completed > _PROGRESS_AFTER_BYTES:
            bar.start()
        return block

    try:
        yield read
    finally:
        if bar.live.is_started:
            bar.stop()


def _print(output: IO[bytes]) -> None:
    with click.open_file("-", "wb") as stdout:
        shutil.copyfileobj(output, stdout)
        # A closed pipe must show here, where click ends quietly, and not as the interpreter exits.
        stdout.flush()
