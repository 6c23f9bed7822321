"""Takes a group out of NiFi, with whatever it holds."""

from dcnios.deploy import runstate
from dcnios.deploy.live import Live, Queue, Watch


def remove(watch: Watch) -> None:
    """For one that is at rest, and that the caller has just counted."""
    live = watch.latest
    # A funnel cannot be stopped, and may move a message into a queue that was just emptied.
    while queues := occupied(live):
        for queue in queues:
            watch.nifi.empty_queue(queue.id)
        live = watch.recount()
    if any(group.has_services for group in live.groups.values()):
        runstate.switch_services(watch.nifi, live.id, on=False)
    watch.nifi.remove(f"/process-groups/{live.id}")


def occupied(live: Live) -> list[Queue]:
    own = (queue for group in live.groups.values() for queue in (*live.queues_of(group), *group.reports))
    return [queue for queue in (*own, *(each.queue for each in live.foreign)) if queue.count]
