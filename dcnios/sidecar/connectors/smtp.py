"""Hands one mail to an SMTP server, for all of its recipients or for none. Any call here may hang."""

from __future__ import annotations

import smtplib
import ssl
from base64 import b64encode
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import NamedTuple

from dcnios.sidecar.host.messages import Park, Retry


class SmtpServer(NamedTuple):
    host: str
    port: int
    tls: str
    authorities: str | None
    timeout: int
    user: str | None
    password: str


def send(server: SmtpServer, sender: str, recipients: Sequence[str], mail: bytes) -> None:
    who = f"The mail server {server.host}:{server.port}"
    try:
        with closing(_connect(server)) as smtp:
            _greet(smtp, server, who)
            _transfer(smtp, sender, recipients, mail, who)
            with suppress(OSError):  # It has the mail, and must not get it again.
                smtp.quit()
    except smtplib.SMTPResponseException as error:
        raise _refusal(error, server, who) from None
    except ssl.SSLCertVerificationError as error:
        advice = "Check 'host', or name the certificate's authority as 'ca_file'."
        raise Park(f"{who} has a certificate that is not trusted: {error.verify_message}. {advice}") from None
    except OSError as error:
        is_cut = isinstance(error, (ssl.SSLEOFError, ssl.SSLZeroReturnError, ssl.SSLSyscallError))
        if isinstance(error, ssl.SSLError) and not is_cut:
            raise Park(f"{who} agreed on no TLS ({error.reason}). Check 'port' and 'tls'.") from None
        raise Retry(f"{who} gave no answer: {error.strerror or error}") from None


def _context(server: SmtpServer) -> ssl.SSLContext:
    return ssl.create_default_context(cadata=server.authorities)


def _connect(server: SmtpServer) -> smtplib.SMTP:
    if server.tls == "implicit":
        return smtplib.SMTP_SSL(server.host, server.port, timeout=server.timeout, context=_context(server))
    return smtplib.SMTP(server.host, server.port, timeout=server.timeout)


def _greet(smtp: smtplib.SMTP, server: SmtpServer, who: str) -> None:
    smtp.ehlo_or_helo_if_needed()
    if server.tls == "starttls":
        if not smtp.has_extn("starttls"):
            raise Park(f"{who} does not offer STARTTLS. Check 'port', or do without by 'tls: none'.")
        smtp.starttls(context=_context(server))
        smtp.ehlo_or_helo_if_needed()
    if server.user is None:
        return
    methods = smtp.esmtp_features.get("auth", "").upper().split()
    user, password, both = _credentials(server)
    # smtplib's own login takes ASCII only, and tries a wrong password once for each method.
    if "PLAIN" in methods:
        code, said = smtp.docmd("AUTH", f"PLAIN {both}")
    elif "LOGIN" in methods:
        code, said = smtp.docmd("AUTH", "LOGIN")
        for answer in (user, password):
            code, said = smtp.docmd(answer) if code == 334 else (code, said)
    else:
        raise Park(f"{who} offers no login by PLAIN or LOGIN here. Check 'tls', or leave out 'user'.")
    if code != 235:
        raise smtplib.SMTPAuthenticationError(code, said)


def _credentials(server: SmtpServer) -> list[str]:
    texts = (server.user or "", server.password, f"\0{server.user}\0{server.password}")
    return [b64encode(text.encode()).decode() for text in texts]


def _transfer(smtp: smtplib.SMTP, sender: str, recipients: Sequence[str], mail: bytes, who: str) -> None:
    options = [f"SIZE={len(mail)}"] if smtp.has_extn("size") else []
    if foreign := [address for address in (sender, *recipients) if not address.isascii()]:
        if not smtp.has_extn("smtputf8"):
            raise Park(f"{who} takes ASCII addresses only, and {foreign[0]} is not one.")
        options += ["SMTPUTF8", "BODY=8BITMIME"]
    _expect(smtp.mail(sender, options), f"a mail from {sender}")
    for recipient in recipients:
        _expect(smtp.rcpt(recipient), f"the recipient {recipient}")
    _expect(smtp.data(mail), "the mail")


def _expect(answer: tuple[int, bytes], what: str) -> None:
    if answer[0] // 100 != 2:
        raise _Refused(*answer, what)


class _Refused(smtplib.SMTPResponseException):
    def __init__(self, code: int, said: bytes, what: str) -> None:
        super().__init__(code, said)
        self.what = what


def _refusal(error: smtplib.SMTPResponseException, server: SmtpServer, who: str) -> Exception:
    said = error.smtp_error
    text = said if isinstance(said, str) else said.decode(errors="replace")
    for secret in filter(None, (*reversed(_credentials(server)[1:]), server.password)):
        text = text.replace(secret, "***")
    what = error.what if isinstance(error, _Refused) else "the mail"
    if isinstance(error, smtplib.SMTPAuthenticationError):
        what = f"the login of {server.user}"
    verdict = Retry if error.smtp_code // 100 == 4 else Park
    return verdict(f"{who} refused {what}: {error.smtp_code} {text}")
