"""Health and metrics, from figures that take a real NiFi five minutes, 10,000 messages or a cluster."""

import pytest
from prometheus_client.parser import text_string_to_metric_families

from dcnios.deploy.state import Watch
from dcnios.errors import DcniosError
from dcnios.flow.components import nested
from dcnios.nifi.api import Cluster, snapshots
from dcnios.nifi.client import NifiError
from dcnios.operate.metrics import exposition
from dcnios.operate.status import read_statuses
from tests.deploy.test_plans import SORTS, built, status_of
from tests.support.project import run_cli

TITLE = 'a "b" \\n\nc'


class Canned:
    """A workflow with these figures for the queue that leads to `web`."""

    def __init__(self, nodes=("",), web=None, uptime=301, stopped=(), **figures):
        elements = {
            "Source": {"File": [{"name": "inbox", "input": "/in"}]},
            "Destination": {"HTTP": [{"name": "web", "url": "http://a", **(web or {})}]},
            "connection": [{"from": "inbox", "to": "web"}],
        }
        self.contents = {**built(elements)[0].snapshot()["flowContents"], "name": TITLE}
        self.figures, self.nodes, self.uptime, self.stopped = figures, nodes, uptime, stopped
        for group in nested(self.contents):
            for each in (group, *(each for section in (*SORTS, "connections") for each in group[section])):
                each["instanceIdentifier"] = each["identifier"]

    def cluster(self):
        return Cluster()

    def bulletins(self):
        return []

    def uptime_seconds(self):
        return self.uptime

    def counters(self):
        if not self.nodes:
            raise NifiError("not permitted", 403)
        processors = (each for group in nested(self.contents) for each in group["processors"])
        counting = next(each for each in processors if each["name"] == "Count delivered")
        counter = {"context": f"Count delivered ({counting['identifier']})", "name": "dcnios.delivered"}
        return {node: [{**counter, "valueCount": 5 + n}] for n, node in enumerate(self.nodes)}

    def download(self, _group):
        return self.contents

    def status(self, group_id):
        names = {each["identifier"]: each["name"] for each in nested(self.contents)}
        state = {"queued": {"web": 1}, "stopped": self.stopped}
        status = {**status_of(self.contents, state, names), "id": group_id}
        for group in (status, *snapshots(status, "processGroup")):
            for each in (group, *snapshots(group, "connection")):
                own = {"flowFilesQueued": 0, **self.figures} if each.get("flowFilesQueued") else {}
                each |= {"flowFilesIn": 0, "flowFilesOut": 0, "bytesQueued": 0, **own}
        return status


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def series(nifi, name, groups=("1",)):
    families = text_string_to_metric_families(exposition(list(read_statuses(nifi, groups))))
    return [(each.labels, each.value) for family in families for each in family.samples if each.name == name]


NIGHTLY = {"components": [{"name": "InvokeHTTP", "cron": "0 3 * * *"}]}


@pytest.mark.parametrize(
    ("given", "problems"),
    [
        ({}, []),
        ({"flowFilesQueued": 9, "flowFilesIn": 9}, []),
        ({"flowFilesQueued": 9, "flowFilesOut": 1}, []),
        ({"flowFilesQueued": 9, "flowFilesIn": 8}, ["web: stalled"]),
        ({"flowFilesQueued": 9, "uptime": None}, ["web: stalled"]),
        ({"flowFilesQueued": 9, "uptime": 20}, []),
        ({"flowFilesQueued": 9, "stopped": ["web"]}, ["web: stopped"]),
        ({"flowFilesQueued": 9, "web": NIGHTLY}, []),
        ({"flowFilesQueued": 10_000, "flowFilesOut": 5, "percentUseCount": 100}, ["web: back pressure"]),
        ({"flowFilesQueued": 2, "percentUseBytes": 100}, ["web: stalled, back pressure"]),
    ],
)
def test_problems(given, problems):
    (status,) = read_statuses(Canned(**given), ["1"])
    assert status.problems == problems


def test_what_came_by_a_link_that_has_been_replaced_still_counts():
    class Rewired(Canned):
        def status(self, group_id):
            status = super().status(group_id)
            for group in snapshots(status, "processGroup"):
                for each in snapshots(group, "connection"):
                    each["flowFilesIn"] = 7
            return status

    (status,) = read_statuses(Rewired(), ["1"])
    assert status.elements[1].recent_in == 7


def test_a_step_that_an_apply_removes_between_two_readings():
    nifi = Canned()
    early, late = Watch(nifi, "1"), Watch(nifi, "1")
    early.look()
    *kept, web = nifi.contents["processGroups"]
    links = [
        each for each in nifi.contents["connections"] if each["destination"]["groupId"] != web["identifier"]
    ]
    nifi.contents = {**nifi.contents, "processGroups": kept, "connections": links}
    assert list(late.look().groups) == ["inbox", "Archive of inbox"]
    with pytest.raises(DcniosError, match="Another command is changing"):
        early.look()


def test_each_node_has_its_own_counter_under_escaped_labels():
    labels = {"workflow": TITLE, "element": "web"}
    assert series(Canned(nodes=("a:1", "b:1")), "dcnios_delivered_total") == [
        ({**labels, "node": "a:1"}, 5),
        ({**labels, "node": "b:1"}, 6),
    ]


def test_counters_that_cannot_be_read_are_left_out_rather_than_zero():
    assert series(Canned(nodes=()), "dcnios_delivered_total") == []
    assert len(series(Canned(nodes=()), "dcnios_queued_messages")) == 2
    (status,) = read_statuses(Canned(nodes=()), ["1"])
    assert [status.elements[1].total(tally) for tally in ("delivered", "filtered")] == [None, 0]


def test_a_copied_workflow_has_series_of_its_own():
    found = series(Canned(), "dcnios_workflow_healthy", ["1", "2"])
    assert [labels["workflow"] for labels, _ in found] == [f"{TITLE} 1", f"{TITLE} 2"]


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["status"], "Say which NiFi"),
        (["status", "--host", "nifi"], "--host"),
        (["metrics", "--listen", "99999"], "Give a port"),
        (["audit", "-f", "w.yaml", "--since", "yesterday"], "Give a time"),
        (["audit", "-f", "w.yaml", "--since", "1h", "--until", "2h"], "later than"),
    ],
)
def test_wrong_usage(arguments, says, tmp_path):
    assert says in run_cli(*arguments, status=2, env={"DCNIOS_HOME": str(tmp_path)}).stderr
