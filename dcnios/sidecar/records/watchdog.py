"""Stops a pattern that backtracks without end. Python's `re` lets a signal's handler interrupt it."""

from __future__ import annotations

import signal
import sys
import threading

from dcnios.sidecar.records.window import Window


class Stalled(BaseException):
    """The watchdog interrupts the reader with this, and then turns it into an error at the position."""


def _can_watch() -> bool:
    # Windows has no timer for processor time, and only the main thread gets signals.
    return sys.platform != "win32" and threading.current_thread() is threading.main_thread()


class Watchdog:
    """Raises an input error once the window has stood still for `seconds` of processor time."""

    def __init__(self, window: Window, seconds: float) -> None:
        self._window = window
        self._seconds = seconds
        self._offset = -1

    def __enter__(self) -> None:
        if _can_watch():
            self._outer_handler = signal.signal(signal.SIGVTALRM, self._check)
            self._outer_timer = signal.setitimer(signal.ITIMER_VIRTUAL, self._seconds, self._seconds)

    def __exit__(self, kind: object, *_: object) -> None:
        if _can_watch():
            signal.setitimer(signal.ITIMER_VIRTUAL, *self._outer_timer)
            signal.signal(signal.SIGVTALRM, self._outer_handler)
        if kind is Stalled:
            message = (
                f"expected a record that can be read in {self._seconds:g} seconds, found a slower one. "
                "A pattern probably backtracks: look for a repeat within a repeat, as in (a+)+."
            )
            raise self._window.error(self._window.position, "", message) from None

    def _check(self, *_: object) -> None:
        before, self._offset = self._offset, self._window.dropped + self._window.position
        if before == self._offset:
            raise Stalled
