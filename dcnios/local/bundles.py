"""This module installs the private NiFi's bundles, from the lock file, on demand and from the user."""

import email
import hashlib
import io
import json
import os
import re
import shutil
import time
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from dcnios.errors import DcniosError
from dcnios.local import files
from dcnios.local.downloads import Downloads
from dcnios.local.lock import Artifact, Lock, PackedBundle
from dcnios.local.process import wait_for
from dcnios.log import timed
from dcnios.nifi.client import Client

MANIFEST = "META-INF/MANIFEST.MF"
JAR_FOLDER = "META-INF/bundled-dependencies/"
PARTS = ("Group", "Id", "Version")

REMEMBER_SECONDS = 600

LOAD_SECONDS = 90
# Each entry has a Java interface, and the endpoint and key under which NiFi lists its implementations.
LISTINGS = (
    ("org.apache.nifi.processor.Processor", "/flow/processor-types", "processorTypes"),
    (
        "org.apache.nifi.controller.ControllerService",
        "/flow/controller-service-types",
        "controllerServiceTypes",
    ),
)

OWN_PREFIX = "own-"


@dataclass(frozen=True)
class Nar:
    file: Path
    artifact: Artifact
    parent: Artifact | None

    @classmethod
    def read(cls, file: Path) -> "Nar":
        try:
            with zipfile.ZipFile(file) as archive:
                text = archive.read(MANIFEST).decode()
        except (zipfile.BadZipFile, KeyError, UnicodeDecodeError):
            text = ""
        # A manifest breaks long lines anywhere, even inside a word.
        manifest = email.message_from_string(text.replace("\r\n", "\n").replace("\n ", ""))

        def named(prefix: str) -> Artifact | None:
            group, name, version = (manifest.get(f"{prefix}-{part}", "").strip() for part in PARTS)
            return Artifact(group, name, version, "nar") if group and name and version else None

        if artifact := named("Nar"):
            return cls(file, artifact, named("Nar-Dependency"))
        raise DcniosError(
            f"{file} is not a NiFi bundle: it is no zip whose manifest has Nar-Group, Nar-Id and "
            "Nar-Version. Replace or remove it."
        )

    def jar_names(self) -> set[str]:
        with zipfile.ZipFile(self.file) as archive:
            return {Path(name).name for name in archive.namelist() if name.endswith(".jar")}

    def provides(self, interface: str) -> bool:
        """Return whether one of its jars declares an implementation of a Java interface."""
        with zipfile.ZipFile(self.file) as archive:
            jars = (io.BytesIO(archive.read(name)) for name in archive.namelist() if name.endswith(".jar"))
            for jar in filter(zipfile.is_zipfile, jars):
                declaration = zipfile.Path(jar, f"META-INF/services/{interface}")
                if declaration.exists() and re.search(rb"(?m)^\s*\w", declaration.read_bytes()):
                    return True
        return False


def pack(bundle: PackedBundle, downloaded: Mapping[Artifact, Path], target: Path) -> None:
    """Write a NAR. The same jars give the same bytes, so NiFi does not unpack them again."""
    manifest = "Manifest-Version: 1.0\n"
    for prefix, artifact in (("Nar", bundle.artifact), ("Nar-Dependency", bundle.parent)):
        for part, value in zip(PARTS, (artifact.group, artifact.name, artifact.version), strict=True):
            manifest += f"{prefix}-{part}: {value}\n"
    with zipfile.ZipFile(target, "w") as archive:
        # NiFi creates only the folders that have an entry.
        archive.mkdir("META-INF")
        archive.writestr(zipfile.ZipInfo(MANIFEST), manifest)
        archive.mkdir(JAR_FOLDER)
        for jar in bundle.jars:
            archive.writestr(zipfile.ZipInfo(JAR_FOLDER + jar.filename), downloaded[jar].read_bytes())


class FailedDownloads:
    def __init__(self, file: Path, repository: str) -> None:
        self._file = file
        self._repository = repository

    def reason(self, name: str) -> str | None:
        when, repository, reason = self._read().get(name, (0, "", ""))
        is_recent = 0 <= time.time() - when < REMEMBER_SECONDS
        return reason if is_recent and repository == self._repository else None

    def record(self, name: str, reason: str) -> None:
        misses = {**self._read(), name: (time.time(), self._repository, reason)}
        files.write_private(self._file, json.dumps(misses).encode())

    def forget(self) -> None:
        self._file.unlink(missing_ok=True)

    def _read(self) -> dict[str, tuple[float, str, str]]:
        return json.loads(self._file.read_bytes()) if self._file.exists() else {}


def wait_until_loaded(bundle: Nar, client: Client) -> None:
    """Wait until NiFi lists the bundle.

    A bundle with neither processors nor services, such as a parent, shows no sign of being loaded.
    """
    for interface, path, key in LISTINGS:

        def is_listed(path: str = path, key: str = key) -> bool:
            return bool(client.get(path, bundleArtifactFilter=bundle.artifact.name)[key])

        # Time counts from its arrival, so that a bundle that never loads is waited for only once.
        patience = bundle.file.stat().st_ctime + LOAD_SECONDS - time.time()
        if not is_listed() and bundle.provides(interface) and not wait_for(is_listed, patience):
            raise DcniosError(
                f"NiFi did not load {bundle.artifact.filename}. `dcnios-cli local logs` shows the reason."
            )


class Extensions:
    def __init__(self, folder: Path, lock: Lock, downloads: Downloads) -> None:
        self._folder = folder
        self._lock = lock
        self._downloads = downloads

    def installed(self) -> list[Nar]:
        return [Nar.read(file) for file in sorted(self._folder.glob("*.nar"))]

    def fetch(self, artifact: Artifact) -> Nar:
        """Add a bundle and its ancestors, or none of them if one cannot be had."""
        bundle = Nar.read(self._downloads.fetch(artifact))
        self._fetch_parent(bundle, self.installed())
        return self._place(bundle, self._folder / artifact.filename)

    def adopt(self, folders: Sequence[Path], may_remove: bool) -> list[Nar]:
        """Make the user's own bundles those in the folders. A running NiFi cannot give one up."""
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


@timed("Installing NiFi")
def install(lock: Lock, downloads: Downloads, folder: Path) -> None:
    """Fill the library folder. An intact one is left alone, so a home starts with no network and no cache."""
    receipt = folder / "receipt"
    if receipt.exists() and receipt.read_bytes() == _fingerprint(lock, folder):
        return
    downloaded = downloads.fetch_all(lock.required, f"Downloading Apache NiFi {lock.version}")
    files.empty_folder(folder)
    for artifact in lock.library:
        files.link_or_copy(downloaded[artifact], folder / artifact.filename)
    for bundle in lock.packed:
        pack(bundle, downloaded, folder / bundle.artifact.filename)
    files.write_private(receipt, _fingerprint(lock, folder))


def _fingerprint(lock: Lock, folder: Path) -> bytes:
    wanted = [lock.packed, [lock.pins[artifact] for artifact in lock.required]]
    present = [(file.name, files.digest(file)) for file in sorted(folder.glob("*.[jn]ar"))]
    return hashlib.sha256(repr((wanted, present)).encode()).hexdigest().encode()
