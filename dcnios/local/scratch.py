"""This module manages the folder where NiFi unpacks its bundles and web applications."""

import os
import shutil
import tempfile
from pathlib import Path

from dcnios.local import files
from dcnios.local.home import Home

# Unlike /tmp, it is on disk and seldom cleaned.
ELSEWHERE = "/var/tmp"


def prepare(home: Home) -> None:
    release(home)
    if not str(home.root.resolve()).isascii():
        # NiFi's web server cannot open an archive whose real path is not ASCII.
        if home.work.exists():
            shutil.rmtree(home.work)
        home.work.symlink_to(tempfile.mkdtemp(prefix="dcnios-", dir=ELSEWHERE))
    # What a killed NiFi left half unpacked here would be taken for whole.
    for name in ("jars", "jetty", "tmp"):
        files.empty_folder(home.work / name)
    # The web server opens every jar on the class path too.
    for jar in home.lib.glob("*.jar"):
        files.link_or_copy(jar, home.work / "jars" / jar.name)


def path(home: Home) -> Path:
    """Return the folder as NiFi needs it: absolute if it is outside the home, and otherwise relative."""
    return home.work.readlink() if home.work.is_symlink() else home.work.relative_to(home.root)


def release(home: Home) -> None:
    """Remove a folder that `prepare` made outside the home."""
    if not home.work.is_symlink():
        return
    target = home.work.readlink()
    is_ours = str(target.parent) == ELSEWHERE and target.exists() and target.lstat().st_uid == os.geteuid()
    if is_ours:
        shutil.rmtree(target)
    home.work.unlink()
