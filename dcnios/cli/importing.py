"""The `import` command, which turns a flow that was built in NiFi into a workflow file and YAML flows."""

import os
from collections.abc import Callable
from pathlib import Path

import click

from dcnios.cli.common import json_option, next_steps
from dcnios.cli.deployments import NifiScope, optional_scope_options
from dcnios.cli.output import print_json, printable
from dcnios.errors import DcniosError, count
from dcnios.flow.custom.export import Export
from dcnios.importing import live
from dcnios.importing.project import WORKFLOW, Project, project_of
from dcnios.workflow.keys import LOCAL


@click.command("import")
@click.argument("source", type=click.Path(dir_okay=False, path_type=Path), required=False)
@click.option("--group", metavar="NAME", help="A group in a running NiFi: its name, its path or its id.")
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="The folder to write.",
)
@optional_scope_options
@json_option
def import_flow(
    reach: Callable[[], NifiScope | None], source: Path | None, group: str | None, output: Path, as_json: bool
) -> None:
    """Turn a flow that was built in NiFi into YAML.

    SOURCE is a JSON flow definition, a Registry snapshot or an XML template. To read from a running NiFi
    instead, give --group and a login.
    """
    if bool(source) == bool(group):
        raise click.UsageError("Give either an exported file, or a running NiFi's group with --group.")
    if source:
        try:
            export, login = Export.read(source), {"endpoint": LOCAL}
        except ValueError as error:
            raise DcniosError(f"{source}: {error}") from None
    elif scope := reach():
        export, login = live.read_group(scope.nifi, live.find_group(scope.nifi, str(group))), _login(scope)
    else:
        raise click.UsageError("Say which NiFi has the group, with --host or --profile.")
    project = project_of(export, login, is_live=not source)
    _write(project, output)
    if as_json:
        needed = [vars(each) for each in project.needed]
        print_json({"files": list(map(str, project.files)), "environment": needed, "notes": project.notes})
    else:
        click.echo(printable(_report(export.flow.name, project, output, bool(group))))


def _login(scope: NifiScope) -> dict[str, str]:
    """Return the keys with which the workflow file reaches the same NiFi. None of them is a secret."""
    if scope.is_local:
        return {"endpoint": LOCAL}
    access = scope.nifi.client.access
    files = {"certificate": access.certificate, "key": access.key, "ca_file": access.ca_file}
    login = {
        "endpoint": access.url,
        "user": access.user,
        **{k: v and os.path.abspath(v) for k, v in files.items()},
    }
    return {key: value for key, value in login.items() if value}


def _write(project: Project, folder: Path) -> None:
    if taken := [str(folder / each) for each in project.files if os.path.lexists(folder / each)]:
        raise DcniosError(f"Nothing was written, since that would replace {taken[0]}. Name another folder.")
    for path, text in project.files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8", newline="\n")


def _report(name: str, project: Project, folder: Path, is_live: bool) -> str:
    files = count(len(project.files) - 1, "flow file")
    lines = [f"Imported '{name}': {project.summary}.", f"Wrote {folder / WORKFLOW} and {files}."]
    if project.needed:
        lines += ["", "No secret was written. Set these environment variables:"]
        lines += (f"  {each.name}: {each.purpose}" for each in project.needed)
    lines += ["", "What differs from the original:", *(f"  {note}" for note in project.notes)]
    return "\n".join([*lines, "", "Next:", next_steps(folder, "doctor", *["plan --adopt"] * is_live)])
