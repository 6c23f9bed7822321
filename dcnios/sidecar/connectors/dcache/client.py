"""Talks to dCache's REST API: sends requests, lists folders, and listens to an event channel."""

from __future__ import annotations

import json
import socket
import ssl
import time
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from email.utils import mktime_tz, parsedate_tz
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urlsplit

LIFETIME_SECONDS = 3600

_TIMEOUT_SECONDS = 15
_ADVICE = {
    401: "dCache refused the login (401). Check the user and password, or the token.",
    404: "dCache has no storage events at this address (404). The endpoint usually ends in /api/v1.",
    429: "dCache allows this user no more event channels (429). Delete those that are not in use.",
}
_LISTING_SECONDS = 240
_CHANNELS = "/events/channels"
_GONE = (403, 404)
_MOST_EVENTS = 2000
_SETTLE_SECONDS = 0.3
"""This pause lets the deletion that follows a failed upload happen before its file is looked at."""


class DcacheError(Exception):
    """Its text is for the operator, and never repeats what the server sent."""


class DcacheRefused(DcacheError):
    """dCache refused this one request, and would refuse it again."""


class Answer(NamedTuple):
    status: int
    location: str
    content: Any


class Rest:
    def __init__(self, endpoint: str, authorization: str, authorities: str | None) -> None:
        self.endpoint = endpoint
        self.clock_lead = 0
        """dCache's clock is this many milliseconds ahead of ours, as far as its answers show."""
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
        seconds: int = _TIMEOUT_SECONDS,
    ) -> Answer:
        headers = {"Accept": "application/json", **({"Content-Type": "application/json"} if body else {})}
        with self._translating_errors():
            self._send(self._connection, method, path, headers, body).settimeout(seconds)
            response = self._connection.getresponse()
            self._compare_clocks(response.getheader("Date", ""))
            data = response.read()
        _check(response, tolerate)
        try:
            content = json.loads(data) if response.status == 200 or data.startswith(b"{") else {}
        except ValueError:
            raise DcacheError(
                f"{self.endpoint} does not answer as dCache's API does. Check the endpoint."
            ) from None
        return Answer(response.status, response.getheader("Location", ""), content)

    @contextmanager
    def stream(
        self, path: str, headers: dict[str, str], tolerate: Collection[int], seconds: float
    ) -> Iterator[tuple[HTTPResponse, socket.socket]]:
        with self._translating_errors(), closing(self._connect()) as connection:
            line = self._send(connection, "GET", path, headers, None)
            line.settimeout(seconds)
            with connection.getresponse() as response:
                _check(response, tolerate)
                yield response, line

    def _connect(self) -> HTTPConnection:
        if self._address.scheme == "https":
            return HTTPSConnection(self._address.netloc, timeout=_TIMEOUT_SECONDS, context=self._tls)
        return HTTPConnection(self._address.netloc, timeout=_TIMEOUT_SECONDS)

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
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except ssl.SSLCertVerificationError as error:
            raise DcacheError(
                f"The certificate of {self.endpoint} is not trusted: {error.verify_message}. "
                "Name its authority as 'ca_file'."
            ) from None
        except (OSError, HTTPException) as error:
            why = (error.strerror or error) if isinstance(error, OSError) else type(error).__name__
            raise DcacheError(f"dCache at {self.endpoint} gave no answer: {why}.") from None


def _check(response: HTTPResponse, tolerate: Collection[int]) -> None:
    status = response.status
    if status >= 300 and status not in tolerate:
        advice = " Redirects are not followed: give the final address." if status < 400 else ""
        is_permanent = 400 <= status < 500 and status not in (401, 408, 429)
        raise (DcacheRefused if is_permanent else DcacheError)(
            _ADVICE.get(status, f"dCache answered {status}.{advice}")
        )


class Entry(NamedTuple):
    """Entries sort by age. A name is a path under the source's folder."""

    created: int
    name: str
    id: str
    is_folder: bool
    is_complete_file: bool


class Namespace:
    """Looks at the files under one folder. A request may raise FileNotFoundError or PermissionError."""

    def __init__(self, rest: Rest, folder: str) -> None:
        self._rest = rest
        self._folder = folder

    def path(self, name: str) -> str:
        return f"{self._folder.rstrip('/')}/{name}" if name else self._folder

    def name(self, path: str) -> str:
        return path.removeprefix(self._folder).strip("/")

    def look_at(self, name: str) -> Entry:
        return _entry(name, self._ask(name, ""))

    def children(self, name: str) -> list[Entry]:
        # Paging is not used: pages have no promised order, and a deletion between two would hide a file.
        listing = self._ask(name, "?children=true", seconds=_LISTING_SECONDS)
        return [_entry(join(name, child["fileName"]), child) for child in listing.get("children") or ()]

    def _ask(self, name: str, query: str, **timeout: int) -> Any:
        target = f"/namespace{quote(self.path(name))}{query}"
        answer = self._rest.ask("GET", target, None, (403, 404), **timeout)
        if answer.status != 200:
            raise FileNotFoundError if answer.status == 404 else PermissionError
        return answer.content


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def _entry(name: str, attributes: dict[str, Any]) -> Entry:
    sort = attributes["fileType"]
    # A file has no size until its upload has succeeded.
    is_complete = sort == "REGULAR" and attributes.get("size") is not None
    return Entry(attributes["creationTime"], name, attributes["pnfsId"], sort == "DIR", is_complete)


