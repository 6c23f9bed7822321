"""The Kafka source and destination share these keys, and this connection to the brokers."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from dcnios.flow.group import StepGroup
from dcnios.flow.health import VERIFY
from dcnios.flow.text import Secret, Text
from dcnios.kinds.shared.tls import SSL_CONTEXT, add_stores, add_usual_trust, check_client_stores
from dcnios.workflow import setting
from dcnios.workflow.model import Diagnostic
from dcnios.workflow.setting import Settings

TOPIC_NAME = r"(?![.][.]?$)[A-Za-z0-9._-]{1,249}"
TOPIC_RULE = "A topic's name has up to 249 letters, digits, '.', '_' and '-'."

_SERVER = re.compile(r"(?:[A-Z_]+://)?(\[[0-9A-Fa-f:.]+\]|[\w.-]+):(\d{1,5})", re.ASCII)

_CAUSES = {
    "SaslAuthenticationException": (
        "login refused",
        "Kafka refused the login. Check 'sasl_username', 'sasl_password' and 'sasl_mechanism'.",
    ),
    "UnsupportedSaslMechanismException|IllegalSaslStateException": (
        "login refused",
        "This listener does not take that kind of login. Check 'security_protocol' and 'sasl_mechanism'.",
    ),
    "SslAuthenticationException": (
        "TLS failed",
        "The TLS handshake with Kafka failed. Check 'ssl_context', and the name in the broker's certificate.",
    ),
    "(Topic|Group|Cluster)AuthorizationException": (
        "access denied",
        "Kafka does not let this user use the topic or the consumer group. Check its ACLs.",
    ),
    r"Topic (?P<topic>\S+) not present in metadata": (
        "topic not found",
        "The topic {topic} probably does not exist. If it does, check 'security_protocol', and that NiFi "
        "can reach the addresses that the brokers advertise.",
    ),
    "(?s)Failed to consume.*NullPointerException: Cannot read the array length": (
        "header without a value",
        "NiFi cannot read past a Kafka header whose value is null. To go on without headers, set "
        "'headers: false' on the Kafka destinations that this source leads to.",
    ),
}


def likely_cause(error: str) -> tuple[str, str] | None:
    """Return a label and advice for an error of Kafka's client, which NiFi gives us only as text."""
    for pattern, (label, advice) in _CAUSES.items():
        if found := re.search(pattern, error):
            return label, advice.format_map(found.groupdict())
    return None


def _servers(text: str) -> tuple[str, ...]:
    servers = []
    for item in text.split(","):
        found = _SERVER.fullmatch(item.strip())
        if not found or not 0 < int(found[2]) < 65536:
            raise ValueError("Expected host:port, or several with commas between.")
        servers.append(f"{found[1]}:{found[2]}")
    return tuple(servers)


class KafkaSettings(Settings):
    bootstrap_servers = (
        setting.text("A broker's `host:port`, or several, separated by commas.").check(_servers).required()
    )
    security_protocol = setting.choice(
        "The protocol of the brokers' listener.", ("SASL_SSL", "SASL_PLAINTEXT", "SSL", "PLAINTEXT")
    ).default("SASL_SSL")
    sasl_mechanism = setting.choice("How to log in.", ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")).default(
        "PLAIN"
    )
    sasl_username = setting.text("The user, for SASL.")
    sasl_password = setting.secret("That user's password.")
    ssl_context = SSL_CONTEXT


def check_security(settings: KafkaSettings) -> Iterator[Diagnostic]:
    protocol = settings.security_protocol
    user, password = settings.sasl_username, settings.sasl_password
    if not protocol.startswith("SASL"):
        if user or password:
            key = "sasl_username" if user else "sasl_password"
            yield Diagnostic(key, f"{protocol} has no login, so this is not used.", "warning")
    elif not (user and password and password.value):
        yield Diagnostic(
            "security_protocol",
            f"{protocol} needs 'sasl_username' and 'sasl_password'. For no login, choose SSL or PLAINTEXT.",
        )
    if settings.ssl_context and protocol.endswith("SSL"):
        yield from check_client_stores(settings.ssl_context)
    elif settings.ssl_context:
        yield Diagnostic("ssl_context", f"{protocol} has no TLS, so this is not used.", "warning")


def add_connection(
    settings: KafkaSettings, group: StepGroup, topics: Mapping[str, str | Text]
) -> dict[str, Any]:
    """Add what reaches and watches the brokers, and return the values that `client_template` needs.

    `status` checks the `topics`, which are given by a label each.
    """
    protocol = settings.security_protocol
    connection: dict[str, Any] = {"servers": ",".join(settings.bootstrap_servers), "protocol": protocol}
    if protocol.startswith("SASL"):
        assert settings.sasl_username and settings.sasl_password
        connection |= {
            "mechanism": settings.sasl_mechanism,
            "user": _for_jaas(settings.sasl_username),
            "password": Secret(_for_jaas(str(settings.sasl_password.value))),
        }
    if protocol.endswith("SSL") and settings.ssl_context:
        add_stores(settings.ssl_context, group)
    elif protocol.endswith("SSL") and group.target.is_1x:
        add_usual_trust(group)
    if not group.target.is_1x:
        # NiFi 2.4 polls several times before it stores anything, and lets the client commit meanwhile.
        client_settings = {"enable.auto.commit": "false"} if group.target.version[:2] == (2, 4) else {}
        group.add("kafka/connection", **connection, client_settings=client_settings)
    _add_watch(settings.bootstrap_servers, group)
    for label, topic in topics.items():
        group.add_aside(client_template("verify", group), **connection, name=VERIFY + label, topic=topic)
    return connection


def client_template(name: str, group: StepGroup) -> str:
    """Return a processor's template, which on NiFi 1.x also holds the connection's settings."""
    return f"kafka/{name}-1x" if group.target.is_1x else f"kafka/{name}"


def _for_jaas(text: str) -> str:
    """Escape the text, since NiFi puts it between quotes as it is."""
    return text.translate(str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"}))


def _add_watch(servers: tuple[str, ...], group: StepGroup) -> None:
    group.add_aside("kafka/watch", outage=f"No Kafka broker answers at {', '.join(servers)}.")
    for number, server in enumerate(servers, 1):
        host, _, port = server.rpartition(":")
        otherwise = f"Knock at broker {number + 1}" if number < len(servers) else "Report outage"
        group.add_aside("kafka/knock", number=number, host=host.strip("[]"), port=port, otherwise=otherwise)
