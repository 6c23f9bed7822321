import threading
import time

import pytest

from dcnios.sidecar.host import timeouts


def nothing():
    pass


def test_signs_of_life_are_given_until_the_result_comes():
    signs = threading.Semaphore(0)
    assert timeouts.call(lambda: [signs.acquire(timeout=30) for _ in range(2)], signs.release) == [True, True]


def test_an_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        timeouts.call(lambda: 1 / 0, nothing)


def test_a_call_that_hangs_is_left_behind():
    released = threading.Event()
    with pytest.raises(timeouts.TimedOut):
        timeouts.call(released.wait, nothing, lambda: 0)
    released.set()


def test_the_deadline_is_read_anew():
    deadlines = iter([time.monotonic() + 3600, 0])
    released = threading.Event()
    with pytest.raises(timeouts.TimedOut):
        timeouts.call(lambda: released.wait(30), nothing, deadlines.__next__)
    released.set()


def test_a_watchdog_aborts_until_the_work_ends():
    aborts = threading.Semaphore(0)
    watchdog = timeouts.Watchdog(0, nothing, aborts.release)
    with pytest.raises(timeouts.TimedOut), watchdog:
        # The first abort does not help, as when the socket is not open yet.
        if all(aborts.acquire(timeout=30) for _ in range(2)):
            raise OSError


def test_a_watchdog_gives_signs_of_life_and_lets_other_errors_through():
    signs = threading.Semaphore(0)
    with pytest.raises(ZeroDivisionError), timeouts.Watchdog(3600, signs.release, nothing):
        assert all(signs.acquire(timeout=30) for _ in range(2))
        raise ZeroDivisionError
