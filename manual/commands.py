"""This module prints each command from the same text as its --help."""

import inspect
import re
from collections.abc import Iterator

import click

from dcnios.cli.main import cli
from manual.markdown import anchor, code, table

_ROOT = click.Context(cli, info_name="dcnios-cli", help_option_names=[])
_HEADER = ("Option", "Meaning")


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


def command_sections() -> str:
    blocks = []
    for context in commands():
        command = context.command
        usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
        blocks += [f"{'##' if context.parent is _ROOT else '###'} {_name(context)}", f"```text\n{usage}\n```"]
        blocks.append(inspect.cleandoc(command.help or "").replace("*", r"\*"))
        rows = [_row(option) for option in _options(command) if option not in EVERYWHERE]
        for title, options in SHARED.items():
            if set(shared := [*map(_row, options)]) <= set(rows):
                link = f"See [{title}](#{anchor(title)})."
                rows = [
                    *(row for row in rows if row not in shared),
                    (code(*(each.opts[0] for each in options)), link),
                ]
        blocks += [table(_HEADER, rows)] if rows else []
    return "\n\n".join(blocks)


def _name(context: click.Context) -> str:
    return context.command_path.partition(" ")[2]


def _options(command: click.Command) -> list[click.Option]:
    return [each for each in command.params if isinstance(each, click.Option) and not each.hidden]


def _row(option: click.Option) -> tuple[str, str]:
    names, meaning = option.get_help_record(_ROOT) or ("", "")
    if isinstance(option.type, click.Choice) and (choices := re.search(r" \[(.*\|.*)\]", names)):
        names, meaning = names.replace(choices[0], ""), f"{meaning} One of {code(*choices[1].split('|'))}."
    meaning = re.sub(r" *\[(.*)\]$", lambda notes: f" ({notes[1].replace('<', '&lt;')})", meaning)
    return code(names), meaning.replace("*", r"\*")


def option_table(options: list[click.Option]) -> str:
    return table(_HEADER, map(_row, options))


def _options_named(names: str) -> list[click.Option]:
    return [each for each in _options(cli.get_command(_ROOT, "status")) if each.name in names.split()]


EVERYWHERE = [each for each in _options(cli) if each.name != "version"]
SHARED = {
    "Choosing a workflow": _options_named("file environment settings"),
    "Choosing a NiFi": _options_named("endpoint profile user password ca_file"),
}
