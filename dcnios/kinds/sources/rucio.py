"""The Rucio source, which takes events from an AMQP queue."""

import re
from collections.abc import Iterator
from typing import ClassVar

from dcnios.flow.counting import FILTERED, add_count
from dcnios.flow.group import StepGroup
from dcnios.flow.schedule import Schedule
from dcnios.flow.target import read_text
from dcnios.flow.text import argument
from dcnios.kinds.shared.checks import host_name
from dcnios.kinds.shared.tls import SSL_CONTEXT, add_stores, check_client_stores, store_values
from dcnios.workflow import setting
from dcnios.workflow.model import Diagnostic, SourceKind
from dcnios.workflow.setting import Settings

_PLAIN_PORT, _TLS_PORT = 5672, 5671
_CHECKS_HOST_NAMES = (2, 11)
"""This is the first NiFi whose ConsumeAMQP compares the broker's certificate with its host name."""


def _event_types(text: str) -> str:
    names = [name.strip().lower() for name in text.split(",")]
    if names != ["*"] and not all(re.fullmatch(r"[\w-]+", name, re.ASCII) for name in names):
        raise ValueError("Expected types of event with commas between, like 'close, rule_ok', or '*'.")
    return ",".join(names)


class RucioSettings(Settings):
    host = setting.text("The broker's name or address.").check(host_name).required()
    port = setting.integer("Default: 5671 with `ssl_context`, else 5672.", minimum=1, maximum=65535)
    user = setting.text("The user to log in as.")
    password = setting.secret("That user's password.").required()
    virtual_host = setting.text(
        "The virtual host. Default: `rucio`. If there is no `user`, this is the user's name, as "
        "in the original DCNiOS."
    )
    queue_name = setting.text("The queue, which must exist.").required()
    event_type = (
        setting.text("The event types to pass on, separated by commas, or `*` for all.")
        .check(_event_types)
        .default("close")
    )
    service_filter = setting.text(
        "Passes on only events whose `payload.custom_metadata.oscar-service` is this. Stock Rucio sends "
        "no such field."
    ).never_empty()
    ssl_context = SSL_CONTEXT
    ssl_client_auth = setting.choice(
        "Has no effect: a key store in `ssl_context` is used whenever the broker asks.",
        ("NONE", "WANT", "REQUIRED"),
    )


class Rucio(SourceKind[RucioSettings]):
    """Makes a message of each Rucio event in an AMQP 0-9-1 queue.

    Rucio itself speaks STOMP, so the broker must speak both, as RabbitMQ can. An event is acknowledged once
    NiFi has stored it, and goes on unchanged. `status` counts those that the filters leave out. A message
    that is not JSON, or has no `event_type`, is a failure.

    `ssl_context` turns TLS on. The broker's certificate must then be valid for `host`. Before NiFi 2.11, that
    check needs NiFi's scripting bundle.
    """

    name = "Rucio"
    components: ClassVar = {name: name for name in ("ConsumeAMQP", "EvaluateJsonPath", "RouteOnAttribute")}
    example = """name: datasets
host: mq.example.org
user: flow
password: ${env:RUCIO_PASSWORD}
queue_name: events"""

    def describe(self, settings: RucioSettings) -> str:
        return f"Takes Rucio's events from the queue {settings.queue_name} at {settings.host}."

    def check(self, settings: RucioSettings) -> Iterator[Diagnostic]:
        if not settings.user and not settings.virtual_host:
            yield Diagnostic("user", "Rucio needs 'user'.")
        if settings.ssl_context:
            yield from check_client_stores(settings.ssl_context)
        elif settings.port == _TLS_PORT:
            yield Diagnostic("port", "This port is usually for TLS, which needs 'ssl_context'.", "warning")

    def build(self, settings: RucioSettings, group: StepGroup) -> None:
        stores = settings.ssl_context
        connection = {
            "host": settings.host,
            "port": settings.port or (_TLS_PORT if stores else _PLAIN_PORT),
            "user": settings.user or settings.virtual_host,
            "password": settings.password,
            "virtual_host": (settings.user and settings.virtual_host) or "rucio",
            "queue": settings.queue_name,
        }
        if stores:  # The script opens the stores itself, but with this service `apply` reports a bad one.
            add_stores(stores, group)
        if stores and group.target.version < _CHECKS_HOST_NAMES:
            values = {**connection, "port": str(connection["port"]), **store_values(stores)}
            group.add("sources/rucio-tls", script=read_text("sources/rucio-tls.groovy"), settings=values)
        else:
            group.add("sources/rucio", **connection)
        if group.target.is_cluster:  # Two consumers of one queue would not keep its order.
            group.schedule("ConsumeAMQP", Schedule(node="PRIMARY"))
        group.add("parts/stamp")
        group.add("sources/rucio-filter", is_wanted=_is_wanted(settings))
        add_count(group, FILTERED)


def _is_wanted(settings: RucioSettings) -> str:
    condition = "event_type:isEmpty():not()"
    if settings.event_type != "*":
        condition = f"event_type:in({', '.join(map(argument, settings.event_type.split(',')))})"
    if service := settings.service_filter:
        condition += f":and(${{'oscar-service':equals({argument(service)})}})"
    return f"${{{condition}}}"


KIND = Rucio()
