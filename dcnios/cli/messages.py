"""The commands `peek` and `tap` show the messages that wait at an element, and those that pass it."""

import signal
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import click

from dcnios.cli.audit import moment
from dcnios.cli.common import json_option, workflow_options
from dcnios.cli.deploy import watch_deployment
from dcnios.cli.message_view import as_fields, as_text
from dcnios.cli.output import notify, printable
from dcnios.deploy.apply.run_state import groups_of
from dcnios.errors import DcniosError
from dcnios.kinds import all_kinds
from dcnios.operate.messages.condition import MessageFilter
from dcnios.operate.messages.peek import occupied, waiting_messages
from dcnios.operate.messages.tap import Choose, Tap, points_of_element, points_of_step
from dcnios.sidecar.types.exact_json import encode, utf8
from dcnios.workflow.load import LoadRequest, load_identity, load_workflow

_rows = click.option(
    "--rows",
    type=click.IntRange(1),
    metavar="N",
    default=10,
    show_default=True,
    help="Show N records or lines of each message.",
)


def _notify(text: str) -> None:
    notify(printable(text))


@click.command()
@click.argument("element")
@workflow_options()
@click.option(
    "--limit",
    type=click.IntRange(1),
    metavar="N",
    default=5,
    show_default=True,
    help="Show the first N messages.",
)
@_rows
@json_option
def peek(request: LoadRequest, element: str, limit: int, rows: int, as_json: bool) -> None:
    """Show the messages that wait at an element."""
    watch = watch_deployment(load_identity(request, all_kinds()))
    live = watch.look()
    queues = occupied(live, groups_of(live, [element]))
    found = list(islice(waiting_messages(watch.nifi, queues), limit + 1))
    if as_json:
        click.echo(utf8(encode([as_fields(each, rows) for each in found[:limit]])))
    else:
        for message in found[:limit]:
            click.echo(as_text(message, rows))
    if absence := watch.nifi.cluster().absence:
        _notify(f"warning: {absence} This leaves out what waits there.")
    if not found:
        _notify(f"Nothing waits at '{element}'. `tap` shows messages as they pass.")
    elif len(found) < sum(queue.messages for _, queue in queues) or len(found) > limit:
        _notify("More are waiting. `--limit` shows up to 100 of each queue.")


@click.command()
@click.argument("element")
@workflow_options()
@click.option("--step", metavar="NAME", help="Show what goes into this alteration, and what comes out.")
@click.option(
    "--where", metavar="CONDITION", help="Only what meets this condition, such as 'record.amount > 100'."
)
@click.option("--since", metavar="TIME", callback=moment, help="Start at a time in the past, such as 10m.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Stop after this many messages.")
@_rows
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each message.")
def tap(
    request: LoadRequest,
    element: str,
    step: str | None,
    where: str | None,
    since: int | None,
    limit: int | None,
    rows: int,
    as_json: bool,
) -> None:
    """Watch messages as they pass an element.

    It shows a sample of them, until Ctrl-C.
    """
    watch = watch_deployment(load_identity(request, all_kinds()))
    live = watch.look()
    choose: Choose = lambda message: message  # noqa: E731
    if step or where:
        workflow = load_workflow(replace(request, is_offline=True), all_kinds())
        choose = MessageFilter(where, workflow.dictionary, _notify).apply if where else choose
    if step:
        points = points_of_step(live, workflow, element, step, _notify)
    else:
        points = points_of_element(live, element, _notify)
    if not points:
        raise DcniosError(f"'{element}' has no connection, so its messages cannot be shown.")
    sample = Tap(watch.nifi, points, choose, since)
    is_running = any(group.running for group in live.elements[element])
    _notify(f"Watching '{element}'{'' if is_running else ', which is stopped,'} until Ctrl-C.")
    # A search that is under way must be deleted then too, since NiFi allows only a few.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        for message in islice(sample.messages(), limit):
            click.echo(utf8(encode(as_fields(message, rows))) if as_json else as_text(message, rows))
