"""This module keeps the download cache that all homes share. A file enters it only whole and checked."""

import contextlib
import dataclasses
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

import platformdirs
import requests

from dcnios.errors import DcniosError
from dcnios.local import files
from dcnios.local.lock import Artifact, Pin

MAVEN_CENTRAL = "https://repo.maven.apache.org/maven2"
PUBLISHED_CHECKSUMS = ("sha512", "sha256", "sha1")
PARALLEL_DOWNLOADS = 4
ATTEMPTS = 3
TIMEOUT_SECONDS = 15


class Progress:
    """This base class shows nothing. The command line has a subclass that draws."""

    def step(self, description: str, total_bytes: int | None = None) -> None:
        """A new step begins, and the last one is over."""

    def advance(self, byte_count: int) -> None:
        """Count downloaded bytes. Several threads may call this."""


SILENT = Progress()


def require(*packages: str) -> None:
    if missing := [package for package in packages if find_spec(package) is None]:
        raise DcniosError(
            f"The private NiFi needs {', '.join(missing)}, from the [local] extra. "
            "In a checkout of DCNiOS, run: pip install '.[local]'"
        )


class DownloadError(DcniosError):
    """The repository cannot be reached, or sent something else than it should."""


class NotServed(DownloadError):
    """The repository answered, but not with the file."""


class Interrupted(DownloadError):
    """The transfer began, so another try may well succeed."""


class Downloads:
    def __init__(self, pins: Mapping[Artifact, Pin], progress: Progress = SILENT) -> None:
        cache = os.environ.get("DCNIOS_CACHE") or platformdirs.user_cache_dir("dcnios")
        self.folder = Path(cache).expanduser().absolute() / "maven"
        self.repository = (os.environ.get("DCNIOS_MAVEN_MIRROR") or MAVEN_CENTRAL).rstrip("/")
        parts = urlsplit(self.repository)
        # A mirror's URL may hold a password.
        self.repository_name = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        self._pins = pins
        self._progress = progress
        self._abandoned = False

    def fetch_all(self, artifacts: Sequence[Artifact], description: str) -> dict[Artifact, Path]:
        """Fetch pinned artifacts, whose sizes are known, in parallel."""
        if missing := [artifact for artifact in artifacts if not self._is_intact(artifact)]:
            self._progress.step(description, sum(self._pins[artifact].size for artifact in missing))
            with ThreadPoolExecutor(PARALLEL_DOWNLOADS) as pool:
                try:
                    list(pool.map(self.fetch, missing))
                except BaseException:
                    # Otherwise Ctrl-C would wait for the transfers under way.
                    self._abandoned = True
                    raise
        return {artifact: self.folder / artifact.path for artifact in artifacts}

    def fetch(self, artifact: Artifact) -> Path:
        file = self.folder / artifact.path
        file.parent.mkdir(parents=True, exist_ok=True)
        with files.locked(_beside(file, "lock")):
            for attempts_left in reversed(range(ATTEMPTS)):
                try:
                    if not self._is_intact(artifact):
                        self._download(artifact, file)
                    break
                except Interrupted:
                    if not attempts_left:
                        raise
        return file

    def _is_intact(self, artifact: Artifact) -> bool:
        file = self.folder / artifact.path
        if pin := self._pins.get(artifact):
            return files.digest(file) == pin.sha256
        record = _beside(file, "sha256")
        return record.exists() and files.digest(file) == record.read_text()

    def _download(self, artifact: Artifact, file: Path) -> None:
        # jgo writes in place and trusts whatever it finds, so it gets an empty folder of its own.
        staging = _beside(file, "part")
        files.empty_folder(staging)
        try:
            draft = self._transfer(artifact, staging)
            pin = self._pins.get(artifact)
            algorithm, expected = ("sha256", pin.sha256) if pin else self._published(artifact, staging)
            if files.digest(draft, algorithm) != expected:
                source = "DCNiOS's lock file" if pin else "the repository"
                raise DownloadError(
                    f"{artifact.filename} from {self.repository_name} does not have the checksum that "
                    f"{source} gives, so it was discarded. Check DCNIOS_MAVEN_MIRROR and any proxy."
                )
            if not pin:
                files.write_private(_beside(file, "sha256"), str(files.digest(draft)).encode())
            draft.replace(file)
        finally:
            files.empty_folder(staging)
            staging.rmdir()

    def _published(self, artifact: Artifact, staging: Path) -> tuple[str, str]:
        for algorithm in PUBLISHED_CHECKSUMS:
            checksum = dataclasses.replace(artifact, packaging=f"{artifact.packaging}.{algorithm}")
            with contextlib.suppress(NotServed):
                if words := self._transfer(checksum, staging).read_text(errors="replace").split():
                    return algorithm, words[0].lower()
        raise NotServed(f"{self.repository_name} publishes no checksum for {artifact.filename}.")

    def _count(self, byte_count: int) -> None:
        if self._abandoned:
            raise CancelledError
        self._progress.advance(byte_count)

    def _transfer(self, artifact: Artifact, staging: Path) -> Path:
        require("jgo")
        from jgo.maven import MavenContext, PythonResolver

        began = False

        @contextlib.contextmanager
        def counting(_filename: str, _size: int) -> Iterator[Callable[[int], None]]:
            nonlocal began
            began = True
            yield self._count

        maven = MavenContext(
            resolver=PythonResolver(progress_callback=counting),
            repo_cache=staging,
            local_repos=[],
            remote_repos={"repository": self.repository},
            timeout=TIMEOUT_SECONDS,
        )
        component = maven.project(artifact.group, artifact.name).at_version(artifact.version)
        try:
            return Path(component.artifact(artifact.classifier, artifact.packaging).resolve())
        except RuntimeError:
            raise NotServed(
                f"{self.repository_name} does not serve {artifact.filename}. "
                "Set DCNIOS_MAVEN_MIRROR to a Maven repository that does."
            ) from None
        except requests.RequestException as error:
            raise (Interrupted if began else DownloadError)(
                f"Cannot download {artifact.filename} from {self.repository_name} ({type(error).__name__}). "
                "Check the network or DCNIOS_MAVEN_MIRROR, and try again; finished downloads are kept."
            ) from None


def _beside(file: Path, suffix: str) -> Path:
    return file.with_name(f"{file.name}.{suffix}")
