"""Starts a program without waiting. A process of its own minds it, and outlasts the sidecar."""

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

# Its input ends when we do, however that happens. It leads the program's process group.
_WATCHER = ["/bin/sh", "-c", "trap '' TERM INT HUP; read released || kill -s KILL 0"]
_GRACE_SECONDS = 5
_TICK_SECONDS = 0.2
_PIECE = 1 << 16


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
        """Serves all three pipes at once, until the program has closed them."""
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
                self._tick()
                for key, _ in pipes.select(_TICK_SECONDS):
                    if key.data:
                        key.data(piece := os.read(key.fd, _PIECE))
                    else:
                        piece, unsent = _offer(key.fd, unsent or read(_PIECE))
                    if not piece:
                        pipes.unregister(key.fileobj)
                        key.fileobj.close()  # type: ignore[union-attr]

    def wait(self) -> int:
        """The exit code, or minus the signal that ended it."""
        while True:
            with suppress(subprocess.TimeoutExpired):
                return self._process.wait(_TICK_SECONDS)
            self._tick()

    def _tick(self) -> None:
        self._alive()
        if time.monotonic() > self._deadline:
            os.killpg(self._group, signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_GRACE_SECONDS)
            raise timeouts.TimedOut


def _offer(pipe: int, piece: bytes) -> tuple[bytes, bytes]:
    """The piece, or nothing if the program takes no more, and what is left of it."""
    try:
        return piece, piece[os.write(pipe, piece) :]
    except BrokenPipeError:
        return b"", b""


@contextmanager
def running(program: ChildProcess, alive: Alive, **streams: int | IO[bytes]) -> Iterator[Running]:
    """Left by an exception, it kills all that is in the program's process group."""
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
    except BlockingIOError:  # The host has no process to spare, and that passes.
        raise
    except OSError as error:
        advice = "It must be executable there, and a script must start with a #! line that names a program."
        raise Park(
            f"Cannot start {program.arguments[0]} on NiFi's host: {error.strerror}. {advice}"
        ) from None


MOST_AT_ONCE = 16

_STARTED, _REFUSED = b"+", b"-"


def start_in_background(program: ChildProcess, stdin: IO[bytes], label: str, alive: Alive) -> None:
    """Returns once it runs. Programs with one `label` count towards one limit."""
    heard, told = os.pipe()
    # Through a child that ends at once, so that nothing is left for us to wait for.
    if not (child := os.fork()):
        try:
            os.setsid()
            if not os.fork():
                _mind(program, stdin, label, told)
        finally:
            os._exit(0)
    os.close(told)
    os.waitpid(child, 0)
    with open(heard, "rb") as news:
        answer = timeouts.call(news.read, alive)
    if answer != _STARTED:
        verdict = Park if answer.startswith(_REFUSED) else Retry
        raise verdict(answer[1:].decode(errors="replace") or f"{program.arguments[0]} was not started.")


def _mind(program: ChildProcess, stdin: IO[bytes], label: str, told: int) -> None:
    # The supervisor waits for the end of a pipe that this process has too.
    for descriptor in set(map(int, os.listdir("/dev/fd"))) - {0, 1, 2, stdin.fileno(), told}:
        with suppress(OSError):
            os.close(descriptor)
    nowhere = subprocess.DEVNULL
    with open(told, "wb") as news:
        try:
            _take_a_place(label)
            with running(program, lambda: None, stdin=stdin, stdout=nowhere, stderr=nowhere) as started:
                with suppress(BrokenPipeError), news:
                    news.write(_STARTED)
                started.wait()
        except (Park, OSError) as error:
            news.write((_REFUSED if isinstance(error, Park) else b"?") + str(error).encode(errors="replace"))


def _take_a_place(label: str) -> None:
    """A place is a lock on one byte of an empty file, and is free again when this process ends."""
    path = os.path.join(tempfile.gettempdir(), f"dcnios-{os.getuid()}-{label}.lock")
    places = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    while True:
        for place in range(MOST_AT_ONCE):
            with suppress(BlockingIOError, PermissionError):
                fcntl.lockf(places, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, place)
                return
        time.sleep(0.05)
