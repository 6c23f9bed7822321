"""The SFTP and FTP sources."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from pathlib import Path

from dcnios.sidecar.messages import Message, Outputs, Settings
from dcnios.sidecar.remote.opening import connected
from dcnios.sidecar.remote.server import Server
from dcnios.sidecar.taking import Found, Poll, last_boot
from dcnios.sidecar.verdicts import Park, Retry

LONGEST_WATCH_SECONDS = 10


def handle(message: Message, outputs: Outputs, settings: Settings) -> None:
    name = f"{message.attributes['dcnios.polled_at']}-{message.attributes['dcnios.poll']}"
    missed = Path(settings["missed_polls"])
    try:
        server = connected(settings, outputs)
    except (Park, Retry) as fault:
        if "dcnios.failed_at" in message.attributes:  # It got further before, and so may hold files.
            raise Retry(str(fault)) from None
        # Keeping every poll of an outage would fill the flow. But this may be one that a crash interrupted.
        missed.parent.mkdir(parents=True, exist_ok=True)
        with missed.open("a") as note:
            note.write(f"{name}\n")
        outputs.notice(str(fault))
        return
    names = set(missed.read_text().split()) if missed.exists() else set()
    poll = _RemotePoll(server, name, settings, outputs, names)
    poll.run()
    if names and names.isdisjoint(map(os.path.basename, poll.folders(poll.polls))):
        missed.unlink(missing_ok=True)


class _RemotePoll(Poll):
    def __init__(
        self, server: Server, name: str, settings: Settings, outputs: Outputs, missed: set[str]
    ) -> None:
        super().__init__(server, name, settings, outputs)
        self._server = server
        self._missed = missed

    def ready(self, candidates: list[Found]) -> list[Found]:
        """An upload may set any time on its file, so each is also watched for a while."""
        seconds = self.settings["stable_seconds"]
        if seconds > LONGEST_WATCH_SECONDS:
            now = self._clock()
            # A time well ahead of the server's was set by the sender, and tells nothing.
            candidates = [found for found in candidates if abs(now - found.stat.st_mtime_ns) >= seconds * 1e9]
        if not (seconds and candidates):
            return candidates
        end = time.monotonic() + min(seconds, LONGEST_WATCH_SECONDS)
        while (left := end - time.monotonic()) > 0:
            time.sleep(min(left, 1))
            self.outputs.alive()
        return list(set(candidates).intersection(self.waiting()))

    def may_be_forgotten(self, poll: str) -> bool:
        name = os.path.basename(poll)
        with suppress(ValueError):
            return name in self._missed or int(name.partition("-")[0]) / 1000 < last_boot()
        return False

    def _clock(self) -> int:
        probe = os.path.join(self.polls, "clock")
        self._server.write(probe, lambda _: None)
        now = self._server.look(probe).st_mtime_ns
        self._server.remove(probe)
        return now or time.time_ns()
