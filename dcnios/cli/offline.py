"""Commands that need no NiFi."""

import sys
from collections.abc import Sequence

import click

from dcnios.cli.common import json_option, load, print_json, warn, workflow_options
from dcnios.errors import InvalidFile, Problem, count
from dcnios.flow.target import Target
from dcnios.kinds import all_kinds
from dcnios.rehearsal.cases import load_with_cases
from dcnios.workflow.build import build, new_mark
from dcnios.workflow.calls import Plumbing
from dcnios.workflow.load import Request
from dcnios.workflow.schema import workflow_schema


@click.command()
@workflow_options()
@json_option
def validate(request: Request, as_json: bool) -> None:
    """Check a workflow file, without NiFi."""
    if not as_json:
        workflow, _ = load_with_cases(request)
        warn(workflow)
        written = [each for each in workflow.elements if not isinstance(each.kind, Plumbing)]
        sizes = f"{count(len(written), 'element')}, {count(len(workflow.connections), 'connection')}"
        click.echo(f"{request.path} is valid: {sizes}.")
        return
    problems: Sequence[Problem]
    try:
        valid, problems = True, load_with_cases(request)[0].warnings
    except InvalidFile as error:
        valid, problems = False, error.problems
    listed = [
        {**vars(p.position), "severity": p.severity, "key": p.key, "message": p.message} for p in problems
    ]
    print_json({"valid": valid, "problems": listed})
    sys.exit(0 if valid else 1)


@click.command()
@workflow_options()
@click.option("--nifi", type=click.Choice(["1", "2"]), default="2", help="The major version to write for.")
def render(request: Request, nifi: str) -> None:
    """Print the NiFi flow definition, without its secrets."""
    workflow = load(request)
    target = Target((1, 18, 0) if nifi == "1" else (2, 3, 0), python=workflow.python)
    print_json(build(workflow, target, new_mark(workflow.identity)).snapshot())


@click.command()
def schema() -> None:
    """Print the JSON Schema of workflow files, for an editor."""
    print_json(workflow_schema(all_kinds()))
