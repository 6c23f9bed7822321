"""This module has the commands `failures list`, `show`, `retry`, `park` and `drop`."""

import base64
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import chain, islice, starmap

import click

from dcnios.cli.common import json_option, workflow_options
from dcnios.cli.deploy import watch_deployment
from dcnios.cli.output import notify, print_json, printable, table
from dcnios.cli.replay import locked_watch, out_of_order_option, report_sent
from dcnios.deploy.lock import locked
from dcnios.deploy.state import Watch
from dcnios.errors import DcniosError, count
from dcnios.flow.group import RETRYING
from dcnios.kinds import all_kinds
from dcnios.nifi.client import NotFound
from dcnios.operate import failures as parked
from dcnios.operate.messages.content import (
    READ_BYTES,
    SeenMessage,
    start_of,
    users_attributes,
    without_secrets,
)
from dcnios.operate.messages.inputs import read_input
from dcnios.operate.replay.inputs import Replayer
from dcnios.workflow.load import LoadRequest, load_identity, load_workflow

SHOWN_BYTES = 4096


def _check_ids(_context: click.Context, _parameter: click.Parameter, ids: Sequence[str]) -> Sequence[str]:
    for text in ids:
        if not re.fullmatch(r"[0-9a-fA-F-]{8,36}", text):
            raise click.BadParameter(
                f"'{text}' is not an id from `failures list`, or its first 8 characters."
            )
    return ids


_ids = click.argument("ids", nargs=-1, callback=_check_ids)
_element = click.option("--element", metavar="NAME", help="Only the messages of this element.")


@contextmanager
def _parkings(
    request: LoadRequest, element: str | None, to_change: bool = False, to_read: int | None = None
) -> Iterator[list[parked.Parking]]:
    identity = load_identity(request, all_kinds())
    watch = watch_deployment(identity)
    places = parked.parkings(watch, element, has_lock=False)
    if to_change or any(place.needs_moving(to_read) for place in places):
        with locked(watch.nifi, identity, notify):
            yield parked.parkings(Watch(watch.nifi, watch.id), element, has_lock=True)
        return
    if absence := watch.nifi.cluster().absence:
        notify(printable(f"warning: {absence} This leaves out what is parked there."))
    yield places


@click.group()
def failures() -> None:
    """List, retry, park or discard failed messages.

    A parked message has failed, and waits in NiFi until you retry or discard it.
    """


@failures.command("list")
@workflow_options()
@_ids
@_element
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Stop after this many messages.")
@json_option
def list_(
    request: LoadRequest, ids: Sequence[str], element: str | None, limit: int | None, as_json: bool
) -> None:
    """List the messages that are parked or being retried.

    Parked messages come first, from the oldest on each node.
    """
    with (
        _parkings(request, element, to_read=None if ids else limit) as places,
        closing(parked.read_all(places, ids)) as reading,
    ):
        found = list(islice(reading, limit))
    if as_json:
        print_json([_fields(each, "attributes") for each in found])
    elif found:
        rows = [(each.id, each.step, _state(each), each.time, each.size, each.reason) for each in found]
        click.echo(table(("Id", "Step", "State", "Time", "Bytes", "Reason"), rows))
    else:
        notify("Nothing is parked or waiting for a retry.")
    unlisted = _retrying(places) - sum(each.state == RETRYING for each in found)
    if unlisted > 0 and not ids and not limit:
        notify(f"{unlisted} more are being retried. NiFi lists all of them only after `failures park --all`.")


@failures.command()
@workflow_options()
@_ids
@_element
@click.option("--content", "only_content", is_flag=True, help="Print the whole content, and nothing else.")
@click.option("--as-test", is_flag=True, help="Print the message as a test, to paste under `tests`.")
@json_option
def show(
    request: LoadRequest,
    ids: Sequence[str],
    element: str | None,
    only_content: bool,
    as_test: bool,
    as_json: bool,
) -> None:
    """Show why messages failed, with their attributes and the start of their content."""
    if only_content and len(ids) != 1:
        raise click.UsageError("--content takes exactly one id.")
    if as_test and (len(ids) != 1 or only_content or as_json):
        raise click.UsageError("--as-test takes exactly one id, and neither --content nor --json.")
    if as_test:
        _print_case(request, f"message {ids[0][:8]}", _failed_or_input(request, element, ids[0]))
        return
    shown = []
    with _parkings(request, element) as places, closing(parked.read_all(places, ids)) as reading:
        for failure in reading:
            try:
                if only_content:
                    sys.stdout.buffer.writelines(failure.content())
                    continue
                start = start_of(failure.content(), SHOWN_BYTES)
            except NotFound:
                if ids:
                    raise DcniosError(f"{failure.id} has just left its queue. Try again.") from None
                continue
            if as_json:
                shown.append({**_fields(failure), "content_start_base64": base64.b64encode(start).decode()})
            else:
                click.echo(printable(_describe(failure, start)))
    if as_json and not only_content:
        print_json(shown)


