"""Sends a message to a secret URL, which InvokeHTTP would record. The flow judges the answer."""

from __future__ import annotations

import json
import ssl
from contextlib import closing
from functools import cache
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import Any
from urllib.parse import quote, urlsplit

from dcnios.sidecar.host import timeouts, wire
from dcnios.sidecar.host.messages import NONE, Message, Outputs, Park, Retry, Settings
from dcnios.sidecar.host.secrets import reveal
from dcnios.sidecar.transforms.macros import filled, look_up

_CONNECT_SECONDS = 10
_LONGEST_HEADER = 64


def handle(message: Message, outputs: Outputs, settings: Settings) -> None:
    request = json.loads(reveal("request"))
    target = filled(request["target"], message, _encoded)
    content_type = message.attributes.get("mime.type") or "application/octet-stream"
    headers = {name: filled(parts, message) for name, parts in request["headers"].items()}
    outputs.reserve(message.size)
    headers = {"content-type": content_type, **headers}
    try:
        # The socket has the timeout, so a large upload may take as long as it keeps moving.
        answer = timeouts.call(lambda: _send(settings, target, headers, message), outputs.alive)
    except ssl.SSLCertVerificationError as error:
        raise Park(f"The server's certificate is not trusted: {error.verify_message}.") from None
    except OSError as error:
        raise Retry(f"The server gave no answer: {error.strerror or error}") from None
    except HTTPException as error:  # Its text may repeat the request.
        raise Retry(f"The server gave no answer: {type(error).__name__}") from None
    found = {
        "invokehttp.status.code": str(answer.status),
        "invokehttp.status.message": answer.reason[:_LONGEST_HEADER],
        settings["retry_after"]: answer.getheader("Retry-After", NONE)[:_LONGEST_HEADER],
    }
    outputs.pass_on(message, found)


def _send(settings: Settings, target: str, headers: dict[str, str], message: Message) -> HTTPResponse:
    origin = urlsplit(settings["origin"])
    connection = (
        HTTPSConnection(origin.netloc, timeout=_CONNECT_SECONDS, context=_tls(settings["authorities"]))
        if origin.scheme == "https"
        else HTTPConnection(origin.netloc, timeout=_CONNECT_SECONDS)
    )
    body = None
    if settings["method"] in ("GET", "DELETE"):
        del headers["content-type"]
    else:
        message.rewind()
        body = iter(lambda: message.read(wire.CHUNK), b"")
        headers["Content-Length"] = str(message.size)
    with closing(connection):
        connection.connect()
        connection.sock.settimeout(settings["timeout"])
        connection.request(settings["method"], target, body, headers)
        with connection.getresponse() as answer:
            return answer


@cache
def _tls(authorities: str | None) -> ssl.SSLContext:
    return ssl.create_default_context(cadata=authorities)


def _encoded(lookup: dict[str, Any], message: Message) -> str:
    return quote(look_up(lookup, message), safe="")
