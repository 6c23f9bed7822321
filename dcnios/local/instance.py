"""This module starts and stops one private NiFi, gives access to it, and adds bundles to it."""

import contextlib
import gzip
import json
import os
import re
import secrets
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import platformdirs
from requests import ReadTimeout

from dcnios.errors import DcniosError
from dcnios.local import bundles, files, ports, scratch
from dcnios.local.bundles import Extensions, FailedDownloads, Nar
from dcnios.local.downloads import SILENT, DownloadError, Downloads, Progress
from dcnios.local.home import Home, HomeSettings
from dcnios.local.lock import NIFI_GROUP, Artifact
from dcnios.local.process import START_SECONDS, NifiProcess
from dcnios.local.release import Release
from dcnios.log import timed
from dcnios.nifi.api import Nifi
from dcnios.nifi.client import Access, Client, NifiError, Unreachable, polls

State = Literal["running", "starting", "stopped"]
SMALLEST_HEAP_MEGABYTES = 256
_SAVE_SECONDS = 30


@dataclass(frozen=True)
class Status:
    state: State
    version: str
    url: str | None
    pid: int | None
    heap: str
    sync: bool
    home: str
    log_folder: str
    extensions: list[str]
    added_bundles: list[str]


class LocalNifi:
    def __init__(self, home: Path, release: Release | None = None) -> None:
        self.home = Home(home)
        self.log_folder = self.home.logs
        self._release = release or Release()
        self._process = NifiProcess(self.home)
        self._ready_mark = self.home.run / "ready"

    @classmethod
    def default(cls) -> "LocalNifi":
        return cls(Path(os.environ.get("DCNIOS_HOME") or platformdirs.user_data_dir("dcnios")))

    @property
    def pid(self) -> int | None:
        return self._process.pid

    @property
    def state(self) -> State:
        if not self._process.is_alive:
            return "stopped"
        return "running" if self._ready_mark.exists() else "starting"

    def access(self) -> Access:
        port, state = self.home.settings().port, self.state
        if state != "running" or port is None:
            condition = "has not finished starting" if state == "starting" else "is not running"
            raise DcniosError(f"The private NiFi in {self.home.root} {condition}. Run `dcnios-cli local up`.")
        return self._release.access(self.home, port)

    def status(self) -> Status:
        settings, state = self.home.settings(), self.state
        added = self._extensions(self._downloads(SILENT)).installed()
        return Status(
            state=state,
            version=self._release.lock.version,
            url=self.access().url if state == "running" else None,
            pid=self.pid,
            heap=settings.heap,
            sync=settings.sync,
            home=str(self.home.root),
            log_folder=str(self.log_folder),
            extensions=settings.extensions,
            added_bundles=sorted(bundle.artifact.name for bundle in added),
        )

    def up(
        self,
        port: int | None = None,
        heap: str | None = None,
        extensions: Sequence[Path] | None = None,
        progress: Progress = SILENT,
        sync: bool | None = None,
    ) -> Access:
        """Start NiFi if necessary, and wait until it is ready.

        An argument of None keeps the remembered setting.
        """
        downloads = self._downloads(progress)
        with self.home.changing():
            settings, is_alive = self.home.settings(), self._process.is_alive
            heap = _checked_heap(heap) if heap else settings.heap
            sync = settings.sync if sync is None else sync
            if is_alive and settings.port:
                _refuse_change(settings, port or settings.port, heap, sync)
            else:
                bundles.install(self._release.lock, downloads, self.home.lib)
                settings.port, settings.heap, settings.sync = ports.choose(port, settings.port), heap, sync
            if extensions is not None:
                settings.extensions = [str(folder.absolute()) for folder in extensions]
            folders = [Path(folder) for folder in settings.extensions]
            own_bundles = self._extensions(downloads).adopt(folders, may_remove=not is_alive)
            self.home.save(settings)
            self._failed_downloads(downloads).forget()
            if self.state != "running":
                progress.step(f"Starting NiFi {self._release.lock.version}")
                self._start(settings.port, settings.heap)
            for bundle in own_bundles:
                progress.step(f"Loading {bundle.artifact.name}")
                bundles.wait_until_loaded(bundle, Client(self.access()))
        return self.access()

    @timed("Stopping NiFi")
    def down(self) -> bool:
        """Stop NiFi, and return whether it was running. Flows and queues are kept."""
        was_alive = self._process.is_alive
        flow = self.saved_flow() if self.state == "running" else None
        self._process.stop()
        if flow:
            # If a save is still due while NiFi shuts down, it records every processor as stopped.
            files.write_private(self.home.flow, flow)
        if self.home.work.exists():
            with self.home.changing():
                if not self._process.is_alive:
                    scratch.release(self.home)
        return was_alive

    def add_bundles(self, artifacts: Iterable[str], progress: Progress = SILENT) -> dict[str, str]:
        """Add bundles to the running NiFi, and return the reason for each one that it cannot have."""
        client = Client(self.access())
        built_in = {artifact.name for artifact in self._release.lock.built_in}
        failures = {}
        for name in sorted(set(artifacts) - built_in):
            try:
                bundles.wait_until_loaded(self._bundle(name, progress), client)
            except NifiError:
                raise
            except DcniosError as error:
                failures[name] = str(error)
        return failures

    def saved_flow(self) -> bytes | None:
        """Return NiFi's flow file once it has every change so far, or None if NiFi does not answer."""
        # The root group's position shows nowhere. Once it is on disk, so is every earlier change.
        mark = float(secrets.randbelow(1 << 20))
        with contextlib.suppress(NifiError):
            nifi = Nifi(Client(self.access()))
            root = nifi.client.get("/process-groups/root")["id"]
            nifi.update(f"/process-groups/{root}", {"position": {"x": mark, "y": 0}})
            for _ in polls(_SAVE_SECONDS):
                with contextlib.suppress(OSError, EOFError):
                    flow = self.home.flow.read_bytes()
                    if json.loads(gzip.decompress(flow))["rootGroup"].get("position", {}).get("x") == mark:
                        return flow
        return None

    @timed("Starting NiFi")
    def _start(self, port: int, heap: str) -> None:
        if not self._process.is_alive:
            self._ready_mark.unlink(missing_ok=True)
            scratch.prepare(self.home)
            self._release.configure(self.home, port)
            self._process.start(self._release.command(self.home, heap))
        self._process.wait_until_started()
        self._authorize(self._release.access(self.home, port))
        self._ready_mark.touch()

    def _authorize(self, access: Access) -> None:
        """NiFi sets its API up on the first request. While flows catch up, that can outlast the request."""
        deadline = time.monotonic() + START_SECONDS
        while True:
            try:
                return self._release.authorize_owner(access)
            except Unreachable as error:
                if not isinstance(error.__cause__, ReadTimeout) or time.monotonic() > deadline:
                    raise

    def _bundle(self, name: str, progress: Progress) -> Nar:
        downloads = self._downloads(progress)
        extensions, misses = self._extensions(downloads), self._failed_downloads(downloads)
        with self.home.changing():
            for bundle in extensions.installed():
                if bundle.artifact.name == name:
                    return bundle
            if reason := misses.reason(name):
                raise DownloadError(reason)
            progress.step(f"Fetching {name}")
            try:
                return extensions.fetch(Artifact(NIFI_GROUP, name, self._release.lock.version, "nar"))
            except DownloadError as error:
                reason = f"{error} Or add your own copy with `dcnios-cli local up --extensions DIR`."
                misses.record(name, f"{reason} To try the download again now, run `dcnios-cli local up`.")
                raise DownloadError(reason) from error

    def _downloads(self, progress: Progress) -> Downloads:
        return Downloads(self._release.lock.pins, progress)

    def _extensions(self, downloads: Downloads) -> Extensions:
        return Extensions(self.home.extensions, self._release.lock, downloads)

    def _failed_downloads(self, downloads: Downloads) -> FailedDownloads:
        return FailedDownloads(self.home.run / "missing-bundles.json", downloads.repository_name)


def _checked_heap(heap: str) -> str:
    size = re.fullmatch(r"([0-9]+)([mg])", heap.lower())
    if not size or int(size[1]) * (1024 if size[2] == "g" else 1) < SMALLEST_HEAP_MEGABYTES:
        raise DcniosError(
            f"--heap {heap}: give a size of {SMALLEST_HEAP_MEGABYTES}m or more, such as 768m or 2g."
        )
    return size[0]


def _refuse_change(settings: HomeSettings, port: int, heap: str, sync: bool) -> None:
    if (port, heap, sync) != (settings.port, settings.heap, settings.sync):
        raise DcniosError(
            f"NiFi is already running on port {settings.port} with a heap of {settings.heap}"
            f"{'' if settings.sync else ' and --no-sync'}. To change that, run `dcnios-cli local down` first."
        )
