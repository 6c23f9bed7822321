"""This module declares the keys of a workflow file that belong to no one kind."""

import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import urlsplit

from dcnios.config.nodes import Items, Node
from dcnios.flow.components import QUEUE_BYTES, QUEUE_LIMIT
from dcnios.flow.rate import pause_of
from dcnios.flow.schedule import nifi_cron
from dcnios.workflow.fields import (
    Choice,
    ExpressionField,
    Field,
    Flag,
    Number,
    OwnFile,
    Raw,
    Section,
    Sections,
)
from dcnios.workflow.macros import MissingSecret
from dcnios.workflow.model import Kind, Role
from dcnios.workflow.reading import LoadContext

LOCAL = "local"


class _Credential(OwnFile):
    def parse(self, node: Node, reading: LoadContext) -> str:
        if not (path := reading.own_file(node, secret=True)).is_file():
            raise MissingSecret(f"There is no file {path}.")
        return super().parse(node, reading)


class _Statuses(Number):
    def parse(self, node: Node, reading: LoadContext) -> Any:
        items = reading.items(node, self.name) if isinstance(node, Items) else [node]
        return tuple(sorted({self.convert(reading.text(item)) for item in items}))

    def schema(self) -> dict[str, Any]:
        return {"anyOf": [super().schema(), {"type": "array", "items": super().schema()}]}


def name(text: str) -> str:
    if not re.fullmatch(r"\S([^\n\r\t]{0,198}\S)?", text):
        raise ValueError("A name is one line of up to 200 characters, with no space at either end.")
    return text


def separator(text: str) -> str:
    if len(text) != 1 or text in '"\r\n':
        raise ValueError('Expected one character, such as ";" or "\\t", and no quote or line break.')
    return text


def data_size(text: str) -> str:
    if not (found := re.fullmatch(r"([0-9]{1,12}(?:\.[0-9]+)?) *([KMGT]?B)", text.strip().upper())):
        raise ValueError(f"Expected a size with B, KB, MB, GB or TB, such as 500 MB, not '{text}'.")
    return f"{found[1]} {found[2]}"


def web_address(text: str) -> str:
    try:
        parts = urlsplit(text)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if "@" in re.split(r"[/?]", text.partition("//")[2])[0]:
        raise ValueError("A login inside an address would show in logs. Use the keys 'user' and 'password'.")
    if not usable or re.search(r"[\s\\{}$<>]", parts.netloc) or re.search(r"^ |[\t\r\n]", text):
        raise ValueError("Expected an address that starts with https:// or http://, and then a host.")
    return text


def nifi_address(text: str) -> str:
    """Return the server's root, also from an address that was copied out of a browser."""
    if text.lower() == LOCAL:
        return LOCAL
    parts = urlsplit(web_address(text))
    return f"{parts.scheme}://{parts.netloc}{re.sub(r'/nifi(-api)?$', '', parts.path.rstrip('/'))}"


TOP = (
    Field(
        "name",
        "The workflow's name. It must differ from that of other workflows on the same NiFi.",
        check=name,
        never_empty=True,
    ),
    Raw("parameters", "Values for `${param:…}`."),
    Raw("environments", "For each environment, the parameters that differ. `-e` chooses one."),
    Raw(
        "formats",
        "[Formats](reference/formats/index.md) under names for `Parse` and `Write`. "
        "Each is a format file, a built-in format, or one with options like `{csv: {header: false}}`.",
    ),
    Raw(
        "values",
        "Files and queries, each under a name, for `${value:…}`. "
        "[Projects](guides/projects.md#values-from-files-and-databases) explains them.",
    ),
    Raw(
        "services",
        "NiFi's controller services, each under a name, for [processors](guides/processors.md#services).",
    ),
    Raw(
        "assets",
        "Keys under a name, for [`extends`](guides/projects.md#inheriting). An asset is never deployed.",
    ),
    Raw(
        "include",
        "A file, or a list of them, whose [shared sections](guides/projects.md#including) count as its own.",
    ),
    Raw("nifi", "The NiFi to deploy to, and what to deploy.", required=True),
    Raw("tests", "Inputs and their expected results, for [`test`](guides/testing.md)."),
)

SHARED = ("include", "parameters", "environments", "formats", "values", "services", "assets")
"""An included file may have these keys."""

EXTENDS = Field("extends", "An asset or element from which it inherits the keys that it does not set itself.")

