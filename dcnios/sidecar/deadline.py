"""A dead man's switch: the kernel ends this process unless it keeps showing signs of life."""

from __future__ import annotations

import signal
import struct
import sys
import time

if sys.platform == "linux":
    import ctypes

    class Deadline:
        """A timer that sends SIGKILL, which also ends a process that is frozen. A fork needs its own."""

        def __init__(self) -> None:
            self._rt = ctypes.CDLL(None)
            if not hasattr(self._rt, "timer_create"):  # glibc before 2.34
                self._rt = ctypes.CDLL("librt.so.1")
            self._timer = ctypes.c_void_p()
            sigevent = struct.pack("Pii", 0, signal.SIGKILL, 0).ljust(64, b"\0")
            if self._rt.timer_create(time.CLOCK_MONOTONIC, sigevent, ctypes.byref(self._timer)):
                raise OSError("cannot create a timer")

        def move(self, seconds: int) -> None:
            self._rt.timer_settime(self._timer, 0, struct.pack("4l", 0, 0, seconds, 0), None)

else:

    class Deadline:
        def move(self, seconds: int) -> None:
            signal.alarm(seconds)
