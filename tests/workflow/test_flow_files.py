import json
from pathlib import Path

import pytest

from dcnios.flow.components import nested
from tests.support.exports import Flow
from tests.workflow.support import load, problems, rendered, shortened, write_files

WORKFLOW = """\
parameters: {site: "it's"}
nifi:
  endpoint: local
  generic:
    - {name: a, file: %s}
"""
FLOW = """\
processors:
  Make: {type: GenerateFlowFile, cron: 30 2 * * 1}
  Tag:
    type: UpdateAttribute
    properties: {x: %s}
groups:
  Inner: {file: parts/inner.yaml}
connections:
  - {from: Make, to: Tag}
  - {from: Tag, to: Inner}
"""
INNER = """\
inputs: [i]
processors:
  Log: {type: LogAttribute, drop: success}
connections:
  - {from: i, to: Log}
"""


def step(element="flow.yaml"):
    return rendered(load(WORKFLOW % element))["flowContents"]["processGroups"][0]


def named(contents, section="processors"):
    return {each["name"]: each for group in nested(contents) for each in group[section]}


def identifiers(contents):
    return {
        each["identifier"]
        for g in nested(contents)
        for key in ("processors", "connections")
        for each in g[key]
    }


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("${date:toDate('yyyy')} ${file:trim()} $${x}", "${date:toDate('yyyy')} ${file:trim()} $${x}"),
        ("#${param:site}", "#it's"),
        ("${a:append('${param:site}')}", """${a:append('${literal("it%27s"):urlDecode()}')}"""),
        ("${${param:other:-x}:toUpper()}", "${literal('x'):toUpper()}"),
        ("$${param:site}", "${param:site}"),
    ],
)
def test_macros_are_filled_in_and_nifi_s_expressions_pass(written, value):
    write_files({"flow.yaml": FLOW % json.dumps(written), "parts/inner.yaml": INNER})
    assert named(step())["Tag"]["properties"]["x"] == value


def test_identifiers_outlast_changes_that_keep_the_names():
    write_files({"flow.yaml": FLOW % "1", "parts/inner.yaml": INNER})
    before = step()
    assert named(before)["Make"]["schedulingPeriod"] == "0 30 2 ? * MON"
    more = "  - {from: Make, to: Inner/i}\n  - {from: Make, to: Tag, queue: {messages: 5}}\n"
    write_files({"flow.yaml": (FLOW % "2").replace("  - {from: Make, to: Tag}\n", more)})
    assert identifiers(before) < identifiers(step())


def test_mistakes_are_reported_at_their_lines():
    flow = """\
inputs: [in]
outputs: [Log]
processors:
  Log: {type: LogAttribute, evry: 5 sec, penalty: 5, drop: [success]}
  Bare: {}
connections:
  - {from: Log, to: Baer}
  - {from: Log, to: in}
  - {from: in, link: success, to: Bare}
  - {from: Log, to: Bare, queue: {order: oldst}}
groups:
  Again: {file: flow.yaml}
"""
    write_files({"flow.yaml": flow})
    assert [
        each.replace("flow.yaml:", "").replace(" error:", "") for each in problems(WORKFLOW % "flow.yaml")
    ] == [
        "4:3: Log: This is a name on line 2 too.",
        "4:3: drop: 'success' of Log goes somewhere else too.",
        "4:29: evry: A processor has no such key. Did you mean 'every'?",
        "4:51: penalty: Expected a time with its unit, like '30 sec' or '5 min', not '5'.",
        "5:9: type: A processor needs this key: NiFi's type, such as `ReplaceText`, or its full Java class.",
        "7:21: to: This group has no 'Baer'. Did you mean 'Bare'?",
        "8:21: to: 'in' is a port, and its messages go the other way.",
        "9:22: link: Only a processor has relationships.",
        "10:42: order: 'oldst' is not a choice here. Did you mean 'oldest'?",
        "12:17: file: flow.yaml leads back to this file, so this would never end.",
    ]


