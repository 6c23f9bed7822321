"""Runs one poll of an SFTP or FTP source, which claims the files that have stopped changing."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from pathlib import Path

from dcnios.sidecar.connectors.files import claims, replay
from dcnios.sidecar.connectors.files.claims import State
from dcnios.sidecar.connectors.files.poller import FolderPoll
from dcnios.sidecar.connectors.files.selection import FoundFile
from dcnios.sidecar.connectors.remote.connection import connected
from dcnios.sidecar.connectors.remote.server import RemoteStore
from dcnios.sidecar.host.boot import last_boot
from dcnios.sidecar.host.messages import REPLAYED, Message, Outputs, Park, Retry, Settings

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
        if REPLAYED in message.attributes:
            replay.answer(message, outputs, fault=str(fault))
        return
    names = set(missed.read_text().split()) if missed.exists() else set()
    poll = _RemotePoll(server, name, settings, outputs, names)
    replay.run_poll(poll, message)
    if names and names.isdisjoint(map(os.path.basename, poll.folders(poll.polls))):
        missed.unlink(missing_ok=True)


class _RemotePoll(FolderPoll):
    def __init__(
        self, server: RemoteStore, name: str, settings: Settings, outputs: Outputs, missed: set[str]
    ) -> None:
        super().__init__(server, name, settings, outputs)
        self._server = server
        self._missed = missed

    def ready(self, candidates: list[FoundFile]) -> list[FoundFile]:
        """A server does not show who writes a file, so each must be seen unchanged for long enough."""
        seconds = self.settings["stable_seconds"]
        if seconds > LONGEST_WATCH_SECONDS:
            candidates = self._long_unchanged(candidates, seconds)
            if not self._trusts_times:
                return candidates
        if not (seconds and candidates):
            return candidates
        end = time.monotonic() + min(seconds, LONGEST_WATCH_SECONDS)
        while (left := end - time.monotonic()) > 0:
            time.sleep(min(left, 1))
            self.outputs.alive()
        return list(set(candidates).intersection(self.waiting()))

    @property
    def _trusts_times(self) -> bool:
        """With rare polls, waiting for a second sight of a file would hold it back for too long."""
        return bool(self.settings["longest_poll_gap"] > self.settings["stable_seconds"])

    def _long_unchanged(self, candidates: list[FoundFile], seconds: float) -> list[FoundFile]:
        """Compare with earlier polls, since a sender can set any time and some servers update it late."""
        state, now = State(self.settings), time.time()
        before, seen = state.read("seen"), {}
        server_now = self._clock() if self._trusts_times and candidates else 0
        for path, _, facts in candidates:
            version = [facts.st_size, facts.st_mtime_ns]
            *earlier_version, since = before.get(path, [now])
            if earlier_version != version:
                has_age = 0 < facts.st_mtime_ns < server_now
                since = now - (server_now - facts.st_mtime_ns) / 1e9 if has_age else now
            seen[path] = [*version, since]
        if seen != before:
            state.write("seen", seen)
        return [found for found in candidates if now - seen[found.path][-1] >= seconds]

    def may_be_forgotten(self, poll: str) -> bool:
        name = os.path.basename(poll)
        with suppress(ValueError):
            return name in self._missed or int(name.partition("-")[0]) / 1000 < last_boot()
        return False

    def _clock(self) -> int:
        probe = os.path.join(self.polls, "clock")
        self._server.make_folders(self.polls)
        self._server.write(probe, lambda _: None)
        now = self._server.look(probe).st_mtime_ns
        self._server.remove(probe)
        claims.tidy(self._server, self.polls)
        return now or time.time_ns()
