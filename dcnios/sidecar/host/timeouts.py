"""Waits for a call that may hang, such as a request to a server.

The supervisor ends a worker that gives no sign of life. So one thread makes the call, while another gives
the signs and watches the time. Use `call`, unless the work can be aborted and must not be left running.
"""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from threading import Thread
from typing import TypeVar

Result = TypeVar("Result")

_CHECK_SECONDS = 0.2


class TimedOut(Exception):
    """The call passed its deadline. A socket's own timeout is an OSError instead."""


def call(
    work: Callable[[], Result], alive: Callable[[], None], deadline: Callable[[], float] = lambda: math.inf
) -> Result:
    """Run `work` in a thread. Return its result, or raise its error.

    `deadline` returns a time of `time.monotonic`, which may move on as the work makes progress. After that
    time, TimedOut is raised and the thread is left behind.
    """
    results: list[Result] = []
    errors: list[BaseException] = []

    def run() -> None:
        try:
            results.append(work())
        except BaseException as error:
            errors.append(error)

    thread = Thread(target=run, daemon=True)
    thread.start()
    while thread.is_alive():
        if time.monotonic() > deadline():
            raise TimedOut
        alive()
        thread.join(_CHECK_SECONDS)
    if errors:
        raise errors[0]
    return results[0]


class Watchdog:
    """Aborts the work in its `with` block after `seconds` without progress, and then raises TimedOut.

    The work stays in the caller's thread, so it cannot write outputs later, and a short call costs nothing.
    """

    def __init__(self, seconds: float, alive: Callable[[], None], abort: Callable[[], None]) -> None:
        self._seconds = seconds
        self._alive = alive
        self._abort = abort
        self._deadline: float | None = None
        self._has_aborted = False
        Thread(target=self._watch, daemon=True).start()

    def __enter__(self) -> None:
        self._has_aborted = False
        self.progress()

    def __exit__(self, failure: object, *_: object) -> None:
        self._deadline = None
        if failure and self._has_aborted:
            raise TimedOut from None

    def progress(self) -> None:
        self._deadline = time.monotonic() + self._seconds
        self._alive()

    def _watch(self) -> None:
        while True:
            time.sleep(_CHECK_SECONDS)
            if (deadline := self._deadline) is None:
                continue
            if time.monotonic() < deadline:
                self._alive()
            else:  # No sign of life is given, so the supervisor steps in if aborting does not help.
                self._has_aborted = True
                self._abort()
