"""These commands plan and change a deployment, start and stop it, and show its history."""

import json
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from decimal import Decimal
from typing import Any

import click

from dcnios.cli.common import ask_password, json_option, load, workflow_options
from dcnios.cli.deployments import NifiScope, scope_options
from dcnios.cli.interruption import explaining_interruption, running_state
from dcnios.cli.output import notify, print_json, printable, table
from dcnios.deploy import discovery, resources
from dcnios.deploy.apply import commands, lifecycle, run_state
from dcnios.deploy.apply.commands import Applied, Applier, Console, preview_of
from dcnios.deploy.apply.recording import TIMESTAMP
from dcnios.deploy.connect import connect
from dcnios.deploy.lock import locked
from dcnios.deploy.plan.planner import current_run_state
from dcnios.deploy.plan.preview import ADD, CHANGE, REMOVE, Difference, KeyChange, Preview
from dcnios.deploy.state import Watch
from dcnios.errors import InvalidFile, count
from dcnios.flow.schedule import Schedule, nifi_cron
from dcnios.kinds import all_kinds
from dcnios.nifi.api import Nifi
from dcnios.operate import scheduling
from dcnios.operate.doctor import missing_packages
from dcnios.workflow import keys
from dcnios.workflow.build import new_mark, title
from dcnios.workflow.load import LoadRequest, load_identity, load_workflow
from dcnios.workflow.model import Identity, Workflow

_SIGNS = {ADD: ("+", "green"), CHANGE: ("~", "yellow"), REMOVE: ("-", "red")}
_SECRET = {ADD: "set", CHANGE: "changed", REMOVE: "removed"}
_LONGEST_VALUE = 400
_LONGEST_PAIR = 70

start_option = click.option("--start", "then_start", is_flag=True, help="Start the workflow afterwards.")
drop_data_option = click.option(
    "--drop-data", is_flag=True, help="Discard queued messages that have no place in the changed workflow."
)
adopt_option = click.option(
    "--adopt",
    is_flag=True,
    help="Take over a process group that was built by hand. It must have the name of a 'generic' element.",
)

_SHOWN = ("tag", "time", "user", "digest")


def show(preview: Preview) -> None:
    for line in lines_of(preview):
        click.echo(line)


def preview_as_json(preview: Preview) -> dict[str, Any]:
    return {**asdict(preview), "messages": [each._asdict() for each in preview.messages]}


def lines_of(preview: Preview) -> Iterator[str]:
    for difference in (*preview.elements, *preview.connections):
        sign, colour = _SIGNS[difference.action]
        kind = f" ({difference.kind})" if difference.kind else ""
        yield click.style(printable(f"{sign} {difference.name}{kind}"), fg=colour)
        yield from (printable(f"    {line}") for line in _details(difference))
    yield from preview.outside
    if preview.restarts:
        yield f"Restarts: {', '.join(preview.restarts)}"
    for group, queued, parked in preview.messages:
        counts = [f"{queued} queued, to move on first"] * bool(queued) + [f"{parked} parked"] * bool(parked)
        yield f"Messages in '{group}': {'; '.join(counts)}"
    yield from map(printable, preview.notes)


def _details(difference: Difference) -> Iterator[str]:
    for change in difference.keys:
        yield from [f"{change.key}: {_value(change.new)}"] if difference.action == ADD else _key(change)
    yield from (f"undoing an edit: {edit}" for edit in difference.reverts)
    if difference.action == CHANGE and not difference.keys and not difference.reverts:
        yield "follows a change of its connections, of what it refers to, or of DCNiOS"


def _key(change: KeyChange) -> list[str]:
    if change.old is None and change.new is None:
        return [f"{change.key}: {_SECRET[change.action]}"]
    old, new = _value(change.old), _value(change.new)
    if len(old + new) > _LONGEST_PAIR:
        return [f"{change.key}:", f"    from {old}", f"    to   {new}"]
    return [f"{change.key}: {old} -> {new}"]


def _value(text: str | None) -> str:
    if text is None:
        return "(not set)"
    shown = (
        text if text and text.isprintable() and text == text.strip() else json.dumps(text, ensure_ascii=False)
    )
    return shown if len(shown) <= _LONGEST_VALUE else f"{shown[:_LONGEST_VALUE]}..."


CONSOLE = Console(show, click.echo, notify)


def watch_deployment(identity: Identity) -> Watch:
    nifi = connect(identity.login, ask_password)
    return Watch(nifi, discovery.require(nifi, identity).id)


def finish(applied: Applied, identity: Identity, verb: str, then_start: bool) -> None:
    """Start the workflow if that was asked for, and print its state.

    A `once` source that is running is not fired again, unless this change added it.
    """
    watch = applied.watch
    is_running = all(each.running or each.is_idle for each in watch.latest.components)
    if then_start and (applied.changed or not is_running):
        # Another apply may have begun meanwhile, and its flow must not start half wired.
        with locked(watch.nifi, identity, notify):
            watch = Watch(watch.nifi, watch.id)
            running_now = set(current_run_state(watch.latest).running)
            lifecycle.start(watch, (), running_now - applied.added)
    live = watch.latest
    state = running_state(live)
    tag = f" {'as' if applied.changed else 'since'} {applied.tag}" if applied.tag else ""
    click.echo(f"{verb if applied.changed else 'No changes to'} '{live.title}'{tag}. It is {state}.")


