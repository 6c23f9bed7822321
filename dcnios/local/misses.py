"""Remembers for a while which bundles could not be had, so that commands do not ask for them each time."""

import json
import time
from pathlib import Path

from dcnios.local import files

REMEMBER_SECONDS = 600


class Misses:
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
