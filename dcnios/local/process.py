"""This module starts, finds and stops NiFi's process, and reads its log.

The process inherits a file lock, which the system releases however it ends. The pid file counts only while
that lock is held, so a pid that has since gone to another program is never signalled.
"""

import collections
import contextlib
import os
import re
import signal
import site
import subprocess
import sys
import sysconfig
import time
import venv
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from dcnios.errors import DcniosError
from dcnios.local import files
from dcnios.local.home import Home

POLL_SECONDS = 0.2

START_SECONDS = 300
STOP_SECONDS = 60
STARTED = "Started Application"
INHERITED_VARIABLES = ("HOME", "USER", "LOGNAME", "TZ", "TMPDIR", "LD_LIBRARY_PATH")

_GATHER_TIMERS = "{ echo 2000000 >/proc/$$/timerslack_ns; } 2>/dev/null"
"""Linux may then wake NiFi 2 ms late, and so once for many idle components rather than once for each."""


def read(log_folder: Path, last_lines: int, follow: bool) -> Iterator[bytes]:
    file = log_folder / "nifi-app.log"
    if not file.exists():
        raise DcniosError(f"There is no log in {log_folder} yet. Run `dcnios-cli local up`.")
    while True:
        with file.open("rb") as stream:
            yield from collections.deque(stream, maxlen=last_lines)
            if not follow:
                return
            yield from _until_rotated(file, stream)
        last_lines = sys.maxsize


def _until_rotated(file: Path, stream: BinaryIO) -> Iterator[bytes]:
    while not _is_rotated(file, stream):
        time.sleep(POLL_SECONDS)
        yield from stream
    yield from stream


def _is_rotated(file: Path, stream: BinaryIO) -> bool:
    try:
        return not os.path.samestat(file.stat(), os.fstat(stream.fileno()))
    except FileNotFoundError:
        return False


class NifiProcess:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._lock_file = home.run / "nifi.lock"
        self._pid_file = home.run / "nifi.pid"
        self._console = home.logs / "console.log"

    @property
    def is_alive(self) -> bool:
        return files.is_locked(self._lock_file)

    @property
    def pid(self) -> int | None:
        try:
            return int(self._pid_file.read_text()) if self.is_alive else None
        except (FileNotFoundError, ValueError):
            return None

    def start(self, command: list[str]) -> None:
        self._pid_file.unlink(missing_ok=True)
        self._link_python()
        with files.locked(self._lock_file) as lock, self._console.open("wb") as console:
            # The shell exits at once, which leaves NiFi nobody's child, and records the pid even if we die.
            subprocess.run(
                ["/bin/sh", "-c", f'{_GATHER_TIMERS}; "$@" & echo $! >"$0"', self._pid_file, *command],
                cwd=self._home.root,
                env=self._environment(),
                stdin=subprocess.DEVNULL,
                stdout=console,
                stderr=console,
                pass_fds=[lock],
                start_new_session=True,
                check=True,
            )

    def wait_until_started(self) -> None:
        def has_outcome() -> bool:
            said = self._said()
            return STARTED in said or " ERROR [main] " in said or not self.is_alive

        in_time = wait_for(has_outcome, START_SECONDS)
        if STARTED in self._said() and self.is_alive:
            return
        # NiFi's own threads keep it alive after some failures.
        self._end(signal.SIGKILL)
        reason = _root_cause(self._said()) if in_time else f"it was not ready after {START_SECONDS} s."
        raise DcniosError(f"NiFi did not start: {reason}\nIts logs are in {self._home.logs}.")

    def stop(self) -> None:
        if not (self._end(signal.SIGTERM) or self._end(signal.SIGKILL)):
            raise DcniosError(f"NiFi has not stopped. Stop the process that holds {self._lock_file} open.")

    def _end(self, signal_number: int) -> bool:
        if pid := self.pid:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal_number)
        return wait_for(lambda: not self.is_alive, STOP_SECONDS)

    def _said(self) -> str:
        return self._console.read_text(encoding="utf-8", errors="replace")

    def _link_python(self) -> None:
        """Give NiFi its own Python environment with our packages, since ours may be deleted meanwhile."""
        files.empty_folder(self._home.python)
        venv.create(self._home.python, symlinks=True)
        packages = sysconfig.get_path("purelib", "venv", {"base": str(self._home.python)})
        ours = [*site.getsitepackages(), *[site.getusersitepackages()] * bool(site.ENABLE_USER_SITE)]
        Path(packages, "dcnios.pth").write_text("\n".join(ours), encoding="locale")

    def _environment(self) -> dict[str, str]:
        """Return NiFi's environment. Flows can read it, so the user's tokens and keys stay out of it."""
        search_path = [str(self._home.python / "bin"), *filter(os.path.isabs, os.get_exec_path())]
        # Java takes the encoding of file names from the locale.
        locale = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
        inherited = {name: os.environ[name] for name in INHERITED_VARIABLES if name in os.environ}
        return {**inherited, "PATH": os.pathsep.join(search_path), "LANG": locale, "LC_ALL": locale}


def _root_cause(console: str) -> str:
    """Return the innermost of Java's nested exceptions, or else the last line."""
    exceptions = re.findall(r"(?m)^(?:Caused by: )?([\w.$]+(?:Exception|Error)\b.*)", console)
    lines = exceptions or console.strip().splitlines() or ["it ended without a word."]
    return str(lines[-1][:600])


def wait_for(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True