def _tag(context: click.Context, parameter: click.Parameter, tag: str | None) -> str | None:
    if tag is not None and not re.fullmatch(r"\w[\w.+@/:-]{0,99}", tag.replace(TIMESTAMP, "0" * 14)):
        raise click.BadParameter(
            f"A tag has up to 100 letters, digits and . _ + @ / : -, and perhaps {TIMESTAMP}."
        )
    return tag


@click.command()
@workflow_options()
@click.option("--detailed-exitcode", is_flag=True, help="Exit with 3 if there are changes.")
@adopt_option
@json_option
def plan(request: LoadRequest, detailed_exitcode: bool, adopt: bool, as_json: bool) -> None:
    """Show what apply would change."""
    workflow = load(request)
    identity = workflow.identity
    nifi = connect(identity.login, ask_password)
    preview = preview_of(nifi, workflow, adopt)
    if not identity.environment and (
        others := discovery.other_environments(discovery.read_root(nifi), identity)
    ):
        note = f"This is the plan for '{identity.name}' without -e.{others}"
        preview = replace(preview, notes=[*preview.notes, note])
    if as_json:
        print_json(preview_as_json(preview))
    else:
        show(preview)
        if preview.refusals:
            click.echo("`apply` refuses this without --drop-data, which would discard:")
            click.echo("\n".join(f"  {loss}" for loss in preview.refusals))
        click.echo(f"{'`apply` would change' if preview.pending else 'No changes to'} '{preview.workflow}'.")
    sys.exit(3 if detailed_exitcode and preview.pending else 0)


@click.command()
@workflow_options()
@start_option
@click.option("--tag", callback=_tag, help=f"The deployment's name in the history. Default: {TIMESTAMP}.")
@click.option(
    "--no-activate",
    is_flag=True,
    help="Record the deployment without using it. `activate` switches to it later.",
)
@adopt_option
@drop_data_option
def apply(
    request: LoadRequest, then_start: bool, tag: str | None, no_activate: bool, adopt: bool, drop_data: bool
) -> None:
    """Deploy the workflow, or update it to match the file.

    Elements that are running keep running, and queued messages are kept.
    """
    if no_activate and adopt:
        raise click.UsageError("--no-activate changes no flow, so it cannot adopt one.")
    if no_activate and (then_start or drop_data):
        raise click.UsageError("--no-activate changes no flow. Give --start and --drop-data to `activate`.")
    workflow = load(request)
    nifi = connect(workflow.identity.login, ask_password)
    with explaining_interruption(nifi, workflow.identity, "apply"):
        applying = Applier(nifi, workflow, tag, CONSOLE, adopt)
        if no_activate:
            tag = applying.record_only().tag
            click.echo(f"Recorded '{title(workflow.identity)}' as {tag}. `activate {tag}` deploys it.")
        else:
            applied = applying.apply(drop_data)
            for warning in missing_packages(nifi, workflow) if applied.changed else ():
                notify(warning)
            finish(applied, workflow.identity, "Applied", then_start)


@click.command()
@workflow_options()
@click.argument("elements", nargs=-1)
def start(request: LoadRequest, elements: tuple[str, ...]) -> None:
    """Start the workflow, or some of its elements."""
    identity = load_identity(request, all_kinds())
    lifecycle.start(watch_deployment(identity), elements)
    click.echo(f"Started {', '.join(map(repr, elements or [title(identity)]))}.")


@click.command()
@workflow_options()
@click.argument("elements", nargs=-1)
def stop(request: LoadRequest, elements: tuple[str, ...]) -> None:
    """Stop the workflow, or some of its elements. Queued messages are kept."""
    identity = load_identity(request, all_kinds())
    waiting = lifecycle.stop(watch_deployment(identity), elements, leaves=run_state.calls_out)
    click.echo(f"Stopped {', '.join(map(repr, elements or [title(identity)]))}.")
    if waiting:
        notify(f"A last call goes on until it is answered or times out, in: {', '.join(map(repr, waiting))}.")


@click.command()
@workflow_options()
@click.option("--drop-data", is_flag=True, help="Discard the messages that it holds.")
def delete(request: LoadRequest, drop_data: bool) -> None:
    """Remove the workflow from NiFi.

    This also removes its secrets, and what it created in AWS. It refuses while the workflow holds messages.
    """
    identity = load_identity(request, all_kinds())
    nifi = connect(identity.login, ask_password)
    with locked(nifi, identity, notify):
        _delete(nifi, request, identity, drop_data)


