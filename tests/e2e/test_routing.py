"""Filters, mappings and conditions on connections."""

import json

from tests.support.project import PARSE, statement, until

BALANCE = "message.Detail.BT_IN.BALANCE"


def balances(content):
    return [json.loads(line)["Detail"]["JSON"]["cents"] for line in content.splitlines()]


def test_records_and_events_go_their_ways_and_what_has_none_is_parked(project):
    cents = {
        "message": "Detail",
        "update": True,
        "steps": ["target.JSON.cents := toLong(source.BT_IN.BALANCE * 100)"],
    }
    alterations = [
        PARSE,
        {"action": "Filter", "where": f"{BALANCE} > 1"},
        {"action": "Map", "scenarios": [cents]},
    ]
    sources = [project.file_source(alterations=alterations), project.file_source("events")]
    names = ("low", "it's ${high}", "rest", "failed")
    destinations = [
        project.file_destination(name) | {"output": str(project.folder / str(n))}
        for n, name in enumerate(names)
    ]
    connections = [
        {"from": "inbox", "to": "low", "when": f"{BALANCE} < 10"},
        {"from": "inbox", "to": names[1], "when": f"{BALANCE} > 990 || {BALANCE} == 9.25"},
        {"from": "events", "to": "low", "when": 'event.text == "\'; ${x} #{y}"'},
        {"from": "events", "to": "failed", "link": "error", "when": 'attr.filename == "broken"'},
    ]
    project.deploy({"File": sources}, {"File": destinations}, connections)
    event = b'{ "text" : "\'; ${x} #{y}", "n": 1.0 }\r\n'
    project.put("event", event, "events")
    project.put("broken", b"{", "events")
    project.put("full", statement(1000))
    project.put("emptied", statement(1))

    assert project.files("inbox/done", 2).keys() == {"emptied", "full"}
    low = project.files("0", 2)
    assert (low["event"], balances(low["full"])) == (event, list(range(125, 1000, 100)))
    assert balances(project.files("1", 1)["full"]) == [925, *range(99025, 100000, 100)]
    assert project.files("3", 1) == {"broken": b"{"}
    (parked,) = project.parked(1)
    assert parked["reason"].startswith("980 of 999 records meet no connection's condition")
    until(lambda: project.status("inbox")["filtered"] == 6)

    connections.append({"from": "inbox", "to": "rest", "when": "otherwise"})
    project.deploy({"File": sources}, {"File": destinations}, connections)
    project.cli("failures", "retry")
    assert balances(project.files("2", 1)["full"]) == list(range(1025, 99000, 100))
    assert project.files("0") == low
