"""A File source's hold on a file, between taking it and filing it under done or error.

A claimed file lies at `<input>/.dcnios/<owner>.<deployment>/<poll>/<its path under input>`. There, a new
file of the same name cannot be mistaken for it, and a poll that NiFi repeats finds what it took before.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress

from dcnios.sidecar import files

FOLDER = ".dcnios"
ATTRIBUTE = "dcnios.claim"
REASON_SUFFIX = ".error.txt"

_MARK = f"{os.sep}{FOLDER}{os.sep}"


def original_path(claim: str) -> str:
    """The file's path under the input folder."""
    return claim.rpartition(_MARK)[2].split(os.sep, 2)[2]


def settle(claim: str, folder: str, label: str, alive: Callable[[], None]) -> str:
    moved = files.move_anywhere(claim, os.path.join(folder, original_path(claim)), label, alive)
    tidy(os.path.dirname(claim))
    return moved


def explain(rejected: str, reason: str, label: str) -> None:
    with files.drafting(os.path.dirname(rejected), label) as draft:
        draft.write(f"{reason}\n".encode("utf-8", "replace"))
        files.move_keeping_both(files.finish(draft), files.with_suffix(rejected, REASON_SUFFIX))


def tidy(folder: str) -> None:
    """Removes this folder of claims and those above it, as far as they are empty."""
    top = (folder + os.sep).rpartition(_MARK)[0]
    with suppress(OSError):
        while len(folder) > len(top):
            os.rmdir(folder)
            folder = os.path.dirname(folder)
