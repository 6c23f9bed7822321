"""The connections between a workflow's steps."""

from typing import NamedTuple

from dcnios.flow.boundaries import FAILURES, is_port
from dcnios.flow.group import ERROR
from dcnios.flow.marks import StepMark
from dcnios.flow.outline import connection_label

ERROR_ROUTE = "Error route"
ROUTE_KINDS = ("Route", ERROR_ROUTE)


class Link(NamedTuple):
    source: str
    source_port: str
    target: str
    target_port: str

    def __str__(self) -> str:
        return connection_label(self.source, self.target, self.source_port == ERROR)


def carries_failures(link: Link, source: StepMark) -> bool:
    from_call = is_port(source) and link.source.endswith(f"/{FAILURES}")
    return link.source_port == ERROR or source.kind == ERROR_ROUTE or from_call
