"""Numbered messages that flow through a workflow while a fault strikes, and what came of them."""

import threading
import time
from contextlib import contextmanager

from tests.support.project import until
from tests.trials.bench import PATIENCE_SECONDS, visible
from tests.trials.targets import line, numbers

FEWEST = 1000
FILES = 100
STALL_SECONDS = 180


class Stream:
    """Files of numbered lines, which the alterations split into messages. Each target gets all of them."""

    def __init__(self, bench, targets, alterations):
        self._bench, self._project, self._targets = bench, bench.project, targets
        self._sent = 0
        self._is_over = threading.Event()
        self.deploy(alterations)

    def deploy(self, alterations):
        destinations = {}
        for target in self._targets:
            destinations.setdefault(target.kind, []).append(target.keys)
        self._project.deploy({"File": [self._project.file_source(alterations=alterations)]}, destinations)
        self._watch = self._bench.watch()

    @contextmanager
    def midway(self):
        """The body is the fault. It begins once a fifth has arrived, and while NiFi holds more."""
        feeder = threading.Thread(target=self._feed)
        feeder.start()
        try:
            until(lambda: self._delivered() >= self._bench.messages // 5, PATIENCE_SECONDS)
            queued = until(self._queued)
            before = [target.delivered() for target in self._targets]
            yield
        finally:
            self._is_over.set()
            feeder.join()
        self._settle()
        faults = [
            self._judge(target, f"struck at {delivered:,} with {queued:,} queued")
            for target, delivered in zip(self._targets, before, strict=True)
        ]
        assert not any(faults), faults

    def _delivered(self):
        return min(target.delivered() for target in self._targets)

    def _queued(self):
        live = self._watch.look()
        queues = (queue for group in live.groups.values() for queue in live.queues_of(group))
        return sum(queue.messages for queue in queues if not queue.is_parking)

    def _feed(self):
        """Stays a quarter ahead of the deliveries, and keeps the last tenth until the fault is over."""
        total = self._bench.messages
        for file in range(1, FILES + 1):
            while not self._is_over.wait(0.1):
                if file <= FILES * 0.9 and self._sent - self._delivered() < total // 4:
                    break
                time.sleep(0.4)
            own = range(self._sent, total * file // FILES)
            self._project.put(f"{file:03}", b"".join(map(line, own)))
            self._sent = own.stop

    def _settle(self):
        """Until every file is archived and NiFi is empty, or nothing moves any more."""
        done = self._project.folder / "inbox" / "done"
        latest, moved_at = None, time.monotonic()
        while time.monotonic() - moved_at < STALL_SECONDS:
            now = (len(visible(done)), self._queued(), [target.delivered() for target in self._targets])
            # NiFi counts its queues one after another, so a single look may miss a moving message.
            if now == latest and now[:2] == (FILES, 0):
                return
            if now != latest:
                latest, moved_at = now, time.monotonic()
            time.sleep(2)

    def _judge(self, target, strike):
        """Prints the row, and returns what is wrong with it."""
        parked = set()
        for failure in self._project.json("failures", "list"):
            if failure["element"] in ("inbox", target.name):
                shown = self._project.cli("failures", "show", failure["id"], "--content").stdout
                parked.update(numbers(shown.encode()))
        sent, delivered = set(range(self._sent)), target.arrivals.keys()
        lost = sent - delivered - parked
        self._bench.note(
            f"sent {len(sent):,}",
            f"delivered {len(delivered):,}",
            f"parked {len(parked):,}",
            f"duplicated {target.arrivals.total() - len(delivered):,}",
            f"lost {len(lost):,}",
            strike,
        )
        self._bench.print_row(target.name)
        wrong = {"lost": sorted(lost), "never sent": sorted(delivered - sent), "drafts": target.drafts()}
        return {name: found[:20] for name, found in wrong.items() if found}
