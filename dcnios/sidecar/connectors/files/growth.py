"""Finds files that grew after they were taken. A writer keeps its hold on a file when that is moved."""

from __future__ import annotations

import json
import os
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import IO, Any

from dcnios.sidecar.connectors.files import claims, error_folder
from dcnios.sidecar.connectors.files.claims import State
from dcnios.sidecar.connectors.files.selection import FoundFile
from dcnios.sidecar.connectors.files.store import Store
from dcnios.sidecar.host.messages import Settings

WATCH_SECONDS = 86_400
KEEP_SECONDS = 3600
"""An original stays this long in the input folder once it has been copied to another file system."""

_LOG_SECONDS = 10

Entry = dict[str, Any]


class Growth:
    """Taking and filing each add a line to a log. A log is checked whenever its age has doubled."""

    def __init__(self, store: Store, settings: Settings, alive: Callable[[], None]) -> None:
        self._store = store
        self._settings = settings
        self._alive = alive
        self._state, self._logs = _places(settings["state"])

    def note_taken(self, input_id: str, checksum: int) -> None:
        self._append({"input": input_id, "checksum": checksum})

    def note_filed(self, input_id: str, name: str, size: int, path: str) -> None:
        self._append({"input": input_id, "name": name, "size": size, "path": path})

    def check(self) -> None:
        """Look at the filed files that are due, and leave a note in the error folder for each that grew."""
        now, before = time.time(), self._state.read("checked").get("at", 0)
        Path(self._settings["state"]).parent.mkdir(parents=True, exist_ok=True)  # This reports a refusal.
        logs = self._all_logs()
        for log in logs:
            age = now - int(log.name)
            if age > WATCH_SECONDS or _has_doubled(log, before, now):
                for entry in _filed_entries(log):
                    with suppress(FileNotFoundError, PermissionError):
                        self._check_file(entry, age)
            if age > WATCH_SECONDS:
                log.unlink()
        self._state.write("checked", {"at": now} if logs else {})

    def has_news(self, before: float, now: float) -> bool:
        """Return whether a file that fell due between these times is longer, or one is known to be."""
        for log in (log for log in self._all_logs() if _has_doubled(log, before, now)):
            for entry in _filed_entries(log):
                self._alive()
                with suppress(FileNotFoundError, PermissionError):
                    if self._store.look(entry["path"]).st_size > entry["size"]:
                        return True
        return bool(self._state.read("grown"))

    def grown_files(self) -> list[FoundFile]:
        """Return those that are still to be taken again, under the names that they first had."""
        names, found = self._state.read("grown"), []
        for path, name in names.items():
            with suppress(FileNotFoundError):
                found.append(FoundFile(path, name, self._store.look(path)))
        if len(found) < len(names):
            self._state.write("grown", {file.path: file.name for file in found})
        return found

    def _check_file(self, entry: Entry, age: float) -> None:
        self._alive()
        path = entry["path"]
        if self._store.look(path).st_size <= entry["size"]:
            if age > KEEP_SECONDS and claims.is_kept(path):
                self._store.remove(path)
                claims.tidy(self._store, os.path.dirname(path))
            return
        if self._is_same_file(entry):
            error_folder.note_growth(
                self._store, self._settings, entry["name"], entry["size"], entry["input"]
            )
            self._state.write("grown", {**self._state.read("grown"), path: entry["name"]})
            self._append({"input": None, "path": path})  # The entry no longer stands for that path.

    def _is_same_file(self, entry: Entry) -> bool:
        """Return whether it only got longer. It may have been edited, or replaced by a later input."""
        checksums, latest = self._index
        if latest.get(entry["path"]) != entry["input"]:
            return False
        checksum, left = 0, entry["size"]

        def add(chunk: bytes) -> None:
            nonlocal checksum, left
            self._alive()
            checksum, left = zlib.crc32(chunk[:left], checksum), max(left - len(chunk), 0)

        self._store.read(entry["path"], add)
        return checksum == checksums.get(entry["input"], checksum)

    @cached_property
    def _index(self) -> tuple[dict[str, int], dict[str, str]]:
        """Return each input's checksum, and the input that was last filed at each path."""
        checksums, latest = {}, {}
        for log in self._all_logs():
            self._alive()
            for entry in _entries(log):
                if "path" in entry:
                    latest[entry["path"]] = entry["input"]
                else:
                    checksums[entry["input"]] = entry["checksum"]
        return checksums, latest

    def _all_logs(self) -> list[Path]:
        return sorted(self._logs.glob("[0-9]*"))

    def _append(self, entry: Entry) -> None:
        """The input goes on even if this fails. The next poll meets the same fault, and reports it."""
        with suppress(OSError):
            log = _open_log(str(self._logs), int(time.time()) // _LOG_SECONDS * _LOG_SECONDS)
            log.write(f"{json.dumps(entry)}\n".encode())


@lru_cache(maxsize=1)
def _places(folder: str) -> tuple[State, Path]:
    """Return the state and the folder of logs. Making these paths takes as long as moving a small file."""
    state = State({"state": folder})
    return state, state.folder / "filed"


@lru_cache(maxsize=1)
def _open_log(folder: str, began: int) -> IO[bytes]:
    """A batch of small files adds many lines, so the log stays open for as long as the worker lives."""
    os.makedirs(folder, exist_ok=True)
    return open(os.path.join(folder, str(began)), "ab", buffering=0)


def _has_doubled(log: Path, before: float, now: float) -> bool:
    age, age_before = (int(max(moment - int(log.name), 0)) for moment in (now, before))
    return age.bit_length() != age_before.bit_length()


def _filed_entries(log: Path) -> Iterator[Entry]:
    return (entry for entry in _entries(log) if "size" in entry)


def _entries(log: Path) -> Iterator[Entry]:
    for line in log.read_text().splitlines():
        with suppress(ValueError):  # A power cut can leave half a line.
            yield json.loads(line)
