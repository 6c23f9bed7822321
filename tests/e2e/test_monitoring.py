"""`status`, `audit` and `metrics`, on one deployment in which inputs end in every way."""

import os
import re
import subprocess
import sys

import requests
from prometheus_client.parser import text_string_to_metric_families

from dcnios.operate.audit.report import Audit
from dcnios.operate.audit.trails import Search
from tests.e2e.conftest import LOGIN_VARIABLES
from tests.support.project import PARSE, ROOT, run_cli, statement, until

BALANCE = "message.Detail.BT_IN.BALANCE"
ODD = 'the "odd" \\ one'
SECRET = "s3cret-of-the-hook"


def deploy(project, web, **odd):
    records = [PARSE, {"action": "Filter", "where": f"{BALANCE} > 1"}, {"action": "Split", "size": 2}]
    merge = {"action": "Merge", "maxMessages": 3, "windowSeconds": 3600}
    events = project.file_source("events", alterations=[{"action": "Split"}])
    sources = [project.file_source(alterations=records), events]
    files = [
        project.file_destination(ODD, **odd) | {"output": str(project.folder / "odd")},
        project.file_destination("merged", alterations=[merge], filename="${attr:uuid}"),
        project.file_destination("strict", on_collision="fail"),
    ]
    hook = {"name": "hook", "url": f"{web.url}/hook", "headers": {"Authorization": SECRET}}
    connections = [
        {"from": "inbox", "to": ODD},
        {"from": "events", "to": "merged", "when": 'attr.filename != "call" && attr.filename != "taken"'},
        {"from": "events", "to": "hook", "when": 'attr.filename == "call"'},
        {"from": "events", "to": "strict", "when": 'attr.filename == "taken" || attr.filename == "a"'},
        {"from": "strict", "to": ODD, "link": "error"},
    ]
    project.deploy({"File": sources}, {"File": files, "HTTP": [hook]}, connections)


def audited(project, *arguments):
    """By name: the outcome, and how many messages or records ended in which way where."""
    return {
        each["name"]: (each["outcome"], {(e["outcome"], e["element"]): e["count"] for e in each["endings"]})
        for each in project.json("audit", *arguments)["inputs"]
    }


def await_audit(project, expected):
    last = {}

    def is_as_expected():
        last.update(audited(project))
        return last == expected

    try:
        until(is_as_expected)
    finally:
        assert last == expected


def samples(text):
    families = list(text_string_to_metric_families(text))
    assert {each.type for each in families if each.name in ("dcnios_received", "dcnios_delivered")} == {
        "counter"
    }
    return {
        (sample.name.removeprefix("dcnios_"), sample.labels.get("element")): sample.value
        for family in families
        for sample in family.samples
    }


def served_metrics(project):
    command = [sys.executable, ROOT / "dcnios-cli.py", "metrics", "-f", project.file, "--listen", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+/metrics", server.stderr.readline())[0]
            with requests.Session() as session:
                session.trust_env = False
                assert session.get(f"{url}/other").status_code == 404
                return session.get(url).text
        finally:
            server.terminate()


def without_a_file(project, *arguments):
    variables = {"endpoint": "NIFI_API_ENDPOINT", **LOGIN_VARIABLES}
    login = {variables[key]: value for key, value in project.engine.login.items()}
    return run_cli(*arguments, "--profile", "env", env={**os.environ, **login}).stdout


def test_each_input_is_followed_to_its_end_and_counted(project, web):
    web.answer = lambda request: 503
    web.up()
    project.put("taken", b"first", "strict")
    deploy(project, web)
    for name, content in {"full": statement(6), "emptied": statement(1), "bad": b"D;nonsense\n"}.items():
        project.put(name, content)
    for name in ("a", "b", "call", "taken"):
        project.put(name, name.encode(), "events")
    project.put("nothing", b"", "events")
    expected = {
        "nothing": ("empty", {("empty", "events"): 1}),
        "full": ("delivered", {("delivered", ODD): 3, ("filtered", "inbox"): 3}),
        "emptied": ("filtered", {("filtered", "inbox"): 3}),
        "bad": ("rejected", {("rejected", "inbox"): 1}),
        "a": ("in flight", {("delivered", "strict"): 1, ("in flight", ""): 1}),
        "b": ("in flight", {("in flight", ""): 1}),
        "call": ("retrying", {("retrying", "hook"): 1}),
        "taken": ("failed", {("failed", "strict"): 1, ("delivered", ODD): 1}),
    }
    await_audit(project, expected)
    assert "hook: stalled, 1 retrying" in project.cli("status", "--check", status=1).stderr

    web.answer = lambda request: 400
    project.put("c", b"c", "events")
    merged = ("delivered", {("delivered", "merged"): 1})
    expected |= {
        "a": ("delivered", {("delivered", "strict"): 1, ("delivered", "merged"): 1}),
        "b": merged,
        "c": merged,
        "call": ("parked", {("parked", "hook"): 1}),
    }
    await_audit(project, expected)
    either = ("--outcome", "parked", "--outcome", "rejected")
    assert audited(project, "--name", "*LL", "--since", "1h", "--until", "9999-12-31", *either).keys() == {
        "call"
    }
    records = {each["name"]: each["records"] for each in project.json("audit", "--name", "*e*")["inputs"]}
    assert records == {"emptied": 3, "taken": None}
    latest = project.json("audit", "--limit", "1")
    assert ([each["name"] for each in latest["inputs"]], latest["has_more"]) == (["c"], True)
    assert audited(project, "--name", "c", "--until", "1h") == {}

    before = samples(project.cli("metrics").stdout)
    counted = {key: value for key, value in before.items() if key[0].endswith("_total") and value}
    assert counted == {
        ("received_total", "inbox"): 3,
        ("received_total", "events"): 6,
        ("filtered_total", "inbox"): 6,
        ("rejected_total", "inbox"): 1,
        ("delivered_total", ODD): 4,
        ("delivered_total", "merged"): 1,
        ("delivered_total", "strict"): 1,
    }
    assert (before["parked_messages", "hook"], before["workflow_healthy", None]) == (1, 0)
    flows = {each["name"]: (each["in"], each["out"]) for each in project.json("status")["elements"]}
    assert flows == {
        **{"inbox": (3, 3), "events": (6, 5)},
        **{ODD: (4, 4), "merged": (3, 1), "strict": (2, 1), "hook": (1, 0)},
    }

    listed = without_a_file(project, "status")
    assert re.search(
        rf"^{project.name} +running +9 +6 +0 +0 +1 +1 +inbox: 1 rejected; hook: 1 message parked$",
        listed,
        re.MULTILINE,
    )

    # The group is replaced. Its counter and its part of the trails stay.
    deploy(project, web, retry={"attempts": 5})
    project.cli("failures", "drop", "--all")
    expected["call"] = ("dropped", {("dropped", "hook"): 1})
    await_audit(project, expected)
    (project.folder / "inbox" / "error" / "bad").unlink()
    until(lambda: not project.status("inbox")["problems"])
    after = samples(served_metrics(project))
    assert ({key: after[key] for key in counted}, after["workflow_healthy", None]) == (counted, 1)
    project.cli("status", "--check")

    in_pages_of_two = Audit(project.engine.api, project.live().id, page=2).report(Search())
    assert {
        trail.name: (trail.outcome, {key: ending.count for key, ending in trail.endings.items()})
        for trail in in_pages_of_two.trails
    } == expected
    assert SECRET not in project.output
