"""Starts a program without waiting. A process of its own minds it, and outlasts the sidecar."""

from __future__ import annotations

import fcntl
import os
import select
import subprocess
import tempfile
import time
from contextlib import suppress
from typing import IO

from dcnios.sidecar.programs import Alive, Program, running
from dcnios.sidecar.verdicts import Park, Retry

MOST_AT_ONCE = 16

_STARTED, _REFUSED = b"+", b"-"


def start_in_background(program: Program, stdin: IO[bytes], label: str, alive: Alive) -> None:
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
        while not select.select([news], [], [], 0.2)[0]:
            alive()
        answer = news.read()
    if answer != _STARTED:
        verdict = Park if answer.startswith(_REFUSED) else Retry
        raise verdict(answer[1:].decode(errors="replace") or f"{program.arguments[0]} was not started.")


def _mind(program: Program, stdin: IO[bytes], label: str, told: int) -> None:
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
