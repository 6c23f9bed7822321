"""Hands one mail to an SMTP server, for all of its recipients or for none. Any call here may hang."""

from __future__ import annotations

import mimetypes
import re
import smtplib
import ssl
from base64 import b64encode
from collections.abc import Sequence
from contextlib import closing, suppress
from email.encoders import encode_base64
from email.header import Header
from email.message import Message
from email.mime.base import MIMEBase
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from email.utils import formatdate, make_msgid, quote
from typing import NamedTuple
from urllib.parse import quote as percent_encode

from dcnios.sidecar.host.messages import Park, Retry

LARGEST_ATTACHMENT = 15 << 20
LONGEST_SUBJECT = 250

_ADDRESS = re.compile(
    r"(?!.*=\?)([\w!#$%&'*+/=?^`{|}~-]+(?:\.[\w!#$%&'*+/=?^`{|}~-]+)*)@([\w-]+(?:\.[\w-]+)*)"
)
_LONGEST_ADDRESS = 254


class Mailbox(NamedTuple):
    name: str
    address: str


class Attachment(NamedTuple):
    name: str
    content: bytes


def address_of(text: str) -> str:
    """With its domain as DNS has it. Anything but one plain address is a ValueError."""
    if len(text) > _LONGEST_ADDRESS or not (found := _ADDRESS.fullmatch(text)):
        raise ValueError(text)
    return f"{found[1]}@{found[2].encode('idna').decode()}"


def compose(
    sender: Mailbox,
    to: Sequence[Mailbox],
    cc: Sequence[Mailbox],
    subject: str,
    body: str,
    attachment: Attachment | None,
) -> bytes:
    headers = {
        "From": _listed([sender]),
        "To": _listed(to),
        **({"Cc": _listed(cc)} if cc else {}),
        "Subject": _encoded(_one_line(subject), "Subject"),
        "Date": formatdate(usegmt=True),
        "Message-ID": make_msgid(domain=sender.address.rpartition("@")[2]),
        "Auto-Submitted": "auto-generated",
    }
    content: Message = MIMEText(re.sub("\r?\n", "\r\n", _whole(body)), "plain", "utf-8")
    if attachment:
        content = MIMEMultipart(_subparts=[content, _attached(attachment)])
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return head.encode() + content.as_bytes(policy=content.policy.clone(linesep="\r\n"))


def _whole(text: str) -> str:
    """JSON can hold half of a character."""
    return text.encode(errors="replace").decode()


def _one_line(text: str) -> str:
    line = re.sub("[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", _whole(text)).strip()
    return line if len(line) <= LONGEST_SUBJECT else line[: LONGEST_SUBJECT - 1] + "…"


def _is_plain(text: str) -> bool:
    """A reader would decode what looks encoded, and might find a newline in it."""
    return text.isascii() and "=?" not in text


def _encoded(line: str, header: str) -> str:
    return line if _is_plain(line) else Header(line, "utf-8", header_name=header).encode(linesep="\r\n")


def _listed(mailboxes: Sequence[Mailbox]) -> str:
    def shown(name: str, address: str) -> str:
        phrase = f'"{quote(name)}"' if _is_plain(name) else _encoded(name, "From")
        return f"{phrase} <{address}>" if name else address

    return ",\r\n ".join(shown(_one_line(each.name), each.address) for each in mailboxes)


def _attached(attachment: Attachment) -> Message:
    name = re.sub(r"[/\\]|(?<==)\?", "_", _one_line(attachment.name)) or "attachment"
    kind, packing = mimetypes.guess_type(f"/{name}")
    # Types of these two families may not be base64, and anything else may change the bytes.
    is_usable = kind and not packing and not kind.startswith(("message/", "multipart/"))
    part = MIMEBase(*(str(kind) if is_usable else "application/octet-stream").split("/"))
    part.set_payload(attachment.content)
    encode_base64(part)
    part["Content-Disposition"] = f"attachment; {_file_name(name)}"
    return part


def _file_name(name: str) -> str:
    """RFC 2231's form. A long one comes in pieces, since a line of a mail has a limit."""
    if name.isascii():
        return f'filename="{quote(name)}"'
    pieces = [percent_encode(name[start : start + 20], safe="") for start in range(0, len(name), 20)]
    pieces[0] = f"utf-8''{pieces[0]}"
    return "; ".join(f"filename*{number}*={piece}" for number, piece in enumerate(pieces))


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
