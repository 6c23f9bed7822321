"""This module adds the way by which a command asks a file source for filed files, and gets its answer."""

from dcnios.flow import health
from dcnios.flow.components import Edge
from dcnios.flow.group import StepGroup, router_of
from dcnios.flow.notices import IS_NOTICE
from dcnios.sidecar.host.messages import REPLAY_ANSWER

REPLAY = "Replay"


def add_requests(group: StepGroup) -> None:
    """Call this just before the source's job is added."""
    group.add_beside("sources/file-replay")


def add_answers(group: StepGroup, job: str) -> None:
    """An answer is a notice that waits beside the health reports, until it is read or expires."""
    edge = Edge(router_of(job), ["answer"], f"Health of {job}", queue=0, name=health.ANSWERS)
    group.add_route(edge, f"{IS_NOTICE}:and(${{{REPLAY_ANSWER}:notNull()}})")
