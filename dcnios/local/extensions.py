"""The folder that NiFi watches for further bundles: fetched ones, and copies of the user's own."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from dcnios.errors import DcniosError
from dcnios.local import files
from dcnios.local.downloads import Downloads
from dcnios.local.lock import Artifact, Lock
from dcnios.local.nar import Nar

OWN_PREFIX = "own-"


class Extensions:
    def __init__(self, folder: Path, lock: Lock, downloads: Downloads) -> None:
        self._folder = folder
        self._lock = lock
        self._downloads = downloads

    def installed(self) -> list[Nar]:
        return [Nar.read(file) for file in sorted(self._folder.glob("*.nar"))]

    def fetch(self, artifact: Artifact) -> Nar:
        """Adds a bundle and its ancestors, or none of them if one cannot be had."""
        bundle = Nar.read(self._downloads.fetch(artifact))
        self._fetch_parent(bundle, self.installed())
        return self._place(bundle, self._folder / artifact.filename)

    def adopt(self, folders: Sequence[Path], may_remove: bool) -> list[Nar]:
        """Makes the user's own bundles those in the folders. A running NiFi cannot give one up."""
        wanted = {
            self._folder / f"{OWN_PREFIX}{bundle.artifact.group}-{bundle.artifact.filename}": bundle
            for folder in folders
            for bundle in _bundles_in(folder)
            if bundle.artifact not in self._lock.built_in
        }
        outdated = [file for file in self._folder.glob("*.nar") if _is_outdated(file, wanted)]
        if outdated and not may_remove:
            raise DcniosError(
                f"NiFi has to restart to replace or drop {outdated[0].name.removeprefix(OWN_PREFIX)}. "
                "Run `dcnios-cli local down`, then this command again."
            )
        for file in outdated:
            file.unlink()
        for bundle in wanted.values():
            try:
                self._fetch_parent(bundle, [*self.installed(), *wanted.values()])
            except DcniosError as error:
                raise DcniosError(f"{bundle.file} needs its parent bundle beside it. {error}") from error
        return [self._place(bundle, file) for file, bundle in wanted.items()]

    def _fetch_parent(self, bundle: Nar, others: Sequence[Nar]) -> None:
        # NiFi takes another version of a parent when it lacks the one named.
        present = {(a.group, a.name) for a in (*self._lock.built_in, *(other.artifact for other in others))}
        if bundle.parent and (bundle.parent.group, bundle.parent.name) not in present:
            self.fetch(bundle.parent)

    def _place(self, bundle: Nar, file: Path) -> Nar:
        if not file.exists():
            with files.replacing(file) as draft:
                shutil.copyfile(bundle.file, draft)
                # NiFi leaves a recently written file alone for up to ten seconds.
                os.utime(draft, (0, 0))
        return Nar(file, bundle.artifact, bundle.parent)


def _bundles_in(folder: Path) -> list[Nar]:
    if bundles := [Nar.read(file) for file in sorted(folder.glob("[!.]*.nar"))]:
        return bundles
    raise DcniosError(
        f"There is no .nar file in {folder}. Name another folder with --extensions, "
        "or run `dcnios-cli local up --no-extensions` to do without."
    )


def _is_outdated(file: Path, wanted: dict[Path, Nar]) -> bool:
    if file.name.startswith(OWN_PREFIX):
        return file not in wanted or files.digest(file) != files.digest(wanted[file].file)
    return any(bundle.artifact.filename == file.name for bundle in wanted.values())
