"""A copy of the groups that a change brings, so that NiFi can refuse them before any message is discarded.

It is connected to nothing, and never started.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from dcnios.deploy import removal, runstate
from dcnios.deploy.live import Live, Watch
from dcnios.deploy.parts import TRIAL
from dcnios.flow.components import point
from dcnios.flow.definition import Definition
from dcnios.nifi.api import Nifi

_NAME = "Trial"
_CORNER = (-656, 240)
"""Below the history."""


@contextmanager
def trial_of(nifi: Nifi, workflow_id: str, wanted: Definition, names: Sequence[str]) -> Iterator[Watch]:
    """After a fault it stays, for `remove_trials`."""
    groups = {name: wanted.groups[name] for name in names}
    copy = replace(wanted, title=_NAME, description=TRIAL, groups=groups, links=[])
    watch = Watch(nifi, nifi.upload(workflow_id, _NAME, point(_CORNER), copy.snapshot()))
    yield watch
    _remove(watch)


def remove_trials(nifi: Nifi, live: Live) -> None:
    """Those that an interrupted change has left."""
    for group_id in live.trials:
        _remove(Watch(nifi, group_id))


def _remove(watch: Watch) -> None:
    runstate.stop(watch, watch.latest.components)
    removal.remove(watch)
