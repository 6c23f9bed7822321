"""`history`, `activate` and `rollback`."""

import click

from dcnios.cli.common import ask_password, json_option, print_json, table, workflow_options
from dcnios.cli.deploying import CONSOLE, drop_data_option, finish, start_option, watch_deployment
from dcnios.deploy import activation
from dcnios.deploy.connect import connect
from dcnios.kinds import all_kinds
from dcnios.workflow.load import Request, load_identity

_SHOWN = ("tag", "time", "user", "digest")


@click.command()
@workflow_options()
@json_option
def history(request: Request, as_json: bool) -> None:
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
def activate(request: Request, tag: str, then_start: bool, drop_data: bool) -> None:
    """Make NiFi match a recorded deployment."""
    _activate(request, tag, then_start, drop_data)


@click.command()
@workflow_options()
@drop_data_option
def rollback(request: Request, drop_data: bool) -> None:
    """Return to the deployment that was active before this one."""
    _activate(request, None, False, drop_data)


def _activate(request: Request, tag: str | None, then_start: bool, drop_data: bool) -> None:
    identity = load_identity(request, all_kinds())
    nifi = connect(identity.login, ask_password)
    finish(activation.activate(nifi, identity, tag, drop_data, CONSOLE), identity, "Activated", then_start)
