"""Commands that change a deployment."""

import click

from dcnios.cli.common import ask_password, load, tell, workflow_options
from dcnios.deploy import apply as applying
from dcnios.deploy import finding, lifecycle, resources, steps
from dcnios.deploy.connect import connect
from dcnios.deploy.live import Watch
from dcnios.errors import InvalidFile, count
from dcnios.kinds import all_kinds
from dcnios.workflow.build import new_mark, title
from dcnios.workflow.load import Request, load_identity, load_workflow
from dcnios.workflow.model import Identity, Workflow


def watch_deployment(identity: Identity) -> Watch:
    nifi = connect(identity.login, ask_password)
    return Watch(nifi, finding.require(nifi, identity).id)


@click.command()
@workflow_options()
@click.option("--start", "then_start", is_flag=True, help="Start the workflow afterwards.")
@click.option("--drop-data", is_flag=True, help="Discard messages that the change has no place for.")
def apply(request: Request, then_start: bool, drop_data: bool) -> None:
    """Make NiFi match the file. What runs keeps running, and queued messages are kept."""
    workflow = load(request)
    nifi = connect(workflow.identity.login, ask_password)
    applied = applying.apply(nifi, workflow, drop_data, click.echo, tell)
    for step in applied.plan.steps:
        if isinstance(step, steps.VISIBLE):
            click.echo(step)
    applying.require_valid(applied.watch)
    if then_start:
        lifecycle.start(applied.watch, ())
    live = applied.watch.look()
    running = {group.running for group in live.groups.values()}
    state = "running" if all(running) else "partly running" if any(running) else "stopped"
    click.echo(f"{'Applied' if applied.changed else 'No changes to'} '{live.title}'. It is {state}.")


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
        return load_workflow(request, all_kinds())
    except InvalidFile as error:
        if warn:
            tell(
                f"warning: The clean-up uses your own credentials, since the file's cannot be read:\n{error}"
            )
        return None
