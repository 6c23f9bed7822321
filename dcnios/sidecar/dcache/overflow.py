"""The part of a dCache source's memory that NiFi's state has no room for, in a file on NiFi's host."""

from __future__ import annotations

import os
import uuid
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Overflow(NamedTuple):
    """The position holds this. So bytes that an uncommitted poll has added to the file do not count."""

    path: str
    size: int
    first_size: int
    """The size that the file was made with."""

    @classmethod
    def create(cls, folder: str, data: bytes) -> Overflow:
        os.makedirs(folder, exist_ok=True)
        path = Path(folder, uuid.uuid4().hex)
        path.touch()
        return cls(str(path), 0, len(data)).extended(data)

    def is_here(self) -> bool:
        """Another node of a cluster does not have it."""
        with suppress(OSError):
            return os.path.getsize(self.path) >= self.size
        return False

    def read(self) -> bytes:
        with open(self.path, "rb") as file:
            return file.read(self.size)

    def extended(self, data: bytes) -> Overflow:
        with open(self.path, "r+b") as file:
            file.seek(self.size)
            file.write(data)
            file.truncate()
            os.fsync(file.fileno())
        return self._replace(size=self.size + len(data))


def remove_unused(folder: str, in_use: Overflow | None) -> None:
    with suppress(OSError):
        for path in Path(folder).iterdir():
            if not in_use or path != Path(in_use.path):
                path.unlink()
