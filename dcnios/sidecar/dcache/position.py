"""What a dCache source keeps in NiFi's state between polls. Its size is bounded, whatever the folder."""

from __future__ import annotations

import base64
import json
from dataclasses import dataclass, field
from hashlib import blake2b

from dcnios.sidecar.dcache.namespace import Entry
from dcnios.sidecar.dcache.rest import Fault

FORMAT = 1

_NAME, _TIME, _FILE = 5, 6, 2
_SENT, _PASSED_OVER = b"s", b"p"
_RECORD = _NAME + _TIME + _FILE + len(_SENT)

Cursor = tuple[int, str]
"""A creation time and a name. A scan has dealt with the files that sort before it."""


class Memory:
    """The files that have been dealt with: the newest by their digests, and the rest by their age."""

    def __init__(self, packed: str = "", horizon: int = 0) -> None:
        data = base64.b64decode(packed)
        self.horizon = horizon
        """Files created before this time may have been forgotten."""
        self._files = {
            data[at : at + _NAME]: data[at + _NAME : at + _RECORD] for at in range(0, len(data), _RECORD)
        }

    def __contains__(self, entry: Entry) -> bool:
        return self._files.get(_digest(entry.name, _NAME), b"").startswith(_version(entry))

    def was_sent(self, entry: Entry) -> bool:
        """A scan passes over old files, and an event may yet tell that one of them has only just come."""
        return self._files.get(_digest(entry.name, _NAME)) == _version(entry) + _SENT

    def add(self, entry: Entry, sent: bool) -> None:
        self._files[_digest(entry.name, _NAME)] = _version(entry) + (_SENT if sent else _PASSED_OVER)

    def forget(self, name: str) -> None:
        self._files.pop(_digest(name, _NAME), None)

    def trim(self, most: int) -> None:
        if len(self._files) > most:
            by_age = sorted(self._files.items(), key=lambda item: item[1])
            self.horizon = max(self.horizon, int.from_bytes(by_age[-most - 1][1][:_TIME], "big") + 1)
            self._files = dict(by_age[-most:])

    def packed(self) -> str:
        return base64.b64encode(b"".join(map(b"".join, self._files.items()))).decode()


@dataclass
class Position:
    place: str
    """The endpoint and folder that all the rest is about."""
    recursive: bool
    since: int
    """Until a first scan is done: when the source started. Older files are not news."""
    subfolders_since: int
    folder_id: str = ""
    channel: str = ""
    last_event: str | None = None
    scans: dict[str, Cursor] = field(default_factory=dict)
    """The folders that are yet to be listed, in order."""
    denied: dict[str, int] = field(default_factory=dict)
    """Subfolders that could not be read, each with the time before which its files are not news."""
    faults: int = 0
    last_fault: int = 0
    memory: Memory = field(default_factory=Memory)

    @classmethod
    def resume(cls, stored: bytes, place: str, recursive: bool, now: int) -> Position:
        values = json.loads(stored or b"{}")
        if values.pop("format", FORMAT) > FORMAT:
            raise Fault("A newer DCNiOS has stored this source's position. Apply with that version.")
        if values.get("place") != place:
            return cls(place, recursive, since=now, subfolders_since=now)
        values["scans"] = {name: tuple(cursor) for name, cursor in values["scans"].items()}
        position = cls(**{**values, "memory": Memory(*values["memory"])})
        if position.recursive != recursive:
            position.recursive, position.subfolders_since = recursive, now
            position.channel, position.scans, position.denied = "", {}, {}
        return position

    def stored(self) -> bytes:
        memory = (self.memory.packed(), self.memory.horizon)
        return json.dumps({"format": FORMAT, **vars(self), "memory": memory}).encode()


def _digest(text: str, size: int) -> bytes:
    return blake2b(text.encode(errors="replace"), digest_size=size).digest()


def _version(entry: Entry) -> bytes:
    return max(entry.created, 0).to_bytes(_TIME, "big") + _digest(entry.id, _FILE)
