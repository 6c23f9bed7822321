import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

from dcnios.config.nodes import Items, Node
from dcnios.flow.group import StepGroup
from dcnios.flow.text import Lookup, Text
from dcnios.kinds.shared.checks import host_name
from dcnios.kinds.shared.tls import CA_FILE
from dcnios.sidecar.connectors.mail import LARGEST_ATTACHMENT, address_of
from dcnios.sidecar.connectors.sql.hosts import is_remote
from dcnios.workflow.fields import Choice, Field, Number
from dcnios.workflow.model import DestinationKind, Diagnostic, Settings
from dcnios.workflow.reading import LoadContext

_PORTS = {"starttls": 587, "implicit": 465, "none": 25}
_MACRO = "\0"
"""Stands for a per-message macro while a list is split. No value can hold it."""
_ENTRY = re.compile(r'(?:"[^"]*"|[^,;])+')
_NAMED = re.compile(r"([^<>\0]*)<([^<>]*)>")


@dataclass(frozen=True)
class _Mailboxes(Field):
    """Each is a name, perhaps empty, and an address."""

    def parse(self, node: Node, reading: LoadContext) -> list[tuple[str, Text]]:
        texts = map(reading.per_message_text, node.items if isinstance(node, Items) else (node,))
        found = [mailbox for text in texts for mailbox in _mailboxes(text)]
        if self.required and not found:
            raise ValueError("Expected a mail address.")
        return found

    def schema(self) -> dict[str, Any]:
        return {"type": ["string", "array", "null"], "items": {"type": "string"}}


def _mailboxes(text: Text) -> Iterator[tuple[str, Text]]:
    lookups = iter(text.lookups)
    entries = _ENTRY.findall("".join(part if isinstance(part, str) else _MACRO for part in text.parts))
    for entry in filter(None, map(str.strip, entries)):
        name, address = named.groups() if (named := _NAMED.fullmatch(entry)) else ("", entry)
        try:
            example = address.replace(_MACRO, "x")
            address_of(example if "@" in address or _MACRO not in address else f"{example}@x")
        except ValueError:
            shown = entry.replace(_MACRO, "${…}")
            raise ValueError(f"Expected ops@example.org or Ops <ops@example.org>, not '{shown}'.") from None
        pieces = filter(None, re.split(f"({_MACRO})", address))
        yield name.strip().strip('"'), Text(tuple(next(lookups) if p == _MACRO else p for p in pieces))


def _one(mailboxes: list[tuple[str, Text]]) -> list[tuple[str, Text]]:
    if len(mailboxes) > 1:
        raise ValueError("A mail has one sender. Put a name that holds a comma in double quotes.")
    return mailboxes


def _attachment(name: Text) -> Text | None:
    if str(name).lower() in ("true", "yes", "on"):
        return Text((Lookup("attr", "filename"),))
    return None if str(name).lower() in ("false", "no", "off", "") else name


class Email(DestinationKind):
    """Sends a mail for each message, through an SMTP server.

    A 4xx answer or a lost connection is retried. A 5xx answer, a wrong login or a certificate that is not
    trusted is a failure. See [tasks](tasks.md#email).
    """

    name = "Email"
    fields = (
        Field("host", "The SMTP server.", required=True, check=host_name),
        Number("port", "Default: 587, 465 or 25, to suit `tls`.", minimum=1, maximum=65535),
        Choice("tls", "Default: `implicit` on port 465, else `starttls`.", tuple(_PORTS)),
        CA_FILE,
        Field("user", "The name to log in with."),
        Field("password", "That user's password.", secret=True),
        _Mailboxes("from", "The sender.", required=True, per_message=True, check=_one),
        _Mailboxes("to", "An address, or a list of them.", required=True, per_message=True),
        _Mailboxes("cc", "Like `to`.", per_message=True, default=()),
        Field("subject", "It is made one line.", required=True, per_message=True),
        Field("body", "Plain text.", per_message=True),
        Field(
            "attachment",
            f"Attaches the message, of up to {LARGEST_ATTACHMENT >> 20} MB: `true`, or a name for the file.",
            per_message=True,
            check=_attachment,
        ),
        Number("timeout", "Seconds to wait for each answer. Then it is retried.", minimum=1, default=60),
    )
    components: ClassVar = {"Send mail": "Send mail"}
    example = """name: alert
host: smtp.example.org
user: flows
password: ${env:SMTP_PASSWORD}
from: flows@example.org
to: [ops@example.org]
subject: ${attr:failed_element} failed on ${attr:filename}
body: ${attr:error}"""

    def describe(self, settings: Settings) -> str:
        return f"Mails {', '.join(str(address) for _, address in settings['to'])} through {settings['host']}."

    def check(self, settings: Settings) -> Iterator[Diagnostic]:
        if bool(settings["user"]) != bool(settings["password"] and settings["password"].value):
            yield Diagnostic("user", "'user' and 'password' go together.")
        if settings["tls"] == "none" and settings["user"] and is_remote(settings["host"], {}):
            yield Diagnostic(
                "tls", "The password would cross the network in the clear. Use TLS, or no login."
            )
        if settings["tls"] == "none" and settings["ca_file"]:
            yield Diagnostic("ca_file", "With 'tls: none' there is no certificate to verify.")

    def build(self, settings: Settings, group: StepGroup) -> None:
        tls = settings["tls"] or ("implicit" if settings["port"] == _PORTS["implicit"] else "starttls")
        own = {
            "server": {
                "host": settings["host"],
                "port": settings["port"] or _PORTS[tls],
                "tls": tls,
                "authorities": settings["ca_file"] and settings["ca_file"].pem,
                "timeout": settings["timeout"],
                "user": settings["user"] or None,
            },
            **{key: [(name, a.for_sidecar()) for name, a in settings[key]] for key in ("from", "to", "cc")},
            **{key: (settings[key] or Text(())).for_sidecar() for key in ("subject", "body")},
            "attachment": settings["attachment"] and settings["attachment"].for_sidecar(),
            "pass_on": group.surroundings.passes_on,
        }
        secrets = {"password": settings["password"]} if settings["user"] else {}
        group.sidecar("Send mail", "send_mail", own, secrets=secrets, singly=True)


KIND = Email()
