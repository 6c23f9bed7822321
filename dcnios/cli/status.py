"""`status`."""

import time
from dataclasses import asdict

import click

from dcnios.cli.common import json_option, print_json, printable, table, workflow_options
from dcnios.cli.deploying import watch_deployment
from dcnios.deploy.live import Watch
from dcnios.deploy.status import ElementStatus, element_statuses, ui_link
from dcnios.kinds import all_kinds
from dcnios.workflow.keys import LOCAL
from dcnios.workflow.load import Request, load_identity

WATCH_SECONDS = 2


@click.command()
@workflow_options()
@click.option("--watch", "repeat", is_flag=True, help="Keep showing it, until Ctrl-C.")
@json_option
def status(request: Request, repeat: bool, as_json: bool) -> None:
    """Show each element's state, messages and latest error."""
    identity = load_identity(request, all_kinds())
    watch = watch_deployment(identity)
    is_local = identity.login["endpoint"] == LOCAL
    ui = f"dcnios-cli local ui --group {watch.id}" if is_local else ui_link(watch.nifi, watch.id)
    _show(watch, ui, as_json, clear=repeat)
    try:
        while repeat:
            time.sleep(WATCH_SECONDS)
            _show(Watch(watch.nifi, watch.id), ui, as_json, clear=True)
    except KeyboardInterrupt:
        pass


def _show(watch: Watch, ui: str, as_json: bool, clear: bool) -> None:
    live, elements = watch.look(), element_statuses(watch)
    unfinished = live.mark.resume is not None
    if as_json:
        listed = [asdict(element) for element in elements]
        print_json(
            {"workflow": live.title, "id": live.id, "ui": ui, "applying": unfinished, "elements": listed}
        )
        return
    rows = [_row(element) for element in elements]
    errors = [printable(f"{element.name}: {element.error}") for element in elements if element.error]
    if any(element.filtered is None for element in elements):
        errors.append("Seeing how many were filtered takes NiFi's 'access counters' policy.")
    if unfinished:
        errors.append("An apply is under way, or was interrupted. If so, run `apply` again.")
    if clear:
        click.clear()
    columns = ("Element", "Kind", "State", "Last 5 min", "Queued", "Retrying", "Parked", "Filtered")
    click.echo("\n\n".join(filter(None, [live.title, table(columns, rows), "\n".join(errors), f"UI: {ui}"])))


def _row(element: ElementStatus) -> tuple[str | int, ...]:
    counts = (element.recent, element.queued, element.retrying, element.parked)
    filtered = "?" if element.filtered is None else element.filtered
    return (element.name, f"{element.kind} {element.role}", element.state, *counts, filtered)
