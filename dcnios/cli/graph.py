"""The `graph` command draws a workflow, and asks NiFi for its counts only with --live."""

from dataclasses import replace

import click

from dcnios.cli.common import ask_password, load, workflow_options
from dcnios.graph import as_dot, as_mermaid, as_svg, as_text, picture_of
from dcnios.kinds import all_kinds
from dcnios.workflow.load import LoadRequest, load_identity
from dcnios.workflow.model import Workflow

_FORMS = {"text": as_text, "mermaid": as_mermaid, "dot": as_dot, "svg": as_svg}


@click.command()
@workflow_options()
@click.option(
    "--format",
    "form",
    type=click.Choice(list(_FORMS), case_sensitive=False),
    default="text",
    help="How to draw it. Default: text.",
)
@click.option("--live", is_flag=True, help="Add each element's counts, from NiFi.")
def graph(request: LoadRequest, form: str, live: bool) -> None:
    """Draw the workflow as text, Mermaid, DOT or SVG."""
    workflow = load(replace(request, is_offline=True))
    counts = _live_counts(request, workflow) if live else {}
    click.echo(_FORMS[form](picture_of(workflow, counts)))


def _live_counts(request: LoadRequest, workflow: Workflow) -> dict[str, str]:
    from dcnios.deploy import discovery
    from dcnios.deploy.connect import connect
    from dcnios.operate.status import read_statuses

    identity = load_identity(request, all_kinds())
    nifi = connect(identity.login, ask_password)
    counts = {element.name: "not deployed" for element in workflow.elements}
    for status in read_statuses(nifi, [discovery.require(nifi, identity).id]):
        for each in status.elements:
            passed = f"{each.recent_in} in" + ("" if each.recent_out is None else f", {each.recent_out} out")
            queued = [f"{each.queued} queued"] if each.queued else []
            counts[each.name] = ", ".join([passed, *queued, *each.problems])
    return counts
