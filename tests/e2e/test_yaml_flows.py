import base64
import bz2
import gzip
import json

import pytest
import yaml

from dcnios.flow.components import nested
from dcnios.flow.custom.rules import Rule, Rules, rules_xml
from tests.e2e.test_upgrade import release  # noqa: F401
from tests.support.exports import Flow
from tests.support.flow_comparison import differences
from tests.support.leaks import MARKER
from tests.support.project import until

FLOW = """
inputs: [in]
outputs: [out, long, failure]
processors:
  Mark:
    type: ReplaceText
    properties: {Replacement Strategy: Prepend, Evaluation Mode: Entire text, Replacement Value: "%s"}
  Short?:
    type: RouteOnAttribute
    properties:
      again: ${fileSize:lt(5)}
      long: ${fileSize:gt(20)}
      bad: ${filename:equals('refused'):and(${fileSize:equals(5)})}
groups:
  Unpack:
    inputs: [packed]
    outputs: [plain]
    processors:
      Unzip:
        type: CompressContent
        properties: {Mode: decompress, Compression Format: %s}
    connections:
      - {from: packed, to: Unzip}
      - {from: Unzip, to: plain}
connections:
  - {from: in, to: Unpack}
  - {from: Unpack/plain, to: Mark, queue: {messages: 50, order: oldest}}
  - {from: Mark, to: "Short?"}
  - {from: "Short?", link: again, to: Mark}
  - {from: "Short?", link: long, to: long}
  - {from: "Short?", link: bad, to: failure}
  - {from: "Short?", link: unmatched, to: out}
"""


def test_a_yaml_flow_loops_nests_links_parks_and_retries_in_place(project):
    def deploy(mark, packing, *more):
        (project.folder / "flow.yaml").write_text(FLOW % (mark, packing))
        links = [("inbox", "flow", "normal"), ("flow", "outbox", "normal"), ("flow", "long", "long"), *more]
        project.deploy(
            {"File": [project.file_source()]},
            {"File": [project.file_destination(name) for _, name, _ in links[1:]]},
            [{"from": source, "to": target, "link": link} for source, target, link in links],
            generic=[{"name": "flow", "file": "flow.yaml"}],
        )

    deploy("*", "gzip")
    project.put("a", gzip.compress(b"a"))
    project.put("b", gzip.compress(b"b" * 30))
    project.put("refused", gzip.compress(b"r"))
    project.put("other", bz2.compress(b"o"))
    assert project.files("outbox", 1) == {"a": b"****a"}
    assert project.files("long", 1) == {"b": b"*" + b"b" * 30}
    reasons = json.dumps(project.parked(2))
    assert "Unpack/Unzip sent it to 'failure'" in reasons and "Short? sent it to 'bad'" in reasons
    assert project.cli("apply").stdout.startswith("No changes")
    until(lambda: project.cli("audit").stdout.count("parked at flow") == 2)

    deploy("+", "bzip2", ("flow", "errors", "error"))
    project.cli("failures", "retry", "--all")
    assert project.files("outbox", 2)["other"] == b"++++o"
    assert project.files("errors", 1) == {"refused": b"****r"}


def test_an_export_that_the_last_release_deployed_keeps_its_queues_and_state(project, release):  # noqa: F811
    folder = project.folder
    listing = {"Input Directory": str(folder / "listed")}
    flow = Flow().processor("ListFile", listing, "success", schedulingPeriod="100 millis")
    flow.processor("FetchFile", {}, "success", ["failure", "not.found", "permission.denied"])
    flow.group["processors"][1]["scheduledState"] = "DISABLED"
    generic = [{"name": "list", "file": flow.port("output", "done").save(folder / "flow.json")}]
    project.put("first", b"1", "listed")
    project.write(
        {}, {"File": [project.file_destination()]}, [{"from": "list", "to": "outbox"}], generic=generic
    )
    release("0.2.0")("apply", "--start")
    until(lambda: project.held("list") == 1)

    flow.group["processors"][0]["schedulingPeriod"] = "50 millis"
    flow.group["processors"][0]["properties"]["max-performance-metrics"] = "7"
    flow.group["processors"][1]["scheduledState"] = "ENABLED"
    flow.save(folder / "flow.json")
    project.cli("apply", "--start")
    assert project.files("outbox", 1) == {"first": b"1"}
    project.put("second", b"2", "listed")
    assert project.files("outbox", 2) == {"first": b"1", "second": b"2"}
    [listing] = (
        each for each in project.live().groups["list"].contents["processors"] if each["name"] == "ListFile"
    )
    # A later NiFi has renamed the key, and must have migrated its value.
    keys = ("max-performance-metrics", "Maximum Number of Files to Track")
    assert [listing["properties"][key] for key in keys if key in listing["properties"]] == ["7"]
    assert listing["schedulingPeriod"] == "50 millis"
    assert project.cli("apply").stdout.startswith("No changes")


