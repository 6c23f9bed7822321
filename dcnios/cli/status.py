"""`status`."""

import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import click

from dcnios.cli.common import json_option, print_json, printable, table, tell
from dcnios.cli.reaching import Reach, reach_options
from dcnios.deploy.counters import NO_ACCESS
from dcnios.deploy.status import (
    UNFINISHED,
    ElementStatus,
    WorkflowStatus,
    read_statuses,
    ui_link,
    with_reasons,
)
from dcnios.deploy.verification import Verifier
from dcnios.errors import DcniosError
from dcnios.flow.counting import FILTERED, TALLIES

WATCH_SECONDS = 2

_FIGURES = ("In (5 min)", "Out (5 min)", "Queued", "Retrying", "Parked", "Rejected")


@click.command()
@reach_options
@click.option("--watch", "repeat", is_flag=True, help="Keep showing it, until Ctrl-C.")
@click.option("--check", is_flag=True, help="Exit with 1 if anything is unhealthy, and say why.")
@json_option
def status(reach: Reach, repeat: bool, check: bool, as_json: bool) -> None:
    """Show how each element is doing or, without a file, each workflow."""
    if repeat and check:
        raise click.UsageError("Give --watch or --check, not both.")
    view = _View(reach)
    statuses = view.read()
    if repeat:
        with suppress(KeyboardInterrupt):
            (_watch_in_place if sys.stdout.isatty() and not as_json else _watch)(view, statuses, as_json)
        return
    view.show(statuses, as_json)
    if check and (found := [f"{each.live.title}: {text}" for each in statuses for text in each.problems]):
        raise DcniosError(printable("\n  ".join(["Unhealthy.", *found])))


class _View:
    def __init__(self, reach: Reach) -> None:
        self._reach = reach
        self._verifier = Verifier()
        self._ui: Callable[[str], str] = cache(self._ui_of)

    def read(self) -> list[WorkflowStatus]:
        nifi = self._reach.nifi
        statuses = [
            self._verifier.verified(nifi, each) for each in read_statuses(nifi, self._reach.group_ids())
        ]
        if not self._reach.identity:
            return statuses
        if not statuses:
            raise DcniosError("The workflow has just been deleted.")
        return [with_reasons(nifi, statuses[0])]

    def show(self, statuses: Sequence[WorkflowStatus], as_json: bool) -> None:
        if not as_json:
            click.echo(self.text(statuses))
            return
        listed = [_workflow_json(each, self._ui(each.live.id)) for each in statuses]
        print_json(listed[0] if self._reach.identity else {"workflows": listed})

    def text(self, statuses: Sequence[WorkflowStatus]) -> str:
        if self._reach.identity:
            return _elements_text(statuses[0], self._ui(statuses[0].live.id))
        if not statuses:
            return f"No workflow is deployed on {self._reach.nifi.client.access.url}."
        return table(("Workflow", "State", *_FIGURES, "Health"), map(_workflow_row, statuses))

    def _ui_of(self, group: str) -> str:
        is_local = self._reach.is_local
        return f"dcnios-cli local ui --group {group}" if is_local else ui_link(self._reach.nifi, group)


def _watch(view: _View, first: Sequence[WorkflowStatus], as_json: bool) -> None:
    view.show(first, as_json)
    while True:
        time.sleep(WATCH_SECONDS)
        try:
            statuses = view.read()
        except DcniosError as error:
            tell(f"error: {error}")
            continue
        if not as_json:
            click.echo(f"\n{time.strftime('%X')}")
        view.show(statuses, as_json)


def _watch_in_place(view: _View, first: Sequence[WorkflowStatus], _as_json: bool) -> None:
    from rich.live import Live
    from rich.text import Text

    shown = view.text(first)
    with Live(auto_refresh=False) as screen:
        while True:
            text = Text.from_ansi(f"{shown}\n\n{time.strftime('%X')}. Ctrl-C ends this.")
            text.highlight_regex(
                r"stalled|back pressure|\d+ (retrying|rejected|messages? parked)|^error:|not whole",
                "bold red",
            )
            screen.update(text, refresh=True)
            time.sleep(WATCH_SECONDS)
            try:
                shown = view.text(view.read())
            except DcniosError as error:
                shown = printable(f"error: {error}")


def _elements_text(status: WorkflowStatus, ui: str) -> str:
    notes = [
        printable(f"{each.name}: {text}")
        for each in status.elements
        for text in filter(None, (*(problem.detail for problem in each.reported), each.error))
    ]
    if any(each.totals is None for each in status.elements):
        notes.append(NO_ACCESS)
    if status.applying:
        notes.append(UNFINISHED)
    columns = ("Element", "Kind", "State", *_FIGURES, "Filtered", "Health")
    rows = table(columns, map(_element_row, status.elements))
    absence = status.cluster.absence and f"{status.cluster.absence} These figures leave out what it holds."
    return "\n\n".join(
        filter(None, [printable(status.live.title), printable(absence), rows, "\n".join(notes), f"UI: {ui}"])
    )


def _element_row(element: ElementStatus) -> tuple[str | int, ...]:
    figures = (element.recent_in, element.recent_out, element.queued, element.retrying, element.parked)
    known = ("?" if n is None else n for n in (*figures, element.rejected, element.total(FILTERED)))
    health = ", ".join(element.problems) or "ok"
    kind = "Workflow port" if element.role == "alteration" else f"{element.kind} {element.role}"
    return (element.name, kind, element.state, *known, health)


def _workflow_row(status: WorkflowStatus) -> tuple[str | int, ...]:
    elements = status.elements
    return (
        status.live.title,
        status.state,
        sum(each.recent_in for each in elements if each.role == "source"),
        sum(each.recent_out or 0 for each in elements if each.role == "destination"),
        sum(each.queued for each in elements),
        sum(each.retrying for each in elements),
        sum(each.parked for each in elements),
        sum(each.rejected or 0 for each in elements),
        "; ".join(status.problems) or "ok",
    )


def _workflow_json(status: WorkflowStatus, ui: str) -> dict[str, Any]:
    return {
        "workflow": status.live.title,
        "id": status.live.id,
        "ui": ui,
        "applying": status.applying,
        "state": status.state,
        "healthy": not status.problems,
        "problems": status.problems,
        "missing_nodes": len(status.cluster.missing),
        "elements": list(map(_element_json, status.elements)),
    }


def _element_json(element: ElementStatus) -> dict[str, Any]:
    plain = ("name", "role", "kind", "state", "recent", "queued", "retrying", "parked", "error")
    return {
        **{key: getattr(element, key) for key in (*plain, "back_pressure", "stalled", "problems")},
        "details": [problem.detail for problem in element.reported],
        "rejected_inputs": element.rejected,
        "in": element.recent_in,
        "out": element.recent_out,
        **{tally: element.total(tally) for tally in TALLIES},
    }
