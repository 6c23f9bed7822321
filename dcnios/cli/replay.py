"""The `replay` command sends inputs through the workflow again, from their source."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import click

from dcnios.cli.audit import moment
from dcnios.cli.common import ask_password, workflow_options
from dcnios.cli.output import notify, printable
from dcnios.deploy import discovery
from dcnios.deploy.connect import connect
from dcnios.deploy.lock import locked
from dcnios.deploy.state import Watch
from dcnios.errors import DcniosError, count
from dcnios.kinds import all_kinds
from dcnios.operate.replay.inputs import Replayer
from dcnios.workflow.load import LoadRequest, load_identity

out_of_order_option = click.option(
    "--out-of-order",
    is_flag=True,
    help="Send them even if they may overwrite newer data at an ordered destination.",
)


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@workflow_options()
@click.option(
    "--since",
    metavar="TIME",
    callback=moment,
    help="Replay every matching input since this time, such as 2h.",
)
@out_of_order_option
def replay(request: LoadRequest, inputs: Sequence[str], since: int | None, out_of_order: bool) -> None:
    """Send earlier inputs through the workflow again.

    INPUT is an id or a name that `audit` shows. A name may have * and ?, and means the latest input of that
    name. Each input starts again at its source.
    """
    if not all(inputs):
        raise click.UsageError("An INPUT is empty.")
    with locked_watch(request) as watch:
        replayer = Replayer(watch, lambda text: notify(printable(text)))
        trails = replayer.find(inputs, since)
        if not out_of_order:
            replayer.refuse_overwriting(trails)
        results = ((f"{trail.name} ({trail.id[:8]})", fault) for trail, fault in replayer.send(trails))
        report_sent(watch, dict.fromkeys(trail.source for trail in trails), results)


@contextmanager
def locked_watch(request: LoadRequest) -> Iterator[Watch]:
    identity = load_identity(request, all_kinds())
    nifi = connect(identity.login, ask_password)
    group = discovery.require(nifi, identity)
    with locked(nifi, identity, notify):
        yield Watch(nifi, group.id)


def report_sent(watch: Watch, sources: Iterable[str], results: Iterable[tuple[str, str | None]]) -> None:
    """Print what became of each input, and raise at the end if any was not sent."""
    failed = sent = 0
    for name, fault in results:
        failed, sent = failed + bool(fault), sent + (not fault)
        if fault:
            notify(printable(f"Cannot replay {name}. {fault}."))
        else:
            click.echo(printable(f"Replayed {name}."))
    for name in (each for each in sources if sent and not watch.look().groups[each].running):
        notify(f"'{name}' is stopped, so they wait until `start` or `run`.")
    if failed:
        raise DcniosError(f"Could not replay {count(failed, 'input')}.")
