"""Finds out whether a program has a local file open for writing, or that this cannot be told."""

from __future__ import annotations

import fcntl
import os
import re
import signal
import stat
import subprocess
from contextlib import suppress
from glob import iglob

from dcnios.sidecar.connectors.files.selection import FoundFile

UNSEEN_SECONDS = 150
"""By default, a file whose writers cannot be seen must stay unchanged for this long.

An upload over a bad line may pause for two minutes.
"""

_HAS_LEASES = hasattr(fcntl, "F_SETLEASE")
_MOUNTS = "/proc/self/mountinfo"
_SHARED = re.compile(r"nfs|cifs|smb|fuse(?!blk)|9p|virtiofs|vboxsf|ceph|lustre|gpfs|beegfs|afs|gfs2|ocfs2")
"""Other machines can write to the file systems whose type starts like this."""
_LSOF_SECONDS = 20


def closed_and_unseen(files: list[FoundFile]) -> tuple[list[FoundFile], list[FoundFile]]:
    """Return the files that nobody writes, and those of which that cannot be told."""
    if not files:
        return [], []
    if not _HAS_LEASES:
        return _by_lsof(files)
    own: list[FoundFile] = []
    shared, closed, unseen = _shared_devices(), [], []
    for found in files:
        try:
            if _identity(found)[0] in shared:
                unseen.append(found)
            elif _grants_lease(found.path):
                closed.append(found)
        except OSError:
            # Some sandboxes and file systems have no leases, but /proc shows this user's own writers.
            (own if _facts(found).st_uid == os.geteuid() else unseen).append(found)
    return closed + without_known_writers(own), unseen


def without_known_writers(unseen: list[FoundFile]) -> list[FoundFile]:
    being_written = _open_in_proc() if unseen else set()
    return [found for found in unseen if _identity(found) not in being_written]


def _grants_lease(path: str) -> bool:
    """Linux refuses a read lease while anyone has the file open for writing. Only its owner may ask."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
    try:
        # A writer that comes just now causes a signal. The usual one would end this process.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except BlockingIOError:
        return False
    finally:
        os.close(descriptor)
    return True


def _shared_devices() -> set[int]:
    devices = set()
    with suppress(OSError), open(_MOUNTS, errors="replace") as mounts:
        for line in mounts:
            if _SHARED.match(line.partition(" - ")[2]):
                devices.add(os.makedev(*map(int, line.split()[2].split(":"))))
    return devices


def _open_in_proc() -> set[tuple[int, int]]:
    """Return the device and inode of each file that is open for writing, as far as Linux shows this user.

    Paths would not do, since the writer may know the file through a hard link or a container's mount.
    """
    files = set()
    for descriptor in iglob("/proc/[0-9]*/fd/*"):
        with suppress(OSError):
            if os.lstat(descriptor).st_mode & stat.S_IWUSR:
                facts = os.stat(descriptor)
                files.add((facts.st_dev, facts.st_ino))
    return files


def _by_lsof(files: list[FoundFile]) -> tuple[list[FoundFile], list[FoundFile]]:
    """macOS has neither leases nor /proc. Its lsof shows the writers of this user's own files."""
    path = os.pathsep.join([os.environ.get("PATH", os.defpath), "/usr/sbin"])
    command = ["lsof", "-w", "-n", "-P", "-F", "ai", "-a", "-u", str(os.getuid())]
    try:
        listing = subprocess.run(
            command, capture_output=True, stdin=subprocess.DEVNULL, env={"PATH": path}, timeout=_LSOF_SECONDS
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return [], files
    inodes = set(map(int, re.findall(rb"(?m)^a[wu]\ni(\d+)$", listing)))
    quiet = [found for found in files if _identity(found)[1] not in inodes]
    own = {found.path for found in quiet if listing and _facts(found).st_uid == os.getuid()}
    return [found for found in quiet if found.path in own], [
        found for found in quiet if found.path not in own
    ]


def _identity(found: FoundFile) -> tuple[int, int]:
    return _facts(found).st_dev, _facts(found).st_ino


def _facts(found: FoundFile) -> os.stat_result:
    assert isinstance(found.stat, os.stat_result)
    return found.stat
