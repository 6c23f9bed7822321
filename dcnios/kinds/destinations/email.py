"""The Email destination, which sends a mail for each message."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from dcnios.config.nodes import Items, Node
from dcnios.flow.group import StepGroup
from dcnios.flow.text import Lookup, Text
from dcnios.kinds.shared.checks import host_name
from dcnios.kinds.shared.tls import CA_FILE
from dcnios.sidecar.connectors.mail import LARGEST_ATTACHMENT, address_of
from dcnios.sidecar.connectors.sql.hosts import is_remote
from dcnios.workflow import setting
from dcnios.workflow.fields import Field
from dcnios.workflow.model import DestinationKind, Diagnostic
from dcnios.workflow.reading import LoadContext
from dcnios.workflow.setting import OptionalSetting, Settings

_PORTS = {"starttls": 587, "implicit": 465, "none": 25}
_MACRO = "\0"
"""This stands for a per-message macro while a list is split. No value can hold it."""
_ENTRY = re.compile(r'(?:"[^"]*"|[^,;])+')
_NAMED = re.compile(r"([^<>\0]*)<([^<>]*)>")

Mailboxes = Sequence[tuple[str, Text]]
"""Each mailbox has a name, which may be empty, and an address."""


@dataclass(frozen=True)
class _MailboxesField(Field):
    def parse(self, node: Node, reading: LoadContext) -> Mailboxes:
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


def _one(mailboxes: Mailboxes) -> Mailboxes:
    if len(mailboxes) > 1:
        raise ValueError("A mail has one sender. Put a name that holds a comma in double quotes.")
    return mailboxes


def _attachment(name: Text) -> Text | None:
    if str(name).lower() in ("true", "yes", "on"):
        return Text((Lookup("attr", "filename"),))
    return None if str(name).lower() in ("false", "no", "off", "") else name


class EmailSettings(Settings):
    host = setting.text("The SMTP server.").check(host_name).required()
    port = setting.integer(
        "The server's port. Default: 587 for `starttls`, 465 for `implicit`, and 25 for `none`.",
        minimum=1,
        maximum=65535,
    )
    tls = setting.choice(
        "How to encrypt. Default: `implicit` on port 465, and otherwise `starttls`.", tuple(_PORTS)
    )
    ca_file = CA_FILE
    user = setting.text("The name to log in with.")
    password = setting.secret("That user's password.")
    sender = (
        OptionalSetting[Mailboxes](_MailboxesField("", "The sender.", per_message=True))
        .check(_one)
        .required()
        .named("from")
    )
    to = OptionalSetting[Mailboxes](
        _MailboxesField("", "An address, or a list of them.", per_message=True)
    ).required()
    cc = OptionalSetting[Mailboxes](
        _MailboxesField("", "An address for a copy, or a list of them.", per_message=True)
    ).default(())
    subject = setting.per_message("The subject. Line breaks in it become spaces.").required()
    body = setting.per_message("The mail's body, as plain text.")
    attachment = setting.per_message(
        f"Attaches the message, of up to {LARGEST_ATTACHMENT >> 20} MB: `true`, or a name for the file."
    ).check(_attachment)
    timeout = setting.integer("Seconds to wait for each answer. Then it is retried.", minimum=1).default(60)


class Email(DestinationKind[EmailSettings]):
    """Sends a mail for each message, through an SMTP server.

    A 4xx answer or a lost connection is retried. A 5xx answer, a wrong login or a certificate that is not
    trusted is a failure. See [tasks](guides/tasks.md).
    """

    name = "Email"
    components: ClassVar = {"Send mail": "Send mail"}
    example = """name: alert
host: smtp.example.org
user: flows
password: ${env:SMTP_PASSWORD}
from: flows@example.org
to: [ops@example.org]
subject: ${attr:failed_element} failed on ${attr:filename}
body: ${attr:error}"""

    def describe(self, settings: EmailSettings) -> str:
        return f"Mails {', '.join(str(address) for _, address in settings.to)} through {settings.host}."

    def check(self, settings: EmailSettings) -> Iterator[Diagnostic]:
        if bool(settings.user) != bool(settings.password and settings.password.value):
            yield Diagnostic("user", "'user' and 'password' go together.")
        if settings.tls == "none" and settings.user and is_remote(settings.host, {}):
            yield Diagnostic(
                "tls", "The password would cross the network in the clear. Use TLS, or no login."
            )
        if settings.tls == "none" and settings.ca_file:
            yield Diagnostic("ca_file", "With 'tls: none' there is no certificate to verify.")

    def build(self, settings: EmailSettings, group: StepGroup) -> None:
        from dcnios.sidecar.connectors import send_mail

        tls = settings.tls or ("implicit" if settings.port == _PORTS["implicit"] else "starttls")
        own = {
            "server": {
                "host": settings.host,
                "port": settings.port or _PORTS[tls],
                "tls": tls,
                "authorities": settings.ca_file and settings.ca_file.pem,
                "timeout": settings.timeout,
                "user": settings.user or None,
            },
            "from": _for_sidecar(settings.sender),
            "to": _for_sidecar(settings.to),
            "cc": _for_sidecar(settings.cc),
            "subject": settings.subject.for_sidecar(),
            "body": (settings.body or Text(())).for_sidecar(),
            "attachment": settings.attachment and settings.attachment.for_sidecar(),
            "pass_on": group.surroundings.passes_on,
        }
        secrets = {"password": settings.password} if settings.user and settings.password else {}
        group.sidecar("Send mail", send_mail, own, secrets=secrets, singly=True)


def _for_sidecar(mailboxes: Mailboxes) -> list[tuple[str, list[Any]]]:
    return [(name, address.for_sidecar()) for name, address in mailboxes]


KIND = Email()
