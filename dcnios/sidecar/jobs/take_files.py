"""The File source: claims the files that are ready, and makes a message of each."""

from __future__ import annotations

import os
import re
import stat
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from glob import escape, iglob
from typing import NamedTuple
from urllib.parse import quote

from dcnios.sidecar import claims, wire
from dcnios.sidecar.messages import Message, Outputs, Settings
from dcnios.sidecar.verdicts import Retry
from dcnios.sidecar.worker import describe

FILES_PER_POLL = 5000
BYTES_PER_POLL = 256 << 20
ARCHIVE_MARK = ".dcnios-archive"
"""Keeps a done or error folder from being searched, even once the file names another."""


class Found(NamedTuple):
    path: str
    name: str
    """The path under the folder that was searched."""
    stat: os.stat_result


def handle(message: Message, outputs: Outputs, settings: Settings) -> None:
    poll = message.attributes["dcnios.poll"]
    owner = os.path.join(settings["input"], claims.FOLDER, settings["owner"])
    claimed = os.path.join(f"{owner}.{settings['deployment']}", poll)
    # A poll that NiFi repeats hands over what it took the first time.
    if not os.path.isdir(claimed):
        try:
            _adopt_orphans(owner, claimed, outputs)
            _claim_ready_files(claimed, settings, outputs)
        except OSError as error:
            outputs.notice(f"Cannot take files from {settings['input']}. {describe(error)}")
    if os.path.isdir(claimed):
        for found in _in_order(list(_files(claimed, outputs)), settings["order"]):
            _hand_over(found, poll, settings, outputs)
        claims.tidy(claimed)


def _claim_ready_files(claimed: str, settings: Settings, outputs: Outputs) -> None:
    os.makedirs(settings["input"], exist_ok=True)
    wanted = re.compile(settings["pattern"], re.IGNORECASE | re.DOTALL).fullmatch
    top = os.path.realpath(settings["input"])
    for folder in (os.path.realpath(settings[key]) for key in ("done", "error")):
        if settings["recursive"] and folder.startswith(os.path.join(top, "")):
            os.makedirs(folder, exist_ok=True)
            open(os.path.join(folder, ARCHIVE_MARK), "a").close()
    waiting = _files(top, outputs, settings["recursive"])
    candidates = [found for found in waiting if wanted(os.path.basename(found.name))]
    if not candidates:
        return
    with suppress(FileNotFoundError):  # The folder was tidied away under us; the next poll tries again.
        os.makedirs(claimed, exist_ok=True)
        # The folder's own clock, since a file server's may differ from ours. Every write moves a ctime.
        settled_before = os.stat(claimed).st_ctime - settings["stable_seconds"]
        stable = [found for found in candidates if found.stat.st_ctime <= settled_before]
        being_written = _open_for_writing() if stable else set()
        ready = [found for found in stable if found.path not in being_written]
        size = 0
        for found in _in_order(ready, settings["order"])[:FILES_PER_POLL]:
            size += _claim(found, claimed, outputs)
            if size >= BYTES_PER_POLL:
                break


def _claim(found: Found, claimed: str, outputs: Outputs) -> int:
    outputs.alive()
    target = os.path.join(claimed, found.name)
    try:
        if os.lstat(found.path).st_ctime_ns != found.stat.st_ctime_ns or os.path.lexists(target):
            return 0
        os.makedirs(os.path.dirname(target), exist_ok=True)
        os.rename(found.path, target)
    except OSError as error:
        if not isinstance(error, FileNotFoundError):
            outputs.notice(f"Cannot take {found.path}: {error.strerror}.")
        claims.tidy(os.path.dirname(target))
        return 0
    return found.stat.st_size


def _adopt_orphans(owner: str, claimed: str, outputs: Outputs) -> None:
    """Takes over claims that NiFi may have forgotten: a deleted deployment's, or from before a power cut."""
    booted = time.time() - time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))
    for poll in iglob(os.path.join(escape(owner) + ".*", "*")):
        with suppress(FileNotFoundError):
            if os.path.dirname(poll) != os.path.dirname(claimed) or os.stat(poll).st_mtime < booted:
                for found in list(_files(poll, outputs)):
                    _claim(found, claimed, outputs)
                    claims.tidy(os.path.dirname(found.path))
                claims.tidy(poll)


def _hand_over(found: Found, poll: str, settings: Settings, outputs: Outputs) -> None:
    try:
        content = open(found.path, "rb")  # noqa: SIM115 - entered below
    except PermissionError:
        rejected = claims.settle(found.path, settings["error"], poll, outputs.alive)
        claims.explain(rejected, "NiFi's user has no permission to read this file.", poll)
        outputs.notice(f"No permission to read {found.name}. It is now {rejected}.")
        return
    claim = quote(os.fsencode(found.path))
    folder, filename = os.path.split(found.name)
    attributes = {
        "filename": filename,
        "path": folder or ".",
        "dcnios.folder": os.path.join(folder, ""),
        "dcnios.input": str(uuid.uuid5(uuid.NAMESPACE_URL, claim)),
        claims.ATTRIBUTE: claim,
    }
    with content, outputs.open(attributes) as write:
        while chunk := content.read(wire.CHUNK):
            write(chunk)
        if os.fstat(content.fileno()).st_mtime_ns != found.stat.st_mtime_ns:
            raise Retry(f"{found.name} changed while it was read.")
    outputs.counts["files"] += 1


def _files(top: str, outputs: Outputs, recursive: bool = True) -> Iterator[Found]:
    """Regular files only, and no hidden ones: that is how most programs name an unfinished upload."""
    folders = [""]
    while folders:
        folder = folders.pop()
        try:
            entries = list(os.scandir(os.path.join(top, folder)))
        except (FileNotFoundError, PermissionError) as error:
            if isinstance(error, PermissionError):
                outputs.notice(f"Cannot look for files. {describe(error)}")
            continue
        if folder and any(entry.name == ARCHIVE_MARK for entry in entries):
            continue
        for entry in entries:
            outputs.alive()
            if entry.name.startswith("."):
                continue
            name = os.path.join(folder, entry.name)
            if recursive and entry.is_dir(follow_symlinks=False):
                folders.append(name)
            elif entry.is_file(follow_symlinks=False):
                with suppress(FileNotFoundError):
                    yield Found(entry.path, name, entry.stat())


def _in_order(found: list[Found], order: str) -> list[Found]:
    by_name = sorted(found, key=lambda file: file.name, reverse=order == "name_descending")
    if order in ("oldest", "newest"):
        return sorted(by_name, key=lambda file: file.stat.st_mtime_ns, reverse=order == "newest")
    return by_name


def _open_for_writing() -> set[str]:
    """As far as Linux shows it to this user. It catches a writer that pauses for longer than expected."""
    paths = set()
    for descriptor in iglob("/proc/[0-9]*/fd/*"):
        with suppress(OSError):
            if os.lstat(descriptor).st_mode & stat.S_IWUSR:
                paths.add(os.readlink(descriptor))
    return paths
