"""Defines a store, which is a place that holds files, and implements it for the local disk."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Protocol

from dcnios.sidecar.host import wire
from dcnios.sidecar.host.messages import before_commit

Write = Callable[[bytes], object]
Fill = Callable[[Write], object]
"""It passes all of some content to the function that it is given."""

_SYNC_EVERY = 32 << 20
"""On a slow disk, one sync of a whole large file would take so long that it counted as a stall."""


class Facts(Protocol):
    @property
    def st_size(self) -> int: ...
    @property
    def st_mtime_ns(self) -> int: ...
    @property
    def st_ctime_ns(self) -> int: ...


class Store(Protocol):
    """A store raises an OSError when it refuses something."""

    def real(self, path: str) -> str:
        """Return the path in a form that can be compared with another."""

    def entries(self, folder: str, alive: Callable[[], None]) -> dict[str, Facts | None]:
        """Return a folder's regular files with their facts, and its subfolders with None."""

    def look(self, path: str) -> Facts: ...

    def exists(self, path: str) -> bool: ...

    def is_half_moved(self, source: str, target: str) -> bool:
        """Return whether a `move_new` was cut off, and left one file under both names."""

    def is_unchanged(self, path: str, facts: Facts) -> bool: ...

    def read(self, path: str, write: Write) -> None: ...

    def write(self, path: str, fill: Fill) -> None:
        """Make a new file, as durable as the store can."""

    def make_folders(self, path: str) -> None: ...

    def move_new(self, source: str, target: str) -> None:
        """Raise FileExistsError rather than replace the target. Finish a move that was cut off."""

    def rename(self, source: str, target: str) -> None:
        """Move a file in one step, to a name that is free."""

    def replace(self, source: str, target: str) -> None: ...

    def remove(self, path: str) -> None: ...

    def remove_folder(self, path: str) -> None: ...

    def sync_folder(self, path: str) -> None:
        """Make the names in it outlast a power cut, if the store can, before NiFi commits the batch."""


class Disk:
    def real(self, path: str) -> str:
        return os.path.realpath(path)

    def entries(self, folder: str, alive: Callable[[], None]) -> dict[str, Facts | None]:
        found: dict[str, Facts | None] = {}
        for entry in list(os.scandir(folder)):
            alive()
            if entry.is_dir(follow_symlinks=False):
                found[entry.name] = None
            elif entry.is_file(follow_symlinks=False):
                with suppress(FileNotFoundError):
                    found[entry.name] = entry.stat()
        return found

    def look(self, path: str) -> Facts:
        return os.lstat(path)

    def exists(self, path: str) -> bool:
        """A folder that cannot be read is an error."""
        try:
            os.lstat(path)
        except (FileNotFoundError, NotADirectoryError):
            return False
        return True

    def is_half_moved(self, source: str, target: str) -> bool:
        own = os.lstat(source)
        with suppress(FileNotFoundError):
            return own.st_nlink > 1 and os.path.samestat(own, os.lstat(target))
        return False

    def is_unchanged(self, path: str, facts: Facts) -> bool:
        return os.lstat(path).st_ctime_ns == facts.st_ctime_ns

    def read(self, path: str, write: Write) -> None:
        with open(path, "rb", buffering=0) as file:
            while chunk := file.read(wire.CHUNK):
                write(chunk)

    def write(self, path: str, fill: Fill) -> None:
        unsynced = 0

        def append(data: bytes) -> None:
            nonlocal unsynced
            unsynced += file.write(data)
            if unsynced >= _SYNC_EVERY:
                os.fsync(file.fileno())
                unsynced = 0

        try:
            with open(path, "xb") as file:
                fill(append)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            error.filename = error.filename or path
            raise

    def make_folders(self, path: str) -> None:
        if not os.path.isdir(path):  # This is quicker than failing to make it.
            os.makedirs(path, exist_ok=True)

    def move_new(self, source: str, target: str) -> None:
        try:
            os.link(source, target)
        except FileExistsError:
            if not self.is_half_moved(source, target):
                raise
        except OSError as error:
            # Some file systems have no links, and Linux refuses one to another user's file.
            if error.errno not in (errno.EPERM, errno.ENOTSUP, errno.ENOSYS):
                raise
            if os.path.lexists(target):
                raise taken(target) from None
            os.rename(source, target)
            return
        os.unlink(source)

    def rename(self, source: str, target: str) -> None:
        os.rename(source, target)

    def replace(self, source: str, target: str) -> None:
        os.replace(source, target)

    def remove(self, path: str) -> None:
        os.unlink(path)

    def remove_folder(self, path: str) -> None:
        os.rmdir(path)

    def sync_folder(self, path: str) -> None:
        before_commit[path] = partial(_sync_folder, path)


def _sync_folder(path: str) -> None:
    # The files have their names already. Some folders cannot be read or synced, and a retry would not help.
    with suppress(OSError):
        folder = os.open(path, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def taken(path: str) -> FileExistsError:
    return FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), path)


DISK = Disk()
