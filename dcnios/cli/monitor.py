"""The commands `status`, `metrics` and `doctor` report on a NiFi and its workflows."""

import re
import socket
import sys
import textwrap
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cache
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import click

from dcnios.cli.common import ask_password, json_option, load, workflow_options
from dcnios.cli.deployments import NifiScope, scope_options
from dcnios.cli.output import notify, print_json, printable, table
from dcnios.deploy.connect import connect
from dcnios.deploy.threads import read_pool, threads_of
from dcnios.errors import DcniosError, count
from dcnios.flow.counting import FILTERED, REJECTED_RECORDS, TALLIES
from dcnios.local.ports import LOOPBACK
from dcnios.operate.counters import NO_ACCESS, uncounted
from dcnios.operate.doctor import LACKING, LIMITED, OK, examine
from dcnios.operate.metrics import CONTENT_TYPE, exposition
from dcnios.operate.requirements import host_needs, requirements_file
from dcnios.operate.status import (
    UNFINISHED,
    ElementStatus,
    WorkflowStatus,
    read_statuses,
    ui_link,
    with_reasons,
)
from dcnios.operate.verification import Verifier
from dcnios.workflow.load import LoadRequest

WATCH_SECONDS = 2

_FIGURES = ("In (5 min)", "Out (5 min)", "Queued", "Retrying", "Parked", "Rejected")

Address = tuple[str, int]

_COLOURS = {OK: "green", LIMITED: "yellow", LACKING: "red"}
_INDENT = 9


@click.command()
@scope_options
@click.option("--watch", "repeat", is_flag=True, help="Keep the status up to date, until Ctrl-C.")
@click.option("--check", is_flag=True, help="Exit with 1 if anything is unhealthy, and say why.")
@json_option
def status(scope: NifiScope, repeat: bool, check: bool, as_json: bool) -> None:
    """Show the state and health of each element.

    With --all, it covers every workflow on the file's NiFi. It does the same on a NiFi that you name with
    --host or --profile, unless you also give -f, -e or --set. In a folder without a workflow.yaml, it covers
    the private NiFi, if that is running.
    """
    if repeat and check:
        raise click.UsageError("Give --watch or --check, not both.")
    view = _View(scope)
    statuses = view.read()
    if repeat:
        with suppress(KeyboardInterrupt):
            (_watch_in_place if sys.stdout.isatty() and not as_json else _watch)(view, statuses, as_json)
        return
    view.show(statuses, as_json)
    if check and (found := [f"{each.live.title}: {text}" for each in statuses for text in each.problems]):
        raise DcniosError(printable("\n  ".join(["Unhealthy.", *found])))


class _View:
    def __init__(self, scope: NifiScope) -> None:
        self._scope = scope
        self._verifier = Verifier()
        self._ui: Callable[[str], str] = cache(self._ui_of)
        self._shortage = ""

    def read(self) -> list[WorkflowStatus]:
        nifi = self._scope.nifi
        statuses = [
            self._verifier.verified(nifi, each) for each in read_statuses(nifi, self._scope.group_ids())
        ]
        # This is no fault of a workflow, and a healthy NiFi can be full for a moment. So --check ignores it.
        waiting = threads_of(group for each in statuses for group in each.live.groups.values())
        pool = read_pool(nifi)
        self._shortage = pool.shortage(waiting, self._scope.is_local) if pool else ""
        if not self._scope.identity:
            return statuses
        if not statuses:
            raise DcniosError("The workflow has just been deleted.")
        return [with_reasons(nifi, statuses[0])]

    def show(self, statuses: Sequence[WorkflowStatus], as_json: bool) -> None:
        if not as_json:
            click.echo(self.text(statuses))
            return
        listed = [_workflow_json(each, self._ui(each.live.id)) for each in statuses]
        shown = listed[0] if self._scope.identity else {"workflows": listed}
        print_json({**shown, "thread_advice": self._shortage or None})

    def text(self, statuses: Sequence[WorkflowStatus]) -> str:
        return "\n\n".join(filter(None, [self._tables(statuses), self._shortage]))

    def _tables(self, statuses: Sequence[WorkflowStatus]) -> str:
        if self._scope.identity:
            return _elements_text(statuses[0], self._ui(statuses[0].live.id))
        if not statuses:
            return f"No workflow is deployed on {self._scope.nifi.client.access.url}."
        return table(("Workflow", "State", *_FIGURES, "Health"), map(_workflow_row, statuses))

    def _ui_of(self, group: str) -> str:
        is_local = self._scope.is_local
        return f"dcnios-cli local ui --group {group}" if is_local else ui_link(self._scope.nifi, group)


