"""This module builds the group of a source that keeps a position.

The position is in the state of one processor. ExecuteScript commits it to the cluster's state, in the same
session as the messages. Without that bundle, UpdateAttribute keeps it, and a gate admits a poll only when the
one before has stored its position. That state is a single node's, so a cluster needs ExecuteScript.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from dcnios.flow import bundler
from dcnios.flow.components import Edge
from dcnios.flow.group import POLLS, StepGroup
from dcnios.flow.notices import add_notices
from dcnios.flow.schedule import POLL
from dcnios.flow.target import Json
from dcnios.flow.text import Secret, short_hash
from dcnios.sidecar.host.position import ATTRIBUTE, PLACE, SETTING

POLL_AGAIN, SET_POSITION = "Poll again", "Set position"
NEXT_POLL = "next poll"
"""In this queue, a poll that the job has asked for waits until it is due."""

_KEEPER, _ROUTER = "Keep position", "Sort results of polls"
_IN_BRIDGE = "DCNIOS_POSITION"
_FOLDER = "data/dcnios-positions"


class Place(NamedTuple):
    """This says what a source reads. A position fits only the place in which it was reached."""

    text: str
    asks: bool = True
    """After a change, the source waits for the user. If this is false, it starts from the beginning."""


class PositionedGroup(StepGroup):
    def add_positioned_poll(
        self,
        name: str,
        job: bundler.JobName,
        settings: Mapping[str, Any],
        secrets: Mapping[str, Secret] | None = None,
        place: Place | None = None,
        generated: Mapping[str, str] | None = None,
    ) -> None:
        """Add the timer and a job that is wrapped by `with_position`.

        A poll that fails has moved nothing, so it is reported and not parked.
        """
        target, around = self.target, self.surroundings
        is_gated = not (target.has("ExecuteScript") or target.is_cluster) and target.has("UpdateAttribute")
        options = {
            "name": around.element,
            "in_attribute": is_gated,
            "folder": f"{_FOLDER}/{short_hash(f'{target.deployment} {around.element}')}",
            "attempts": around.attempts,
            PLACE: place and short_hash(target.fingerprint(place.text)),  # It may hold a secret.
            "asks": bool(place and place.asks),
        }
        environment: dict[str, str | Secret] = {
            **bundler.environment(job, {**settings, SETTING: options}, generated or {}),
            **bundler.secret_environment(secrets or {}),
            **({"DCNIOS_SINGLY": "true"} if is_gated else {_IN_BRIDGE: "cluster state"}),
        }
        self.add("parts/poll")
        if is_gated:
            self.add("position/keep")
            self.nodes[_KEEPER].properties["Store State"] = "Store state locally"
            self._route(Edge(_KEEPER, ["set state fail"]), "hold", {})  # It has this only with a state.
        self._add_host("hosts/command" if is_gated else "hosts/script", name, environment)
        self.add("position/results", keeper=_KEEPER if is_gated else "end")
        if is_gated:
            self.depths |= dict.fromkeys(self.nodes.keys() - {POLL}, 1)
        self.add_aside("position/requests", job=next(e.target for e in self.edges if e.name == POLLS))
        add_notices(self, name, _ROUTER, "dcnios.output:in('out', 'position', 'again', 'close'):not()")
        self.add("parts/stamp")
        if is_gated:
            self.nodes["Stamp input"].properties["Delete Attributes Expression"] = ATTRIBUTE


def is_keeper(processor: Json) -> bool:
    """Return whether a processor's state holds its source's position."""
    return _IN_BRIDGE in processor["properties"] or (
        processor["name"] == _KEEPER and ATTRIBUTE in processor["properties"]
    )
