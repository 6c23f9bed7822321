"""How each element of a deployment is doing."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from dcnios.deploy.live import Live, LiveGroup, Watch
from dcnios.flow.filtering import COUNTER, COUNTING
from dcnios.flow.group import PARKED, RETRYING
from dcnios.nifi.api import Nifi
from dcnios.nifi.client import Json
from dcnios.nifi.errors import NifiError


@dataclass(frozen=True)
class ElementStatus:
    name: str
    role: str
    kind: str
    state: str
    """running, stopped, partly running, or invalid."""
    recent: int
    """Messages that a source gave, or a destination was given, in the last five minutes."""
    queued: int
    retrying: int
    parked: int
    filtered: int | None
    """What it left out on purpose since NiFi started. None if this user may not read counters."""
    error: str | None


def element_statuses(watch: Watch) -> list[ElementStatus]:
    live, bulletins = watch.look(), watch.nifi.bulletins()
    filtered = _filtered(watch.nifi, live)
    return [
        _element(watch.nifi, live, name, groups, bulletins, filtered.get(name, 0))
        for name, groups in live.elements.items()
    ]


def ui_link(nifi: Nifi, group: str) -> str:
    place = f"?processGroupId={group}" if nifi.version() < (2,) else f"#/process-groups/{group}"
    return f"{nifi.client.access.url}/nifi/{place}"


def _element(
    nifi: Nifi, live: Live, name: str, groups: list[LiveGroup], bulletins: list[Json], filtered: int | None
) -> ElementStatus:
    own = next((group for group in groups if group.name == name), groups[0])
    queues = [queue for group in groups for queue in live.queues_of(group)]
    # On its way through a source, a poll looks like a message.
    queues = [queue for queue in queues if queue not in own.inner_queues or own.mark.role != "Source"]
    retrying = sum(queue.count for queue in queues if queue.name == RETRYING)
    parked = sum(group.parked for group in groups)
    is_source = own.mark.role == "Source"
    return ElementStatus(
        name=name,
        role=own.mark.role.lower(),
        kind=own.mark.kind,
        state=_state(groups),
        recent=groups[-1].status["flowFilesOut"] if is_source else groups[0].status["flowFilesIn"],
        queued=sum(queue.messages for queue in queues) - retrying - parked,
        retrying=retrying,
        parked=parked,
        filtered=filtered,
        error=_waiting_reason(nifi, groups) or _latest_bulletin(groups, bulletins),
    )


def _filtered(nifi: Nifi, live: Live) -> dict[str, int | None]:
    """For the elements that filter."""
    counting = {
        f"{COUNTING} ({processor.id})": group.mark.element
        for group in live.groups.values()
        for processor in group.processors
        if processor.name == COUNTING
    }
    if not counting:
        return {}
    try:
        counters = nifi.client.get("/counters")["counters"]["aggregateSnapshot"].get("counters") or []
    except NifiError:
        return dict.fromkeys(counting.values())
    totals: Counter[str] = Counter()
    for counter in counters:
        if counter["name"] == COUNTER and counter["context"] in counting:
            totals[counting[counter["context"]]] += counter["valueCount"]
    return {**totals}


def _state(groups: Sequence[LiveGroup]) -> str:
    states = {each.state for group in groups for each in group.components if not each.is_idle}
    if "Invalid" in states:
        return "invalid"
    return "stopped" if "Running" not in states else "running" if len(states) == 1 else "partly running"


def _waiting_reason(nifi: Nifi, groups: Sequence[LiveGroup]) -> str | None:
    for name in (RETRYING, PARKED):
        for queue in (q for group in groups for q in group.queues if q.name == name and q.count):
            # The message may move on meanwhile, and not every user may look into queues.
            with suppress(NifiError):
                for summary in nifi.list_queue(queue.id)[-1:]:
                    return nifi.attributes(queue.id, summary).get("error", "").strip().partition("\n")[0]
    return None


def _latest_bulletin(groups: Sequence[LiveGroup], bulletins: list[Json]) -> str | None:
    ids = {each.group_id for group in groups for each in group.components}
    for bulletin in reversed(bulletins):
        if bulletin.get("groupId") in ids and bulletin["level"] == "ERROR":
            message = re.sub(r"^\w+\[id=[\w-]+\] ", "", bulletin["message"])
            return f"{bulletin['timestamp']}: {message.strip().splitlines()[0]}"
    return None
