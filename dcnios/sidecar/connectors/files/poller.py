"""Runs one poll of a folder: it claims the files that are ready, and makes a message of each."""

from __future__ import annotations

import os
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import quote

from dcnios.sidecar.connectors.files import claims
from dcnios.sidecar.connectors.files.error_folder import ErrorFolder
from dcnios.sidecar.connectors.files.growth import Growth
from dcnios.sidecar.connectors.files.selection import (
    ARCHIVE_MARK,
    FoundFile,
    Selection,
    list_files,
)
from dcnios.sidecar.connectors.files.store import Store
from dcnios.sidecar.host.messages import EARLIER_INPUT, Outputs, Retry, Settings
from dcnios.sidecar.host.supervisor import describe

FILES_PER_POLL = 5000
BYTES_PER_POLL = 256 << 20


class FolderPoll(ABC):
    def __init__(self, store: Store, name: str, settings: Settings, outputs: Outputs) -> None:
        self.store = store
        self.name = name
        self.settings = settings
        self.outputs = outputs
        self.polls = os.path.join(
            settings["input"], claims.FOLDER, f"{settings['owner']}.{settings['deployment']}"
        )
        self.claimed = os.path.join(self.polls, name)
        self._selection = Selection(settings["pattern"], settings["marker"])
        self.growth = Growth(store, settings, outputs.alive)
        self.holds_back = False
        """Some file must wait longer than `stable_seconds`. Each poll then reports, so that `run` waits."""
        self._has_reported = False
        self._earlier_inputs: dict[str, str] = {}

    @abstractmethod
    def ready(self, candidates: list[FoundFile]) -> list[FoundFile]:
        """Return the files that are no longer being written."""

    @abstractmethod
    def may_be_forgotten(self, poll: str) -> bool:
        """Return whether NiFi may lack the messages of this earlier poll of the same deployment."""

    def run(self) -> None:
        # A poll that NiFi repeats hands over what it took the first time.
        if not self._has_claims():
            with self._reporting_errors("Cannot watch the filed files for growth"):
                self.growth.check()
            with self._reporting_errors(f"Cannot take files from {self.settings['input']}"):
                self._adopt_orphans()
                self._claim_ready_files()
        if self._has_claims():
            taken = self._in_order(list(list_files(self.store, self.claimed, self.outputs)))
            with self._reporting_errors("Cannot finish taking files"):
                self.growth.grown_files()  # It forgets those that were just taken.
                self._remove_markers(taken)
            for found in taken:
                self.hand_over(found, {})
            claims.tidy(self.store, self.claimed)
        with self._reporting_errors(f"Cannot report what lies in {self.settings['error']}"):
            ErrorFolder(self.store, self.settings, self.outputs).report(self.outputs, self.holds_back)

    def waiting(self) -> list[FoundFile]:
        return [*self.announced(), *self.growth.grown_files()]

    def announced(self) -> list[FoundFile]:
        return self._selection.announced(self._listing())

    def has_orphans(self) -> bool:
        return any(any(list_files(self.store, poll, self.outputs)) for poll in self._orphaned_polls())

    def _listing(self) -> list[FoundFile]:
        top = self.store.real(self.settings["input"])
        return list(list_files(self.store, top, self.outputs, self.settings["recursive"]))

    @contextmanager
    def _reporting_errors(self, failure: str) -> Iterator[None]:
        """Turn a refusal into a notice. Only the first is shown, since one cause often gives several."""
        try:
            yield
        except OSError as error:
            if not self._has_reported:
                self.outputs.notice(f"{failure}. {describe(error)}")
            self._has_reported = True

    def _remove_markers(self, taken: list[FoundFile]) -> None:
        """Remove used markers, because an old one would announce the next upload of the same name."""
        if not self.settings["marker"]:
            return
        listing = self._listing()
        spent = self._selection.spent_markers(taken, listing)
        for file in self._selection.relying_on(spent, listing):
            self._give_own_marker(file)
        for marker in spent:
            with suppress(FileNotFoundError):
                self.store.remove(marker.path)

    def _give_own_marker(self, file: FoundFile) -> None:
        marker = file.path + self.settings["marker"]
        with suppress(FileExistsError):
            self.store.write(marker, lambda _: None)
        if not self.store.exists(file.path):  # Another source has just taken it, and may miss this marker.
            with suppress(FileNotFoundError):
                self.store.remove(marker)

    def _has_claims(self) -> bool:
        with suppress(PermissionError):  # Taking reports it.
            return self.store.exists(self.claimed)
        return False

    def _claim_ready_files(self) -> None:
        self.store.make_folders(self.settings["input"])
        if self.settings["recursive"]:
            self._mark_archives()
        candidates = self.waiting()
        with suppress(FileNotFoundError):  # The folder was tidied away under us; the next poll tries again.
            if ready := self.ready(candidates):
                self.store.make_folders(self.claimed)
            size = 0
            for found in self._in_order(ready)[:FILES_PER_POLL]:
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

    def _claim(self, found: FoundFile) -> int:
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
        for poll in self._orphaned_polls():
            with suppress(FileNotFoundError):
                for found in list(list_files(self.store, poll, self.outputs)):
                    self._claim(found)
                    self._earlier_inputs[found.name] = claims.input_id(found.path)
                    claims.tidy(self.store, os.path.dirname(found.path))
                claims.tidy(self.store, poll)

    def _orphaned_polls(self) -> Iterator[str]:
        """Yield the folders of claims that NiFi may have forgotten, such as a deleted deployment's."""
        for deployment in self.folders(os.path.dirname(self.polls)):
            owner, _, identity = os.path.basename(deployment).partition(".")
            # The owner changes with the pattern, while the deployment goes on.
            is_this_one = identity == self.settings["deployment"]
            if not is_this_one and owner != self.settings["owner"]:
                continue
            for poll in self.folders(deployment):
                with suppress(FileNotFoundError):
                    if not is_this_one or self.may_be_forgotten(poll):
                        yield poll

    def folders(self, parent: str) -> list[str]:
        try:
            entries = self.store.entries(parent, self.outputs.alive)
        except OSError:
            return []
        return [os.path.join(parent, name) for name, facts in entries.items() if facts is None]

    def hand_over(self, found: FoundFile, further: dict[str, str]) -> None:
        folder, filename = os.path.split(found.name)
        attributes = {
            "filename": filename,
            "path": folder or ".",
            "dcnios.folder": os.path.join(folder, ""),
            "dcnios.input": claims.input_id(found.path),
            claims.ATTRIBUTE: quote(os.fsencode(found.path)),
            claims.SIZE: str(found.stat.st_size),
            claims.TIME: str(found.stat.st_mtime_ns),
            **further,
        }
        if found.name in self._earlier_inputs:
            attributes[EARLIER_INPUT] = self._earlier_inputs[found.name]
        has_begun, checksum = False, 0

        def pass_on(chunk: bytes) -> None:
            nonlocal has_begun, checksum
            has_begun, checksum = True, zlib.crc32(chunk, checksum)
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
        self.growth.note_taken(attributes["dcnios.input"], checksum)
        self.outputs.counts["files"] += 1

    def _reject_unreadable(self, found: FoundFile) -> None:
        target = os.path.join(self.settings["error"], found.name)
        rejected, _ = claims.settle(self.store, found.path, target, self.name, self.outputs.alive)
        claims.explain(self.store, rejected, "NiFi's user has no permission to read this file.", self.name)
        self.outputs.notice(f"No permission to read {found.name}. It is now {rejected}.")

    def _in_order(self, found: list[FoundFile]) -> list[FoundFile]:
        order = self.settings["order"]
        by_name = sorted(found, key=lambda file: file.name, reverse=order == "name_descending")
        if order in ("oldest", "newest"):
            return sorted(by_name, key=lambda file: file.stat.st_mtime_ns, reverse=order == "newest")
        return by_name
