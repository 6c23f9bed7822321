"""Fills a home's lib/ with what the lock file lists."""

import hashlib
from pathlib import Path

from dcnios.local import files, nar
from dcnios.local.downloads import Downloads
from dcnios.local.lock import Lock


def install(lock: Lock, downloads: Downloads, folder: Path) -> None:
    """An intact library is left alone, so a home starts with no network and no cache."""
    receipt = folder / "receipt"
    if receipt.exists() and receipt.read_bytes() == _fingerprint(lock, folder):
        return
    downloaded = downloads.fetch_all(lock.required, f"Downloading Apache NiFi {lock.version}")
    files.empty_folder(folder)
    for artifact in lock.library:
        files.link_or_copy(downloaded[artifact], folder / artifact.filename)
    for bundle in lock.packed:
        nar.pack(bundle, downloaded, folder / bundle.artifact.filename)
    files.write_private(receipt, _fingerprint(lock, folder))


def _fingerprint(lock: Lock, folder: Path) -> bytes:
    wanted = [lock.packed, [lock.pins[artifact] for artifact in lock.required]]
    present = [(file.name, files.digest(file)) for file in sorted(folder.glob("*.[jn]ar"))]
    return hashlib.sha256(repr((wanted, present)).encode()).hexdigest().encode()
