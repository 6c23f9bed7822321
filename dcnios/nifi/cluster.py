"""Whether a NiFi is a cluster, and whether all of its nodes take part.

NiFi answers for the connected nodes alone, and takes changes without the others. It says neither.
"""

from dataclasses import dataclass

from dcnios.nifi.client import Client, Json
from dcnios.nifi.errors import NifiError, NodeMissing

REMEDY = "Bring it back, or remove it from the cluster in NiFi's UI."


@dataclass(frozen=True)
class Cluster:
    nodes: int = 0
    """0 for a NiFi that is no cluster."""
    missing: tuple[str, ...] = ()
    """A phrase for each node that is not connected."""

    @property
    def absence(self) -> str:
        """A sentence, unless all are there."""
        return f"The cluster is not whole: {'; '.join(self.missing)}." if self.missing else ""

    def require_whole(self) -> None:
        if self.missing:
            raise NodeMissing(
                f"{self.absence} Nothing is changed without a node, which may hold messages. {REMEDY}"
            )


def read_cluster(client: Client) -> Cluster:
    summary = client.get("/flow/cluster/summary")["clusterSummary"]
    if not summary.get("clustered"):
        return Cluster()
    if not summary.get("connectedToCluster"):
        raise NodeMissing(
            f"The node at {client.access.url} is not connected to its cluster. Use one that is."
        )
    total = summary["totalNodeCount"]
    absent = total - summary["connectedNodeCount"]
    return Cluster(total, _missing(client, absent) if absent else ())


def connected_nodes(client: Client) -> list[str]:
    """Their addresses, as bulletins give them."""
    return sorted(each["address"] for each in client.get("/flow/cluster/search-results", q="")["nodeResults"])


def address_of(node: Json) -> str:
    return f"{node['address']}:{node['apiPort']}"


def _missing(client: Client, absent: int) -> tuple[str, ...]:
    try:
        nodes = client.get("/controller/cluster")["cluster"]["nodes"]
    except NifiError as error:
        if error.status != 403:
            raise
        return (f"a node other than {', '.join(connected_nodes(client))} is not connected",) * absent
    away = (node for node in nodes if node["status"] != "CONNECTED")
    return tuple(sorted(f"node {address_of(node)} is {node['status'].lower()}" for node in away))
