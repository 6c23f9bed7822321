"""`init`."""

import json
import os
import re
import shlex
from pathlib import Path

import click

from dcnios.errors import DcniosError
from dcnios.flow.template import FOLDER
from dcnios.kinds import all_kinds
from dcnios.workflow.schema import workflow_schema

_PROJECTS = FOLDER / "projects"
_WORKFLOW, _SCHEMA = "workflow.yaml", "workflow.schema.json"


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
@click.option(
    "--template",
    type=click.Choice(sorted(path.name for path in _PROJECTS.iterdir()), case_sensitive=False),
    default="files",
    show_default=True,
)
def init(folder: Path, template: str) -> None:
    """Make a working project to start from, with a test."""
    files = {path.name: path.read_text(encoding="utf-8") for path in sorted((_PROJECTS / template).iterdir())}
    name = re.sub(r"\W+", "-", os.path.basename(os.path.abspath(folder)))[:100].strip("-") or template
    start = f"# yaml-language-server: $schema={_SCHEMA}\n"
    files[_WORKFLOW] = start + files[_WORKFLOW].replace(f"name: {template}\n", f"name: {name}\n", 1)
    files[_SCHEMA] = json.dumps(workflow_schema(all_kinds()), indent=2) + "\n"
    if taken := [str(folder / each) for each in files if os.path.lexists(folder / each)]:
        raise DcniosError(
            f"Nothing was written, since that would replace {', '.join(taken)}. Name another folder."
        )
    if not os.path.lexists(folder / ".gitignore"):
        files[".gitignore"] = "/data/\n"
    folder.mkdir(parents=True, exist_ok=True)
    for file, text in files.items():
        (folder / file).write_text(text, encoding="utf-8")
    option = f"-f {shlex.quote(str(folder / _WORKFLOW))}"
    click.echo(f"Wrote {', '.join(files)} in {folder}. Next:")
    click.echo(
        "\n".join(
            f"  dcnios-cli {each}" for each in (f"test {option}", "local up", f"apply --start {option}")
        )
    )
