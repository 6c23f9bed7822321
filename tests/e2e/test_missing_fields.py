from tests.support.project import until


def test_status_names_a_field_that_no_record_has(project):
    misspelt = {"action": "Filter", "where": 'message.Object.JSON.stauts != "open"'}
    sources = [
        project.file_source(alterations=[{"action": "Parse", "format": "json"}, misspelt]),
        project.file_source("events"),
    ]
    connections = [
        {"from": "inbox", "to": "outbox"},
        {"from": "events", "to": "outbox", "when": 'event.tpye == "order"'},
        {"from": "events", "to": "rest", "when": "otherwise"},
    ]
    project.put("orders.json", b'{"status": "paid"}\n{"status": "open"}\n')
    project.put("event", b'{"type": "order"}', "events")
    project.deploy(
        {"File": sources}, {"File": list(map(project.file_destination, ("outbox", "rest")))}, connections
    )

    assert project.files("inbox/done", 1).keys() == {"orders.json"}
    assert project.files("rest", 1).keys() == {"event"}
    until(lambda: all(name in project.cli("status").stdout for name in ("JSON.stauts", "event.tpye")))
    assert "missing field" in project.cli("status", "--check", status=1).stdout
