"""Most commands share these options and helpers, which name a workflow and load it."""

import atexit
import functools
import gc
import re
import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from dcnios.cli.output import notify
from dcnios.kinds import all_kinds
from dcnios.log import timed
from dcnios.workflow.load import LoadRequest, load_workflow
from dcnios.workflow.model import Workflow
from dcnios.workflow.package.archive import places_of

Command = Callable[..., None]

atexit.register(gc.freeze)  # Searching all that was loaded for garbage would delay the exit.

DEFAULT_FILE = Path("workflow.yaml")

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def workflow_options(
    required: bool = True, takes_default: Callable[[Mapping[str, Any]], bool] = lambda _: True
) -> Callable[[Command], Command]:
    """Add -f, -e and --set. The command gets a `request`.

    If a file is not `required`, that is None unless -f gives one, or `takes_default` accepts the command's
    other options and the default file exists.
    """

    def decorate(command: Command) -> Command:
        @click.option(
            "-f",
            "--file",
            type=Path,
            metavar="FILE",
            help=f"The workflow file, or a zip from `pack`. Default: {DEFAULT_FILE}.",
        )
        @click.option("-e", "--environment", metavar="NAME", help="Use the parameters of this environment.")
        @click.option(
            "--set", "settings", multiple=True, metavar="KEY=VALUE", help="Set a parameter. May be repeated."
        )
        @functools.wraps(command)
        def run(file: Path | None, environment: str | None, settings: Sequence[str], **options: Any) -> None:
            if not all(re.match("[^=]+=", setting) for setting in settings):
                raise click.UsageError("--set takes KEY=VALUE.")
            given = dict(setting.split("=", 1) for setting in settings)
            if not file and (environment or settings or takes_default(options)) and DEFAULT_FILE.exists():
                file = DEFAULT_FILE
            if not file and required:
                raise click.UsageError(f"This folder has no {DEFAULT_FILE}. Give the workflow file with -f.")
            if not file and (environment or settings):
                raise click.UsageError("-e and --set apply to a workflow file. Give it with -f.")
            if not file:
                return command(None, **options)
            with places_of(file) as places:
                return command(LoadRequest(file, environment, given, places=places), **options)

        return run

    return decorate


@timed("Reading the workflow")
def load(request: LoadRequest) -> Workflow:
    workflow = load_workflow(request, all_kinds())
    warn(workflow)
    return workflow


def next_steps(folder: Path, *commands: str) -> str:
    """Return the lines to type next, for a project that has just been written to this folder."""
    way_there = [] if folder.samefile(".") else [f"cd {shlex.quote(str(folder))}"]
    return "\n".join(f"  {line}" for line in (*way_there, *(f"dcnios-cli {each}" for each in commands)))


def warn(workflow: Workflow) -> None:
    for warning in workflow.warnings:
        notify(str(warning))


def ask_password(prompt: str) -> str | None:
    return str(click.prompt(prompt, hide_input=True, err=True)) if sys.stdin.isatty() else None
