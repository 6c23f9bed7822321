"""Makes a server's files a Store. It decides when to connect, when to give up, and which names are safe."""

from __future__ import annotations

import os
import re
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import ClassVar, NamedTuple, TypeVar

from dcnios.sidecar.connectors.files.store import Facts, Fill, Write, taken
from dcnios.sidecar.host import supervisor, timeouts
from dcnios.sidecar.host.messages import Outputs, Park, Retry, Settings

Result = TypeVar("Result")

_FAULTS_IN_A_ROW = 2
_MOST_NOTICES = 5
_LEADS_UP = re.compile(r"\\\.\.([/\\]|$)|(^|/)\.\.\\")
"""Such a path leads to a parent folder on a Windows server."""


class Listed(NamedTuple):
    st_size: int
    st_mtime_ns: int

    @property
    def st_ctime_ns(self) -> int:
        return self.st_mtime_ns


class ServerError(Exception):
    """The server refused a request, and the connection still works. The arguments are an errno and a text."""


class RemoteSession(ABC):
    """A session is one connection, and takes absolute paths. Any exception but a ServerError ends it."""

    protocol: ClassVar[str]
    rename_replaces: ClassVar[bool] = False
    unsendable: ClassVar[str]
    """A path cannot hold these characters."""

    def __init__(self, settings: Settings, progress: Callable[[], None]) -> None:
        self.settings = settings
        self.progress = progress
        self.title = f"The {self.protocol} server {settings['host']}:{settings['port']}"

    @abstractmethod
    def connect(self) -> str:
        """Return the login's folder. Raise Park if trying again would not help."""

    @abstractmethod
    def abort(self) -> None:
        """Make a call fail that waits in another thread."""

    @abstractmethod
    def entries(self, folder: str) -> dict[str, Facts | None]: ...

    @abstractmethod
    def look(self, path: str) -> Listed: ...

    @abstractmethod
    def exists(self, path: str) -> bool: ...

    @abstractmethod
    def read(self, path: str, write: Write) -> None: ...

    @abstractmethod
    def write(self, path: str, fill: Fill) -> None: ...

    @abstractmethod
    def make_folder(self, path: str) -> None: ...

    @abstractmethod
    def rename(self, source: str, target: str) -> None: ...

    @abstractmethod
    def remove(self, path: str) -> None: ...

    @abstractmethod
    def remove_folder(self, path: str) -> None: ...

    def replace(self, source: str, target: str) -> None:
        try:
            self.rename(source, target)
        except ServerError:
            if not (self.exists(source) and self.exists(target)):
                raise
            self.remove(target)
            self.rename(source, target)


