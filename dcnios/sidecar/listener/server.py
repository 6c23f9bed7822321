"""Accepts requests, and answers each once NiFi has stored it.

A request becomes a file of frames in a folder that GetFile empties. GetFile deletes a file only after NiFi
has committed its content, so the file's disappearance is the receipt.
"""

from __future__ import annotations

import hmac
import mmap
import os
import re
import socket
import ssl
import tempfile
import threading
import time
import uuid
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import IO, Any
from urllib.parse import parse_qsl, unquote

from dcnios.sidecar import wire
from dcnios.sidecar.listener.bodies import Refusal, copy_body, form_parts
from dcnios.sidecar.messages import Settings
from dcnios.sidecar.secrets import reveal

MOST_CONNECTIONS = 1000
SILENCE_SECONDS = 60
STORE_SECONDS = 15
"""NiFi has this long to take a request, and a second more for every 10 MB."""

_LINGER_SECONDS = 2
_ABBREVIATIONS = {
    "commonName": "CN",
    "organizationalUnitName": "OU",
    "organizationName": "O",
    "localityName": "L",
    "stateOrProvinceName": "ST",
    "countryName": "C",
    "domainComponent": "DC",
}


class Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    block_on_close = False
    request_queue_size = MOST_CONNECTIONS

    def __init__(self, settings: Settings, folder: Path, tls: ssl.SSLContext | None) -> None:
        self.settings = settings
        self.folder = folder
        self.token = reveal("token").encode() if settings["token"] else None
        self._tls = tls
        self._slots = threading.Semaphore(MOST_CONNECTIONS)
        if ":" in settings["host"]:
            self.address_family = socket.AF_INET6
        super().__init__((settings["host"], settings["port"]), _Handler)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self._slots.acquire(blocking=False)

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            # A connection that fails or falls silent has had no 200, so its caller knows.
            with suppress(OSError):
                request.settimeout(SILENCE_SECONDS)
                with self._tls.wrap_socket(request, server_side=True) if self._tls else request as connection:
                    _Handler(connection, client_address, self)
                    _linger(connection)
        finally:
            self._slots.release()


