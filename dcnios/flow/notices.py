"""This module routes a job's notices: its errors that belong to no message, and its health reports."""

from dcnios.flow import health
from dcnios.flow.components import Edge
from dcnios.flow.graph import Graph
from dcnios.sidecar.host.health import ATTRIBUTE
from dcnios.sidecar.host.messages import REPLAY_ANSWER

IS_NOTICE = "dcnios.output:equals('notice')"


def add_notices(graph: Graph, job: str, router: str, is_notice: str = IS_NOTICE) -> None:
    """Give the job's router the routes for notices. NiFi would copy one that met more than one of them."""
    graph.add_aside("hosts/notices", name=job)
    is_error = f"{is_notice}:and(${{{ATTRIBUTE}:isNull()}}):and(${{{REPLAY_ANSWER}:isNull()}})"
    is_report = f"{is_notice}:and(${{{ATTRIBUTE}:notNull()}})"
    graph.add_route(Edge(router, ["notice"], f"Report for {job}"), is_error)
    graph.add_route(Edge(router, ["health"], f"Sample health of {job}", queue=0, name=health.NEW), is_report)
