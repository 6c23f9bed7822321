"""Watches a File source's folders between polls, and asks NiFi for a poll when that would have work.

The watcher only reads, and the poll decides everything anew. So a needless signal costs one poll, and a
missing one delays a file until the source's next regular poll.
"""

from __future__ import annotations

import io
import os
import time
from collections.abc import Callable
from math import inf
from pathlib import Path

from dcnios.sidecar.connectors.files.error_folder import ErrorFolder
from dcnios.sidecar.connectors.files.store import DISK
from dcnios.sidecar.connectors.files.take_files import LocalPoll, finished_files
from dcnios.sidecar.host.messages import Outputs, Settings
from dcnios.sidecar.host.supervisor import STALL_SECONDS, Deadline

_PAUSE, _LONGEST_PAUSE = 0.5, 1.0
_PAUSE_PER_WORK = 20


def serve(settings: Settings) -> None:
    """Watch until NiFi ends. NiFi starts a new watcher if this one dies or stalls."""
    nifi, signal = os.getppid(), Path(settings["signal"])
    deadline, next_move = Deadline(), 0.0

    def alive() -> None:
        nonlocal next_move
        if (now := time.monotonic()) >= next_move:
            next_move = now + 1
            deadline.move(STALL_SECONDS)

    watcher = Watcher(settings, alive)
    signal.parent.mkdir(exist_ok=True)
    while os.getppid() == nifi:
        alive()
        began = time.process_time()
        if signal.exists():
            time.sleep(_PAUSE)
        elif watcher.has_work():
            signal.touch()
            time.sleep(_LONGEST_PAUSE)
        else:
            work = time.process_time() - began
            pause = min(_PAUSE, watcher.seconds_until_stable())
            time.sleep(min(max(work * _PAUSE_PER_WORK, pause), _LONGEST_PAUSE))


class Watcher:
    def __init__(self, settings: Settings, alive: Callable[[], None]) -> None:
        self._settings = settings
        self._alive = alive
        self._growth_checked_at = 0.0
        self._first_seen: dict[tuple[str, int], float] = {}

    def has_work(self) -> bool:
        """An error is work too, since it is the poll that reports it."""
        notices = io.BytesIO()
        outputs = Outputs({}, notices, self._alive)
        poll = LocalPoll(DISK, "", self._settings, outputs)
        try:
            return (
                not os.path.isdir(self._settings["input"])
                or self._has_ready_files(poll)
                or poll.has_orphans()
                or self._has_grown_files(poll)
                or ErrorFolder(DISK, self._settings, outputs).has_news()
                or notices.tell() > 0
            )
        except OSError:
            return True

    def seconds_until_stable(self) -> float:
        """Return how long it is until the next waiting file has been unchanged for long enough."""
        settled_before = time.time() - self._settings["stable_seconds"]
        return min(
            (at - settled_before for at in self._first_seen.values() if at > settled_before), default=inf
        )

    def _has_grown_files(self, poll: LocalPoll) -> bool:
        before, self._growth_checked_at = self._growth_checked_at, time.time()
        return poll.growth.has_news(before, self._growth_checked_at)

    def _has_ready_files(self, poll: LocalPoll) -> bool:
        """A file server's clock may be ahead of ours, so it is also enough to see no change for that long."""
        now, files = time.time(), {(file.path, file.stat.st_ctime_ns): file for file in poll.announced()}
        self._first_seen = {key: self._first_seen.get(key, min(now, key[1] / 1e9)) for key in files}
        ages = {files[key]: now - at for key, at in self._first_seen.items()}
        return bool(finished_files(ages, self._settings)[0])