def _linger(connection: socket.socket) -> None:
    """Read what the caller still sends, since closing on unread data can destroy our answer."""
    connection.shutdown(socket.SHUT_WR)
    connection.settimeout(_LINGER_SECONDS)
    deadline = time.monotonic() + _LINGER_SECONDS
    while connection.recv(wire.CHUNK) and time.monotonic() < deadline:
        pass


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def do_POST(self) -> None:
        try:
            self._store(self._admit())
        except Refusal as refusal:
            self._answer(refusal.status, f"{refusal}\n")
        else:
            self._answer(HTTPStatus.OK)

    do_PUT = do_GET = do_HEAD = do_DELETE = do_PATCH = do_OPTIONS = do_POST

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing, because a request's line may hold a caller's secret."""

    def version_string(self) -> str:
        return "DCNiOS"

    def _admit(self) -> dict[str, str]:
        """Return the attributes of a request that may be stored."""
        settings = self.server.settings
        path, query = self._target()
        if self.command not in ("POST", "PUT"):
            raise Refusal(HTTPStatus.METHOD_NOT_ALLOWED, "Use POST or PUT.")
        if self.server.token:
            scheme, _, token = self.headers.get("Authorization", "").encode("latin-1").partition(b" ")
            if scheme.lower() != b"bearer" or not hmac.compare_digest(token.strip(), self.server.token):
                raise Refusal(HTTPStatus.UNAUTHORIZED, "The bearer token is missing or wrong.")
        if settings["path"] and path.rstrip("/") != settings["path"].rstrip("/"):
            raise Refusal(HTTPStatus.NOT_FOUND, "There is nothing at this path.")
        headers = ((name, self.headers.get_all(name)) for name in settings["headers"])
        return {
            "http.method": self.command,
            "http.request.uri": path,
            "http.remote.addr": self.client_address[0],
            "http.remote.host": self.client_address[0],
            **self._certificate(),
            **{f"http.headers.{name}": ", ".join(values) for name, values in headers if values},
            **{f"http.query.param.{name}": query[name] for name in settings["query"] if name in query},
            "mime.type": self.headers.get("Content-Type", "application/octet-stream"),
        }

    def _target(self) -> tuple[str, dict[str, str]]:
        try:
            target = re.sub(r"^https?://[^/?]*", "", self.path.encode("latin-1").decode())
            if re.search("%(?![0-9A-Fa-f]{2})", target):
                raise ValueError
            path, _, query = target.partition("?")
            pairs = parse_qsl(query, keep_blank_values=True, errors="strict")
            return unquote(path, errors="strict"), dict(pairs)
        except ValueError:
            raise Refusal(HTTPStatus.BAD_REQUEST, "The address is not percent-encoded UTF-8.") from None

    def _certificate(self) -> dict[str, str]:
        certificate = isinstance(self.connection, ssl.SSLSocket) and self.connection.getpeercert()
        if not certificate:
            return {}
        return {f"http.{key}.dn": _distinguished_name(certificate[key]) for key in ("subject", "issuer")}

    def _store(self, attributes: dict[str, str]) -> None:
        ready = self.server.folder / str(uuid.uuid4())
        draft = ready.with_name(f".{ready.name}")
        try:
            with draft.open("wb") as frames:
                is_form = self.headers.get_content_type() == "multipart/form-data"
                (self._write_form if is_form else self._write_whole)(attributes, frames)
                deadline = time.monotonic() + STORE_SECONDS + frames.seek(0, os.SEEK_END) / 1e7
            draft.rename(ready)
        except OSError as error:
            raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, "The request could not be stored.") from error
        finally:
            draft.unlink(missing_ok=True)
        pause = 0.002
        while ready.exists():
            if time.monotonic() > deadline:
                ready.unlink(missing_ok=True)
                raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, "The flow is backed up. Try again later.")
            time.sleep(pause)
            pause = min(pause * 1.1, 0.1)

    def _write_whole(self, attributes: dict[str, str], frames: IO[bytes]) -> None:
        start = frames.write(wire.header(_stamped(attributes), 0))
        size = copy_body(self.headers, self.rfile, frames)
        frames.seek(start - wire.LENGTH_SIZE)
        frames.write(size.to_bytes(wire.LENGTH_SIZE, "big"))

    def _write_form(self, attributes: dict[str, str], frames: IO[bytes]) -> None:
        with tempfile.TemporaryFile(dir=self.server.folder, prefix=".") as file:
            boundary = self.headers.get_boundary()
            if not copy_body(self.headers, self.rfile, file) or not boundary:
                raise Refusal(HTTPStatus.BAD_REQUEST, "The form is empty, or has no boundary.")
            file.flush()
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as body:
                parts = form_parts(body, boundary)
                for number, (headers, start, end) in enumerate(parts, 1):
                    facts = {
                        "name": headers.get_param("name", header="Content-Disposition"),
                        "filename": headers.get_filename(),
                        "content.type": headers.get("Content-Type"),
                        "size": end - start,
                        "fragments.sequence.number": number,
                        "fragments.total.number": len(parts),
                    }
                    own = {f"http.multipart.{k}": str(v) for k, v in facts.items() if v is not None}
                    own["mime.type"] = str(headers.get("Content-Type", "text/plain"))
                    frames.write(wire.header(_stamped({**attributes, **own}), end - start))
                    frames.writelines(
                        body[at : min(at + wire.CHUNK, end)] for at in range(start, end, wire.CHUNK)
                    )

    def _answer(self, status: HTTPStatus, text: str = "") -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(text)))
        if status != HTTPStatus.OK:
            # The body may be unread, so the connection cannot carry another request.
            self.send_header("Connection", "close")
            self.send_header("Content-Type", "text/plain")
        if status == HTTPStatus.UNAUTHORIZED:
            self.send_header("WWW-Authenticate", "Bearer")
        self.end_headers()
        if text and self.command != "HEAD":
            self.wfile.write(text.encode())


def _stamped(attributes: dict[str, str]) -> dict[str, str]:
    name = str(uuid.uuid4())
    return {**attributes, "filename": name, "dcnios.input": name, "path": "./"}


def _distinguished_name(name: Any) -> str:
    pairs = (pair for group in reversed(name) for pair in group)
    escaped = ((key, re.sub(r'[,+"\\<>;]', r"\\\g<0>", value)) for key, value in pairs)
    return ",".join(f"{_ABBREVIATIONS.get(key, key)}={value}" for key, value in escaped)
