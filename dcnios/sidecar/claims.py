"""A source's hold on a file, between taking it and filing it under done or error.

A claimed file lies at `<input>/.dcnios/<owner>.<deployment>/<poll>/<its path under input>`. There, a new
file of the same name cannot be mistaken for it, and a poll that NiFi repeats finds what it took before.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress

from dcnios.sidecar import files
from dcnios.sidecar.store import Store

FOLDER = ".dcnios"
ATTRIBUTE = "dcnios.claim"
REASON_SUFFIX = ".error.txt"

_MARK = f"{os.sep}{FOLDER}{os.sep}"


def original_path(claim: str) -> str:
    """The file's path under the input folder."""
    return claim.rpartition(_MARK)[2].split(os.sep, 2)[2]


def settle(store: Store, claim: str, folder: str, label: str, alive: Callable[[], None]) -> str:
    moved = files.move_anywhere(store, claim, os.path.join(folder, original_path(claim)), label, alive)
    tidy(store, os.path.dirname(claim))
    return moved


def explain(store: Store, rejected: str, reason: str, label: str) -> None:
    text = f"{reason}\n".encode("utf-8", "replace")
    files.write_keeping_both(
        store, files.with_suffix(rejected, REASON_SUFFIX), label, lambda write: write(text)
    )


def tidy(store: Store, folder: str) -> None:
    """Removes this folder of claims and those above it, as far as they are empty."""
    top = (folder + os.sep).rpartition(_MARK)[0]
    with suppress(OSError):
        while len(folder) > len(top):
            store.remove_folder(folder)
            folder = os.path.dirname(folder)