class RemoteStore:
    """Its connection lasts as long as the worker, and so for one batch of messages."""

    def __init__(self, kind: type[RemoteSession], settings: Settings, outputs: Outputs) -> None:
        self._kind = kind
        self._settings = settings
        self._outputs = outputs
        self._session: RemoteSession | None = None
        self._home = ""
        self._faults = 0
        self._fault: Exception | None = None
        self._watchdog = timeouts.Watchdog(settings["timeout"], lambda: self._outputs.alive(), self._abort)
        self._refused: set[str] = set()

    def begin(self, outputs: Outputs) -> None:
        """Get ready for the next message, and connect if there is no connection."""
        self._outputs = outputs
        if not self._fault:
            self._faults = 0
        # A repeated error is kept, so that a batch's other messages need not meet the same outage or refusal.
        if self._faults < _FAULTS_IN_A_ROW:
            self._fault = None
        if self._fault:
            raise self._fault.with_traceback(None)
        if not self._session:
            self._session = self._kind(self._settings, self._watchdog.progress)
            try:
                self._home = self._call(self._kind.connect)
            except (Park, Retry) as fault:
                self._fault, self._faults = fault, _FAULTS_IN_A_ROW
                raise

    def real(self, path: str) -> str:
        if reason := self._why_unsafe(path):
            raise Park(f"{path!r} {reason}.")
        return os.path.normpath(os.path.join(self._home, path))

    def entries(self, folder: str, alive: Callable[[], None]) -> dict[str, Facts | None]:
        found = self._call(self._kind.entries, folder)
        for name in list(found):
            if reason := "is not a file's name" if "/" in name or not name else self._why_unsafe(name):
                del found[name]
                if name not in self._refused and len(self._refused) < _MOST_NOTICES:
                    self._refused.add(name)
                    self._outputs.notice(f"{name!r} in {folder} is left alone: it {reason}.")
        return {name: facts for name, facts in found.items() if name not in (".", "..")}

    def look(self, path: str) -> Listed:
        return self._call(self._kind.look, path)

    def exists(self, path: str) -> bool:
        return self._call(self._kind.exists, path)

    def is_half_moved(self, source: str, target: str) -> bool:
        return False

    def is_unchanged(self, path: str, facts: Facts) -> bool:
        """Compare sizes alone, since some servers give another time here than in a listing."""
        return self.look(path).st_size == facts.st_size

    def read(self, path: str, write: Write) -> None:
        self._call(lambda session, real: session.read(real, write), path)

    def write(self, path: str, fill: Fill) -> None:
        self._call(lambda session, real: session.write(real, fill), path)

    def make_folders(self, path: str) -> None:
        path = self.real(path)
        try:
            if path == os.path.dirname(path) or self.exists(path):
                return
        except PermissionError:  # A drop box takes files, and shows nothing.
            return
        self.make_folders(os.path.dirname(path))
        try:
            self._call(self._kind.make_folder, path)
        except OSError:
            if not self.exists(path):
                raise

    def move_new(self, source: str, target: str) -> None:
        with self._reserved(target) if self._kind.rename_replaces else nullcontext():
            # Some servers' rename replaces, and the others do not say why they refuse.
            if self.exists(target):
                raise taken(target)
            try:
                self.rename(source, target)
            except OSError:
                if self.exists(target):
                    raise taken(target) from None
                raise

    @contextmanager
    def _reserved(self, path: str) -> Iterator[None]:
        """Hold a name against other sources. Only one of them can create the same folder."""
        folder, name = os.path.split(path)
        lock = os.path.join(folder, f".dcnios-{zlib.crc32(os.fsencode(name.lower())):x}.lock")
        try:
            self._call(self._kind.make_folder, lock)
        except OSError:
            if self.exists(lock):
                raise taken(path) from None
            yield  # The other source has just finished, or this login may not create folders here.
            return
        try:
            yield
        finally:
            with suppress(OSError):
                self.remove_folder(lock)

    def rename(self, source: str, target: str) -> None:
        self._call(self._kind.rename, source, target)

    def replace(self, source: str, target: str) -> None:
        self._call(self._kind.replace, source, target)

    def remove(self, path: str) -> None:
        self._call(self._kind.remove, path)

    def remove_folder(self, path: str) -> None:
        self._call(self._kind.remove_folder, path)

    def sync_folder(self, path: str) -> None:
        """Do nothing, since neither protocol has a request for this."""

    def _why_unsafe(self, path: str) -> str | None:
        if _LEADS_UP.search(path):
            return "would lead out of its folder on a Windows server"
        unsendable = [character for character in self._kind.unsendable if character in path]
        return f"holds {unsendable[0]!r}, which {self._kind.protocol} cannot carry" if unsendable else None

    def _call(self, action: Callable[..., Result], *paths: str) -> Result:
        real = [self.real(path) for path in paths]
        if not (session := self._session):
            assert self._fault
            raise self._fault.with_traceback(None)
        try:
            with self._watchdog:
                return action(session, *real)
        except ServerError as refusal:
            if paths:
                raise OSError(*refusal.args, real[-1]) from None
            raise self._disconnect(Retry(f"{session.title} refused: {refusal.args[1]}.")) from None
        except Exception as error:
            raise self._disconnect(self._verdict(session, error)) from None

    def _verdict(self, session: RemoteSession, error: Exception) -> Exception:
        if isinstance(error, timeouts.TimedOut):
            return Retry(f"{session.title} did not answer within {self._settings['timeout']} seconds.")
        if isinstance(error, Park):
            return error
        # It is our own disk that is full, since the server's would give a ServerError.
        if isinstance(error, OSError) and error.errno in supervisor.NO_ROOM:
            return Retry(supervisor.no_room_advice(error))
        said = getattr(error, "strerror", None) or str(error) or "the connection was closed"
        return Retry(f"{session.title} cannot be reached: {said.rstrip('.: ')}.")

    def _disconnect(self, fault: Exception) -> Exception:
        self._abort()
        self._session, self._fault = None, fault
        self._faults += 1
        return fault

    def _abort(self) -> None:
        if session := self._session:
            with suppress(OSError):
                session.abort()
