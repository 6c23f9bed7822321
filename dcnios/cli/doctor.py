"""`doctor`."""

import sys
import textwrap
from dataclasses import asdict

import click

from dcnios.cli.common import ask_password, json_option, load, print_json, printable, workflow_options
from dcnios.deploy.connect import connect
from dcnios.deploy.doctor.examination import examine
from dcnios.deploy.doctor.findings import LACKING, LIMITED, OK
from dcnios.errors import count
from dcnios.workflow.load import Request

_COLOURS = {OK: "green", LIMITED: "yellow", LACKING: "red"}
_INDENT = 9


@click.command()
@workflow_options()
@json_option
def doctor(request: Request, as_json: bool) -> None:
    """Say what NiFi lacks for this file, and what to do about it."""
    workflow = load(request)
    findings = []
    for finding in examine(connect(workflow.identity.login, ask_password), workflow):
        findings.append(finding)
        if not as_json:
            verdict = click.style(finding.verdict.ljust(_INDENT), fg=_COLOURS[finding.verdict])
            remedy = textwrap.indent(f"\n{finding.remedy}", " " * _INDENT).rstrip()
            click.echo(verdict + printable(finding.subject + remedy))
    lacking = sum(finding.verdict == LACKING for finding in findings)
    if as_json:
        print_json({"ready": not lacking, "findings": list(map(asdict, findings))})
    else:
        click.echo(
            f"This NiFi lacks {count(lacking, 'thing')}." if lacking else "This NiFi can run the workflow."
        )
    sys.exit(1 if lacking else 0)