def calling():
    login = {
        "Request Username": "ann",
        "Request Password": None,
        "Pool": "0" * 8 + "-0000" * 3 + "-" + "0" * 12,
    }
    flow = Flow().processor("GenerateFlowFile", {}, "success", ["failure"])
    flow.processor(
        "InvokeHTTP", login, ends=["Failure", "Original"], sensitive=["Request Password"], services=["Pool"]
    )
    flow.save(Path("flow.json"))


def test_a_typed_password_must_be_given_and_stays_hidden():
    calling()
    [problem] = problems(WORKFLOW % "flow.json")
    assert "An export holds no secrets, so 'Request Password' of InvokeHTTP is empty." in problem
    assert "Did you mean 'InvokeHTTP'?" in problems(WORKFLOW % "flow.json, secrets: {InvokeHTP: {a: b}}")[0]
    for table in ("secrets", "properties"):
        workflow = load(WORKFLOW % f"flow.json, {table}: {{InvokeHTTP: {{Request Password: hunter2}}}}")
        assert "hunter2" not in json.dumps(rendered(workflow))
        assert workflow.elements[0].keys[f"{table}.InvokeHTTP.Request Password"].is_secret
    without = step("flow.json, secrets: {InvokeHTTP: {Request Password: ''}}")
    assert "Request Password" not in named(without)["InvokeHTTP"]["properties"]


def test_failures_are_parked_unless_dropped_and_a_source_gets_no_input():
    calling()
    element = "flow.json, secrets: {InvokeHTTP: {Request Password: x}}"
    contents = step(element)
    assert named(contents)["InvokeHTTP"]["autoTerminatedRelationships"] == ["Original"]
    assert "GenerateFlowFile" not in {each["destination"]["name"] for each in contents["connections"]}
    dropping = named(step(element + ", drop: InvokeHTTP/Failure"))
    assert dropping["InvokeHTTP"]["autoTerminatedRelationships"] == ["Failure", "Original"]
    assert dropping["GenerateFlowFile"]["autoTerminatedRelationships"] == []
    assert named(step(element + ", drop: failure")).keys() == {"GenerateFlowFile", "InvokeHTTP"}
    assert (
        "The flow parks no relationship 'failur'. Did you mean"
        in problems(WORKFLOW % f"{element}, drop: failur")[0]
    )


def test_an_outside_service_is_mapped():
    calling()
    element = "flow.json, secrets: {InvokeHTTP: {Request Password: x}}, services: {Unknown service: %s}"
    outside = rendered(load(WORKFLOW % (element % "{existing: Other}")))["externalControllerServices"]
    assert [each["name"] for each in outside.values()] == ["Other"]
    contents = step(element % "{type: DBCPConnectionPool}")
    [own] = contents["controllerServices"]
    assert named(contents)["InvokeHTTP"]["properties"]["Pool"] == own["identifier"]


def test_several_ports_are_named_and_failure_is_the_error_link():
    ports = "inputs: [left, right]\noutputs: [big, small, failure]\nfunnels: [f]\nconnections:\n"
    ends = [("left", "f"), ("right", "f"), ("f", "big"), ("f", "small"), ("f", "failure")]
    write_files({"flow.yaml": ports + "".join(f"  - {{from: {a}, to: {b}}}\n" for a, b in ends)})
    around = """\
  Source: {Schedule: [{name: s, once: true}]}
  Destination: {File: [{name: d, output: o}, {name: e, output: e}]}
  connection: [{from: s, to: a, port: left}, {from: a, to: d, link: big}, {from: a, to: e, link: error}]
"""
    workflow = load(WORKFLOW % "flow.yaml" + around)
    assert "No connection has the link 'small' of 'a'" in shortened(workflow.warnings)[0]
    top = rendered(workflow)["flowContents"]
    ports = {each["identifier"] for g in nested(top) for each in (*g["inputPorts"], *g["outputPorts"])}
    assert {each[end]["id"] for each in top["connections"] for end in ("source", "destination")} <= ports
    assert (
        "has several input ports" in problems(WORKFLOW % "flow.yaml" + around.replace(", port: left", ""))[0]
    )