LOGIN = (
    Field("endpoint", "NiFi's address, or `local` for the private NiFi.", check=nifi_address),
    Field("user", "The user to log in as."),
    Field("password", "That user's password. Default: `NIFI_PASSWORD`, or else you are asked.", secret=True),
    Field("token", "A bearer token.", secret=True),
    _Credential("certificate", "A PEM file with a client certificate."),
    _Credential("key", "A PEM file with its private key, if the certificate's file does not have it."),
    Field("key_password", "The password of an encrypted key.", secret=True),
    OwnFile("ca_file", "A PEM file with the authority that signed NiFi's certificate."),
    Field("profile", "A nipyapi profile in place of the keys above; `env` reads the `NIFI_*` variables."),
    _Credential("profiles_file", "The file of nipyapi profiles, if not in nipyapi's usual place."),
)

PYTHON = Field("python", "The Python that runs the sidecar on the NiFi host.", default="python3", check=name)

CONNECTION = Sections(
    "connection",
    "Which element sends to which.",
    (
        Field("from", "The element that sends.", required=True),
        Field("to", "The destination that receives.", required=True),
        Field(
            "link",
            "`error` carries failed messages instead. Another name is a relationship of a "
            "[Processor](guides/processors.md#relationships), or an output port of a `generic` flow.",
            default="normal",
            never_empty=True,
            check=name,
        ),
        Field("port", "The input port of a `generic` flow that has several.", check=name),
        Section(
            "queue",
            "The limits of its queue. While the queue is full, the sender waits.",
            (
                Number(
                    "messages",
                    "The queue is full at this many messages.",
                    minimum=1,
                    maximum=10**9,
                    default=QUEUE_LIMIT,
                ),
                Field(
                    "size",
                    "The queue is full at this size, such as `500 MB`.",
                    check=data_size,
                    default=QUEUE_BYTES,
                ),
            ),
        ),
        ExpressionField(
            "when",
            "Sends only what meets this [condition](guides/records.md#routing). `otherwise` sends "
            "what meets no other condition.",
        ),
    ),
    aliases=("connections",),
)

SECONDS = Number("seconds", "The pause between two runs, in seconds.", whole=False, maximum=31_536_000)
COMPONENTS = Sections(
    "components",
    "Schedules for this step's processors.",
    (
        Field("name", "One of the kind's component names.", required=True),
        SECONDS,
        Field(
            "cron",
            "A cron schedule in the NiFi host's time zone. It has five fields, or six as in Quartz.",
            check=nifi_cron,
        ),
        Choice("node", "Where it runs in a cluster.", ("ALL", "PRIMARY")),
        Number(
            "instances",
            "How many tasks run at once. With more than one, the order of messages is not kept.",
            minimum=1,
            maximum=100,
        ),
    ),
    default=(),
)

ELEMENT_NAME = Field(
    "name", "Unique in the file. Connections and commands use it.", required=True, check=name
)
CALL = (ELEMENT_NAME, EXTENDS)
ELEMENT = (
    *CALL,
    Raw("alterations", "Steps that change each message, in order."),
    Number(
        "instances",
        "How many messages each step works on at once. With more than one, their order is not kept.",
        minimum=1,
        maximum=100,
    ),
    COMPONENTS,
    Flag(
        "ordered",
        "While a message is retried, [later ones wait](operate/failures.md#order). Default: true for a "
        "destination where one write can replace another, and for every element on the way to one.",
    ),
    Field(
        "rate",
        "The [most messages](operate/failures.md#rate) that a destination sends, such as `10/s` "
        "or `500/h`. It may be from `1/day` to `1000/s`.",
        check=pause_of,
    ),
    Section(
        "retry",
        "Changes how temporary errors are retried.",
        (
            Number("attempts", "How many times a message is tried, including the first.", minimum=1),
            _Statuses(
                "statuses", "More HTTP status codes to retry, such as `[404]`.", minimum=300, maximum=599
            ),
        ),
    ),
)

ACTION = Field("action", "The kind of alteration.", required=True)
ALTERATION = (
    ACTION,
    Field("name", "Its name on the canvas, in place of the action.", check=name),
    EXTENDS,
    COMPONENTS,
)


def kind_key(kind: Kind, name: str, *aliases: str) -> Raw:
    return Raw(name, (kind.__doc__ or "").partition("\n")[0], aliases=aliases)


def role_keys(kinds: Iterable[Kind], role: Role) -> tuple[Raw, ...]:
    return tuple(kind_key(kind, kind.name, *kind.aliases) for kind in kinds if kind.role is role)


def element_keys(kinds: Iterable[Kind]) -> tuple[Raw, ...]:
    """Return the keys under `nifi` that hold elements, in either layout."""
    return (
        Raw("Source", "Where messages come from, by kind.", aliases=("Sources",)),
        Raw("Destination", "Where messages go, by kind.", aliases=("Destinations",)),
        *(kind_key(kind, *kind.flat) for kind in kinds if kind.flat),
    )
