"""Requests to dCache's frontend. They go to the endpoint alone: no redirect or given URL is followed."""

from __future__ import annotations

import json
import socket
import ssl
import time
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from email.utils import mktime_tz, parsedate_tz
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

_PATIENCE_SECONDS = 15
_ADVICE = {
    401: "dCache refused the login (401). Check the user and password, or the token.",
    404: "dCache has no storage events at this address (404). The endpoint usually ends in /api/v1.",
    429: "dCache allows this user no more event channels (429). Delete those that are not in use.",
}


class Fault(Exception):
    """Its text is for the operator, and never repeats what the server sent."""


class Refused(Fault):
    """Of this one request, which would be refused again."""


class Answer(NamedTuple):
    status: int
    location: str
    content: Any


class Rest:
    def __init__(self, endpoint: str, authorization: str, authorities: str | None) -> None:
        self.endpoint = endpoint
        self.clock_lead = 0
        """By how many milliseconds dCache's clock is ahead of ours, where that can be told."""
        self._address = urlsplit(endpoint)
        self._headers = {"Authorization": authorization, "User-Agent": "dcnios"}
        self._tls = ssl.create_default_context(cadata=authorities)
        self._connection = self._connect()

    def close(self) -> None:
        self._connection.close()

    def ask(
        self,
        method: str,
        path: str,
        body: object = None,
        tolerate: Collection[int] = (),
        seconds: int = _PATIENCE_SECONDS,
    ) -> Answer:
        headers = {"Accept": "application/json", **({"Content-Type": "application/json"} if body else {})}
        with self._explaining():
            self._send(self._connection, method, path, headers, body).settimeout(seconds)
            response = self._connection.getresponse()
            self._compare_clocks(response.getheader("Date", ""))
            data = response.read()
        _check(response, tolerate)
        try:
            content = json.loads(data) if response.status == 200 or data.startswith(b"{") else {}
        except ValueError:
            raise Fault(
                f"{self.endpoint} does not answer as dCache's API does. Check the endpoint."
            ) from None
        return Answer(response.status, response.getheader("Location", ""), content)

    @contextmanager
    def stream(
        self, path: str, headers: dict[str, str], tolerate: Collection[int], seconds: float
    ) -> Iterator[tuple[HTTPResponse, socket.socket]]:
        with self._explaining(), closing(self._connect()) as connection:
            line = self._send(connection, "GET", path, headers, None)
            line.settimeout(seconds)
            with connection.getresponse() as response:
                _check(response, tolerate)
                yield response, line

    def _connect(self) -> HTTPConnection:
        if self._address.scheme == "https":
            return HTTPSConnection(self._address.netloc, timeout=_PATIENCE_SECONDS, context=self._tls)
        return HTTPConnection(self._address.netloc, timeout=_PATIENCE_SECONDS)

    def _send(
        self, connection: HTTPConnection, method: str, path: str, headers: dict[str, str], body: object
    ) -> socket.socket:
        target = quote(self._address.path, safe="/%") + path
        content = json.dumps(body).encode() if body else None
        connection.request(method, target, content, {**self._headers, **headers})
        line: socket.socket = connection.sock
        return line

    def _compare_clocks(self, date: str) -> None:
        if parts := parsedate_tz(date):
            lead = mktime_tz(parts) - time.time()
            # The header has whole seconds, so a small difference tells nothing.
            self.clock_lead = int(lead * 1000) if abs(lead) > 2 else 0

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except ssl.SSLCertVerificationError as error:
            raise Fault(
                f"The certificate of {self.endpoint} is not trusted: {error.verify_message}. "
                "Name its authority as 'ca_file'."
            ) from None
        except (OSError, HTTPException) as error:
            why = (error.strerror or error) if isinstance(error, OSError) else type(error).__name__
            raise Fault(f"dCache at {self.endpoint} gave no answer: {why}.") from None


def _check(response: HTTPResponse, tolerate: Collection[int]) -> None:
    status = response.status
    if status >= 300 and status not in tolerate:
        advice = " Redirects are not followed: give the final address." if status < 400 else ""
        is_lasting = 400 <= status < 500 and status not in (401, 408, 429)
        raise (Refused if is_lasting else Fault)(_ADVICE.get(status, f"dCache answered {status}.{advice}"))
