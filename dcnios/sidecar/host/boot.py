"""Says when the host started. A power cut may have cost NiFi what it had committed just before."""

import time


def last_boot() -> float:
    return time.time() - time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))
