"""Real NiFi servers for tests."""

import os
import signal
from pathlib import Path

from dcnios.local.instance import LocalNifi
from dcnios.local.process import wait_for
from dcnios.local.release import Release
from dcnios.nifi.client import Access
from tests.support.nifi_1_18 import Nifi118

RELEASES = {"2.3.0": Release, "1.18.0": Nifi118}
HEAP = "768m"


class Server:
    access: Access

    def __init__(self, version: str, home: Path, extensions: Path | None = None, heap: str = HEAP) -> None:
        self.version = version
        self.heap = heap
        self.local = LocalNifi(home, RELEASES[version]())
        self.log_folder = self.local.log_folder
        self._extensions = [extensions] if extensions else []

    @property
    def pid(self) -> int | None:
        return self.local.pid

    def start(self) -> None:
        """After a stop or a kill, on the same port and with the same data."""
        port = self.local.home.settings().port
        self.access = self.local.up(port, self.heap, self._extensions)

    def stop(self) -> None:
        self.local.down()

    def await_saved_flow(self) -> None:
        """NiFi saves its flow twice a second. This waits until every change so far is on disk."""
        assert self.local.saved_flow()

    def kill(self) -> None:
        """A change made since `await_saved_flow` may be lost."""
        assert self.pid, "NiFi is not running"
        os.kill(self.pid, signal.SIGKILL)
        assert wait_for(lambda: self.local.state == "stopped", 30)


def start_nifi(version: str, home: Path, extensions: Path | None = None, heap: str = HEAP) -> Server:
    server = Server(version, home, extensions, heap)
    try:
        server.start()
    except BaseException:
        server.stop()
        raise
    return server
