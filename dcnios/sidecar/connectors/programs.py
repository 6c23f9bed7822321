"""Runs a user's program with a timeout, and leaves none of its processes behind if the sidecar is killed.

A program that nobody waits for gets a monitoring process of its own, which outlives the sidecar.
"""

from __future__ import annotations

import fcntl
import os
import selectors
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, NamedTuple

from dcnios.sidecar.host import timeouts
from dcnios.sidecar.host.messages import Park, Retry

Alive = Callable[[], None]

MOST_AT_ONCE = 16

# The watcher leads the program's process group. It kills the group when our end of its input closes.
_WATCHER = ["/bin/sh", "-c", "trap '' TERM INT HUP; read released || kill -s KILL 0"]
_GRACE_SECONDS = 5
_TICK_SECONDS = 0.2
_PIECE = 1 << 16
_STARTED, _REFUSED = b"+", b"-"


class ChildProcess(NamedTuple):
    arguments: list[str]
    environment: dict[str, str]
    folder: str
    timeout: int


class Running:
    def __init__(self, process: subprocess.Popen[bytes], group: int, timeout: int, alive: Alive) -> None:
        self._process = process
        self._group = group
        self._deadline = time.monotonic() + timeout
        self._alive = alive

    def exchange(
        self,
        read: Callable[[int], bytes],
        out: Callable[[bytes], object] | None,
        err: Callable[[bytes], None],
    ) -> None:
        """Serve all three pipes at once, until the program has closed them."""
        process = self._process
        assert process.stdin
        os.set_blocking(process.stdin.fileno(), False)
        unsent = b""
        with selectors.DefaultSelector() as pipes:
            pipes.register(process.stdin, selectors.EVENT_WRITE)
            for pipe, take in ((process.stdout, out), (process.stderr, err)):
                if pipe:
                    pipes.register(pipe, selectors.EVENT_READ, take)
            while pipes.get_map():
                self._check_deadline()
                for key, _ in pipes.select(_TICK_SECONDS):
                    if key.data:
                        key.data(piece := os.read(key.fd, _PIECE))
                    else:
                        piece, unsent = _write_some(key.fd, unsent or read(_PIECE))
                    if not piece:
                        pipes.unregister(key.fileobj)
                        key.fileobj.close()  # type: ignore[union-attr]

    def wait(self) -> int:
        """Return the exit code, or minus the signal that ended the program."""
        while True:
            with suppress(subprocess.TimeoutExpired):
                return self._process.wait(_TICK_SECONDS)
            self._check_deadline()

    def _check_deadline(self) -> None:
        self._alive()
        if time.monotonic() > self._deadline:
            os.killpg(self._group, signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_GRACE_SECONDS)
            raise timeouts.TimedOut


def _write_some(pipe: int, piece: bytes) -> tuple[bytes, bytes]:
    """Write what fits. Return the piece and its unwritten end, or nothing if the program takes no more."""
    try:
        return piece, piece[os.write(pipe, piece) :]
    except BrokenPipeError:
        return b"", b""


@contextmanager
def running(program: ChildProcess, alive: Alive, **streams: int | IO[bytes]) -> Iterator[Running]:
    """Start the program. An exception in the `with` block kills its whole process group."""
    watcher = subprocess.Popen(_WATCHER, stdin=subprocess.PIPE, env={}, preexec_fn=os.setpgrp)
    with watcher, _start(program, watcher.pid, streams) as process:
        try:
            yield Running(process, watcher.pid, program.timeout, alive)
        except BaseException:
            os.killpg(watcher.pid, signal.SIGKILL)
            process.kill()  # It may have left the group.
            raise
        watcher.communicate(b"\n")


def _start(program: ChildProcess, group: int, streams: dict[str, Any]) -> subprocess.Popen[bytes]:
    if not os.path.isdir(program.folder):
        raise Park(f"NiFi's host has no folder {program.folder} to run {program.arguments[0]} in.")
    try:
        return subprocess.Popen(
            program.arguments,
            env=program.environment,
            cwd=program.folder,
            preexec_fn=lambda: os.setpgid(0, group),
            **streams,
        )
    except BlockingIOError:  # The host has no process to spare, which is temporary.
        raise
    except OSError as error:
        advice = "It must be executable there, and a script must start with a #! line that names a program."
        raise Park(
            f"Cannot start {program.arguments[0]} on NiFi's host: {error.strerror}. {advice}"
        ) from None


def start_in_background(program: ChildProcess, stdin: IO[bytes], label: str, alive: Alive) -> None:
    """Return once the program runs. Programs with one `label` count towards one limit."""
    read_end, write_end = os.pipe()
    # The monitor is forked by a child that ends at once, so that nothing is left for us to wait for.
    if not (child := os.fork()):
        try:
            os.setsid()
            if not os.fork():
                _monitor(program, stdin, label, write_end)
        finally:
            os._exit(0)
    os.close(write_end)
    os.waitpid(child, 0)
    with open(read_end, "rb") as pipe:
        answer = timeouts.call(pipe.read, alive)
    if answer != _STARTED:
        verdict = Park if answer.startswith(_REFUSED) else Retry
        raise verdict(answer[1:].decode(errors="replace") or f"{program.arguments[0]} was not started.")


def _monitor(program: ChildProcess, stdin: IO[bytes], label: str, write_end: int) -> None:
    # The supervisor waits for the end of a pipe that this process has too.
    for descriptor in set(map(int, os.listdir("/dev/fd"))) - {0, 1, 2, stdin.fileno(), write_end}:
        with suppress(OSError):
            os.close(descriptor)
    nowhere = subprocess.DEVNULL
    with open(write_end, "wb") as pipe:
        try:
            _take_slot(label)
            with running(program, lambda: None, stdin=stdin, stdout=nowhere, stderr=nowhere) as started:
                with suppress(BrokenPipeError), pipe:
                    pipe.write(_STARTED)
                started.wait()
        except (Park, OSError) as error:
            pipe.write((_REFUSED if isinstance(error, Park) else b"?") + str(error).encode(errors="replace"))


def _take_slot(label: str) -> None:
    """Wait for a free slot. A slot is a lock on one byte of a file, and lasts until this process ends."""
    path = os.path.join(tempfile.gettempdir(), f"dcnios-{os.getuid()}-{label}.lock")
    slots = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    while True:
        for slot in range(MOST_AT_ONCE):
            with suppress(BlockingIOError, PermissionError):
                fcntl.lockf(slots, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, slot)
                return
        time.sleep(0.05)
