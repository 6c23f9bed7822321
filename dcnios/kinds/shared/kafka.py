"""How a Kafka message's key and headers travel through NiFi, whose attributes hold only text.

The source reads a key as hexadecimal, and a header's value as Latin-1, which has a character for each byte.
Each constant here is the inside of an expression, unless it names an attribute.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from dcnios.flow.group import StepGroup
from dcnios.flow.health import VERIFY
from dcnios.flow.text import Secret, Text
from dcnios.kinds.shared.tls import SSL_CONTEXT, add_stores, add_usual_trust, check_client_stores
from dcnios.sidecar.host.messages import HANDED_OVER, RESULTS
from dcnios.workflow.fields import Choice, Field
from dcnios.workflow.model import Diagnostic, Kind, Settings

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


class KafkaKind(Kind):
    """This is what the source and the destination share."""

    name = "Kafka"

    def likely_cause(self, error: str) -> tuple[str, str] | None:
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


SERVERS = Field(
    "bootstrap_servers", "`host:port`, or several with commas between.", required=True, check=_servers
)
SECURITY = (
    Choice(
        "security_protocol",
        "What the brokers' listener speaks.",
        ("SASL_SSL", "SASL_PLAINTEXT", "SSL", "PLAINTEXT"),
        default="SASL_SSL",
    ),
    Choice("sasl_mechanism", "How to log in.", ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"), default="PLAIN"),
    Field("sasl_username", "The user, for SASL."),
    Field("sasl_password", "That user's password.", secret=True),
    SSL_CONTEXT,
)


def check_security(settings: Settings) -> Iterator[Diagnostic]:
    protocol = settings["security_protocol"]
    user, password = settings["sasl_username"], settings["sasl_password"]
    if not protocol.startswith("SASL"):
        if user or password:
            key = "sasl_username" if user else "sasl_password"
            yield Diagnostic(key, f"{protocol} has no login, so this is not used.", "warning")
    elif not (user and password and password.value):
        yield Diagnostic(
            "security_protocol",
            f"{protocol} needs 'sasl_username' and 'sasl_password'. For no login, choose SSL or PLAINTEXT.",
        )
    if settings["ssl_context"] and protocol.endswith("SSL"):
        yield from check_client_stores(settings["ssl_context"])
    elif settings["ssl_context"]:
        yield Diagnostic("ssl_context", f"{protocol} has no TLS, so this is not used.", "warning")


def add_connection(settings: Settings, group: StepGroup, topics: Mapping[str, str | Text]) -> dict[str, Any]:
    """Add what reaches and watches the brokers, and return the values that `client_template` needs.

    `status` checks the `topics`, which are given by a label each.
    """
    protocol = settings["security_protocol"]
    connection: dict[str, Any] = {"servers": ",".join(settings["bootstrap_servers"]), "protocol": protocol}
    if protocol.startswith("SASL"):
        connection |= {
            "mechanism": settings["sasl_mechanism"],
            "user": _for_jaas(settings["sasl_username"]),
            "password": Secret(_for_jaas(settings["sasl_password"].value)),
        }
    if protocol.endswith("SSL") and settings["ssl_context"]:
        add_stores(settings["ssl_context"], group)
    elif protocol.endswith("SSL") and group.target.is_1x:
        add_usual_trust(group)
    if not group.target.is_1x:
        # NiFi 2.4 polls several times before it stores anything, and lets the client commit meanwhile.
        client_settings = {"enable.auto.commit": "false"} if group.target.version[:2] == (2, 4) else {}
        group.add("kafka/connection", **connection, client_settings=client_settings)
    _add_watch(settings["bootstrap_servers"], group)
    for label, topic in topics.items():
        group.add_aside(client_template("verify", group), **connection, name=VERIFY + label, topic=topic)
    return connection


def client_template(name: str, group: StepGroup) -> str:
    """Return a processor's template, which on NiFi 1.x also holds the connection's settings."""
    return f"kafka/{name}-1x" if group.target.is_1x else f"kafka/{name}"


def _for_jaas(text: str) -> str:
    """NiFi puts it between quotes as it is."""
    return text.translate(str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"}))


def _add_watch(servers: tuple[str, ...], group: StepGroup) -> None:
    group.add_aside("kafka/watch", outage=f"No Kafka broker answers at {', '.join(servers)}.")
    for number, server in enumerate(servers, 1):
        host, _, port = server.rpartition(":")
        otherwise = f"Knock at broker {number + 1}" if number < len(servers) else "Report outage"
        group.add_aside("kafka/knock", number=number, host=host.strip("[]"), port=port, otherwise=otherwise)


BYTES = "ISO-8859-1"

# These have capitals, since the metadata of an S3 object becomes attributes in lower case.
_BINARY_KEY, _NAMES, _INPUT = (f"dcnios.kafka{name}" for name in ("BinaryKey", "Headers", "Input"))
_COUNT, _SIZE = "dcnios.kafkaHeaderCount", "dcnios.kafkaHeaderBytes"
_NO_KEY = "none"
_OUR_PREFIXES = "dcnios|kafka|fragment|segment|merge|execution|nf|file|http|s3|sqs|RouteOnAttribute"
_OUR_NAMES = ("uuid", "filename", "path", "mime.type", "alternate.identifier", "JSONAttributes")
# Expression language takes these for attributes of every message.
_BUILT_IN = ("flowFileId", "fileSize", "entryDate", "lineageStartDate", "lastQueueDate", "queueDateIndex")

IS_BINARY_KEY = f"kafka.key:startsWith('0x'):and(${{kafka.key:equals(${{{_BINARY_KEY}}})}})"


def header_pattern(reserved: Iterable[str] = ()) -> str:
    """Return a regular expression for the attributes that can be headers.

    NiFi gives a header's attribute the header's own name. So this leaves out the names that the flow relies
    on, which a sender could otherwise set, and those that JSON would escape.
    """
    names = "|".join(map(_literally, (*_OUR_NAMES, *_BUILT_IN, *RESULTS, *HANDED_OVER, *reserved)))
    return rf"(?!(?:{_OUR_PREFIXES})[.]|(?:{names})\z)[^\x00-\x1f\x22\x5c]+"


def _literally(name: str) -> str:
    return re.sub(r"\W", lambda found: rf"\x{{{ord(found[0]):x}}}" if found[0] != "." else "[.]", name)


def source_attributes(with_headers: bool) -> dict[str, str]:
    """Return what the source notes about a message that NiFi has just read."""
    escaped = "kafka.key:replaceNull(''):toLower():replaceAll('..', '%$0')"
    # Decoding puts U+FFFD in place of what is not UTF-8. A key may also hold that character itself.
    is_invalid = f"{escaped}:replace('%ef%bf%bd', '.'):urlDecode():urlEncode():contains('%EF%BF%BD')"
    # NiFi takes text of only spaces and control characters for empty, so macros would confuse such keys.
    is_binary = f"kafka.key:replaceNull(''):matches('(?:[01].|20)++'):or(${{{is_invalid}}})"
    in_hex = "kafka.key:replaceNull(''):toLower():prepend('0x')"
    if_binary = f"{is_binary}:ifElse(${{{in_hex}}}, '')"
    attributes = {
        "kafka.key": f"${{{is_binary}:ifElse(${{{in_hex}}}, ${{{escaped}:urlDecode()}})}}",
        _BINARY_KEY: f"${{kafka.key:isNull():ifElse('{_NO_KEY}', ${{{if_binary}}})}}",
    }
    if with_headers:
        pair = _quoted(r'.?"([^"]*)":"(?:[^"\\]++|\\.)*+"')
        alternative = _quoted(r"|\\Q$1\\E")
        pairs = "JSONAttributes:substring(1, ${JSONAttributes:length():minus(1)})"
        escape = _quoted(r"\\(?:u....|.)")
        attributes |= {
            _NAMES: f"${{{pairs}:replaceAll({pair}, {alternative})}}",
            # JSON's punctuation stands in for Kafka's length fields.
            _SIZE: f"${{{pairs}:replaceAll({escape}, '.'):length()}}",
            _INPUT: "${uuid}",
        }
    return attributes


def source_leftovers() -> str:
    """Return a regular expression for the attributes that `source_attributes` leaves in excess."""
    return f"${{{_BINARY_KEY}:equals('{_NO_KEY}'):ifElse('JSONAttributes|kafka[.]key', 'JSONAttributes')}}"


def key_bytes() -> str:
    """Return the key that a message came with, as one character for each byte."""
    of_binary = "kafka.key:replaceNull(''):replace('0x', ''):replaceAll('..', '%$0')"
    of_text = "kafka.key:replaceNull(''):urlEncode():replace('+', '%20')"
    escaped = f"{IS_BINARY_KEY}:ifElse(${{{of_binary}}}, ${{{of_text}}})"
    return f"{escaped}:replaceAll('%(..)', '&#x$1;'):unescapeXml()"


# Merge gives its result a new input id. That message is a new one, and has no headers.
_HAS_OWN_HEADERS = f"{_INPUT}:notNull():and(${{{_INPUT}:equals(${{dcnios.input}})}})"
LACKS_HEADERS = f"{_HAS_OWN_HEADERS}:and(${{kafka.header.count:replaceNull('0'):gt(${{{_COUNT}}})}})"
HEADER_BYTES = f"{_SIZE}:replaceNull('0')"


def foreign_attributes(pattern: str) -> str:
    """Return a regular expression for the attributes that would be sent as headers, but are none."""
    names = f"{_HAS_OWN_HEADERS}:ifElse(${{{_NAMES}}}, '')"
    rest = _quoted(rf")\z){pattern}")
    return f"{names}:prepend('(?!(?:'):append({rest})"


def header_count(pattern: str) -> dict[str, str]:
    """Return the attribute that LACKS_HEADERS reads."""
    return {_COUNT: f"${{allMatchingAttributes({_quoted(pattern)}):count()}}"}


def _quoted(text: str) -> str:
    return "'" + text.replace("\\", "\\\\") + "'"
