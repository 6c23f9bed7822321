"""These options choose one workflow or, without a file, all workflows of a NiFi."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import click

from dcnios.cli.common import Command, ask_password, workflow_options
from dcnios.deploy import discovery
from dcnios.deploy.connect import connect
from dcnios.kinds import all_kinds
from dcnios.nifi.api import Nifi
from dcnios.workflow.keys import LOCAL, nifi_address
from dcnios.workflow.load import LoadRequest, load_identity
from dcnios.workflow.model import Identity

_KEYS = ("endpoint", "profile", "user", "password", "ca_file")
_WHICH = "Say which NiFi, with -f, --host or --profile, or run `dcnios-cli local up`."


@dataclass(frozen=True)
class NifiScope:
    nifi: Nifi
    identity: Identity | None
    is_local: bool

    def group_ids(self) -> list[str]:
        """Look the groups up on each call, since a workflow may be added, deleted or deployed again."""
        if self.identity:
            return [discovery.require(self.nifi, self.identity).id]
        deployments = discovery.read_root(self.nifi).deployments
        return [each.id for each in sorted(deployments, key=lambda each: (each.title, each.id))]


def scope_options(command: Callable[..., None]) -> Command:
    """Add the options that name a NiFi. The command gets a `NifiScope`."""

    @click.option("--all", "every_workflow", is_flag=True, help="Cover every workflow on this NiFi.")
    @functools.wraps(command)
    def run(reach: Callable[[], NifiScope | None], every_workflow: bool, **options: Any) -> None:
        if not (scope := reach()):
            raise click.UsageError(_WHICH)
        command(replace(scope, identity=None) if every_workflow else scope, **options)

    return optional_scope_options(run)


def optional_scope_options(command: Callable[..., None]) -> Command:
    """Add the same options. The command gets a function that connects, or returns None without a NiFi."""

    @workflow_options(False, takes_default=lambda options: not (options["endpoint"] or options["profile"]))
    @click.option(
        "--host",
        "endpoint",
        metavar="URL",
        help="NiFi's address. Default: the workflow's NiFi, or else the private NiFi.",
    )
    @click.option(
        "--profile", metavar="NAME", help="Take NiFi's address and login from this nipyapi profile."
    )
    @click.option("--user", "-u", help="The user to log in as.")
    @click.option(
        "--password",
        "-p",
        help="The user's password. It is safer to set NIFI_PASSWORD, or to type it when asked.",
    )
    @click.option(
        "--ca-file",
        type=click.Path(exists=True, dir_okay=False),
        help="A PEM file with the authority that signed NiFi's certificate.",
    )
    @functools.wraps(command)
    def run(request: LoadRequest | None, **options: Any) -> None:
        given = {key: value for key in _KEYS if (value := options.pop(key))}

        def reach() -> NifiScope | None:
            identity = load_identity(request, all_kinds()) if request else None
            if login := _login(identity, given):
                return NifiScope(connect(login, ask_password), identity, login.get("endpoint") == LOCAL)
            return None

        command(reach, **options)

    return run


def _login(identity: Identity | None, given: dict[str, Any]) -> dict[str, Any]:
    if "endpoint" in given:
        try:
            given["endpoint"] = nifi_address(given["endpoint"])
        except ValueError as error:
            raise click.BadParameter(str(error), param_hint="--host") from None
    # The file's login is for the file's NiFi alone.
    if identity and "profile" not in given and given.get("endpoint") in (None, identity.login["endpoint"]):
        return {**identity.login, **given}
    if given.keys() & {"endpoint", "profile"}:
        return given
    from dcnios.local.instance import LocalNifi

    if given:
        raise click.UsageError(_WHICH)
    return {"endpoint": LOCAL} if LocalNifi.default().state == "running" else {}
