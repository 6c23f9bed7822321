"""The `completion` command prints a shell's script, and this module answers that script's questions."""

import os
import re
from collections.abc import Callable
from functools import partial

import click
from click.shell_completion import CompletionItem, get_completion_class

VARIABLE = "_DCNIOS_CLI_COMPLETE"
"""The shell sets this variable when it asks for completions."""


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print a script for tab completion in your shell.

    It completes commands and element names. For bash, add `eval "$(dcnios-cli completion bash)"` to
    ~/.bashrc.
    """
    script = get_completion_class(shell)
    assert script
    source = script(context.find_root().command, {}, "dcnios-cli", VARIABLE).source()
    # Without -r, bash would drop the backslashes that make a name one word.
    click.echo(source.replace(" read type ", " read -r type "))


def offer_values(command: click.Command) -> None:
    for inner in command.commands.values() if isinstance(command, click.Group) else ():
        offer_values(inner)
    for parameter in command.params:
        if offer := _OFFERS.get(parameter.name or ""):
            parameter.shell_complete = offer  # type: ignore[method-assign, assignment]


def _files(_context: click.Context, begun: str) -> list[CompletionItem]:
    return [CompletionItem(begun, type="file")]


def _elements(context: click.Context, begun: str) -> list[CompletionItem]:
    from dcnios.cli.common import DEFAULT_FILE
    from dcnios.errors import DcniosError
    from dcnios.kinds import all_kinds
    from dcnios.workflow.load import LoadRequest, load_identity
    from dcnios.workflow.package.archive import places_of

    file = context.params.get("file") or DEFAULT_FILE
    path, environment = file.expanduser(), context.params.get("environment")
    try:
        with places_of(path) as places:
            request = LoadRequest(path, environment, is_offline=True, places=places)
            names = load_identity(request, all_kinds()).element_names
    except DcniosError:
        return []
    # The other shells quote a word themselves.
    is_bash = os.environ[VARIABLE].startswith("bash")
    escaped: Callable[[str], str] = partial(re.sub, r"[^\w./-]", r"\\\g<0>") if is_bash else str
    return [CompletionItem(escaped(name)) for name in names if name.startswith(begun)]


_OFFERS = {"file": _files, "elements": _elements, "element": _elements}
