"""`changeSchedule`, with the original's flags."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

import click

from dcnios.cli.reaching import Reach, reach_options
from dcnios.deploy import finding, scheduling
from dcnios.flow.schedule import Schedule, nifi_cron
from dcnios.workflow import keys


def _through(convert: Callable[[str], Any]) -> Callable[[click.Context, click.Parameter, str | None], Any]:
    def callback(_context: click.Context, _parameter: click.Parameter, text: str | None) -> Any:
        try:
            return None if text is None else convert(text)
        except ValueError as error:
            raise click.BadParameter(str(error)) from None

    return callback


@click.command("changeSchedule")
@reach_options
@click.option("--processGroup", "-pg", "group", required=True, help="An element's or process group's name.")
@click.option("--component", "-c", required=True, help="The processor's name.")
@click.option("--seconds", "-s", callback=_through(keys.SECONDS.convert), help="The pause between two runs.")
@click.option("--cron", callback=_through(nifi_cron), help="Five ordinary fields, or Quartz's six.")
@click.option("--node", type=click.Choice(["ALL", "PRIMARY"], case_sensitive=False))
@click.option("--instances", type=click.IntRange(1, 100), help="How many run at once.")
def change_schedule(
    reach: Reach,
    group: str,
    component: str,
    seconds: Decimal | None,
    cron: str | None,
    node: str | None,
    instances: int | None,
) -> None:
    """Change when a processor runs, until the next apply. Also: cs."""
    schedule = Schedule(seconds, cron, node, instances)
    if schedule == Schedule() or (seconds is not None and cron):
        raise click.UsageError("Give one of --seconds and --cron, or --node or --instances.")
    nifi, identity = reach.nifi, reach.identity
    deployment = finding.find(nifi, finding.read_root(nifi), identity) if identity else None
    path = scheduling.change_schedule(nifi, group, component, schedule, deployment.id if deployment else "")
    changes = {"every {} s": seconds, "at '{}'": cron, "on node {}": node, "{} at a time": instances}
    said = ", ".join(text.format(value) for text, value in changes.items() if value is not None)
    click.echo(f"{component} of '{path}' now runs {said}.")
