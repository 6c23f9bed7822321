"""`graph`."""

from dataclasses import replace

import click

from dcnios.cli.common import ask_password, load, workflow_options
from dcnios.deploy import finding
from dcnios.deploy.connect import connect
from dcnios.deploy.status import ElementStatus, read_statuses
from dcnios.drawing.languages import as_dot, as_mermaid
from dcnios.drawing.picture import picture_of
from dcnios.drawing.svg import as_svg
from dcnios.drawing.text import as_text
from dcnios.kinds import all_kinds
from dcnios.workflow.load import Request, load_identity

_FORMS = {"text": as_text, "mermaid": as_mermaid, "dot": as_dot, "svg": as_svg}


@click.command()
@workflow_options()
@click.option("--format", "form", type=click.Choice(list(_FORMS), case_sensitive=False), default="text")
@click.option("--live", is_flag=True, help="Add each element's counts, from NiFi.")
def graph(request: Request, form: str, live: bool) -> None:
    """Draw the workflow in the terminal, or as Mermaid, DOT or SVG."""
    workflow = load(replace(request, is_offline=True))
    counts = {}
    if live:
        identity = load_identity(request, all_kinds())
        nifi = connect(identity.login, ask_password)
        statuses = read_statuses(nifi, [finding.require(nifi, identity).id])
        counts = {element.name: "not deployed" for element in workflow.elements}
        counts |= {element.name: _counts(element) for status in statuses for element in status.elements}
    click.echo(_FORMS[form](picture_of(workflow, counts)))


def _counts(element: ElementStatus) -> str:
    passed = f"{element.recent_in} in" + ("" if element.recent_out is None else f", {element.recent_out} out")
    return ", ".join([passed, *[f"{element.queued} queued"] * bool(element.queued), *element.problems])
