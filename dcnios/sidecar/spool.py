"""The folder of the sidecar's temporary files."""

from __future__ import annotations

import errno
import os
import tempfile

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def keep_to_tmpdir() -> None:
    """While that is full, Python would fill another folder instead, in the end NiFi's own."""
    chosen = os.environ.get("TMPDIR", "")
    if os.path.isdir(chosen) and os.access(chosen, os.W_OK | os.X_OK):
        tempfile.tempdir = os.path.abspath(chosen)


def named_if_full(error: OSError) -> str | None:
    """A failed write names no file, and the files that have a name add theirs."""
    return tempfile.gettempdir() if error.errno in NO_ROOM else None


def advice(error: OSError) -> str:
    return f"{error.strerror}: {tempfile.gettempdir()}. Make room there, or give NiFi another TMPDIR."
