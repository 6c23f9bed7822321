"""`run`."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from dcnios.cli import previews, run_summary
from dcnios.cli.common import ask_password, json_option, load, print_json, tell, workflow_options
from dcnios.cli.run_progress import progress_view
from dcnios.deploy.apply import Console
from dcnios.deploy.connect import connect
from dcnios.deploy.preview import Preview
from dcnios.deploy.run.job import Job
from dcnios.workflow.load import Request


@click.command()
@workflow_options()
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="Stop the flow and exit with 1 after so long. Default: no limit.",
)
@json_option
def run(request: Request, timeout: float | None, as_json: bool) -> None:
    """Apply, run once until nothing is in flight, and stop."""
    workflow = load(request)
    job = Job(connect(workflow.identity.login, ask_password), workflow, Console(_show, tell, tell), timeout)
    with _interruptible(job), progress_view() as show:
        summary = job.run(show)
    if as_json:
        print_json(run_summary.as_json(summary))
    else:
        click.echo(run_summary.as_text(summary))
    sys.exit(0 if summary.succeeded else 1)


def _show(preview: Preview) -> None:
    for line in previews.lines_of(preview):
        tell(line)


@contextmanager
def _interruptible(job: Job) -> Iterator[None]:
    def interrupt(*_: object) -> None:
        if not job.interrupt():
            raise KeyboardInterrupt

    # A hang-up that `nohup` has us ignore stays ignored.
    names = ("SIGINT", "SIGTERM", "SIGHUP")
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    wanted = [n for n in numbers if n.name != "SIGHUP" or signal.getsignal(n) != signal.SIG_IGN]
    before = {number: signal.signal(number, interrupt) for number in wanted}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
