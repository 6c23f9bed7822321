"""The `audit` command shows what became of each input."""

import re
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from typing import Any

import click

from dcnios.cli.common import ask_password, json_option, workflow_options
from dcnios.cli.output import notify, print_json, printable, table
from dcnios.deploy import discovery
from dcnios.deploy.connect import connect
from dcnios.errors import count as counted
from dcnios.flow.counting import DELIVERED
from dcnios.kinds import all_kinds
from dcnios.operate.audit.report import Audit, Report
from dcnios.operate.audit.trails import OUTCOMES, PARTLY_REJECTED, Ending, Search, Trail
from dcnios.workflow.load import LoadRequest, load_identity

_OUTCOMES = {outcome.replace(" ", "-"): outcome for outcome in OUTCOMES}
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


def moment(_context: click.Context, parameter: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    try:
        if ago := re.fullmatch(r"([0-9]+) ?([smhd])", text):
            time = datetime.now(UTC) - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
        else:
            time = datetime.fromisoformat(text.upper())
            if parameter.name == "until" and len(text) <= len("2030-01-31"):
                time += timedelta(days=1, milliseconds=-1)
        return max(0, round(time.timestamp() * 1000))
    except (ValueError, OverflowError):
        raise click.BadParameter(
            "Give a time such as 2030-01-31, '2030-01-31 14:00', 30m, 2h or 7d."
        ) from None


@click.command()
@workflow_options()
@click.option("--name", metavar="PATTERN", help="Only inputs with this name or id. A name may have * and ?.")
@click.option(
    "--since",
    metavar="TIME",
    callback=moment,
    help="Only inputs since this time, such as 2h, 7d or '2030-01-31 14:00'.",
)
@click.option(
    "--until",
    metavar="TIME",
    callback=moment,
    help="Only inputs up to this time. A date alone includes that whole day.",
)
@click.option(
    "--outcome",
    "outcomes",
    multiple=True,
    type=click.Choice(_OUTCOMES, case_sensitive=False),
    metavar="OUTCOME",
    help=f"One of {', '.join(_OUTCOMES)}. May be repeated.",
)
@click.option(
    "--limit",
    type=click.IntRange(0),
    metavar="N",
    default=50,
    show_default=True,
    help="Show the latest N inputs, or all with 0.",
)
@json_option
def audit(
    request: LoadRequest,
    name: str | None,
    since: int | None,
    until: int | None,
    outcomes: tuple[str, ...],
    limit: int,
    as_json: bool,
) -> None:
    """Show what happened to each input.

    It lists when the input came, where it went and how it ended. Times are in your local time zone, both in
    the table and in --since and --until, unless you give an offset. --json prints UTC.
    """
    if since and until is not None and since > until:
        raise click.UsageError("--since is later than --until.")
    identity = load_identity(request, all_kinds())
    nifi = connect(identity.login, ask_password)
    chosen = tuple(_OUTCOMES[outcome] for outcome in outcomes)
    search = Search(name, since or 0, until, chosen, limit or None)
    report = Audit(nifi, discovery.require(nifi, identity).id).report(search)
    if as_json:
        print_json(_report_json(report))
    elif report.trails:
        columns = ("Came", "Input", "Source", "Name", "Records", "Outcome", "Where it went")
        click.echo(table(columns, map(_row, report.trails)))
    else:
        click.echo("No such input." if name or since or until or outcomes else "No input so far.")
    for note in report.notes:
        notify(printable(note))
    if report.has_more:
        notify(f"These are the latest {limit}. `--limit 0` shows all.")
    elif report.reaches_back_to and report.reaches_back_to > (since or 0):
        notify(f"NiFi's provenance reaches back to {_local(report.reaches_back_to)}.")


def _row(trail: Trail) -> tuple[str, ...]:
    records = "-" if trail.records is None else str(trail.records)
    went = "; ".join(map(_ending_text, _in_order(trail)))
    return (_local(trail.time), trail.id[:8], trail.source, trail.name, records, trail.outcome, went)


def _ending_text(ending: Ending) -> str:
    more = "" if ending.is_exact else "+"
    count = f"{ending.count}{more} " if ending.count > 1 else ""
    place = f" {'to' if ending.outcome == DELIVERED else 'at'} {ending.element}" if ending.element else ""
    reason = ending.reason.partition("\n")[0]
    remarks = "".join(f" ({each})" for each in ("merged" if ending.merged else "", reason) if each)
    if ending.outcome == PARTLY_REJECTED:
        return f"{counted(ending.count, 'record').replace(' ', f'{more} ', 1)} rejected{place}{remarks}"
    return f"{count}{ending.outcome}{place}{remarks}"


def _in_order(trail: Trail) -> list[Ending]:
    """Return the endings with those that have a reason last, since a reason may be long."""
    return sorted(trail.endings.values(), key=lambda each: (bool(each.reason), each.outcome, each.element))


def _report_json(report: Report) -> dict[str, Any]:
    return {
        "workflow": report.workflow,
        "reaches_back_to": _iso(report.reaches_back_to),
        "has_more": report.has_more,
        "notes": report.notes,
        "inputs": [
            {
                **{
                    key: getattr(trail, key) for key in ("id", "name", "source", "size", "records", "outcome")
                },
                "time": _iso(trail.time),
                "endings": [{**asdict(each), "time": _iso(each.time)} for each in _in_order(trail)],
            }
            for trail in report.trails
        ],
    }


def _local(time: int) -> str:
    return f"{datetime.fromtimestamp(time // 1000):%Y-%m-%d %H:%M:%S}"


def _iso(time: int | None) -> str | None:
    if not time:
        return None
    return f"{datetime.fromtimestamp(time // 1000, UTC):%Y-%m-%dT%H:%M:%S}.{time % 1000:03}Z"
