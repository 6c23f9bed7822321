"""This module lets the owner's browser reach NiFi, by presenting the client certificate on its behalf.

A link that works once is traded for a cookie. Browsers send a cookie to every port of a host, another user's
server included, so this one is confined to a path that only the owner knows.
"""

import contextlib
import html
import http.client
import secrets
import shutil
import socketserver
import ssl
import sys
import threading
from collections.abc import Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import quote, urlsplit

from dcnios.local.ports import LOOPBACK
from dcnios.nifi.client import Access

COOKIE = "dcnios-ui"
TIMEOUT_SECONDS = 120
CHUNK_BYTES = 1 << 16
# They are listed one by one, because NiFi also takes identities and addresses from headers.
FORWARDED = (
    "Accept",
    "Accept-Encoding",
    "Accept-Language",
    "Content-Length",
    "Content-Type",
    "Filename",
    "If-Modified-Since",
    "If-None-Match",
    "Range",
)
NOT_RETURNED = ("connection", "keep-alive", "set-cookie", "strict-transport-security", "transfer-encoding")
NEW_LINK = "Run `dcnios-cli local ui` for a new link."


def redirecting_page(url: str) -> bytes:
    refresh = f'<meta http-equiv="refresh" content="0;url={html.escape(url)}">'
    return f"<!doctype html><title>NiFi</title>{refresh}".encode()


class UiProxy(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, access: Access, prefix: str, port: int = 0, group: str | None = None) -> None:
        super().__init__((LOOPBACK, port), _Request)
        self.prefix = prefix
        self.port = self.server_address[1]
        self.host = f"{LOOPBACK}:{self.port}"
        self.origin = f"http://{self.host}"
        self.entry_path = f"/enter/{secrets.token_urlsafe(24)}"
        self.link = self.origin + self.entry_path
        self.canvas = f"{prefix}/nifi/" + (f"#/process-groups/{quote(group, safe='')}" if group else "")
        # It is named after the port, so that two proxies do not replace each other's cookie.
        self.cookie = f"{COOKIE}-{self.port}={secrets.token_urlsafe(32)}"
        self.nifi_url = access.url
        self._link_used = threading.Lock()
        self._tls = ssl.create_default_context(cafile=access.ca_file)
        self._tls.load_cert_chain(str(access.certificate), access.key)

    def use_link(self) -> bool:
        """Return True for the first caller only."""
        return self._link_used.acquire(blocking=False)

    def connect(self) -> http.client.HTTPSConnection:
        address = urlsplit(self.nifi_url).netloc
        return http.client.HTTPSConnection(address, context=self._tls, timeout=TIMEOUT_SECONDS)

    def handle_error(self, request: Any, client_address: Any) -> None:
        # Browsers hang up on requests they no longer need.
        if not isinstance(sys.exception(), ConnectionError | TimeoutError):
            super().handle_error(request, client_address)


class _Request(BaseHTTPRequestHandler):
    server: UiProxy
    timeout = TIMEOUT_SECONDS

    def _serve(self) -> None:
        proxy = self.server
        if self.headers.get("Host") != proxy.host:
            self._refuse(HTTPStatus.MISDIRECTED_REQUEST, f"This server answers only as {proxy.host}.")
        elif self.command == "GET" and _same(self.path, proxy.entry_path):
            self._enter()
        elif not self._is_from_own_page():
            self._refuse(HTTPStatus.FORBIDDEN, "Requests from other sites are refused.")
        elif not self._has_cookie():
            self._refuse(HTTPStatus.FORBIDDEN, f"This browser is not signed in. {NEW_LINK}")
        elif not self.path.startswith(f"{proxy.prefix}/"):
            self._refuse(HTTPStatus.NOT_FOUND, "There is no such page.")
        elif "Transfer-Encoding" in self.headers or not self.headers.get("Content-Length", "0").isdecimal():
            self._refuse(HTTPStatus.LENGTH_REQUIRED, "A request with a body must give its length.")
        else:
            self._forward()

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = _serve

    def log_message(self, format: str, *args: Any) -> None:
        """Paths hold secrets, so nothing is logged."""

    def _is_from_own_page(self) -> bool:
        origin = self.headers.get("Origin", self.server.origin)
        site = self.headers.get("Sec-Fetch-Site", "none")
        return origin == self.server.origin and site in ("none", "same-origin")

    def _has_cookie(self) -> bool:
        cookies = self.headers.get("Cookie", "").split(";")
        return any(_same(cookie.strip(), self.server.cookie) for cookie in cookies)

    def _enter(self) -> None:
        proxy = self.server
        if not proxy.use_link():
            self._refuse(HTTPStatus.FORBIDDEN, f"This link has been used. {NEW_LINK}")
            return
        # After an HTTP redirect the browser would still count as coming from elsewhere, and omit the cookie.
        cookie = f"{proxy.cookie}; Path={proxy.prefix}/; HttpOnly; SameSite=Strict"
        self._answer(HTTPStatus.OK, "text/html", redirecting_page(proxy.canvas), {"Set-Cookie": cookie})

    def _forward(self) -> None:
        proxy = self.server
        headers = {name: self.headers[name] for name in FORWARDED if name in self.headers}
        # NiFi builds the addresses that its UI calls from these.
        headers["X-ProxyScheme"] = "http"
        headers["X-ProxyHost"] = LOOPBACK
        headers["X-ProxyPort"] = str(proxy.port)
        headers["X-ProxyContextPath"] = proxy.prefix
        body = self._body() if "Content-Length" in headers else None
        with contextlib.closing(proxy.connect()) as nifi:
            try:
                nifi.request(self.command, self.path.removeprefix(proxy.prefix), body, headers)
                response = nifi.getresponse()
            except (OSError, http.client.HTTPException):
                self._refuse(HTTPStatus.BAD_GATEWAY, "NiFi does not answer. Run `dcnios-cli local up`.")
                return
            self.send_response_only(response.status)
            for name, value in response.getheaders():
                if name.lower() not in NOT_RETURNED:
                    self.send_header(name, value.replace(proxy.nifi_url, proxy.origin + proxy.prefix))
            self.send_header("Referrer-Policy", "same-origin")
            self.end_headers()
            shutil.copyfileobj(response, self.wfile)

    def _body(self) -> Iterator[bytes]:
        remaining = int(self.headers["Content-Length"])
        while remaining and (chunk := self.rfile.read(min(remaining, CHUNK_BYTES))):
            remaining -= len(chunk)
            yield chunk

    def _refuse(self, status: HTTPStatus, reason: str) -> None:
        self._answer(status, "text/plain", f"{reason}\n".encode(), {})

    def _answer(self, status: HTTPStatus, media_type: str, body: bytes, headers: dict[str, str]) -> None:
        self.send_response_only(status)
        usual = {"Content-Type": media_type, "Content-Length": str(len(body)), "Cache-Control": "no-store"}
        for name, value in (usual | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(), secret.encode())
