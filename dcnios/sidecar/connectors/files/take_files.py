"""Runs the File source's poll of a local folder."""

from __future__ import annotations

import os

from dcnios.sidecar.connectors.files.poller import FolderPoll
from dcnios.sidecar.connectors.files.replay import run_poll
from dcnios.sidecar.connectors.files.selection import FoundFile
from dcnios.sidecar.connectors.files.store import DISK
from dcnios.sidecar.connectors.files.writers import closed_and_unseen, without_known_writers
from dcnios.sidecar.host.boot import last_boot
from dcnios.sidecar.host.messages import Message, Outputs, Settings


def handle(message: Message, outputs: Outputs, settings: Settings) -> None:
    run_poll(LocalPoll(DISK, message.attributes["dcnios.poll"], settings, outputs), message)


class LocalPoll(FolderPoll):
    def ready(self, candidates: list[FoundFile]) -> list[FoundFile]:
        if not candidates:
            return []
        self.store.make_folders(self.claimed)
        # Use the folder's own clock, since a file server's may differ from ours. Every write moves a ctime.
        now = os.stat(self.claimed).st_ctime_ns
        ages = {found: (now - found.stat.st_ctime_ns) / 1e9 for found in candidates}
        ready, self.holds_back = finished_files(ages, self.settings)
        return ready

    def may_be_forgotten(self, poll: str) -> bool:
        return os.stat(poll).st_mtime < last_boot()


def finished_files(ages: dict[FoundFile, float], settings: Settings) -> tuple[list[FoundFile], bool]:
    """Return the files to take, by how long each has been unchanged, and whether others must wait longer."""
    closed, unseen = closed_and_unseen([found for found in ages if ages[found] >= settings["stable_seconds"]])
    quiet = [found for found in unseen if ages[found] >= settings["unseen_seconds"]]
    return closed + without_known_writers(quiet), len(quiet) < len(unseen)
