"""Takes the waiting files of a source, one poll at a time, so that no idle poll looks like a message."""

import time

from dcnios.deploy.live import Live, LiveGroup, Traffic
from dcnios.deploy.run.flight import on_the_way
from dcnios.deploy.triggers import run_once
from dcnios.flow.counting import TO_COUNT
from dcnios.flow.triggers import POLL
from dcnios.nifi.api import Nifi

_PAUSE_SECONDS = 2


class Polling:
    """Polls until the files that were there at the start have had time to settle, and a poll finds none."""

    def __init__(self, nifi: Nifi, group: LiveGroup, stable_seconds: float, began: float | None) -> None:
        """Without `began`, the wait starts when the first poll has seen the files."""
        self.name = group.name
        self._stable_seconds = stable_seconds
        self._settled_at = float("inf") if began is None else began + stable_seconds
        self._pause = max(_PAUSE_SECONDS, stable_seconds / 10)
        self._nifi = nifi
        self._poll = next(each for each in group.components if each.name == POLL)
        self._taken = _taken(group)
        self._polled_at = float("-inf")
        self._found_more = False
        self._has_failed = False
        self.is_busy = True

    @property
    def is_done(self) -> bool:
        return self._has_failed or (self._polled_at >= self._settled_at and not self._found_more)

    def give_up(self) -> None:
        self._has_failed = True

    def advance(self, live: Live) -> bool:
        """Returns whether it has polled."""
        group, now = live.groups[self.name], time.monotonic()
        self._found_more |= _taken(group) != self._taken
        self._taken = _taken(group)
        at_work = on_the_way(live, group.queues)
        if not at_work and now >= self._polled_at + _PAUSE_SECONDS > float("-inf"):
            self._settled_at = min(self._settled_at, now + self._stable_seconds)
        is_due = self._found_more or now >= min(self._settled_at, self._polled_at + self._pause)
        self.is_busy = bool(at_work) or not self.is_done
        if self.is_done or not is_due or at_work:
            return False
        self._polled_at, self._found_more = now, False
        run_once(self._nifi, self._poll)
        return True


def _taken(group: LiveGroup) -> list[Traffic]:
    return [queue.entered for queue in group.queues if queue.name == TO_COUNT]