def _watch(view: _View, first: Sequence[WorkflowStatus], as_json: bool) -> None:
    view.show(first, as_json)
    while True:
        time.sleep(WATCH_SECONDS)
        try:
            statuses = view.read()
        except DcniosError as error:
            notify(f"error: {error}")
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
                r"stalled|back pressure|held up|\d+ (retrying|rejected|messages? parked)|^error:|not whole",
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
    notes += [
        printable(f"{each.name}: {count(number, 'bad record')} rejected since NiFi started.")
        for each in status.elements
        if (number := each.total(REJECTED_RECORDS))
    ]
    notes += [printable(f"Position of {e.name}: {e.position}") for e in status.elements if e.position]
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
        "position": element.position,
        "rejected_inputs": element.rejected,
        "in": element.recent_in,
        "out": element.recent_out,
        **{tally: element.total(tally) for tally in TALLIES},
    }


def _address(_context: click.Context, _parameter: click.Parameter, text: str | None) -> Address | None:
    if text is None:
        return None
    found = re.fullmatch(r"(?:(?:\[(.+)\]|([^:]*)):)?([0-9]{1,5})", text)
    if not found or int(found[3]) > 65535:
        raise click.BadParameter(
            "Give a port such as 9464, or an address such as 0.0.0.0:9464 or [::1]:9464."
        )
    return found[1] or found[2] or LOOPBACK, int(found[3])


@click.command()
@scope_options
@click.option(
    "--listen",
    metavar="[HOST:]PORT",
    callback=_address,
    help=f"Serve /metrics at this address. Default host: {LOOPBACK}.",
)
def metrics(scope: NifiScope, listen: Address | None) -> None:
    """Print or serve metrics for Prometheus.

    It covers the same workflows as `status` does with the same options.
    """
    statuses = list(read_statuses(scope.nifi, scope.group_ids()))
    if any(each.totals is None for status in statuses for each in status.elements):
        notify(NO_ACCESS)
    for status in statuses:
        if uncounted(status.live):
            notify(f"'{status.live.title}' does not count its messages until its next `apply`.")
    if listen:
        _serve(listen, lambda: exposition(list(read_statuses(scope.nifi, scope.group_ids()))))
    else:
        click.echo(exposition(statuses).encode(), nl=False)


def _serve(address: Address, scrape: Callable[[], str]) -> None:
    one_at_a_time = threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        timeout = 30

        def do_GET(self) -> None:
            if self.path.partition("?")[0] != "/metrics":
                return self._answer(HTTPStatus.NOT_FOUND, "See /metrics.\n")
            try:
                with one_at_a_time:
                    text = scrape()
            except DcniosError as error:
                notify(f"error: {error}")
                return self._answer(HTTPStatus.SERVICE_UNAVAILABLE, "NiFi could not be read.\n")
            return self._answer(HTTPStatus.OK, text)

        def _answer(self, status: HTTPStatus, text: str) -> None:
            body = text.encode()
            with suppress(ConnectionError):
                self.send_response(status)
                self.send_header("Content-Type", CONTENT_TYPE)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            """A line for each scrape would drown the errors."""

    host, port = address
    shown = f"[{host}]" if ":" in host else host

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

    try:
        server = Server(address, Handler)
    except OSError as error:
        raise DcniosError(f"Cannot listen on {shown}:{port}: {error.strerror}.") from None
    with server, suppress(KeyboardInterrupt):
        notify(f"Serving http://{shown}:{server.server_port}/metrics until Ctrl-C.")
        server.serve_forever()


@click.command()
@workflow_options()
@click.option(
    "--requirements",
    is_flag=True,
    help="Print what to install on a NiFi host, for `pip install -r`. This needs no NiFi and no secrets.",
)
@json_option
def doctor(request: LoadRequest, requirements: bool, as_json: bool) -> None:
    """Check that NiFi has all that the workflow needs.

    It names each thing that is missing, and says how to add it.
    """
    if requirements:
        needs = host_needs(load(replace(request, may_lack_secrets=True)))
        if as_json:
            print_json(asdict(needs))
        else:
            click.echo(printable(requirements_file(needs)), nl=False)
        return
    workflow = load(request)
    findings = []
    for finding in examine(connect(workflow.identity.login, ask_password), workflow):
        findings.append(finding)
        if not as_json:
            verdict = click.style(finding.verdict.ljust(_INDENT), fg=_COLOURS[finding.verdict])
            remedy = textwrap.indent(f"\n{finding.remedy}", " " * _INDENT).rstrip()
            click.echo(verdict + printable(finding.subject + remedy))
    lacking = sum(finding.verdict == LACKING for finding in findings)
    if as_json:
        print_json({"ready": not lacking, "findings": list(map(asdict, findings))})
    else:
        click.echo(
            f"This NiFi lacks {count(lacking, 'thing')}." if lacking else "This NiFi can run the workflow."
        )
    sys.exit(1 if lacking else 0)