class EventsLost(Exception):
    """The channel has lost events, or is gone."""


class ChannelEvent(NamedTuple):
    id: str
    type: str
    data: dict[str, Any]


class Channel:
    def __init__(self, rest: Rest, path: str) -> None:
        self.path = path
        self._rest = rest

    @classmethod
    def replace(cls, rest: Rest, client_id: str) -> Channel:
        """Delete this client's channels, also those that an uncommitted poll made, and make a new one."""
        for stray in rest.ask("GET", f"{_CHANNELS}?client-id={quote(client_id)}").content:
            rest.ask("DELETE", api_path(stray), tolerate=_GONE)
        longest = rest.ask("GET", "/events").content["channels"]["lifetimeWhenDisconnected"]["maximum"]
        channel = cls(rest, api_path(rest.ask("POST", _CHANNELS, {"client-id": client_id}).location))
        rest.ask("PATCH", channel.path, {"timeout": min(LIFETIME_SECONDS, longest)})
        # Ticks give an id to resume from, show that a stream is alive, and let dCache see that we have gone.
        rest.ask("POST", f"{channel.path}/subscriptions/metronome", {"delay": 1})
        return channel

    def watch(self, folder: str, flags: list[str]) -> str:
        """Return the path of a subscription to the folder, or raise FileNotFoundError or PermissionError."""
        selector = {"path": folder, "flags": [*flags, "IN_ONLYDIR"]}
        answer = self._subscribe(selector)
        if answer.status == 303 and self.folder_of(api_path(answer.location)) != folder:
            # A watch follows its folder through a rename, and its selector keeps the old name.
            self._unsubscribe(api_path(answer.location))
            answer = self._subscribe(selector)
        return api_path(answer.location)

    def keep_only(self, watches: Collection[str]) -> None:
        kept = set(map(unquote, watches))
        for path in map(api_path, self._ask("GET", "/subscriptions").content):
            if "/subscriptions/inotify/" in path and unquote(path) not in kept:
                self._unsubscribe(path)

    def folder_of(self, subscription: str) -> str | None:
        answer = self._rest.ask("GET", subscription, tolerate=_GONE)
        return answer.content["path"] if answer.status == 200 else None

    def listen(self, after: str | None, seconds: float, silence_seconds: float) -> list[ChannelEvent]:
        """Read until the files' events pause, or for `seconds`. Return nothing if not even a tick comes."""
        headers = {"Accept": "text/event-stream", **({"Last-Event-ID": after} if after else {})}
        events: list[ChannelEvent] = []
        with self._rest.stream(self.path, headers, _GONE, silence_seconds) as (response, line):
            if response.status in _GONE:
                raise EventsLost
            start, heard = time.monotonic(), 0
            end = start + seconds
            # What came before the stream broke off is good.
            with suppress(OSError, HTTPException):
                for event in _events(response):
                    if event.type == "SYSTEM" and event.data["type"] == "EVENT_LOSS":
                        raise EventsLost
                    if event.id:
                        events.append(event)
                    if event.type == "inotify":
                        heard += 1
                        end = time.monotonic() + _SETTLE_SECONDS
                    if events and not _wait_on(line, min(end, start + seconds), heard):
                        break
        return events

    def _subscribe(self, selector: dict[str, Any]) -> Answer:
        answer = self._ask("POST", "/subscriptions/inotify", selector, (303, 400))
        if answer.status != 400:
            return answer
        # dCache answers 400 for every cause, so only the text tells them apart.
        detail = str(answer.content.get("detail"))
        if detail.startswith(("Not found:", "Failed condition:")):
            raise FileNotFoundError
        if detail.startswith("Permission denied:"):
            raise PermissionError
        raise DcacheError(f"dCache refused to watch {selector['path']} (400).")

    def _unsubscribe(self, subscription: str) -> None:
        self._rest.ask("DELETE", subscription, tolerate=_GONE)

    def _ask(self, method: str, path: str, body: object = None, tolerate: Collection[int] = ()) -> Answer:
        answer = self._rest.ask(method, self.path + path, body, (*tolerate, *_GONE))
        if answer.status in _GONE:
            raise EventsLost
        return answer


def api_path(url: str) -> str:
    """Return the path below the endpoint. Behind a proxy, dCache's URLs may have another host and prefix."""
    _, found, rest = url.partition(f"{_CHANNELS}/")
    if not found:
        raise DcacheError("dCache named no event channel in its answer. Check the endpoint.")
    return found + rest


def _wait_on(line: socket.socket, end: float, heard: int) -> bool:
    left = end - time.monotonic()
    line.settimeout(max(left, 0.001))
    return left > 0 and heard < _MOST_EVENTS


def _events(response: HTTPResponse) -> Iterator[ChannelEvent]:
    """A server-sent event counts once its closing blank line has come."""
    fields: dict[str, str] = {}
    while (line := response.readline()).endswith(b"\n"):
        if text := line.decode(errors="replace").rstrip("\r\n"):
            name, _, value = text.partition(":")
            fields[name] = fields.get(name, "") + value.removeprefix(" ")
        elif "data" in fields:
            yield ChannelEvent(fields.get("id", ""), fields.get("event", ""), json.loads(fields["data"]))
            fields = {}
