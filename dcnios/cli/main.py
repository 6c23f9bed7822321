"""This is the entry point. It finds the command, and turns an error into a message and an exit status."""

import ast
import gc
import importlib
import os
import sys
from functools import cache
from pathlib import Path

import click

from dcnios.errors import DcniosError, InvalidFile, suggestion

# Each command maps to "module:function". A module is imported only when one of its commands runs.
COMMANDS = {
    "init": "project:init",
    "import": "importing:import_flow",
    "validate": "project:validate",
    "describe": "describe:describe",
    "test": "testing:run_tests",
    "doctor": "monitor:doctor",
    "plan": "deploy:plan",
    "apply": "deploy:apply",
    "start": "deploy:start",
    "stop": "deploy:stop",
    "run": "run:run",
    "status": "monitor:status",
    "audit": "audit:audit",
    "metrics": "monitor:metrics",
    "failures": "failures:failures",
    "peek": "messages:peek",
    "tap": "messages:tap",
    "replay": "replay:replay",
    "position": "position:position",
    "history": "deploy:history",
    "activate": "deploy:activate",
    "rollback": "deploy:rollback",
    "changeSchedule": "deploy:change_schedule",
    "delete": "deploy:delete",
    "graph": "graph:graph",
    "render": "project:render",
    "pack": "project:pack",
    "schema": "project:schema",
    "format": "format:format_group",
    "dictionary": "dictionary:dictionary",
    "local": "local:local_group",
    "completion": "completion:completion",
}
_ALIASES = {"cs": "changeSchedule"}
_GROUPS = ("failures", "format", "local")
FLAGS = {"-h", "--help", "--version", "--json", "--start", "--drop-data", "--watch", "--all", "--content"}
FLAGS |= {"--follow", "--no-browser", "--no-extensions", "--each", "--table", "--sync", "--retrying"}
FLAGS |= {"--detailed-exitcode", "--no-activate", "--check", "--live", "--no-sync", "--out-of-order"}
FLAGS |= {"--requirements", "--keep-odd-rows"}
FLAGS |= {"--as-test", "--reset", "--keep", "--local", "--adopt", "--force", "-v", "--verbose"}
"""These options take no value."""


def _show_log(context: click.Context, _option: click.Parameter, is_wanted: bool) -> None:
    if is_wanted:
        from dcnios.cli.verbose import show_log

        show_log(context)


_VERBOSE = click.Option(
    ["-v", "--verbose"],
    is_flag=True,
    expose_value=False,
    callback=_show_log,
    help="Show each request to NiFi, and how long each step takes.",
)


def _add_verbose(command: click.Command) -> None:
    if isinstance(command, click.Group):
        for inner in command.commands.values():
            _add_verbose(inner)
    elif _VERBOSE not in command.params:
        command.params.append(_VERBOSE)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        cmd_name = _ALIASES.get(cmd_name, cmd_name)
        if cmd_name not in COMMANDS:
            ctx.fail(f"No such command '{cmd_name}'.{suggestion(cmd_name, COMMANDS)}")
        module, function = COMMANDS[cmd_name].split(":")
        command: click.Command = getattr(importlib.import_module(f"dcnios.cli.{module}"), function)
        _add_verbose(command)
        if ctx.resilient_parsing:
            importlib.import_module("dcnios.cli.completion").offer_values(command)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Read each command's help from its source, since importing them all is several times slower."""
        width = formatter.width - 6 - max(map(len, COMMANDS))
        rows = []
        for name, target in COMMANDS.items():
            module, function = target.split(":")
            summary = click.Command(name, help=_docstrings(module)[function])
            rows.append((name, summary.get_short_help_str(width)))
        with formatter.section("Commands"):
            formatter.write_dl(rows)


@cache
def _docstrings(module: str) -> dict[str, str | None]:
    source = ast.parse(Path(__file__).with_name(f"{module}.py").read_bytes())
    return {each.name: ast.get_docstring(each) for each in source.body if isinstance(each, ast.FunctionDef)}


@click.group(cls=_Commands, params=[_VERBOSE], context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--debug", is_flag=True, help="Show a traceback when something fails.")
@click.version_option(package_name="dcnios")
def cli(debug: bool) -> None:
    """Turn a YAML file into a running Apache NiFi flow.

    Start with `init`, which makes a project. For a command's options, run `dcnios-cli COMMAND --help`.
    """


def main() -> None:
    gc.set_threshold(50_000)  # Importing makes many objects and no garbage.
    arguments = [argument for argument in sys.argv[1:] if argument != "--debug"]
    try:
        cli.main(command_first(arguments), prog_name="dcnios-cli")
    except Exception as error:
        if "--debug" in sys.argv:
            raise
        click.echo(_explain(error), err=True)
        sys.exit(1)


def command_first(arguments: list[str]) -> list[str]:
    """Move the command's words to the front, since the original DCNiOS accepts options before them."""
    words: list[str] = []
    rest = list(arguments)
    index = 0
    while index < len(rest) and (not words or (len(words) == 1 and words[0] in _GROUPS)):
        argument = rest[index]
        if not argument.startswith("-"):
            words.append(rest.pop(index))
        else:
            has_value = "=" in argument or (argument[1:2] != "-" and len(argument) > 2 and argument != "-pg")
            index += 1 if has_value or argument in FLAGS else 2
    if not words and not {"-h", "--help", "--version"} & set(rest):
        return []  # This shows the commands, where click would call the first option unknown.
    return [*words, *rest]


def _explain(error: Exception) -> str:
    if isinstance(error, InvalidFile):
        return str(error)
    if isinstance(error, DcniosError):
        return f"error: {error}"
    if isinstance(error, OSError) and error.filename:
        return f"error: {os.fsdecode(error.filename)}: {error.strerror}"
    return f"internal error ({type(error).__name__}). Run again with --debug and report the traceback."
