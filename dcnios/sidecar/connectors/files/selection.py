"""Lists a folder, and decides by their names which files a source wants."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Collection, Iterator
from typing import NamedTuple

from dcnios.sidecar.connectors.files import claims, files
from dcnios.sidecar.connectors.files.claims import State
from dcnios.sidecar.connectors.files.store import Facts, Store
from dcnios.sidecar.host import health
from dcnios.sidecar.host.messages import Outputs, Settings

ARCHIVE_MARK = ".dcnios-archive"
"""Keeps a done or error folder from being searched, even once the file names another."""
PARTIAL_SUFFIXES = (".part", ".filepart", ".tmp", ".crdownload")


class FoundFile(NamedTuple):
    path: str
    name: str
    """The path under the folder that was searched."""
    stat: Facts


def list_files(store: Store, top: str, outputs: Outputs, recursive: bool = True) -> Iterator[FoundFile]:
    """Yield regular files only, and no hidden ones: that is how most programs name an unfinished upload."""
    folders = [""]
    while folders:
        folder = folders.pop()
        place = os.path.join(top, folder, "")
        try:
            if folder and store.exists(place + ARCHIVE_MARK):
                continue
            entries = store.entries(place, outputs.alive)
        except (FileNotFoundError, PermissionError) as error:
            if isinstance(error, PermissionError):
                outputs.notice(f"Cannot look for files. {error.strerror}: {place}")
            continue
        for name, facts in entries.items():
            if name.startswith("."):
                continue
            if facts is not None:
                yield FoundFile(place + name, os.path.join(folder, name), facts)
            elif recursive:
                folders.append(os.path.join(folder, name))


class Selection:
    def __init__(self, pattern: str, marker: str | None) -> None:
        self._matches = re.compile(pattern, re.IGNORECASE | re.DOTALL).fullmatch
        self._marker = marker and marker.lower()

    def wants(self, path: str) -> bool:
        name = os.path.basename(path)
        if name.startswith(".") or (self._marker and name.lower().endswith(self._marker)):
            return False
        stem, suffix = os.path.splitext(name)
        # A pattern names the suffix only if it would not match any other in its place.
        if suffix.lower() in PARTIAL_SUFFIXES and self._matches(f"{stem}.{'q' * len(suffix[1:])}"):
            return False
        return bool(self._matches(name))

    def announced(self, listing: list[FoundFile]) -> list[FoundFile]:
        """Return the wanted files, except those whose neighbours show that they are not complete."""
        names = {file.name.lower() for file in listing}

        def is_complete(file: FoundFile) -> bool:
            if self._marker:
                return not names.isdisjoint(self._markers_of(file))
            # A browser holds the final name with an empty file while it downloads.
            partial_names = (file.name.lower() + suffix for suffix in PARTIAL_SUFFIXES)
            return bool(file.stat.st_size) or names.isdisjoint(partial_names)

        return [file for file in listing if self.wants(file.name) and is_complete(file)]

    def spent_markers(self, taken: list[FoundFile], listing: list[FoundFile]) -> list[FoundFile]:
        """Return the markers of the taken files that no waiting file still needs."""
        spent = {marker for file in taken for marker in self._markers_of(file)}
        spent -= {marker for file in listing if self.wants(file.name) for marker in self._markers_of(file)}
        return [file for file in listing if file.name.lower() in spent]

    def relying_on(self, markers: list[FoundFile], listing: list[FoundFile]) -> list[FoundFile]:
        """Return the other files that only these markers announce. Another source may want them."""
        spent, names = ({file.name.lower() for file in each} for each in (markers, listing))
        return [
            file
            for file in listing
            if not file.name.lower().endswith((self._marker or "", *PARTIAL_SUFFIXES))
            and (own := names.intersection(self._markers_of(file)))
            and own <= spent
        ]

    def _markers_of(self, file: FoundFile) -> tuple[str, str]:
        name = file.name.lower()
        return f"{name}{self._marker}", f"{os.path.splitext(name)[0]}{self._marker}"


GROWTH_SUFFIX = ".grew.txt"

_NOTE = re.compile(r"(.*)\.(error|grew)(?:_\d+)?\.txt", re.DOTALL)
_NUMBER = re.compile(r"_\d+(?=(\.[^./]*)?$)")
_NAMES_SHOWN = 3
_REPEAT_SECONDS, _REPEAT_CALM_SECONDS, _CALM_SECONDS = 60, 3600, 600


def note_growth(store: Store, settings: Settings, name: str, size: int, label: str) -> None:
    text = (
        f"This file grew after it was taken. Its first {size} bytes were handled as if they were all of it.\n"
        "It is taken again once it is complete. Undo what the cut copy did, and then delete this note.\n"
    )
    path = files.with_suffix(os.path.join(settings["error"], name), GROWTH_SUFFIX)
    files.write_keeping_both(store, path, label, lambda write: write(text.encode()))


class ErrorFolder:
    def __init__(self, store: Store, settings: Settings, outputs: Outputs) -> None:
        self._settings = settings
        listing = list_files(store, settings["error"], outputs, settings["recursive"])
        names = {file.name for file in listing}
        self._selection = Selection(settings["pattern"], None)
        notes = {name: note for name in names if (note := _NOTE.fullmatch(name))}
        self._grown = [note[1] for note in notes.values() if note[2] == "grew" and self._is_ours(note[1])]
        # A folder that the user has chosen may hold other files too.
        is_default = settings["error"] == os.path.join(settings["input"], "error") != settings["done"]
        self.rejected = {
            name
            for name in names
            if self._is_ours(name)
            and (files.with_suffix(name, claims.REASON_SUFFIX) in names or (is_default and name not in notes))
        }

    def report(self, outputs: Outputs) -> None:
        """Report a change at once, and repeat it for a while, since NiFi lets reports expire.

        On a cluster, an earlier primary node may have reported a problem that is gone by now.
        """
        state, problems, now = State(self._settings), self._problems(), time.time()
        last, has_peers = state.read("reported"), self._settings["is_cluster"]
        troubled_at = now if problems else last.get("troubled_at", 0)
        is_calm = now - troubled_at > _CALM_SECONDS
        pause = _REPEAT_CALM_SECONDS if is_calm and has_peers else _REPEAT_SECONDS
        is_news = last.get("problems", "[]") != repr(problems)
        if is_news or ((last or has_peers) and now - last.get("at", 0) >= pause):
            health.report(outputs, problems)
            sent = {"problems": repr(problems), "at": now, "troubled_at": troubled_at}
            state.write("reported", {} if is_calm and not has_peers else sent)

    def _is_ours(self, name: str) -> bool:
        """Sources with different patterns may share the folder. A name that was taken there got a number."""
        return self._selection.wants(name) or self._selection.wants(_NUMBER.sub("", name, count=1))

    def _problems(self) -> list[health.HealthProblem]:
        folder, problems = self._settings["error"], []
        if self.rejected:
            detail = (
                f"Rejected, and now in {folder}: {_some(self.rejected)}. "
                f"Each has its reason in NAME{claims.REASON_SUFFIX}. Move it back or delete it."
            )
            problems.append(health.HealthProblem(health.REJECTED, detail, len(self.rejected)))
        if self._grown:
            detail = (
                f"Grew after it was taken, so a cut copy came before the whole one: {_some(self._grown)}. "
                f"Raise 'stable_seconds' or use 'marker', and delete NAME{GROWTH_SUFFIX} in {folder}."
            )
            problems.append(health.HealthProblem("taken too early", detail, len(self._grown)))
        return problems


def _some(names: Collection[str]) -> str:
    shown = ", ".join(sorted(names)[:_NAMES_SHOWN]).encode("utf-8", "replace").decode()
    return shown + (f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else "")
