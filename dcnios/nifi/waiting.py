"""NiFi does much of its work after it has answered."""

import time
from collections.abc import Iterator


def polls(seconds: float) -> Iterator[float]:
    """Yields the time spent so far, quickly at first, until `seconds` have passed."""
    start, pause = time.monotonic(), 0.02
    while (spent := time.monotonic() - start) < seconds:
        yield spent
        time.sleep(pause)
        pause = min(pause * 1.4, 0.5)
    yield spent
