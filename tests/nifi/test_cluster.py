"""What a cluster answers at moments that a real one does not hold still for. tests/cluster has a real one."""

import json

import pytest

from dcnios.nifi.api import Nifi
from dcnios.nifi.client import Access, Client, NodeMissing


def answer(**body):
    return 200, {}, json.dumps(body).encode()


def summary(connected):
    counts = {"totalNodeCount": 2, "connectedNodeCount": connected}
    return answer(clusterSummary={"clustered": True, "connectedToCluster": connected > 0, **counts})


def nifi(server, *scripted):
    server.scripted = list(scripted)
    return Nifi(Client(Access(server.url), lambda seconds: None))


def test_a_change_waits_for_a_node_that_is_joining(server):
    joining = (409, {}, b"Node 127.0.0.1:8081 is currently connecting")
    assert nifi(server, 503, joining, answer(id="a")).client.post("/a") == {"id": "a"}


def test_a_missing_node_is_named(server):
    states = {1: "CONNECTED", 2: "OFFLOADED"}
    nodes = [{"address": "127.0.0.1", "apiPort": port, "status": state} for port, state in states.items()]
    with pytest.raises(NodeMissing, match=r"not whole: node 127.0.0.1:2 is offloaded\. Nothing"):
        nifi(server, summary(1), answer(cluster={"nodes": nodes})).cluster().require_whole()


def test_a_user_who_may_not_see_the_controller_learns_which_nodes_are_there(server):
    found = nifi(server, summary(1), 403, answer(nodeResults=[{"address": "127.0.0.1:1"}])).cluster()
    assert found.missing == ("a node other than 127.0.0.1:1 is not connected",)


def test_a_node_that_is_cut_off_is_not_taken_for_the_cluster(server):
    with pytest.raises(NodeMissing, match="is not connected to its cluster"):
        nifi(server, summary(0)).cluster()
