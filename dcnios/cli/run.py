"""The `run` command runs a workflow once, and shows its progress and a summary."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from dcnios.cli import deploy
from dcnios.cli.common import ask_password, json_option, load, workflow_options
from dcnios.cli.output import notify, print_json, printable, table
from dcnios.deploy.apply.commands import Console
from dcnios.deploy.connect import connect
from dcnios.deploy.plan.preview import Preview
from dcnios.errors import count
from dcnios.flow.group import PARKED
from dcnios.operate.run.job import FINISHED, Job, RunProgress
from dcnios.operate.run.progress import LINKED, NOT_TAKEN, REJECTED, Task
from dcnios.workflow.load import LoadRequest

if TYPE_CHECKING:
    from rich.console import RenderableType

_LINE_SECONDS = 2

_SHOWN = 10
_OUTCOMES = {
    LINKED: "took the error link",
    PARKED: "was parked",
    REJECTED: "went to the error folder",
    NOT_TAKEN: "a poll failed",
}


@contextmanager
def progress_view() -> Iterator[Callable[[RunProgress], None]]:
    if not sys.stderr.isatty():
        yield _Lines().show
        return
    from rich.console import Console
    from rich.live import Live

    screen = Live(console=Console(stderr=True), transient=True, auto_refresh=False)

    def show(progress: RunProgress) -> None:
        screen.start()  # Starting only now leaves the apply's lines and prompts alone.
        screen.update(_picture(progress), refresh=True)

    try:
        yield show
    finally:
        screen.stop()


class _Lines:
    """This view prints a line when a task changes, at most every two seconds for each task."""

    def __init__(self) -> None:
        self._last: dict[str, tuple[str, float]] = {}

    def show(self, progress: RunProgress) -> None:
        for task in progress.tasks:
            figures = {"in": task.came, "done": task.done, "failed": task.failed}
            figures |= {"in flight": task.waiting, "retrying": task.retrying}
            parts = [f"{number} {word}" for word, number in figures.items() if number]
            line = ", ".join(filter(None, [*parts, _remark(progress, task)]))
            last, then = self._last.get(task.name, ("", -_LINE_SECONDS))
            if line and line != last and progress.seconds - then >= _LINE_SECONDS:
                self._last[task.name] = (line, progress.seconds)
                notify(f"{progress.seconds:5.0f} s  {printable(task.name)}: {line}")


def _picture(progress: RunProgress) -> "RenderableType":
    from rich.console import Group
    from rich.table import Column, Table
    from rich.text import Text

    figures = (Column(name, justify="right", no_wrap=True) for name in ("In", "Done", "Failed", "In flight"))
    table = Table("", "Element", "Kind", *figures, box=None, pad_edge=False)
    remarks = []
    for task in progress.tasks:
        remark = _remark(progress, task)
        sign, style = _sign(task, bool(remark), progress.seconds)
        numbers = map(str, (task.came, task.done, task.failed, task.waiting + task.retrying))
        table.add_row(Text(sign, style), Text(printable(task.name)), task.kind, *numbers)
        if remark:
            remarks.append(Text(f"{printable(task.name)}: {remark}", style))
    footer = Text(f"{progress.seconds:.0f} s. Ctrl-C stops the flow and keeps its data.", "dim")
    return Group(Text(printable(progress.workflow), "bold"), table, *remarks, footer)


def _sign(task: Task, has_remark: bool, seconds: float) -> tuple[str, str]:
    if task.waiting or task.retrying or has_remark:
        return "|/-\\"[int(seconds * 3) % 4], "yellow" if task.retrying else "cyan"
    if task.failed:
        return "✗", "red" if task.unhandled else "yellow"
    return ("✓", "green") if task.came else ("·", "dim")


def _remark(progress: RunProgress, task: Task) -> str:
    return printable(progress.remarks.get(task.name, "")).partition("\n")[0]


def as_text(summary: RunProgress) -> str:
    columns = ("Element", "Kind", "In", "Done", "Failed", "Left")
    rows = [(t.name, f"{t.kind} {t.role}", t.came, t.done, t.failed, _left(t)) for t in summary.tasks]
    shown = len(columns) if any(row[-1] for row in rows) else -1
    notes = "\n".join(note for task in summary.tasks for note in _notes(summary, task))
    figures = table(columns[:shown], [row[:shown] for row in rows])
    return "\n\n".join(filter(None, [figures, printable(notes), printable(_verdict(summary))]))


def summary_as_json(summary: RunProgress) -> dict[str, Any]:
    return {
        "workflow": summary.workflow,
        "succeeded": summary.succeeded,
        "ending": summary.ending,
        "seconds": round(summary.seconds, 1),
        "elements": [
            {
                **{key: getattr(task, key) for key in ("name", "role", "kind")},
                "started": task.name not in summary.left_off,
                "in": task.came,
                **{key: getattr(task, key) for key in ("done", "failed", "unhandled", "parked_earlier")},
                "left": _left(task),
                "held_up_by": summary.remarks.get(task.name),
                "failures": [asdict(each) for each in summary.failures.get(task.name, ())],
            }
            for task in summary.tasks
        ],
    }


def _left(task: Task) -> int:
    return task.waiting + task.retrying


def _notes(summary: RunProgress, task: Task) -> Iterator[str]:
    shown = summary.failures.get(task.name, ())[:_SHOWN]
    for each in shown:
        what = " ".join(filter(None, (each.filename.replace("\n", " "), _OUTCOMES[each.outcome])))
        yield f"{task.name}: {what}: " + each.reason.replace("\n", "\n    ")
    if (more := task.failed - len(shown)) > 0:
        yield f"{task.name}: {count(more, 'further failure' if shown else 'failure')}. See `audit`."
    if task.name in summary.remarks:
        yield f"{task.name}: held up: " + summary.remarks[task.name].partition("\n")[0]
    if task.parked_earlier:
        earlier = count(task.parked_earlier, "message")
        yield f"{task.name}: {earlier} parked before this run. See `failures list`."
    if task.name in summary.left_off:
        yield f"{task.name}: not started, since it has no end."


def _verdict(summary: RunProgress) -> str:
    unhandled = sum(task.unhandled for task in summary.tasks)
    handled = sum(task.handled for task in summary.tasks)
    left = sum(map(_left, summary.tasks))
    ending = "failed" if unhandled and summary.ending == FINISHED else summary.ending
    verb = ending if ending.split()[0] in ("failed", "finished", "timed") else f"was {ending}"
    sentences = [
        f"'{summary.workflow}' {verb} after {summary.seconds:.0f} s.",
        f"{count(unhandled, 'failure')} had no error link." if unhandled else "",
        f"{count(handled, 'failure')} took an error link." if handled else "",
        f"The next run carries on with {count(left, 'message')}." if left else "",
    ]
    return " ".join(filter(None, sentences))


@click.command()
@workflow_options()
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="Stop the workflow and exit with 1 after this many seconds. Default: no limit.",
)
@json_option
def run(request: LoadRequest, timeout: float | None, as_json: bool) -> None:
    """Run the workflow once, as a job.

    It applies the file, waits until every message has been handled, and stops the workflow.
    """
    workflow = load(request)
    job = Job(
        connect(workflow.identity.login, ask_password), workflow, Console(_show, notify, notify), timeout
    )
    with _interruptible(job), progress_view() as show:
        summary = job.run(show)
    if as_json:
        print_json(summary_as_json(summary))
    else:
        click.echo(as_text(summary))
    sys.exit(0 if summary.succeeded else 1)


def _show(preview: Preview) -> None:
    for line in deploy.lines_of(preview):
        notify(line)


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
