"""Counting and listing messages that lie on several nodes."""

import pytest

from dcnios.deploy.state import Watch
from dcnios.nifi.api import snapshots
from dcnios.operate.failures import passable
from tests.monitoring.test_health import Canned


@pytest.mark.parametrize("parked", [[250], [190, 120], [0, 101], [3, 400, 49, 50], [99, 99, 99]])
def test_paging_sets_aside_only_what_it_has_seen_and_sees_all(parked):
    seen, aside = {}, 0
    while len(seen) < sum(parked):
        turns = sorted(
            (n - aside + 1, node, n) for node, held in enumerate(parked) for n in range(aside, held)
        )
        page = [{"position": at, "clusterNodeId": node, "uuid": (node, n)} for at, node, n in turns[:100]]
        assert {each["uuid"] for each in page} - seen.keys()
        seen |= {each["uuid"]: each["clusterNodeId"] for each in page}
        aside, in_all = passable(page, seen)
        passed = {(node, n) for node, held in enumerate(parked) for n in range(min(aside, held))}
        assert passed <= seen.keys() and len(passed) == in_all


@pytest.mark.parametrize("readings", [[0, 1], [1, 0]])
def test_a_message_between_two_nodes_is_counted(readings, tmp_path, monkeypatch):
    class Travelling(Canned):
        def status(self, group_id):
            status, reading = super().status(group_id), next(counts)
            for group in snapshots(status, "processGroup"):
                for each in snapshots(group, "connection"):
                    each["flowFilesQueued"] = reading if each["id"] == balanced["identifier"] else 0
            return status

    monkeypatch.chdir(tmp_path)
    nifi, counts = Travelling(web={"components": [{"name": "InvokeHTTP", "node": "PRIMARY"}]}), iter(readings)
    queues = (each for group in nifi.contents["processGroups"] for each in group["connections"])
    balanced = next(each for each in queues if each["loadBalanceStrategy"] == "SINGLE_NODE")
    assert sum(queue.count for queue in Watch(nifi, "1").recount().groups["web"].queues) == 1
