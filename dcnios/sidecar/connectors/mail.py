"""Checks mail addresses and composes a mail, so that no text from a message can become a header."""

from __future__ import annotations

import mimetypes
import re
from collections.abc import Sequence
from email.encoders import encode_base64
from email.header import Header
from email.message import Message
from email.mime.base import MIMEBase
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from email.utils import formatdate, make_msgid, quote
from typing import NamedTuple
from urllib.parse import quote as percent_encode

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
    """Return the address with its domain in ASCII. Raise ValueError for anything but one plain address."""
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
        "From": _address_list([sender]),
        "To": _address_list(to),
        **({"Cc": _address_list(cc)} if cc else {}),
        "Subject": _encoded(_one_line(subject), "Subject"),
        "Date": formatdate(usegmt=True),
        "Message-ID": make_msgid(domain=sender.address.rpartition("@")[2]),
        "Auto-Submitted": "auto-generated",
    }
    content: Message = MIMEText(re.sub("\r?\n", "\r\n", _valid_unicode(body)), "plain", "utf-8")
    if attachment:
        content = MIMEMultipart(_subparts=[content, _attached(attachment)])
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return head.encode() + content.as_bytes(policy=content.policy.clone(linesep="\r\n"))


def _valid_unicode(text: str) -> str:
    """Replace any half of a surrogate pair, which JSON can hold and UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def _one_line(text: str) -> str:
    line = re.sub("[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", _valid_unicode(text)).strip()
    return line if len(line) <= LONGEST_SUBJECT else line[: LONGEST_SUBJECT - 1] + "…"


def _is_plain(text: str) -> bool:
    """Return whether the text needs no encoding. A mail reader would decode text that only looks encoded."""
    return text.isascii() and "=?" not in text


def _encoded(line: str, header: str) -> str:
    return line if _is_plain(line) else Header(line, "utf-8", header_name=header).encode(linesep="\r\n")


def _address_list(mailboxes: Sequence[Mailbox]) -> str:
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
    """Return the name in RFC 2231's form. A long one comes in pieces, since a mail's lines have a limit."""
    if name.isascii():
        return f'filename="{quote(name)}"'
    pieces = [percent_encode(name[start : start + 20], safe="") for start in range(0, len(name), 20)]
    pieces[0] = f"utf-8''{pieces[0]}"
    return "; ".join(f"filename*{number}*={piece}" for number, piece in enumerate(pieces))
