"""Finds the servers that the tests start but cannot install."""

import os
import shutil
from glob import glob

import pytest

# Debian keeps these off a user's PATH, or puts a wrapper there that only root can run.
_FOLDERS = ("/usr/lib/rabbitmq/bin", *sorted(glob("/usr/lib/postgresql/*/bin"), reverse=True), "/usr/sbin")


def program(name, package):
    """Skips the test without it, except in CI."""
    found = shutil.which(name, path=os.pathsep.join((*_FOLDERS, os.environ["PATH"])))
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name}, from the package {package}")
    return found
