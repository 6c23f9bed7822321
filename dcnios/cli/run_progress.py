"""What `run` shows on stderr while it lasts."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from dcnios.cli.common import printable, tell
from dcnios.deploy.run.job import Progress
from dcnios.deploy.run.tally import Task

if TYPE_CHECKING:
    from rich.console import RenderableType

_LINE_SECONDS = 2


@contextmanager
def progress_view() -> Iterator[Callable[[Progress], None]]:
    if not sys.stderr.isatty():
        yield _Lines().show
        return
    from rich.console import Console
    from rich.live import Live

    screen = Live(console=Console(stderr=True), transient=True, auto_refresh=False)

    def show(progress: Progress) -> None:
        screen.start()  # Only now, so that the apply's lines, and a prompt, come as they are.
        screen.update(_picture(progress), refresh=True)

    try:
        yield show
    finally:
        screen.stop()


class _Lines:
    """A line for a task that has changed, and no more of them than a log can bear."""

    def __init__(self) -> None:
        self._last: dict[str, tuple[str, float]] = {}

    def show(self, progress: Progress) -> None:
        for task in progress.tasks:
            figures = {"in": task.came, "done": task.done, "failed": task.failed}
            figures |= {"in flight": task.waiting, "retrying": task.retrying}
            parts = [f"{number} {word}" for word, number in figures.items() if number]
            line = ", ".join(filter(None, [*parts, _remark(progress, task)]))
            last, then = self._last.get(task.name, ("", -_LINE_SECONDS))
            if line and line != last and progress.seconds - then >= _LINE_SECONDS:
                self._last[task.name] = (line, progress.seconds)
                tell(f"{progress.seconds:5.0f} s  {printable(task.name)}: {line}")


def _picture(progress: Progress) -> "RenderableType":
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


def _remark(progress: Progress, task: Task) -> str:
    return printable(progress.remarks.get(task.name, "")).partition("\n")[0]