@failures.command()
@workflow_options()
@_ids
@_element
@click.option("--all", is_flag=True, expose_value=False, help="Retry all. This is the same as giving no IDS.")
@out_of_order_option
def retry(request: LoadRequest, ids: Sequence[str], element: str | None, out_of_order: bool) -> None:
    """Send parked messages to the step that failed, to try again.

    Without IDS, it retries all of them, and the files in the sources' error folders too.
    """
    with locked_watch(request) as watch:
        places = parked.parkings(watch, element, has_lock=True)
        replayer = Replayer(watch, notify)
        rejected = {} if ids else replayer.rejected_files(element, not out_of_order)
        sent = parked.retry(places, ids, not out_of_order)
        if sent or not rejected:
            click.echo(f"Sent {count(sent, 'message')} back.")
        for stopped in (place.group for place in places if not place.group.running):
            notify(f"'{stopped.name}' is stopped, so they wait there until `start`.")
        report_sent(watch, rejected, chain.from_iterable(starmap(replayer.send_rejected, rejected.items())))


@failures.command()
@workflow_options()
@_ids
@_element
@click.option("--all", "everything", is_flag=True, help="Park all that are being retried.")
def park(request: LoadRequest, ids: Sequence[str], element: str | None, everything: bool) -> None:
    """Stop retrying messages, and park them. An ordered destination then goes on with the next."""
    if bool(ids) == everything:
        raise click.UsageError("Give either the ids to park, or --all.")
    with _parkings(request, element, to_change=True) as places:
        found = parked.take_out(places, ids, to_drop=False)
    click.echo(f"Parked {count(found, 'message')}.")
    _require_all(ids, found)


@failures.command()
@workflow_options()
@_ids
@_element
@click.option("--all", "all_parked", is_flag=True, help="Discard all that are parked.")
@click.option("--retrying", "all_retrying", is_flag=True, help="Discard all that are being retried.")
def drop(
    request: LoadRequest,
    ids: Sequence[str],
    element: str | None,
    all_parked: bool,
    all_retrying: bool,
) -> None:
    """Discard messages that are parked or being retried. You cannot undo this."""
    if bool(ids) == (all_parked or all_retrying):
        raise click.UsageError("Give either the ids to discard, or --all, --retrying or both.")
    with _parkings(request, element, to_change=True) as places:
        found = parked.drop(places, ids) if ids else 0
        found += parked.release_all(places, "drop") if all_parked else 0
        found += parked.take_out(places, (), to_drop=True) if all_retrying else 0
    click.echo(f"Discarded {count(found, 'message')}.")
    if all_parked and not all_retrying and (left := _retrying(places)):
        notify(f"That leaves {count(left, 'message')} being retried. --retrying discards those.")
    _require_all(ids, found)


def _require_all(ids: Sequence[str], found: int) -> None:
    if (missing := len(set(ids)) - found) > 0:
        raise DcniosError(
            f"Found no message waiting for a retry for {count(missing, 'id')}. See `failures list`."
        )


def _retrying(places: Sequence[parked.Parking]) -> int:
    return sum(place.retrying_count for place in places)


def _state(failure: parked.FailedMessage) -> str:
    return f"retrying after {count(failure.attempts, 'attempt')}" if failure.attempts else failure.state


def _fields(failure: parked.FailedMessage, *left_out: str) -> dict[str, object]:
    shown = {**vars(failure), "attributes": without_secrets(failure.attributes)}
    return {key: value for key, value in shown.items() if key not in ("content", *left_out)}


def _failed_or_input(request: LoadRequest, element: str | None, wanted: str) -> SeenMessage:
    """A rejected file is not parked, so it goes by its input's id."""
    try:
        with _parkings(request, element) as places, closing(parked.read_all(places, [wanted])) as reading:
            failure = next(reading)
            return SeenMessage(failure.step, failure.attributes, failure.size, start_of(failure.content()))
    except NotFound:
        raise DcniosError(f"{wanted} has just left its queue. Try again.") from None
    except parked.UnknownId:
        watch = watch_deployment(load_identity(request, all_kinds()))
        if message := read_input(watch.nifi, watch.look(), wanted):
            return message
        raise


def _print_case(request: LoadRequest, name: str, message: SeenMessage) -> None:
    from dcnios.importing.yaml_text import document
    from dcnios.testing.new_case import case_for

    if not message.is_whole:
        raise DcniosError(
            f"This message has over {READ_BYTES >> 20} MB. Give it to a test as `file`. "
            "--content prints a parked one."
        )
    workflow = load_workflow(replace(request, is_offline=True), all_kinds())
    attributes = users_attributes(message.attributes)
    case, obstacle = case_for(workflow, name, message.place, attributes, message.start or b"")
    click.echo(document({"tests": [case]}), nl=False)
    if obstacle:
        notify(printable(f"warning: The case expects nothing yet. {obstacle}"))


def _describe(failure: parked.FailedMessage, start: bytes) -> str:
    attributes = [f"  {key}: {value}" for key, value in users_attributes(failure.attributes).items()]
    cut = f", of which the first {len(start)}" if len(start) < failure.size else ""
    return "\n".join(
        [
            f"{failure.id} failed in '{failure.step}' at {failure.time}",
            f"Reason: {failure.reason}",
            f"State: {_state(failure)}",
            f"Input: {failure.input}",
            "Attributes:",
            *attributes,
            f"Content ({count(failure.size, 'byte')}{cut}):",
            start.decode(errors="replace"),
            "",
        ]
    )
