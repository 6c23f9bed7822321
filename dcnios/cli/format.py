"""`format`: grammars on their own, with no NiFi."""

import shutil
import tempfile
from pathlib import Path

import click

from dcnios.errors import DcniosError
from dcnios.formats.load import Format, compile_reader, load_format
from dcnios.sidecar.verdicts import Park

_SPOOL_IN_MEMORY = 1 << 20

_grammar_argument = click.argument("grammar", type=click.Path(path_type=Path))


@click.group("format")
def format_group() -> None:
    """Check a grammar, or read a file with it. Needs no NiFi."""


@format_group.command()
@_grammar_argument
def check(grammar: Path) -> None:
    """List every mistake in GRAMMAR."""
    message_types = ", ".join(_load(grammar).message_types()) or "none"
    click.echo(f"{grammar} is valid. Message types: {message_types}.")


@format_group.command()
@_grammar_argument
@click.argument("file", default="-", type=click.Path(allow_dash=True))
def parse(grammar: Path, file: str) -> None:
    """Print the records of FILE, or of standard input, as JSON lines.

    If any of the input is bad, nothing is printed.
    """
    read_records = compile_reader(_load(grammar).reader_source())
    with click.open_file(file, "rb") as source, tempfile.SpooledTemporaryFile(_SPOOL_IN_MEMORY) as spool:
        try:
            read_records(source.read, spool.write)
        except Park as error:
            raise DcniosError(str(error) if file == "-" else f"{file}: {error}") from error
        spool.seek(0)
        with click.open_file("-", "wb") as stdout:
            shutil.copyfileobj(spool, stdout)
            # A closed pipe must show here, where click ends quietly, and not as the interpreter exits.
            stdout.flush()


def _load(grammar: Path) -> Format:
    loaded = load_format(grammar)
    for warning in loaded.warnings:
        click.echo(warning, err=True)
    return loaded
