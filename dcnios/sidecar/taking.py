"""One poll of a folder: claims the files that are ready, and makes a message of each."""

from __future__ import annotations

import os
import re
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote

from dcnios.sidecar import claims
from dcnios.sidecar.messages import Outputs, Settings
from dcnios.sidecar.store import Facts, Store
from dcnios.sidecar.verdicts import Retry
from dcnios.sidecar.worker import describe

FILES_PER_POLL = 5000
BYTES_PER_POLL = 256 << 20
ARCHIVE_MARK = ".dcnios-archive"
"""Keeps a done or error folder from being searched, even once the file names another."""


class Found(NamedTuple):
    path: str
    name: str
    """The path under the folder that was searched."""
    stat: Facts


class Poll(ABC):
    def __init__(self, store: Store, name: str, settings: Settings, outputs: Outputs) -> None:
        self.store = store
        self.name = name
        self.settings = settings
        self.outputs = outputs
        self.polls = os.path.join(
            settings["input"], claims.FOLDER, f"{settings['owner']}.{settings['deployment']}"
        )
        self.claimed = os.path.join(self.polls, name)

    @abstractmethod
    def ready(self, candidates: list[Found]) -> list[Found]:
        """Those that are no longer being written."""

    @abstractmethod
    def may_be_forgotten(self, poll: str) -> bool:
        """Whether NiFi may lack the messages of this earlier poll of the same deployment."""

    def run(self) -> None:
        # A poll that NiFi repeats hands over what it took the first time.
        if not self._has_claims():
            try:
                self._adopt_orphans()
                self._claim_ready_files()
            except OSError as error:
                self.outputs.notice(f"Cannot take files from {self.settings['input']}. {describe(error)}")
        if self._has_claims():
            for found in self._in_order(list(self._files(self.claimed))):
                self._hand_over(found)
            claims.tidy(self.store, self.claimed)

    def waiting(self) -> list[Found]:
        wanted = re.compile(self.settings["pattern"], re.IGNORECASE | re.DOTALL).fullmatch
        found = self._files(self.store.real(self.settings["input"]), self.settings["recursive"])
        return [file for file in found if wanted(os.path.basename(file.name))]

    def _has_claims(self) -> bool:
        with suppress(PermissionError):  # Taking reports it.
            return self.store.exists(self.claimed)
        return False

    def _claim_ready_files(self) -> None:
        self.store.make_folders(self.settings["input"])
        if self.settings["recursive"]:
            self._mark_archives()
        if not (candidates := self.waiting()):
            return
        with suppress(FileNotFoundError):  # The folder was tidied away under us; the next poll tries again.
            self.store.make_folders(self.claimed)
            size = 0
            for found in self._in_order(self.ready(candidates))[:FILES_PER_POLL]:
                size += self._claim(found)
                if size >= BYTES_PER_POLL:
                    break

    def _mark_archives(self) -> None:
        inside = os.path.join(self.store.real(self.settings["input"]), "")
        for folder in (self.store.real(self.settings[key]) for key in ("done", "error")):
            mark = os.path.join(folder, ARCHIVE_MARK)
            if folder.startswith(inside) and not self.store.exists(mark):
                self.store.make_folders(folder)
                with suppress(FileExistsError):
                    self.store.write(mark, lambda _: None)

    def _claim(self, found: Found) -> int:
        self.outputs.alive()
        target = os.path.join(self.claimed, found.name)
        try:
            if not self.store.is_unchanged(found.path, found.stat) or self.store.exists(target):
                return 0
            self.store.make_folders(os.path.dirname(target))
            self.store.rename(found.path, target)
        except OSError as error:
            if not isinstance(error, FileNotFoundError):
                self.outputs.notice(f"Cannot take {found.path}: {error.strerror}.")
            claims.tidy(self.store, os.path.dirname(target))
            return 0
        return found.stat.st_size

    def _adopt_orphans(self) -> None:
        """Takes over claims that NiFi may have forgotten, such as a deleted deployment's."""
        owner = f"{self.settings['owner']}."
        deployments = self.folders(os.path.dirname(self.polls))
        for deployment in (each for each in deployments if os.path.basename(each).startswith(owner)):
            for poll in self.folders(deployment):
                with suppress(FileNotFoundError):
                    if deployment != self.polls or self.may_be_forgotten(poll):
                        for found in list(self._files(poll)):
                            self._claim(found)
                            claims.tidy(self.store, os.path.dirname(found.path))
                        claims.tidy(self.store, poll)

    def folders(self, parent: str) -> list[str]:
        try:
            entries = self.store.entries(parent, self.outputs.alive)
        except OSError:
            return []
        return [os.path.join(parent, name) for name, facts in entries.items() if facts is None]

    def _hand_over(self, found: Found) -> None:
        claim = quote(os.fsencode(found.path))
        folder, filename = os.path.split(found.name)
        attributes = {
            "filename": filename,
            "path": folder or ".",
            "dcnios.folder": os.path.join(folder, ""),
            "dcnios.input": str(uuid.uuid5(uuid.NAMESPACE_URL, claim)),
            claims.ATTRIBUTE: claim,
        }
        has_begun = False

        def pass_on(chunk: bytes) -> None:
            nonlocal has_begun
            has_begun = True
            write(chunk)

        try:
            with self.outputs.open(attributes) as write:
                self.store.read(found.path, pass_on)
        except PermissionError:
            if has_begun:
                raise
            self._reject_unreadable(found)
            return
        if not self.store.is_unchanged(found.path, found.stat):
            raise Retry(f"{found.name} changed while it was read.")
        self.outputs.counts["files"] += 1

    def _reject_unreadable(self, found: Found) -> None:
        rejected = claims.settle(
            self.store, found.path, self.settings["error"], self.name, self.outputs.alive
        )
        claims.explain(self.store, rejected, "NiFi's user has no permission to read this file.", self.name)
        self.outputs.notice(f"No permission to read {found.name}. It is now {rejected}.")

    def _files(self, top: str, recursive: bool = True) -> Iterator[Found]:
        """Regular files only, and no hidden ones: that is how most programs name an unfinished upload."""
        folders = [""]
        while folders:
            folder = folders.pop()
            place = os.path.join(top, folder, "")
            try:
                if folder and self.store.exists(place + ARCHIVE_MARK):
                    continue
                entries = self.store.entries(place, self.outputs.alive)
            except (FileNotFoundError, PermissionError) as error:
                if isinstance(error, PermissionError):
                    self.outputs.notice(f"Cannot look for files. {error.strerror}: {place}")
                continue
            for name, facts in entries.items():
                if name.startswith("."):
                    continue
                if facts is not None:
                    yield Found(place + name, os.path.join(folder, name), facts)
                elif recursive:
                    folders.append(os.path.join(folder, name))

    def _in_order(self, found: list[Found]) -> list[Found]:
        order = self.settings["order"]
        by_name = sorted(found, key=lambda file: file.name, reverse=order == "name_descending")
        if order in ("oldest", "newest"):
            return sorted(by_name, key=lambda file: file.stat.st_mtime_ns, reverse=order == "newest")
        return by_name


def last_boot() -> float:
    """A power cut may have cost NiFi what it had just committed."""
    return time.time() - time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))
