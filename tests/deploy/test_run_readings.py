"""What `run` makes of readings that a real NiFi does not give on demand."""

import random
from types import SimpleNamespace

from dcnios.deploy.state import Queue, Traffic
from dcnios.operate.run.progress import WINDOW_SECONDS, IdleDetector, Meter


def look(queued=0, entered=0, threads=0, name=""):
    queue = Queue("q", "q", name, queued, {"destination": {"id": "p"}}, Traffic(entered, 0))
    group = SimpleNamespace(processors=[SimpleNamespace(threads=threads, type="InvokeHTTP")])
    return SimpleNamespace(groups={"g": group}, components=[], queues_of=lambda _: [queue])


def certainties(*looks):
    detector = IdleDetector()
    return [detector.see(each) or detector.is_certain for each in looks]


def test_a_message_that_each_look_misses_is_still_in_flight():
    moving = [look(entered=number // 2) for number in range(6)]
    assert certainties(*moving, moving[-1]) == [False] * 6 + [True]


def test_only_a_parked_message_is_at_rest():
    assert certainties(*[look(queued=1, name="parked")] * 3)[-1]
    assert not any(certainties(*[look(queued=1, name="retrying")] * 4, *[look(threads=1)] * 4))


def test_a_total_outlasts_the_five_minutes_and_is_never_too_high():
    chance, meter = random.Random(1), Meter(0, 0)
    by_second = [0] * (4 * WINDOW_SECONDS)
    for quarter in range(1, 4 * len(by_second)):
        second = quarter // 4
        by_second[second] += chance.randrange(20)
        meter.read(sum(by_second[max(second - WINDOW_SECONDS, 0) : second + 1]), quarter / 4)
        assert meter.total <= sum(by_second)
    assert meter.total > 0.99 * sum(by_second)
