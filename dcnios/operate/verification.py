"""This module has NiFi verify the processors that a kind has added for that purpose."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace

from dcnios.deploy.state import LiveGroup
from dcnios.flow.group import FAILED, RETRYING
from dcnios.flow.health import VERIFY
from dcnios.nifi.api import Nifi
from dcnios.nifi.client import NifiError, polls
from dcnios.operate.status import ElementStatus, WorkflowStatus, likely_causes
from dcnios.sidecar.host.health import HealthProblem

_LONGEST_SECONDS = 30
_REMEMBERED_SECONDS = 60


class Verifier:
    """A verifier remembers its findings for a while, so that `status --watch` does not keep logging in."""

    def __init__(self) -> None:
        self._found: dict[str, tuple[float, Mapping[str, list[HealthProblem]]]] = {}

    def verified(self, nifi: Nifi, status: WorkflowStatus) -> WorkflowStatus:
        """Return the status with the likely causes of the checks that fail."""
        if status.live.id not in self._found or self._found[status.live.id][0] < time.monotonic():
            found = _causes(nifi, status)
            self._found[status.live.id] = (time.monotonic() + _REMEMBERED_SECONDS, found)
        causes = self._found[status.live.id][1]
        elements = [
            replace(each, reported=list(dict.fromkeys([*each.reported, *causes.get(each.name, ())])))
            for each in status.elements
        ]
        return replace(status, elements=elements)


def _causes(nifi: Nifi, status: WorkflowStatus) -> dict[str, list[HealthProblem]]:
    with ExitStack() as requests:
        # All start at once, since each may wait out a timeout.
        started = {
            each.name: list(_start(nifi, each, status.live.elements[each.name], requests))
            for each in status.elements
        }
        return {
            name: [cause for group, path in checks for cause in likely_causes(group, _failures(nifi, path))]
            for name, checks in started.items()
        }


def _start(
    nifi: Nifi, element: ElementStatus, groups: Sequence[LiveGroup], requests: ExitStack
) -> Iterator[tuple[LiveGroup, str]]:
    """Start the checks of a running source, or of a step with messages, unless NiFi has named an error."""
    for group in groups if not element.bulletin else ():
        checks = [each for each in group.components if each.name.startswith(VERIFY)]
        # The message may move on meanwhile, and not every user may look into queues.
        with suppress(NifiError):
            if checks and group.running and (attributes := _attributes(nifi, group)) is not None:
                yield from ((group, _submit(nifi, each.id, attributes, requests)) for each in checks)


def _attributes(nifi: Nifi, group: LiveGroup) -> Mapping[str, str] | None:
    """Return those of a waiting message, a failed one if possible, or None if there is nothing to check."""
    waiting = [queue for queue in group.queues if queue.messages and not queue.is_parking]
    for queue in sorted(waiting, key=lambda queue: queue.name not in (RETRYING, FAILED))[:1]:
        for summary in nifi.list_queue(queue.id)[:1]:
            return nifi.attributes(queue.id, summary)
    return {} if waiting or group.mark.role == "Source" else None


def _submit(nifi: Nifi, processor: str, attributes: Mapping[str, str], requests: ExitStack) -> str:
    path = f"/processors/{processor}/config/verification-requests"
    wanted = {"componentId": processor, "properties": {}, "attributes": dict(attributes)}
    request = nifi.client.post(path, {"request": wanted})["request"]
    path = f"{path}/{request['requestId']}"
    requests.callback(_forget, nifi, path)
    return path


def _forget(nifi: Nifi, path: str) -> None:
    with suppress(NifiError):
        nifi.client.delete(path)


def _failures(nifi: Nifi, path: str) -> Iterator[str]:
    """Yield NiFi's explanation of each failure. A check that does not finish in time has found none."""
    for _ in polls(_LONGEST_SECONDS):
        request = nifi.client.get(path)["request"]
        if request["complete"]:
            results = request.get("results") or ()
            yield from (each["explanation"] for each in results if each["outcome"] == "FAILED")
            return
