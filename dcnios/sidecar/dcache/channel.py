"""An event channel: its subscriptions, and one spell of listening to it."""

from __future__ import annotations

import json
import socket
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from http.client import HTTPException, HTTPResponse
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from dcnios.sidecar.dcache.rest import Answer, Fault, Rest

LIFETIME_SECONDS = 3600

_CHANNELS = "/events/channels"
_GONE = (403, 404)
_MOST_EVENTS = 2000
_SETTLE_SECONDS = 0.3
"""Lets the deletion that follows a failed upload happen before its file is looked at."""


class Gap(Exception):
    """The channel cannot tell all that has happened."""


class Event(NamedTuple):
    id: str
    type: str
    data: dict[str, Any]


class Channel:
    def __init__(self, rest: Rest, path: str) -> None:
        self.path = path
        self._rest = rest

    @classmethod
    def replace(cls, rest: Rest, client_id: str) -> Channel:
        """Deletes this client's channels, also those that an uncommitted poll made, and makes one."""
        for stray in rest.ask("GET", f"{_CHANNELS}?client-id={quote(client_id)}").content:
            rest.ask("DELETE", own_path(stray), tolerate=_GONE)
        longest = rest.ask("GET", "/events").content["channels"]["lifetimeWhenDisconnected"]["maximum"]
        channel = cls(rest, own_path(rest.ask("POST", _CHANNELS, {"client-id": client_id}).location))
        rest.ask("PATCH", channel.path, {"timeout": min(LIFETIME_SECONDS, longest)})
        # Ticks give an id to resume from, show that a stream is alive, and let dCache see that we have gone.
        rest.ask("POST", f"{channel.path}/subscriptions/metronome", {"delay": 1})
        return channel

    def watch(self, folder: str, flags: list[str]) -> str:
        """Returns the subscription. Raises FileNotFoundError or PermissionError."""
        selector = {"path": folder, "flags": [*flags, "IN_ONLYDIR"]}
        answer = self._subscribe(selector)
        if answer.status == 303 and self.folder_of(own_path(answer.location)) != folder:
            # A watch follows its folder through a rename, and its selector keeps the old name.
            self._unsubscribe(own_path(answer.location))
            answer = self._subscribe(selector)
        return own_path(answer.location)

    def keep_only(self, watches: Collection[str]) -> None:
        kept = set(map(unquote, watches))
        for path in map(own_path, self._ask("GET", "/subscriptions").content):
            if "/subscriptions/inotify/" in path and unquote(path) not in kept:
                self._unsubscribe(path)

    def folder_of(self, subscription: str) -> str | None:
        answer = self._rest.ask("GET", subscription, tolerate=_GONE)
        return answer.content["path"] if answer.status == 200 else None

    def listen(self, after: str | None, seconds: float, silence_seconds: float) -> list[Event]:
        """Reads until files' events pause, or for `seconds`. Returns nothing if even the ticks stay away."""
        headers = {"Accept": "text/event-stream", **({"Last-Event-ID": after} if after else {})}
        events: list[Event] = []
        with self._rest.stream(self.path, headers, _GONE, silence_seconds) as (response, line):
            if response.status in _GONE:
                raise Gap
            start, heard = time.monotonic(), 0
            end = start + seconds
            # What came before the stream broke off is good.
            with suppress(OSError, HTTPException):
                for event in _events(response):
                    if event.type == "SYSTEM" and event.data["type"] == "EVENT_LOSS":
                        raise Gap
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
        detail = str(answer.content.get("detail"))
        if detail.startswith(("Not found:", "Failed condition:")):
            raise FileNotFoundError
        if detail.startswith("Permission denied:"):
            raise PermissionError
        raise Fault(f"dCache refused to watch {selector['path']} (400).")

    def _unsubscribe(self, subscription: str) -> None:
        self._rest.ask("DELETE", subscription, tolerate=_GONE)

    def _ask(self, method: str, path: str, body: object = None, tolerate: Collection[int] = ()) -> Answer:
        answer = self._rest.ask(method, self.path + path, body, (*tolerate, *_GONE))
        if answer.status in _GONE:
            raise Gap
        return answer


def own_path(url: str) -> str:
    """What to append to the endpoint. Behind a proxy, dCache's URLs may have another host and prefix."""
    _, found, rest = url.partition(f"{_CHANNELS}/")
    if not found:
        raise Fault("dCache named no event channel in its answer. Check the endpoint.")
    return found + rest


def _wait_on(line: socket.socket, end: float, heard: int) -> bool:
    left = end - time.monotonic()
    line.settimeout(max(left, 0.001))
    return left > 0 and heard < _MOST_EVENTS


def _events(response: HTTPResponse) -> Iterator[Event]:
    """A server-sent event counts once its closing blank line has come."""
    fields: dict[str, str] = {}
    while (line := response.readline()).endswith(b"\n"):
        if text := line.decode(errors="replace").rstrip("\r\n"):
            name, _, value = text.partition(":")
            fields[name] = fields.get(name, "") + value.removeprefix(" ")
        elif "data" in fields:
            yield Event(fields.get("id", ""), fields.get("event", ""), json.loads(fields["data"]))
            fields = {}
