"""These file operations leave nothing half done, and these locks work between processes."""

import contextlib
import fcntl
import hashlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path


def digest(file: Path, algorithm: str = "sha256") -> str | None:
    """Return the file's checksum, or None if there is no such file."""
    try:
        with file.open("rb") as stream:
            return hashlib.file_digest(stream, algorithm).hexdigest()
    except FileNotFoundError:
        return None


@contextlib.contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """Yield a hidden path to fill, which then takes the file's place in one step."""
    draft = file.with_name(f".{file.name}.part")
    draft.unlink(missing_ok=True)
    try:
        yield draft
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def write_private(file: Path, content: bytes) -> None:
    with replacing(file) as draft:
        draft.touch(0o600)
        with draft.open("wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())


def link_or_copy(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:
        shutil.copyfile(source, target)


def empty_folder(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(mode=0o700, parents=True)


@contextlib.contextmanager
def locked(file: Path) -> Iterator[int]:
    """Wait for the lock, and hold it until every copy of the yielded descriptor is closed."""
    with file.open("a") as stream:
        fcntl.flock(stream, fcntl.LOCK_EX)
        yield stream.fileno()


def is_locked(file: Path) -> bool:
    try:
        with file.open() as stream:
            fcntl.flock(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except (FileNotFoundError, NotADirectoryError):
        pass
    return False
