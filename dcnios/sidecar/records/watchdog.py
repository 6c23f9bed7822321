"""Stops a pattern that backtracks without end. Python's `re` lets a signal's handler interrupt it."""

from __future__ import annotations

import signal
import sys
import threading

from dcnios.sidecar.records.window import Window

if sys.platform == "win32":

    class Watchdog:
        """Windows has no timer for processor time, so nothing is watched there."""

        def __init__(self, window: Window, seconds: float) -> None:
            pass

        def __enter__(self) -> None:
            pass

        def __exit__(self, *_: object) -> None:
            pass

    def postpone() -> None:
        pass

else:

    def postpone() -> None:
        """Starts the wait afresh, for a source of input that is making progress while the reader waits."""
        if threading.current_thread() is threading.main_thread():
            _, seconds = signal.getitimer(signal.ITIMER_VIRTUAL)
            signal.setitimer(signal.ITIMER_VIRTUAL, seconds, seconds)

    class Watchdog:
        """Raises an input error once the window has stood still for `seconds` of processor time."""

        def __init__(self, window: Window, seconds: float) -> None:
            self._window = window
            self._seconds = seconds
            self._offset = -1
            self._is_watching = False

        def __enter__(self) -> None:
            try:
                self._outer_handler = signal.signal(signal.SIGVTALRM, self._check)
            except ValueError:
                # Only the main thread gets signals.
                return
            self._is_watching = True
            self._outer_timer = signal.setitimer(signal.ITIMER_VIRTUAL, self._seconds, self._seconds)

        def __exit__(self, *_: object) -> None:
            if self._is_watching:
                signal.setitimer(signal.ITIMER_VIRTUAL, *self._outer_timer)
                signal.signal(signal.SIGVTALRM, self._outer_handler)

        def _check(self, *_: object) -> None:
            window = self._window
            before, self._offset = self._offset, window.dropped + window.position
            if before == self._offset:
                message = (
                    f"expected a record that can be read in {self._seconds:g} seconds, found a slower one. "
                    "A pattern probably backtracks: look for a repeat within a repeat, as in (a+)+."
                )
                raise window.error(window.position, "", message)
