"""The options that name a workflow, and printing."""

import functools
import json
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from dcnios.kinds import all_kinds
from dcnios.workflow.load import LoadRequest, load_workflow
from dcnios.workflow.model import Workflow
from dcnios.workflow.package.archive import places_of

Command = Callable[..., None]

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def workflow_options(required: bool = True) -> Callable[[Command], Command]:
    """Hands the command a `request`, which is None if no file was given."""

    def decorate(command: Command) -> Command:
        @click.option(
            "-f",
            "--file",
            type=Path,
            required=required,
            metavar="FILE",
            help="The workflow file, or a zip from `pack`.",
        )
        @click.option("-e", "--environment", metavar="NAME", help="One of the file's environments.")
        @click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Set a parameter.")
        @functools.wraps(command)
        def run(file: Path | None, environment: str | None, settings: Sequence[str], **options: Any) -> None:
            if not all(re.match("[^=]+=", setting) for setting in settings):
                raise click.UsageError("--set takes KEY=VALUE.")
            given = dict(setting.split("=", 1) for setting in settings)
            if not file and (environment or settings):
                raise click.UsageError("-e and --set apply to a workflow file. Give it with -f.")
            if not file:
                return command(None, **options)
            with places_of(file) as places:
                return command(LoadRequest(file, environment, given, places=places), **options)

        return run

    return decorate


def load(request: LoadRequest) -> Workflow:
    workflow = load_workflow(request, all_kinds())
    warn(workflow)
    return workflow


def warn(workflow: Workflow) -> None:
    for warning in workflow.warnings:
        tell(str(warning))


def tell(text: str) -> None:
    click.echo(text, err=True)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2, ensure_ascii=False))


def printable(text: str) -> str:
    """Messages come from outside, and must not drive the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text.replace("\r\n", "\n"))


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Plain text whose lines are never cut, so that it can be searched and piped."""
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


def ask_password(prompt: str) -> str | None:
    return str(click.prompt(prompt, hide_input=True, err=True)) if sys.stdin.isatty() else None
