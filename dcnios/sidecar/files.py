"""Putting a file in a folder whole, and without replacing another."""

from __future__ import annotations

import errno
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

LONGEST_NAME = 255


@contextmanager
def drafting(folder: str, label: str) -> Iterator[IO[bytes]]:
    """A hidden file to fill and then move. A repeat after a crash has the same label, and so cleans up."""
    os.makedirs(folder, exist_ok=True)
    path = os.path.join(folder, f".dcnios-{label}.tmp")
    # A crash may have left this name linked to a finished file, which must not be truncated.
    with suppress(FileNotFoundError):
        os.unlink(path)
    try:
        with open(path, "xb") as draft:
            yield draft
    finally:
        with suppress(FileNotFoundError):
            os.unlink(path)


def finish(draft: IO[bytes]) -> str:
    draft.flush()
    os.fsync(draft.fileno())
    return draft.name


def move_new(source: str, target: str) -> None:
    """Like rename, but raises FileExistsError rather than replace the target."""
    try:
        os.link(source, target)
    except OSError as error:
        # Some file systems have no links, and Linux refuses one to another user's file.
        if error.errno not in (errno.EPERM, errno.ENOTSUP, errno.ENOSYS):
            raise
        if os.path.lexists(target):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), target) from None
        os.rename(source, target)
    else:
        os.unlink(source)


def move_keeping_both(source: str, target: str) -> str:
    """Moves to `target`, or to `name_1.ext` and so on if that is taken. Returns where the file went."""
    while True:
        free = _free_name(target)
        with suppress(FileExistsError):
            move_new(source, free)
            return free


def move_anywhere(source: str, target: str, label: str, alive: Callable[[], None]) -> str:
    """`move_keeping_both`, to a folder that may be missing or on another file system."""
    folder = os.path.dirname(target)
    os.makedirs(folder, exist_ok=True)
    try:
        return move_keeping_both(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
    with drafting(folder, label) as draft, open(source, "rb") as original:
        while chunk := original.read(1 << 20):
            draft.write(chunk)
            alive()
        shutil.copystat(source, finish(draft))
        moved = move_keeping_both(draft.name, target)
    os.unlink(source)
    return moved


def with_suffix(path: str, suffix: str) -> str:
    """Shortens the file's name as far as it takes for the suffix to fit."""
    folder, name = os.path.split(path)
    while name and len(os.fsencode(name + suffix)) > LONGEST_NAME:
        name = name[:-1]
    return os.path.join(folder, name + suffix)


def _free_name(path: str) -> str:
    stem, extension = os.path.splitext(path)
    if len(extension) > 20:  # No extension, and it could leave no room for a number.
        stem, extension = path, ""

    def numbered(number: int) -> str:
        return with_suffix(stem, f"_{number}{extension}") if number else path

    # Doubling and halving keeps the ten-thousandth file of one name as quick as the tenth.
    taken, free = -1, 0
    while os.path.lexists(numbered(free)):
        taken, free = free, free * 2 or 1
    while free - taken > 1:
        middle = (taken + free) // 2
        taken, free = (middle, free) if os.path.lexists(numbered(middle)) else (taken, middle)
    return numbered(free)
