"""Builds the two usual shapes of a step that runs in the sidecar: a source that polls, and a delivery."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from dcnios.flow.bundler import JobName
from dcnios.flow.group import StepGroup
from dcnios.flow.text import Secret

POLL = "Poll"
"""This processor wakes a source. List it under `components`, so that users can schedule it."""


def add_poll(
    group: StepGroup,
    name: str,
    job: JobName,
    settings: Mapping[str, Any],
    secrets: Mapping[str, Secret] | None = None,
) -> None:
    """Call a job every second with an empty message. Each of its outputs is a new input of the workflow."""
    # A message that a source has taken must not be given up while the source's server is down.
    group.surroundings = replace(group.surroundings, attempts=None)
    group.add("parts/poll")
    group.sidecar(name, job, settings, secrets=secrets)
    group.add("parts/stamp")


def add_delivery(
    group: StepGroup,
    name: str,
    job: JobName,
    settings: Mapping[str, Any],
    secrets: Mapping[str, Secret] | None = None,
    singly: bool = False,
) -> None:
    """Call a job with each message. With `singly`, NiFi commits each one by itself."""
    own = {**settings, "pass_on": group.surroundings.passes_on}
    group.sidecar(name, job, own, secrets=secrets, singly=singly)
