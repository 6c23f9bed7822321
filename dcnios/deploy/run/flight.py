"""Whether anything is in flight.

A message counts as queued until its processor has committed, so one in a long task, a Merge or a retry is in
a queue. But NiFi reads its queues one after another, and can miss a message that moves meanwhile. Each move
shows in the queues' figures before it is made. So a message that is missed twice running has changed them
by the third look.
"""

from collections.abc import Iterable

from dcnios.deploy.live import Live, LiveGroup, Queue

_LOOKS = 3


def on_the_way(live: Live, queues: Iterable[Queue]) -> list[Queue]:
    """Those whose messages go on by themselves."""
    return [q for q in queues if q.count and not q.is_parking and not _leads_nowhere(live, q)]


def is_at_work(group: LiveGroup) -> bool:
    """MergeContent runs even when it has nothing."""
    return any(each.threads and each.type != "MergeContent" for each in group.processors)


def all_queues(live: Live) -> list[Queue]:
    return [queue for group in live.groups.values() for queue in live.queues_of(group)]


def _leads_nowhere(live: Live, queue: Queue) -> bool:
    end = queue.definition["destination"]["id"]
    return any(each.is_idle and each.identifier == end for each in live.components)


class Stillness:
    def __init__(self) -> None:
        self.looks = 0
        """How many in a row have found nothing in flight, and the same figures."""
        self._figures: object = None

    @property
    def is_certain(self) -> bool:
        return self.looks >= _LOOKS

    def see(self, live: Live) -> None:
        queues = all_queues(live)
        figures = [queue.entered for queue in queues]
        if any(map(is_at_work, live.groups.values())) or on_the_way(live, queues):
            self.looks = 0
        else:
            self.looks = self.looks + 1 if figures == self._figures else 1
        self._figures = figures