def _delete(nifi: Nifi, request: LoadRequest, identity: Identity, drop_data: bool) -> None:
    root = discovery.read_root(nifi)
    deployment = discovery.find(nifi, root, identity)
    mark = deployment.mark if deployment else new_mark(identity, root.keys)
    if deployment:
        dropped = lifecycle.delete(Watch(nifi, deployment.id), drop_data)
        click.echo(
            f"Deleted '{deployment.title}'" + (f" and {count(dropped, 'message')}." if dropped else ".")
        )
    else:
        # An interrupted apply or delete may have left them.
        lifecycle.delete_secrets(nifi, mark)
        click.echo(f"'{title(identity)}' is not deployed.{discovery.other_environments(root, identity)}")
    outside = resources.Outside(resources.owner_of(mark, root), click.echo, notify)
    outside.remove_all(_whole_file(request, warn=bool(mark.resources)), mark.resources)


def _whole_file(request: LoadRequest, warn: bool) -> Workflow | None:
    """Load the whole file if possible, since it may hold the logins for resources outside NiFi."""
    try:
        return load_workflow(replace(request, opens_databases=warn), all_kinds())
    except InvalidFile as error:
        if warn:
            notify(
                f"warning: The clean-up uses your own credentials, since the file's cannot be read:\n{error}"
            )
        return None


@click.command()
@workflow_options()
@json_option
def history(request: LoadRequest, as_json: bool) -> None:
    """List the recorded deployments, newest first."""
    found = watch_deployment(load_identity(request, all_kinds())).look().history
    listed = [
        {**{key: getattr(mark, key) for key in _SHOWN}, "active": mark == found.active}
        for _, mark in reversed(found.recorded)
    ]
    if as_json:
        print_json(listed)
    elif listed:
        rows = ([*(each[key] for key in _SHOWN), "active" * each["active"]] for each in listed)
        click.echo(table([*map(str.title, _SHOWN), ""], rows))
    else:
        click.echo("No deployment has been recorded yet. The next apply that changes something is.")


@click.command()
@workflow_options()
@click.argument("tag")
@start_option
@drop_data_option
def activate(request: LoadRequest, tag: str, then_start: bool, drop_data: bool) -> None:
    """Switch to a deployment from the history."""
    _activate(request, tag, then_start, drop_data)


@click.command()
@workflow_options()
@drop_data_option
def rollback(request: LoadRequest, drop_data: bool) -> None:
    """Switch back to the previous deployment."""
    _activate(request, None, False, drop_data)


def _activate(request: LoadRequest, tag: str | None, then_start: bool, drop_data: bool) -> None:
    identity = load_identity(request, all_kinds())
    nifi = connect(identity.login, ask_password)
    with explaining_interruption(nifi, identity, f"activate {tag}" if tag else "rollback"):
        applied = commands.activate(nifi, identity, tag, drop_data, CONSOLE)
        finish(applied, identity, "Activated", then_start)


def _through(convert: Callable[[str], Any]) -> Callable[[click.Context, click.Parameter, str | None], Any]:
    def callback(_context: click.Context, _parameter: click.Parameter, text: str | None) -> Any:
        try:
            return None if text is None else convert(text)
        except ValueError as error:
            raise click.BadParameter(str(error)) from None

    return callback


@click.command("changeSchedule")
@scope_options
@click.option(
    "--processGroup",
    "-pg",
    "group",
    required=True,
    help="The name of an element or process group. If several have that name, give a path such as "
    "orders/inbox.",
)
@click.option("--component", "-c", required=True, help="The processor's name.")
@click.option(
    "--seconds", "-s", callback=_through(keys.SECONDS.convert), help="The pause between two runs, in seconds."
)
@click.option(
    "--cron",
    callback=_through(nifi_cron),
    help="A cron schedule in the NiFi host's time zone. It has five fields, or six as in Quartz.",
)
@click.option(
    "--node",
    type=click.Choice(["ALL", "PRIMARY"], case_sensitive=False),
    help="The nodes of a cluster on which it runs.",
)
@click.option("--instances", type=click.IntRange(1, 100), metavar="N", help="How many tasks run at once.")
def change_schedule(
    scope: NifiScope,
    group: str,
    component: str,
    seconds: Decimal | None,
    cron: str | None,
    node: str | None,
    instances: int | None,
) -> None:
    """Change when a processor runs, until the next apply.

    You can also write this command as `cs`.
    """
    schedule = Schedule(seconds, cron, node, instances)
    if schedule == Schedule() or (seconds is not None and cron):
        raise click.UsageError("Give one of --seconds and --cron, or --node or --instances.")
    nifi, identity = scope.nifi, scope.identity
    deployment = discovery.find(nifi, discovery.read_root(nifi), identity) if identity else None
    path = scheduling.change_schedule(nifi, group, component, schedule, deployment.id if deployment else "")
    changes = {"every {} s": seconds, "at '{}'": cron, "on node {}": node, "{} at a time": instances}
    said = ", ".join(text.format(value) for text, value in changes.items() if value is not None)
    click.echo(f"{component} of '{path}' now runs {said}.")
