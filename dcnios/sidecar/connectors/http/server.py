"""Accepts requests, and answers each once NiFi has stored it.

A request becomes a file of frames in a folder that GetFile empties. GetFile deletes a file only after NiFi
has committed its content, so the file's disappearance is the receipt.
"""

from __future__ import annotations

import gzip
import hmac
import io
import mmap
import os
import re
import socket
import ssl
import tempfile
import threading
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import suppress
from email import policy
from email.message import Message
from email.parser import BytesHeaderParser
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import IO, Any
from urllib.parse import parse_qsl, unquote

from dcnios.sidecar.host import wire
from dcnios.sidecar.host.messages import Settings
from dcnios.sidecar.host.secrets import reveal
from dcnios.sidecar.host.wire import CHUNK

LARGEST_GB, LARGEST_UNPACKED_GB, MOST_PARTS = 10, 1, 1000

_LONGEST_LINE = 8192
_LONGEST_PART_HEADERS = 1 << 16


class RequestError(Exception):
    def __init__(self, status: HTTPStatus, reason: str) -> None:
        super().__init__(reason)
        self.status = status


def copy_body(headers: Message, connection: io.BufferedIOBase, target: IO[bytes]) -> int:
    """Write the unpacked body to the target, and return its size."""
    encoding = ",".join(headers.get_all("Content-Encoding", ["identity"])).strip().lower()
    if encoding not in ("", "identity", "gzip", "x-gzip"):
        raise RequestError(
            HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "The only Content-Encoding that is taken is gzip."
        )
    body: Any = io.BufferedReader(_Body(headers, connection))
    limit, size = LARGEST_GB, 0
    if encoding.endswith("gzip"):
        body, limit = gzip.GzipFile(fileobj=body), LARGEST_UNPACKED_GB
    try:
        while chunk := body.read(CHUNK):
            size += len(chunk)
            _check_size(size, limit)
            target.write(chunk)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise _bad("The body is not whole gzip data.") from None
    return size


def form_parts(body: mmap.mmap, boundary: str) -> list[tuple[Message, int, int]]:
    """Return the headers of each part, and where its content starts and ends."""
    delimiter = re.compile(rb"--%s(?:(--)|[ \t]*\r\n)" % re.escape(boundary.encode("latin-1")))
    parts: list[tuple[Message, int, int]] = []
    start = None
    for found in delimiter.finditer(body):
        end = found.start() - 2
        if found.start() and body[end : end + 2] != b"\r\n":
            continue
        if start is not None:
            blank = body.find(b"\r\n\r\n", start - 2, min(end + 2, start + _LONGEST_PART_HEADERS))
            if blank < 0:
                raise _bad("A part of the form has no empty line after its headers.")
            headers = BytesHeaderParser(policy=policy.HTTP).parsebytes(body[start:blank])
            parts.append((headers, min(blank + 4, end), end))
        if len(parts) > MOST_PARTS:
            raise RequestError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"A form may have {MOST_PARTS} parts.")
        if found[1] and parts:
            return parts
        start = found.end()
    raise _bad("The form has no parts, or lacks its closing boundary.")


class _Body(io.RawIOBase):
    """This stream ends where the body ends, and raises if the connection ends first."""

    def __init__(self, headers: Message, connection: io.BufferedIOBase) -> None:
        self._connection = connection
        self._left = 0
        lengths = set(headers.get_all("Content-Length", []))
        transfer = ",".join(headers.get_all("Transfer-Encoding", [])).strip().lower()
        if transfer not in ("", "chunked") or len(lengths) + bool(transfer) > 1:
            raise _bad("Give one Content-Length, or Transfer-Encoding: chunked.")
        length = next(iter(lengths), "0").strip()
        if not re.fullmatch("[0-9]{1,18}", length):
            raise _bad("Content-Length is not a number.")
        _check_size(int(length), LARGEST_GB)
        self._sizes = self._chunk_sizes() if transfer else iter([int(length)])

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._left = self._left or next(self._sizes, 0)
        data = self._connection.read(min(len(buffer), self._left))
        if self._left and not data:
            raise _bad("The body ended early.")
        buffer[: len(data)] = data
        self._left -= len(data)
        return len(data)

    def _chunk_sizes(self) -> Iterator[int]:
        while size := int(self._line(rb"([0-9A-Fa-f]{1,15})[ \t]*(;.*)?"), 16):
            yield size
            self._line(b"()")
        while self._line(b"(.*)"):
            pass  # Trailing headers are not kept.

    def _line(self, pattern: bytes) -> bytes:
        found = re.fullmatch(pattern + b"\r\n", self._connection.readline(_LONGEST_LINE))
        if not found:
            raise _bad("The chunks of the body are cut short or malformed.")
        return found[1]


def _check_size(size: int, gigabytes: int) -> None:
    if size > gigabytes << 30:
        limits = f"A body may have {LARGEST_GB} GB, or unpack to {LARGEST_UNPACKED_GB} GB."
        raise RequestError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, limits)


def _bad(reason: str) -> RequestError:
    return RequestError(HTTPStatus.BAD_REQUEST, reason)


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


class HttpListener(ThreadingTCPServer):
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
    server: HttpListener

    def do_POST(self) -> None:
        try:
            self._store(self._admit())
        except RequestError as refusal:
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
            raise RequestError(HTTPStatus.METHOD_NOT_ALLOWED, "Use POST or PUT.")
        if self.server.token:
            scheme, _, token = self.headers.get("Authorization", "").encode("latin-1").partition(b" ")
            if scheme.lower() != b"bearer" or not hmac.compare_digest(token.strip(), self.server.token):
                raise RequestError(HTTPStatus.UNAUTHORIZED, "The bearer token is missing or wrong.")
        if settings["path"] and path.rstrip("/") != _without_parameters(settings["path"]).rstrip("/"):
            raise RequestError(HTTPStatus.NOT_FOUND, "There is nothing at this path.")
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
            return unquote(_without_parameters(path), errors="strict"), dict(pairs)
        except ValueError:
            raise RequestError(HTTPStatus.BAD_REQUEST, "The address is not percent-encoded UTF-8.") from None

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
            raise RequestError(HTTPStatus.SERVICE_UNAVAILABLE, "The request could not be stored.") from error
        finally:
            draft.unlink(missing_ok=True)
        pause = 0.002
        while ready.exists():
            if time.monotonic() > deadline:
                ready.unlink(missing_ok=True)
                raise RequestError(HTTPStatus.SERVICE_UNAVAILABLE, "The flow is backed up. Try again later.")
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
                raise RequestError(HTTPStatus.BAD_REQUEST, "The form is empty, or has no boundary.")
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


def _without_parameters(path: str) -> str:
    """Drop what follows `;` in each step of a path, because it may be a secret, such as a session's id."""
    return re.sub(";[^/]*", "", path)
