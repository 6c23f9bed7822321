"""`failures list|show|retry|drop`."""

import base64
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict
from itertools import islice

import click

from dcnios.cli.common import json_option, print_json, printable, table, tell, workflow_options
from dcnios.cli.deploying import watch_deployment
from dcnios.deploy import failures as parked
from dcnios.deploy.live import Watch
from dcnios.deploy.lock import locked
from dcnios.errors import count
from dcnios.kinds import all_kinds
from dcnios.workflow.load import Request, load_identity

SHOWN_BYTES = 4096


def _check_ids(_context: click.Context, _parameter: click.Parameter, ids: Sequence[str]) -> Sequence[str]:
    for text in ids:
        if not re.fullmatch(r"[0-9a-fA-F-]{8,36}", text):
            raise click.BadParameter(
                f"'{text}' is not an id from `failures list`, or its first 8 characters."
            )
    return ids


_ids = click.argument("ids", nargs=-1, callback=_check_ids)
_element = click.option("--element", metavar="NAME", help="Only this element's.")


@contextmanager
def _parkings(
    request: Request, element: str | None, to_change: bool = False, to_read: int | None = None
) -> Iterator[list[parked.Parking]]:
    identity = load_identity(request, all_kinds())
    watch = watch_deployment(identity)
    places = parked.parkings(watch, element, has_lock=False)
    if to_change or any(place.needs_moving(to_read) for place in places):
        with locked(watch.nifi, identity, tell):
            yield parked.parkings(Watch(watch.nifi, watch.id), element, has_lock=True)
        return
    if absence := watch.nifi.cluster().absence:
        tell(printable(f"warning: {absence} This leaves out what is parked there."))
    yield places


@click.group()
def failures() -> None:
    """Look at parked messages, try them again, or discard them."""


@failures.command("list")
@workflow_options()
@_ids
@_element
@click.option("--limit", type=click.IntRange(1), help="Stop after this many.")
@json_option
def list_(
    request: Request, ids: Sequence[str], element: str | None, limit: int | None, as_json: bool
) -> None:
    """List parked messages with their reasons, oldest first on each node."""
    with (
        _parkings(request, element, to_read=None if ids else limit) as places,
        closing(parked.read_all(places, ids)) as reading,
    ):
        found = list(islice(reading, limit))
    if as_json:
        print_json([{key: v for key, v in asdict(each).items() if key != "attributes"} for each in found])
    elif found:
        rows = [(each.id, each.step, each.time, each.size, each.reason) for each in found]
        click.echo(table(("Id", "Step", "Time", "Bytes", "Reason"), rows))
    else:
        tell("Nothing is parked.")


@failures.command()
@workflow_options()
@_ids
@_element
@click.option("--content", "only_content", is_flag=True, help="Print the whole content, and nothing else.")
@json_option
def show(
    request: Request, ids: Sequence[str], element: str | None, only_content: bool, as_json: bool
) -> None:
    """Show parked messages: reason, attributes, and how the content starts."""
    if only_content and len(ids) != 1:
        raise click.UsageError("--content takes exactly one id.")
    shown = []
    with _parkings(request, element) as places, closing(parked.matching(places, ids)) as matches:
        for parking, summary in matches:
            if only_content:
                sys.stdout.buffer.writelines(parking.content(summary))
                continue
            failure, start = parking.read(summary), _start_of(parking.content(summary))
            if as_json:
                shown.append({**asdict(failure), "content_start_base64": base64.b64encode(start).decode()})
            else:
                click.echo(printable(_describe(failure, start)))
    if as_json and not only_content:
        print_json(shown)


@failures.command()
@workflow_options()
@_ids
@_element
@click.option("--all", is_flag=True, expose_value=False, help="All of them, as without ids.")
def retry(request: Request, ids: Sequence[str], element: str | None) -> None:
    """Give parked messages, or all of them, to their step again."""
    with _parkings(request, element, to_change=True) as places:
        click.echo(f"Sent {count(parked.release(places, 'retry', ids), 'message')} back.")
    for stopped in (place.group for place in places if not place.group.running):
        tell(f"'{stopped.name}' is stopped, so they wait there until `start`.")


@failures.command()
@workflow_options()
@_ids
@_element
@click.option("--all", "everything", is_flag=True, help="Discard all of them.")
def drop(request: Request, ids: Sequence[str], element: str | None, everything: bool) -> None:
    """Discard parked messages for good."""
    if bool(ids) == everything:
        raise click.UsageError("Give either the ids to discard, or --all.")
    with _parkings(request, element, to_change=True) as places:
        click.echo(f"Discarded {count(parked.release(places, 'drop', ids), 'message')}.")


def _start_of(content: Iterator[bytes]) -> bytes:
    return next(content, b"")[:SHOWN_BYTES]


def _describe(failure: parked.Failure, start: bytes) -> str:
    own = ("dcnios.", "error", "failed_element", "uuid", "RouteOnAttribute.", "execution.", "merge.")
    attributes = [
        f"  {key}: {value}" for key, value in sorted(failure.attributes.items()) if not key.startswith(own)
    ]
    cut = f", of which the first {len(start)}" if len(start) < failure.size else ""
    return "\n".join(
        [
            f"{failure.id} failed in '{failure.step}' at {failure.time}",
            f"Reason: {failure.reason}",
            f"Input: {failure.input}",
            "Attributes:",
            *attributes,
            f"Content ({count(failure.size, 'byte')}{cut}):",
            start.decode(errors="replace"),
            "",
        ]
    )
