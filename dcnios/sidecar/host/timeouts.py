"""Runs a call that may hang, such as a request to a server.

The supervisor ends a worker that gives no sign of life. So the call runs in a thread, while the worker
keeps giving signs and watches the time.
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
    work: Callable[[], Result],
    alive: Callable[[], None],
    deadline: Callable[[], float] = lambda: math.inf,
    abort: Callable[[], None] | None = None,
) -> Result:
    """Return the result of `work`, or raise its error.

    `deadline` returns a time of `time.monotonic`, which may move on as the work makes progress. After that
    time, TimedOut is raised and the thread is left behind. Work that writes outputs must not be left behind,
    so it needs an `abort` that makes it fail. TimedOut is then raised only when the thread has ended.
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
            # No sign of life is given here, so the supervisor steps in if aborting does not help.
            while abort and thread.is_alive():
                abort()
                thread.join(_CHECK_SECONDS)
            raise TimedOut
        alive()
        thread.join(_CHECK_SECONDS)
    if errors:
        raise errors[0]
    return results[0]