@pytest.fixture
def built_by_hand(project):
    """This is a group with a typed password, which lies inside another one."""
    api = project.engine.api
    login = {"Remote URL": "http://127.0.0.1:9/${fileSize}", "Basic Authentication Username": "ann"}
    inner = (
        Flow("inner")
        .port("input", "i")
        .processor("InvokeHTTP", login, "Original", ["Response", "Retry", "No Retry", "Failure"])
    )
    flow = Flow(f"{project.name} by hand").processor(
        "GenerateFlowFile", {}, "success", schedulingPeriod="1 hour"
    )
    flow.nest(inner.port("output", "o")).processor(
        "LogAttribute", {"Log prefix": "${site}"}, ends=["success"]
    )
    for each in (each for group in nested(flow.group) for each in group["processors"]):
        each["bundle"] = api.bundles()[each["type"]]
    for each in (each for group in nested(flow.group) for each in group["connections"]):
        each["name"] = ""
    around = {"name": f"{project.name} around", "position": {"x": 0, "y": 0}}
    around = api.create("/process-groups/root/process-groups", around)["id"]
    group = api.upload(
        around, flow.group["name"], {"x": 0, "y": 0}, {"flowContents": flow.group, "parameterContexts": {}}
    )
    call = api.download(group)["processGroups"][0]["processors"][0]
    password = next(
        name
        for name, each in call["propertyDescriptors"].items()
        if each["displayName"] == "Request Password"
    )
    api.update(f"/processors/{call['instanceIdentifier']}", {"config": {"properties": {password: MARKER}}})
    yield group
    api.remove(f"/process-groups/{around}")


def test_a_live_group_is_imported_without_its_password_and_deploys_equal(project, built_by_hand, monkeypatch):
    api, folder = project.engine.api, project.folder / "imported"
    project.write({"File": [project.file_source()]}, {})
    found = project.json("import", "--group", f"{project.name} by hand", "--output", folder)
    [needed] = found["environment"]
    assert "Password' of inner/InvokeHTTP" in needed["purpose"]
    assert not any(MARKER in (folder / each).read_text() for each in found["files"])
    assert (
        "Did you mean"
        in project.cli("import", "--group", f"{project.name} by hnd", "-o", folder, status=1).stderr
    )

    written = yaml.safe_load((folder / "workflow.yaml").read_text())
    [element] = written["nifi"]["generic"]
    monkeypatch.setenv(needed["name"], MARKER)
    element |= {
        "name": "copy",
        "file": str(folder / element["file"]),
        "drop": ["failure", "retry", "no retry"],
    }
    project.write({}, {}, [], generic=[element])
    project.cli("apply")
    ours, theirs = project.live().groups["copy"].contents, api.download(built_by_hand)
    assert differences({"flowContents": theirs}, {"flowContents": ours}, exact=True) == []


def test_an_export_gets_its_password_and_the_variables_of_its_rules(project, web):
    project.engine.require("UpdateAttribute")
    web.up()
    rules = rules_xml(Rules((Rule("r", ("${fileSize:gt(0)}",), {"path": "site-${site}"}),)))
    flow = Flow(variables={"site": "north"}).port("input", "i")
    flow.processor("UpdateAttribute", {}, "success", annotationData=rules)
    flow.group["processors"][0]["type"] = "org.apache.nifi.processors.attributes.UpdateAttribute"
    call = {"HTTP URL": "http://127.0.0.1:9/", "Request Username": "ann", "Request Password": None}
    flow.processor(
        "InvokeHTTP",
        call,
        ends=["Original", "Response", "Retry", "No Retry", "Failure"],
        sensitive=["Request Password"],
    )
    element = {
        "name": "call",
        "file": flow.save(project.folder / "flow.json"),
        "variables": {"site": "a&b"},
        "properties": {"InvokeHTTP": {"HTTP URL": web.url + "/${path}"}},
        "secrets": {"InvokeHTTP": {"Request Password": "p#{x}${y}"}},
    }
    project.deploy(
        {"File": [project.file_source()]}, {}, [{"from": "inbox", "to": "call"}], generic=[element]
    )
    project.put("a", b"1")
    [request] = until(lambda: web.requests)
    assert request.path == "/site-a&b"
    assert request.headers["Authorization"] == "Basic " + base64.b64encode(b"ann:p#{x}${y}").decode()
