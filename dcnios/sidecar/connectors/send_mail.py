"""Runs the Email destination, which sends one mail for each message."""

from __future__ import annotations

import time
from typing import Any

from dcnios.sidecar.connectors import smtp
from dcnios.sidecar.connectors.mail import LARGEST_ATTACHMENT, Attachment, Mailbox, address_of, compose
from dcnios.sidecar.host import timeouts
from dcnios.sidecar.host.messages import Message, Outputs, Park, Retry, Settings
from dcnios.sidecar.host.secrets import reveal
from dcnios.sidecar.transforms.macros import filled, spelt

_TIMEOUTS_PER_MAIL = 10


def handle(message: Message, outputs: Outputs, settings: Settings) -> None:
    [sender], to, cc = ([_mailbox(message, *each) for each in settings[key]] for key in ("from", "to", "cc"))
    subject, body = (filled(settings[key], message) for key in ("subject", "body"))
    mail = compose(sender, to, cc, subject, body, _attachment(settings["attachment"], message))
    recipients = list(dict.fromkeys(each.address for each in (*to, *cc)))
    server = smtp.SmtpServer(
        **settings["server"], password=reveal("password") if settings["server"]["user"] else ""
    )
    if settings["pass_on"]:  # This comes first, so that a full spool holds the mail back.
        outputs.pass_on(message)
    seconds = server.timeout * _TIMEOUTS_PER_MAIL
    end = time.monotonic() + seconds
    try:
        timeouts.call(lambda: smtp.send(server, sender.address, recipients, mail), outputs.alive, lambda: end)
    except timeouts.TimedOut:
        raise Retry(f"The mail server did not take the mail within {seconds} seconds.") from None


def _mailbox(message: Message, name: str, parts: list[Any]) -> Mailbox:
    text = filled(parts, message)
    try:
        return Mailbox(name, address_of(text))
    except ValueError:
        written = "".join(part if isinstance(part, str) else spelt(part) for part in parts)
        raise Park(f"{written} is {text[:200]!r}, which is not one mail address.") from None


def _attachment(name: list[Any] | None, message: Message) -> Attachment | None:
    if name is None:
        return None
    if message.size > LARGEST_ATTACHMENT:
        limit = f"An attachment may have up to {LARGEST_ATTACHMENT >> 20} MB"
        raise Park(f"{limit}, and this message has {message.size:,} bytes. Mail where it can be found.")
    content = bytearray()
    message.copy_to(content.extend)
    return Attachment(filled(name, message), bytes(content))
