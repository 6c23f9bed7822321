"""This module prints each command from the same text as its --help."""

import inspect
import re
from collections.abc import Iterator

import click

from dcnios.cli.main import cli
from manual.markdown import anchor, code, table

_ROOT = click.Context(cli, info_name="dcnios-cli", help_option_names=[])


def commands(parent: click.Context = _ROOT) -> Iterator[click.Context]:
    """Yield the context of every command, each group before its members."""
    if isinstance(group := parent.command, click.Group):
        for name in group.list_commands(parent):
            if command := group.get_command(parent, name):
                context = click.Context(command, parent, name)
                yield context
                yield from commands(context)


def command_list() -> str:
    rows = (
        (f"[`{each.info_name}`](#{anchor(_name(each))})", each.command.get_short_help_str(200))
        for each in commands()
        if each.parent is _ROOT
    )
    return table(("Command", "What it does"), rows)


def common_options() -> str:
    return _option_table(_common())


def command_sections() -> str:
    common = [_row(option) for option in _common()]
    blocks = []
    for context in commands():
        command = context.command
        usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
        blocks += [f"{'##' if context.parent is _ROOT else '###'} {_name(context)}", f"```text\n{usage}\n```"]
        blocks += map(_paragraph, inspect.cleandoc(command.help or "").split("\n\n"))
        options = [option for option in _options(command) if option not in cli.params]
        if own := [option for option in options if _row(option) not in common]:
            blocks.append(_option_table(own))
        if shared := [option.opts[0] for option in options if option not in own]:
            blocks.append(f"It takes these [common options](#common-options): {code(*shared)}.")
    return "\n\n".join(blocks)


def _common() -> list[click.Option]:
    """Return the options that `start` has, since they only choose a workflow and log in."""
    start = next(each.command for each in commands() if each.info_name == "start")
    return list(dict.fromkeys([*_options(start), *_options(cli)]))


def _name(context: click.Context) -> str:
    return context.command_path.partition(" ")[2]


def _paragraph(text: str) -> str:
    """A paragraph that click does not wrap is a title and some commands."""
    if not text.startswith("\b\n"):
        return text
    return f"```sh\n{inspect.cleandoc(text.removeprefix(chr(8)).lstrip().partition(':')[2])}\n```"


def _options(command: click.Command) -> list[click.Option]:
    return [each for each in command.params if isinstance(each, click.Option) and not each.hidden]


def _row(option: click.Option) -> tuple[str, str]:
    names, meaning = option.get_help_record(_ROOT) or ("", "")
    if isinstance(option.type, click.Choice) and (choices := re.search(r" \[(.*\|.*)\]", names)):
        names, meaning = names.replace(choices[0], ""), f"{meaning} One of {code(*choices[1].split('|'))}."
    return code(names), meaning.replace("*", r"\*")


def _option_table(options: list[click.Option]) -> str:
    return table(("Option", "Meaning"), map(_row, options))
