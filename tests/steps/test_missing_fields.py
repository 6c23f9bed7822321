"""A condition is reported if nothing has a field that it reads."""

import json

import pytest

from tests.steps.support import run_group, workflow_text

PARSE = "- {action: Parse, format: json}\n"
OBJECTS = b'{"kind":"a","user":{"id":1}}\n' * 5000 + b'{"kind":"b","late":null}\n'


def reports(text, group, *inputs):
    frames = run_group(text, group, *inputs)
    assert "park" not in [frame.output for frame in frames]
    return [each[1] for frame in frames if frame.output == "notice" for each in json.loads(frame.content)]


@pytest.mark.parametrize(
    ("condition", "missing"),
    [
        ('X.kidn == "a"', "X.kidn"),
        ("X.user.di != null && X.user.di > 0", "X.user.di"),
        ('X.kind == "c" || X.no == 1 || X.nor == 1', "X.no or X.nor"),
        ('X.kind == "c"', None),
        ("X.late == 1", None),
        ('X.kind == "c" && X.only_in_c > 1', None),
        ('X.kind == "b" && X.no == 1', "X.no"),
        ('X.kind == "b" || X.no == 1', "X.no"),
        ('X.kidn != "cancelled"', "X.kidn"),
        ('X.kidn == "a" || X.user.id == 1', "X.kidn"),
        ('X.kind != "c" || X.only_in_c == 1', None),
        ("msgExists(X.no) && X.no > 1", None),
    ],
)
def test_a_filter(condition, missing):
    where = condition.replace("X", "message.Object.JSON")
    text = workflow_text(f"{PARSE}- {{action: Filter, where: '{where}'}}\n")
    found = reports(text, "Parse of web", (OBJECTS, {"filename": "a.json"}))
    fault = f'Filter of web: nothing in "a.json" has {missing}, which the condition reads.'
    assert [each.replace("message.Object.JSON", "X")[: len(fault)] for each in found] == [fault] * bool(
        missing
    )


def test_a_scenario():
    scenarios = (
        "[{message: Object, when: source.JSON.kind == 'b'}, {message: Object, when: source.JSON.no == 1}]"
    )
    text = workflow_text(f"{PARSE}- {{action: Map, scenarios: {scenarios}}}\n")
    (found,) = reports(text, "Parse of web", OBJECTS)
    assert found.startswith("Map of web, scenario 2: nothing in an input") and "source.JSON.no," in found


def test_a_connection():
    connections = "- {from: web, to: a, when: message.Object.JSON.no == 1}\n- {from: web, to: b}\n"
    (found,) = reports(workflow_text(PARSE, connections), "Route of web", b'{"Object":{"JSON":{"id":1}}}\n')
    assert found.startswith("the connection to a: nothing") and "message.Object.JSON.no," in found


def test_a_stream_of_events_is_reported_once_for_each_batch():
    text = workflow_text("- {action: Filter, where: event.no == 1}\n")
    assert reports(text, "Filter of web", b'{"no":2}') == []
    assert len(reports(text, "Filter of web", *[b'{"id":1}'] * 3)) == 1
