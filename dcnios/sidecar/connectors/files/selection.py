"""Lists a folder, and decides by their names which files a source wants."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from dcnios.sidecar.connectors.files.store import Facts, Store
from dcnios.sidecar.host.messages import Outputs

ARCHIVE_MARK = ".dcnios-archive"
"""This file keeps a done or error folder from being searched, even once the file names another."""
PARTIAL_SUFFIXES = (".part", ".filepart", ".tmp", ".crdownload")


class FoundFile(NamedTuple):
    path: str
    name: str
    """This is the path under the folder that was searched."""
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
