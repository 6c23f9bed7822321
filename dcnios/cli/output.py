"""These helpers print for the commands. They import no workflow code, so that `format` starts quickly."""

import json
import re
from collections.abc import Iterable, Sequence

import click


def notify(text: str) -> None:
    click.echo(text, err=True)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2, ensure_ascii=False))


def printable(text: str) -> str:
    """Replace control characters, so that text from outside cannot control the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text.replace("\r\n", "\n"))


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return plain text whose lines are never cut, so that it can be searched and piped."""
    from rich.cells import cell_len

    body = list(rows)
    cells = [list(columns), *([printable(str(value)).partition("\n")[0] for value in row] for row in body)]
    for index in range(len(columns)):
        width = max(cell_len(row[index]) for row in cells)
        is_number = bool(body) and isinstance(body[0][index], int)
        for row in cells:
            padding = " " * (width - cell_len(row[index]))
            row[index] = padding + row[index] if is_number else row[index] + padding
    lines = ["  ".join(row).rstrip() for row in cells]
    return "\n".join([click.style(lines[0], bold=True), *lines[1:]])
