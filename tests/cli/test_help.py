"""`--help` lists the commands without importing them."""

import subprocess
import sys
from pathlib import Path

import click

from dcnios.cli.main import cli


def test_it_lists_what_the_commands_say_of_themselves():
    context = click.Context(cli)
    read, imported = context.make_formatter(), context.make_formatter()
    cli.format_commands(context, read)
    click.Group.format_commands(cli, context, imported)
    assert read.getvalue() == imported.getvalue()


def test_it_imports_no_command():
    command = [sys.executable, "-X", "importtime", "-m", "dcnios", "--help"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=True)
    ours = {line.split()[-1] for line in done.stderr.splitlines() if " dcnios" in line}
    assert ours == {"dcnios", "dcnios.cli", "dcnios.cli.main", "dcnios.errors"}
    assert "Deploy the workflow, or update it" in done.stdout
