"""A real SMTP server on loopback, with TLS and a login."""

import email
import email.policy
from typing import NamedTuple

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from dcnios.local.ports import free_port
from tests.support.authority import Authority
from tests.support.leaks import MARKER

USER, PASSWORD = "flows", f"pä$$ {MARKER}"


class Mail(NamedTuple):
    sender: str
    recipients: list
    message: email.message.EmailMessage

    @property
    def subject(self):
        return str(self.message["Subject"])

    @property
    def body(self):
        return self.message.get_body().get_content().replace("\r\n", "\n")

    @property
    def attachments(self):
        return {
            part.get_filename(): part.get_payload(decode=True) for part in self.message.iter_attachments()
        }


class Smtp:
    """Entered, it runs. `keys` are those of an Email element that reaches it.

    `answers` are given to the next mails in place of taking them, and `unknown` recipients are refused.
    """

    def __init__(self, folder, tls="starttls", **options):
        self.mails, self.answers, self.unknown, self.logins = [], [], set(), 0
        self.port = free_port()
        self.keys = {"host": "127.0.0.1", "port": self.port, "user": USER, "password": PASSWORD}
        self.keys |= {} if tls == "starttls" else {"tls": tls}
        self._options = {"auth_require_tls": tls == "starttls", **options}
        if tls != "none":
            authority = Authority(folder / "smtp")
            self.keys["ca_file"] = str(authority.file)
            self._options["tls_context" if tls == "starttls" else "ssl_context"] = authority.server_context()

    def __enter__(self):
        self.up()
        return self

    def __exit__(self, *_):
        self.down()

    def up(self):
        self._controller = Controller(
            self, "127.0.0.1", self.port, ready_timeout=60, authenticator=self._log_in, **self._options
        )
        self._controller.start()

    def down(self):
        if self._controller:
            self._controller.stop()
        self._controller = None

    def _log_in(self, server, session, envelope, method, given):
        self.logins += 1
        if (given.login.decode(), given.password.decode()) == (USER, PASSWORD):
            return AuthResult(success=True)
        return AuthResult(success=False, handled=False, message=f"535 Wrong: {given.password.decode()}")

    async def handle_RCPT(self, server, session, envelope, address, options):
        if not session.authenticated:
            return "530 Log in first"
        if address in self.unknown:
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.answers:
            return self.answers.pop(0)
        message = email.message_from_string(envelope.content.decode(), policy=email.policy.default)
        self.mails.append(Mail(envelope.mail_from, envelope.rcpt_tos, message))
        return "250 OK"
