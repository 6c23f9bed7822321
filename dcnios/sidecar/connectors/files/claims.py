"""Keeps a source's hold on a file, between taking it and filing it under done or error.

A claimed file lies at `<input>/.dcnios/<owner>.<deployment>/<poll>/<its path under input>`. There, a new
file of the same name cannot be mistaken for it, and a poll that NiFi repeats finds what it took before.
"""

from __future__ import annotations

import errno
import json
import os
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from dcnios.sidecar.connectors.files import safe_writes
from dcnios.sidecar.connectors.files.store import Store
from dcnios.sidecar.host.messages import Settings

FORMAT = 1
FOLDER = ".dcnios"
ATTRIBUTE = "dcnios.claim"
SIZE, TIME = "dcnios.claim_size", "dcnios.claim_time"
"""These attributes hold the file's size and modification time when it was taken."""
REASON_SUFFIX = ".error.txt"

_MARK = f"{os.sep}{FOLDER}{os.sep}"
_KEPT = f"{_MARK}kept{os.sep}"


class State:
    """This is what a source remembers between polls. If it is lost, no input is lost with it."""

    def __init__(self, settings: Settings) -> None:
        self.folder = Path(settings["state"], f"format-{FORMAT}")

    def read(self, name: str) -> dict[str, Any]:
        try:
            return dict(json.loads((self.folder / name).read_bytes()))
        except (FileNotFoundError, ValueError):  # A kill can leave half a file.
            return {}

    def write(self, name: str, value: dict[str, Any]) -> None:
        if value:
            self.folder.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(json.dumps(value))
        else:
            (self.folder / name).unlink(missing_ok=True)


def original_path(claim: str) -> str:
    """Return the file's path under the input folder."""
    return claim.rpartition(_MARK)[2].split(os.sep, 2)[2]


@lru_cache(maxsize=1)
def input_id(claim: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_URL, quote(os.fsencode(claim))))


def kept_path(claim: str) -> str:
    """Return where a file can stay, to be watched for growth, once it is copied to another file system."""
    return f"{claim.rpartition(_MARK)[0]}{_KEPT}{input_id(claim)}"


def is_kept(path: str) -> bool:
    return _KEPT in path


def settle(
    store: Store, claim: str, target: str, label: str, alive: Callable[[], None], kept: str | None = None
) -> tuple[str, str]:
    """Move the file to `target` or a numbered name. Return that, and where a writer still reaches it."""
    store.make_folders(os.path.dirname(target))
    try:
        filed = original = safe_writes.move_keeping_both(store, claim, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        filed = original = safe_writes.copy_keeping_both(store, claim, target, label, alive)
        if kept:
            store.make_folders(os.path.dirname(kept))
            store.rename(claim, original := kept)
        else:
            store.remove(claim)
    tidy(store, os.path.dirname(claim))
    return filed, original


def explain(store: Store, rejected: str, reason: str, label: str) -> None:
    text = f"{reason}\n".encode("utf-8", "replace")
    path = safe_writes.with_suffix(rejected, REASON_SUFFIX)
    # An earlier file of this name may have left its reason, which would now mislead. But a shortened name
    # may be another file's reason, and one that has a reason of its own is a rejected input.
    is_own = path == rejected + REASON_SUFFIX and not store.exists(
        safe_writes.with_suffix(path, REASON_SUFFIX)
    )
    if is_own and store.exists(path):
        store.remove(path)
    safe_writes.write_keeping_both(store, path, label, lambda write: write(text))


def tidy(store: Store, folder: str) -> None:
    """Remove this folder of claims and those above it, as far as they are empty."""
    top = (folder + os.sep).rpartition(_MARK)[0]
    with suppress(OSError):
        while len(folder) > len(top):
            store.remove_folder(folder)
            folder = os.path.dirname(folder)
