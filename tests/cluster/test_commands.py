"""Every command, while both nodes are there."""

import json
import re
from collections import Counter

from tests.support.project import PARSE, statement, until
from tests.support.web import Web


def by_node(project, tally, element):
    pattern = rf'dcnios_{tally}_total{{.*element="{element}",node="(.*)"}} (\d+)'
    return {node: int(value) for node, value in re.findall(pattern, project.cli("metrics").stdout)}


def numbers(bodies):
    return [int(body) for body in bodies]


def test_nothing_listens_beyond_loopback(cluster):
    listening = cluster.listening()
    assert len(listening) == 7
    assert {each.ip for each in listening} == {"127.0.0.1"}


def test_work_is_spread_where_order_allows_and_every_node_is_reported(cluster, project, web):
    primary, other = (node.address for node in cluster.by_role())
    second = Web().up()
    spread = {"name": "spread", "url": second.url, "instances": 2}
    project.write(
        {"File": [project.file_source(order="name")]}, {"HTTP": [{"name": "ordered", "url": web.url}, spread]}
    )
    subjects = [each["subject"] for each in project.json("doctor")["findings"] if each["verdict"] == "ok"]
    assert all(any(re.match(f"Python .* on {node},", each) for each in subjects) for node in (primary, other))

    project.put_numbers(range(200))
    project.cli("apply", "--start")
    until(lambda: len(web.accepted) == len(second.accepted) == 200, 120)
    second.down()
    assert numbers(web.accepted) == sorted(numbers(second.accepted)) == list(range(200))
    assert len(project.files("inbox/done", 200)) == 200
    until(lambda: by_node(project, "delivered", "spread") == {primary: 100, other: 100})
    assert by_node(project, "delivered", "ordered") == {primary: 200, other: 0}
    assert by_node(project, "received", "inbox") == {primary: 200, other: 0}
    assert project.status("spread")["delivered"] == 200
    project.cli("status", "--check")

    def ends():
        inputs = project.json("audit", "--limit", "0")["inputs"]
        return Counter((end["outcome"], end["element"]) for each in inputs for end in each["endings"])

    until(lambda: ends() == {("delivered", "ordered"): 200, ("delivered", "spread"): 200})
    assert project.cli("apply").stdout.startswith("No changes")
    project.cli("delete")
    assert project.engine.api.parameter_contexts() == []


def test_changes_under_load_keep_every_message(project, web):
    def write(*alterations, **keys):
        destination = {
            "name": "web",
            "url": web.url,
            "instances": 2,
            "alterations": list(alterations),
            **keys,
        }
        project.write({"File": [project.file_source()]}, {"HTTP": [destination]})

    # The pair changes nothing, unless a message skips one of them.
    pair = {"action": "Encode", "encoding": "base64"}, {"action": "Decode", "encoding": "base64"}
    write(*pair)
    project.cli("apply", "--start")
    sent = 0
    for change in (lambda: write(headers={"X-Key": "a"}), lambda: write(instances=1), None):
        project.put_numbers(range(sent, sent := sent + 200))
        if change:
            change()
        project.cli("apply" if change else "rollback")
    until(lambda: len(web.accepted) >= sent, 180)
    assert sorted(numbers(web.accepted)) == list(range(sent))
    assert len(project.json("history")) == 3

    project.cli("stop", "web")
    project.put_numbers(range(20))
    until(lambda: project.held("web") == 20)
    in_flight = ("audit", "--limit", "20")
    until(lambda: [each["outcome"] for each in project.json(*in_flight)["inputs"]] == ["in flight"] * 20)
    assert "20 queued in 'web'" in project.cli("delete", status=1).stderr
    assert "and 20 messages" in project.cli("delete", "--drop-data").stdout


def test_parked_messages_of_all_nodes(project, web):
    def deploy(instances):
        web_keys = {"name": "web", "url": web.url, "instances": instances}
        project.deploy({"File": [project.file_source()]}, {"HTTP": [web_keys]})

    def parked():
        return project.live().groups["web"].parked

    # Unevenly: 190 on the primary, and 120 on the other.
    web.answer = lambda request: 400
    for instances, batch in ((1, range(70)), (2, range(70, 310))):
        deploy(instances)
        project.put_numbers(batch)
        until(lambda batch=batch: parked() == batch.stop, 120)
    ids = {int(each["filename"]): each["id"] for each in project.json("failures", "list")}
    assert sorted(ids) == list(range(310))
    for number in (70, 71):
        assert project.cli("failures", "show", "--content", ids[number]).stdout == str(number)
    assert len(project.json("audit", "--limit", "0", "--outcome", "parked")["inputs"]) == 310

    web.answer = lambda request: 200
    project.cli("failures", "drop", ids[308], ids[309])
    project.cli("failures", "retry", ids[70], ids[71])
    until(lambda: sorted(numbers(web.accepted)) == [70, 71])
    assert "Sent 306 messages" in project.cli("failures", "retry").stdout
    until(lambda: sorted(numbers(web.accepted)) == list(range(308)))
    assert project.cli("apply").stdout.startswith("No changes")


def test_run_fires_once_and_waits_for_both_nodes(project, web):
    source = project.file_source(instances=2, alterations=[PARSE, {"action": "Split"}])
    sources = {"File": [source], "Schedule": [{"name": "once", "once": True, "content": "go"}]}
    project.write(sources, {"HTTP": [{"name": "web", "url": web.url, "instances": 2}]})
    for runs in (1, 2):
        project.put(f"good {runs}", statement(48))
        project.put(f"bad {runs}", b"H;statement\nD;nonsense\n")
        tasks = json.loads(project.cli("run", "--json", status=1).stdout)
        assert (web.accepted.count(b"go"), len(web.accepted)) == (runs, 51 * runs), tasks
    assert sorted(project.files("inbox/done")) == ["good 1", "good 2"]
    assert len(project.files("inbox/error")) == 4
