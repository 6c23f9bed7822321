"""This module has the command `position`."""

import click

from dcnios.cli.common import json_option, workflow_options
from dcnios.cli.deploy import watch_deployment
from dcnios.cli.output import notify, print_json, table
from dcnios.deploy.lock import locked
from dcnios.deploy.state import Watch
from dcnios.kinds import all_kinds
from dcnios.operate.positions import keep_position, positioned_groups, shown_position, start_from
from dcnios.workflow.load import LoadRequest, load_identity


@click.command()
@workflow_options()
@click.argument("source", required=False)
@click.option("--from", "start", metavar="VALUE", help="Continue from this value of the cursor.")
@click.option("--reset", is_flag=True, help="Forget the position, as if the source were new.")
@click.option("--keep", is_flag=True, help="Keep the position, although the query or URL has changed.")
@json_option
def position(
    request: LoadRequest, source: str | None, start: str | None, reset: bool, keep: bool, as_json: bool
) -> None:
    """Show or change how far a source has read."""
    changes = (start is not None) + reset + keep
    if changes > 1:
        raise click.UsageError("Give only one of --from, --reset and --keep.")
    if changes and not source:
        raise click.UsageError("Name the source whose position should change.")
    identity = load_identity(request, all_kinds())
    watch = watch_deployment(identity)
    if changes:
        with locked(watch.nifi, identity, notify):
            watch = Watch(watch.nifi, watch.id)
            (group,) = positioned_groups(watch.look(), source)
            notify(f"The position was: {shown_position(watch.nifi, group)}")
            if keep:
                keep_position(watch, group)
            else:
                start_from(watch, group, start)
    groups = positioned_groups(watch.latest, source)
    rows = [(each.name, each.mark.kind, shown_position(watch.nifi, each)) for each in groups]
    if as_json:
        print_json([dict(zip(("name", "kind", "position"), row, strict=True)) for row in rows])
    else:
        click.echo(table(("Source", "Kind", "Position"), rows) if rows else "No source keeps a position.")
