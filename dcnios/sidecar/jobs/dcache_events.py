"""Answers a poll, whose content is the committed position, with dCache's new files and the next position."""

from __future__ import annotations

import importlib
import json
import re
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

from dcnios.sidecar import secrets
from dcnios.sidecar.dcache.overflow import remove_unused
from dcnios.sidecar.dcache.poll import Arrival, Poll
from dcnios.sidecar.dcache.position import Position
from dcnios.sidecar.dcache.rest import Fault, Rest
from dcnios.sidecar.messages import Message, Outputs, Settings

AUTHORITIES = "dcache_authorities"
"""A generated module with PEM, since a bundle of certificates can be too large for the settings."""

_LONGEST_PAUSE_SECONDS = 30
_MOST_NOTICES = 5


def handle(message: Message, outputs: Outputs, settings: Settings) -> None:
    stored, now = message.read(message.size), int(message.attributes["dcnios.polled_at"])
    place = f"{settings['endpoint']} {settings['folder']}"
    try:
        position = Position.resume(stored, place, settings["recursive"], now)
    except Fault as fault:
        outputs.notice(str(fault))
        return
    remove_unused(settings["state"], position.memory.overflow)
    pause = min(2 ** min(position.faults, 10) / 2, _LONGEST_PAUSE_SECONDS)
    if position.faults and 0 <= now - position.last_fault < pause * 1000:
        return

    authorities = importlib.import_module(AUTHORITIES).PEM
    with closing(Rest(settings["endpoint"], secrets.reveal("authorization"), authorities)) as rest:
        poll = Poll(rest, position, settings)
        trouble = _run(poll, outputs)
    position.faults, position.last_fault = (position.faults + 1, now) if trouble else (0, 0)
    position.memory.trim(settings["most_remembered"], settings["state"])

    for arrival in poll.arrivals:
        folder, _, filename = arrival.name.rpartition("/")
        attributes = {"filename": filename, "path": folder or ".", "mime.type": "application/json"}
        attributes["dcnios.folder"] = folder and f"{folder}/"
        with outputs.open(attributes) as write:
            write(_event(arrival))
    for notice in filter(None, [*poll.notices[:_MOST_NOTICES], trouble]):
        outputs.notice(notice)
    if (moved := position.stored()) != stored:
        with outputs.open({}, "position") as write:
            write(moved)


def _run(poll: Poll, outputs: Outputs) -> str | None:
    """Every request has a time limit of its own, and a large listing takes longer than a stall may."""
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(poll.run)
        while not wait([running], timeout=1).done:
            outputs.alive()
    error = running.exception()
    if error is None:
        return None
    if isinstance(error, Fault):
        return str(error)
    return f"dCache's answer was not understood ({type(error).__name__}). Check the endpoint."


def _event(arrival: Arrival) -> bytes:
    """OSCAR passes it through a shell, which reads backslashes and collapses spaces but leaves \\u alone."""
    event = {"event": {**arrival.event, "name": arrival.name}, "subscription": arrival.subscription}
    text = json.dumps(event, separators=(",", ":"))
    return re.sub(r"\\[\\bfnrt]|(?<= ) ", lambda found: _numbered(found[0]), text).encode()


def _numbered(written: str) -> str:
    character = json.loads(f'"{written}"')
    return f"\\u{ord(character):04x}"
