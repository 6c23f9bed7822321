"""Reads the problems that an element has reported, or that its kind recognises in an error."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from dcnios.deploy.live import LiveGroup, Queue
from dcnios.flow.health import EXPIRY_SECONDS
from dcnios.kinds import all_kinds
from dcnios.nifi.api import Nifi
from dcnios.nifi.errors import NifiError, NotFound
from dcnios.sidecar.health import Problem

HIDDEN = Problem("health unknown", "It has a health report. Reading it takes NiFi's 'view the data' policy.")

_READINGS = 3


def reported_problems(nifi: Nifi, groups: Sequence[LiveGroup]) -> list[Problem]:
    """Return the problems in the newest reports of an element's groups."""
    standing = [queue for group in groups for queue in group.reports if queue.is_standing]
    of_steps = ([queue for queue in group.reports if not queue.is_standing] for group in groups)
    try:
        return [problem for queues in (standing, *of_steps) for problem in _newest_report(nifi, queues)]
    except NifiError as error:
        if error.status != 403:
            raise
        return [HIDDEN]


def _newest_report(nifi: Nifi, queues: Sequence[Queue]) -> list[Problem]:
    if not any(queue.status["bytesQueued"] for queue in queues):
        return []
    # In this order, a report that moves on meanwhile is still seen.
    in_order = [queue for name in EXPIRY_SECONDS for queue in queues if queue.name == name]
    for _ in range(_READINGS):
        with suppress(NotFound):
            listed = [(queue.id, summary) for queue in in_order for summary in nifi.list_queue(queue.id)]
            if not listed:
                return []
            content = b"".join(nifi.content(*max(listed, key=lambda pair: pair[1]["filename"])))
            return [Problem(*fields) for fields in json.loads(content or "[]")]
    return [Problem("health unknown", "Its health report changed while it was read. Ask again.")]


def likely_causes(group: LiveGroup, errors: Iterable[str]) -> Iterator[Problem]:
    """Yield what the group's kind makes of the texts of its errors."""
    for error in errors:
        for kind in all_kinds():
            is_own = (kind.role, kind.name) == (group.mark.role, group.mark.kind)
            if is_own and (cause := kind.likely_cause(error)):
                yield Problem(cause[0], cause[1])
