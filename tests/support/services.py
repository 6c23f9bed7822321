"""A server that a test runs as a child process, in a folder of its own."""

import os
import signal
import subprocess

import pytest

from tests.support.project import until


class Service:
    """A subclass gives `command`, `environment` and `ready_line`. It keeps its data across a restart."""

    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self._process = None

    def up(self):
        if self._process:
            return
        log = self.folder / "output.log"
        with log.open("wb") as output:
            self._process = subprocess.Popen(
                self.command,
                cwd=self.folder,
                env={**os.environ, **self.environment},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        until(lambda: self._process.poll() is not None or self.ready_line in log.read_bytes(), 120)
        if self._process.poll() is not None:
            self._process = None
            pytest.fail(f"{type(self).__name__} did not start:\n{log.read_text(errors='replace')[-3000:]}")

    def kill(self):
        if self._process:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            self._process = None
