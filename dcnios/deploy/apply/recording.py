"""This module writes a workflow's history."""

import getpass
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import count

from dcnios.deploy.history import History
from dcnios.deploy.state import Live
from dcnios.errors import DcniosError
from dcnios.flow import components, marks
from dcnios.flow.definition import Definition, Group
from dcnios.flow.marks import DeploymentMark, HistoryMark
from dcnios.flow.outline import Outline
from dcnios.flow.stored import store
from dcnios.flow.target import Json
from dcnios.log import timed
from dcnios.nifi.api import Nifi

TIMESTAMP = "${build-timestamp}"

_NAME = "Deployments"
_DESCRIPTION = "What `dcnios-cli history` lists, and `activate` and `rollback` return to."
_CORNER = (-656, 0)
"""The history is placed beside the steps, whose first column is centred on 0."""
_ROW_HEIGHT = 200


@dataclass(frozen=True)
class HistoryUpdate:
    """This is what the history is to say once a change has been made."""

    new: DeploymentMark | None
    trail: list[str]


def new_deployment(
    nifi: Nifi, history: History, wanted: Definition, outline: Outline, tag: str | None
) -> DeploymentMark:
    now = datetime.now(UTC)
    stamp = now.strftime("%Y%m%d%H%M%S")
    name = (tag or TIMESTAMP).replace(TIMESTAMP, stamp)
    if name in history.by_tag and tag and TIMESTAMP not in tag:
        raise DcniosError(f"Another deployment has the tag '{name}'. Choose a new one, or add {TIMESTAMP}.")
    free = next(each for n in count(1) if (each := f"{name}-{n}" if n > 1 else name) not in history.by_tag)
    return DeploymentMark(
        number=max((each.mark.number for each in history.recorded), default=0) + 1,
        tag=free,
        time=now.strftime("%Y-%m-%dT%H:%M:%SZ"),
        user=user_of(nifi),
        digest=wanted.digest,
        secrets=sorted(wanted.secrets),
        stored=store(wanted, outline),
    )


def user_of(nifi: Nifi) -> str:
    """Return the name of NiFi's user, or that of the local user if NiFi has no logins."""
    user = nifi.client.get("/flow/current-user")
    return local_user() if user.get("anonymous") else str(user["identity"])


def local_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "unknown"


def as_deployed(live: Live, parameters: Sequence[str]) -> Definition:
    """Return what NiFi holds of a workflow without a history, so that a rollback can return to it."""

    def group(name: str) -> Group:
        found = live.groups[name]
        text = repr(found.contents)
        secrets = {each: "" for each in parameters if each in text}
        description = marks.description(found.contents["comments"])
        return Group(
            name, description, replace(found.mark, name=name), found.contents, secrets, frozenset(), False, {}
        )

    groups = {each.name: group(each.name) for own in live.elements.values() for each in own}
    return Definition(live.title, marks.description(live.comments), live.mark, groups, list(live.links))


@timed("Recording the deployment")
def write(nifi: Nifi, live: Live, record: HistoryUpdate, baseline: str) -> None:
    """Update the history, in an order that leaves it valid after each request."""
    history, mark = live.history, HistoryMark(record.trail, baseline)
    if history.id is None:
        group = _group(_NAME, marks.comment(_DESCRIPTION, mark), _CORNER)
        group["processGroups"] = [_deployment_group(record.new)] if record.new else []
        nifi.add_group(live.id, group)
        return
    if record.new:
        nifi.add_group(history.id, _deployment_group(record.new))
    if mark != history.mark:
        nifi.update(f"/process-groups/{history.id}", {"comments": marks.comment(_DESCRIPTION, mark)})
    for each in history.surplus(record.new, record.trail):
        nifi.remove(f"/process-groups/{each.id}")


def secrets_kept(history: History, record: HistoryUpdate) -> set[str]:
    """Return the secrets that the recorded deployments refer to after this update."""
    surplus = history.surplus(record.new, record.trail)
    kept = [each.mark for each in history.recorded if each not in surplus]
    return {name for mark in (*kept, record.new) if mark for name in mark.secrets}


def _deployment_group(mark: DeploymentMark) -> Json:
    comments = marks.comment(f"Recorded at {mark.time} by {mark.user}.", mark)
    return _group(mark.tag, comments, (0, mark.number * _ROW_HEIGHT))


def _group(name: str, comments: str, corner: tuple[int, int]) -> Json:
    group = components.empty_group(f"\0{name}", name)
    return {**group, "comments": comments, "position": components.point(corner)}
