"""Commands that change a deployment."""

import re
import sys
from dataclasses import replace

import click

from dcnios.cli import previews
from dcnios.cli.common import ask_password, json_option, load, print_json, tell, workflow_options
from dcnios.deploy import finding, lifecycle, resources
from dcnios.deploy.apply import Applied, Applying, Console, preview_of
from dcnios.deploy.connect import connect
from dcnios.deploy.live import Watch
from dcnios.deploy.lock import locked
from dcnios.deploy.plan import current_run_state
from dcnios.deploy.recording import TIMESTAMP
from dcnios.errors import InvalidFile, count
from dcnios.kinds import all_kinds
from dcnios.nifi.api import Nifi
from dcnios.workflow.build import new_mark, title
from dcnios.workflow.load import Request, load_identity, load_workflow
from dcnios.workflow.model import Identity, Workflow

CONSOLE = Console(previews.show, click.echo, tell)

start_option = click.option("--start", "then_start", is_flag=True, help="Start the workflow afterwards.")
drop_data_option = click.option(
    "--drop-data", is_flag=True, help="Discard messages that the change has no place for."
)


def watch_deployment(identity: Identity) -> Watch:
    nifi = connect(identity.login, ask_password)
    return Watch(nifi, finding.require(nifi, identity).id)


def finish(applied: Applied, identity: Identity, verb: str, then_start: bool) -> None:
    """A `once` source that is running is not fired again. One that this change added runs unfired."""
    watch = applied.watch
    is_running = all(each.running or each.is_idle for each in watch.latest.components)
    if then_start and (applied.changed or not is_running):
        # Another apply may have begun meanwhile, and its flow must not start half wired.
        with locked(watch.nifi, identity, tell):
            watch = Watch(watch.nifi, watch.id)
            running_now = set(current_run_state(watch.latest).running)
            lifecycle.start(watch, (), running_now - applied.added)
    live = watch.latest
    running = {group.running for group in live.groups.values()}
    state = "running" if all(running) else "partly running" if any(running) else "stopped"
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
@json_option
def plan(request: Request, detailed_exitcode: bool, as_json: bool) -> None:
    """Show what apply would change."""
    workflow = load(request)
    preview = preview_of(connect(workflow.identity.login, ask_password), workflow)
    if as_json:
        print_json(previews.as_json(preview))
    else:
        previews.show(preview)
        if preview.refusals:
            click.echo("`apply` refuses this without --drop-data, which would discard:")
            click.echo("\n".join(f"  {loss}" for loss in preview.refusals))
        click.echo(f"{'`apply` would change' if preview.pending else 'No changes to'} '{preview.workflow}'.")
    sys.exit(3 if detailed_exitcode and preview.pending else 0)


@click.command()
@workflow_options()
@start_option
@click.option("--tag", callback=_tag, help=f"Its name in the history. Default: {TIMESTAMP}.")
@click.option("--no-activate", is_flag=True, help="Only record it, for `activate`.")
@drop_data_option
def apply(request: Request, then_start: bool, tag: str | None, no_activate: bool, drop_data: bool) -> None:
    """Make NiFi match the file. What runs keeps running, and queued messages are kept."""
    if no_activate and (then_start or drop_data):
        raise click.UsageError("--no-activate changes no flow. Give --start and --drop-data to `activate`.")
    workflow = load(request)
    nifi = connect(workflow.identity.login, ask_password)
    applying = Applying(nifi, workflow, tag, CONSOLE)
    if no_activate:
        tag = applying.record_only().tag
        click.echo(f"Recorded '{title(workflow.identity)}' as {tag}. `activate {tag}` deploys it.")
    else:
        finish(applying.apply(drop_data), workflow.identity, "Applied", then_start)


@click.command()
@workflow_options()
@click.argument("elements", nargs=-1)
def start(request: Request, elements: tuple[str, ...]) -> None:
    """Start the workflow, or some of its elements."""
    identity = load_identity(request, all_kinds())
    lifecycle.start(watch_deployment(identity), elements)
    click.echo(f"Started {', '.join(map(repr, elements or [title(identity)]))}.")


@click.command()
@workflow_options()
@click.argument("elements", nargs=-1)
def stop(request: Request, elements: tuple[str, ...]) -> None:
    """Stop the workflow, or some of its elements. Queued messages are kept."""
    identity = load_identity(request, all_kinds())
    lifecycle.stop(watch_deployment(identity), elements)
    click.echo(f"Stopped {', '.join(map(repr, elements or [title(identity)]))}.")


@click.command()
@workflow_options()
@click.option("--drop-data", is_flag=True, help="Discard the messages that it holds.")
def delete(request: Request, drop_data: bool) -> None:
    """Remove the workflow, its secrets and what it made in AWS. Refuses while it holds messages."""
    identity = load_identity(request, all_kinds())
    nifi = connect(identity.login, ask_password)
    with locked(nifi, identity, tell):
        _delete(nifi, request, identity, drop_data)


def _delete(nifi: Nifi, request: Request, identity: Identity, drop_data: bool) -> None:
    root = finding.read_root(nifi)
    deployment = finding.find(nifi, root, identity)
    mark = deployment.mark if deployment else new_mark(identity, root.keys)
    if deployment:
        dropped = lifecycle.delete(Watch(nifi, deployment.id), drop_data)
        click.echo(
            f"Deleted '{deployment.title}'" + (f" and {count(dropped, 'message')}." if dropped else ".")
        )
    else:
        # An interrupted apply or delete may have left them.
        lifecycle.delete_secrets(nifi, mark)
        click.echo(f"'{title(identity)}' is not deployed.{finding.other_environments(root, identity)}")
    outside = resources.Outside(resources.owner_of(mark, root), click.echo, tell)
    outside.remove_all(_whole_file(request, warn=bool(mark.resources)), mark.resources)


def _whole_file(request: Request, warn: bool) -> Workflow | None:
    """Deleting needs only names and the login, but the rest may hold keys for what is outside NiFi."""
    try:
        return load_workflow(replace(request, opens_databases=warn), all_kinds())
    except InvalidFile as error:
        if warn:
            tell(
                f"warning: The clean-up uses your own credentials, since the file's cannot be read:\n{error}"
            )
        return None
