"""Groups that were built by hand are imported, and taken over in place."""

import json
import os
from contextlib import suppress
from itertools import count

import pytest
import yaml

from dcnios.cli.common import load
from dcnios.deploy.apply.commands import Applier, Console
from dcnios.nifi.api import Nifi
from dcnios.nifi.client import Client, NotFound
from dcnios.workflow.load import LoadRequest
from tests.support.hand_built import HandBuilt
from tests.support.leaks import MARKER
from tests.support.project import run_cli, until

QUICK = {"schedulingPeriod": "100 millis", "yieldDuration": "100 millis"}
LOOKUP = """
class Names implements org.apache.nifi.lookup.StringLookupService {
    Optional<String> lookup(Map<String, Object> coordinates) { Optional.of("found") }
    Set<String> getRequiredKeys() { ["key"] as Set }
    void initialize(org.apache.nifi.controller.ControllerServiceInitializationContext context) {}
    Collection validate(org.apache.nifi.components.ValidationContext context) { [] }
    org.apache.nifi.components.PropertyDescriptor getPropertyDescriptor(String name) { null }
    void onPropertyModified(org.apache.nifi.components.PropertyDescriptor property, String old, String now) {}
    List getPropertyDescriptors() { [] }
    String getIdentifier() { "names" }
}
lookupService = new Names()
"""


@pytest.fixture
def canvas(engine, project):
    """This is someone else's group, with a parameter context that names the folder `in`."""
    outer = HandBuilt(engine.api, f"around {project.name}")
    (project.folder / "in").mkdir()
    folder = {"name": "folder", "value": str(project.folder / "in"), "sensitive": False}
    shared = {"name": f"shared {project.name}", "parameters": [{"parameter": folder}]}
    outer.context = engine.api.create("/parameter-contexts", shared)["id"]
    outer.use_context(outer.context)
    yield outer
    with suppress(NotFound):
        outer.remove()
    engine.api.remove(f"/parameter-contexts/{outer.context}")


def imported(project):
    """Import the group that has the project's name, and return the path of its flow file."""
    project.file.write_text(yaml.safe_dump({"name": project.name, "nifi": project.engine.login}))
    project.cli("import", "--group", project.name, "-o", project.folder / "files")
    project.file = project.folder / "files" / "workflow.yaml"
    return project.file.parent / yaml.safe_load(project.file.read_text())["nifi"]["generic"][0]["file"]


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def lookup_service(engine, group):
    if engine.version < (2,):
        script = {"Script Engine": "Groovy", "Script Body": LOOKUP}
        return group.service("SimpleScriptedLookupService", "Names", script)
    engine.require_bundles("nifi-lookup-services-nar")
    return group.service("SimpleKeyValueLookupService", "Names", {"a": "found"})


def listing(group, folder):
    """ListFile holds back the newest files for a while, unless their times are known to be exact."""
    properties = {"Input Directory": folder, "Target System Timestamp Precision": "millis"}
    return group.processor("ListFile", properties, **QUICK)


def test_a_hand_built_group_is_imported_adopted_changed_and_rolled_back(engine, project, canvas):
    group = canvas.group(project.name)
    group.use_context(canvas.context)
    if engine.version < (2,):
        engine.api.set_variables(canvas.id, {"here": "."})
    lister = listing(group, "#{folder}/${here}" if engine.version < (2,) else "#{folder}")
    maker = group.processor("GenerateFlowFile", {"Batch Size": "1000"}, schedulingPeriod="1 day")
    inner = group.group("Inner")
    entry, out = inner.port("input", "entry"), inner.port("output", "exit")
    append = {"Replacement Strategy": "Append", "Evaluation Mode": "Entire text"}
    first, second = (
        inner.processor("ReplaceText", {**append, "Replacement Value": text}, "Mark", ["failure"])
        for text in "ab"
    )
    again = inner.processor("RouteOnAttribute", {"short": "${fileSize:lt(4)}"})
    inner.connect(entry, first)
    inner.connect(first, second, "success")
    inner.connect(second, again, "success")
    inner.connect(again, first, "short")
    service = lookup_service(engine, group)
    look_up = inner.processor(
        "LookupAttribute", {"Lookup Service": service, "name": "a"}, ends=["failure", "unmatched"]
    )
    inner.connect(again, look_up, "unmatched")
    inner.connect(look_up, out, "matched")
    end = group.processor("PutFile", {"Directory": str(project.folder / "out")}, ends=["success", "failure"])
    listed = group.connect(lister, group.funnel(), "success")
    group.connect(maker, entry, "success")
    finished = group.connect(out, end)
    project.put_numbers(range(3), "in")
    group.start(but=[first, end])
    until(lambda: group.queued(listed) == 3 and engine.api.status(inner.id)["flowFilesQueued"] == 1000)
    engine.api.set_run_status(f"/processors/{maker['id']}", "STOPPED")
    states = until(lambda: (now := group.states())[maker["id"]] == "Stopped" and now)

    numbers = count(3)

    def assert_nothing_is_lost_or_repeated():
        assert states.items() <= group.states().items()
        project.put_numbers([number := next(numbers)], "in")
        assert until(lambda: (now := group.queued(listed)) > number and now) == number + 1
        assert engine.api.status(inner.id)["flowFilesQueued"] == 1000

    flow = imported(project)
    refusal = project.cli("apply", status=1).stderr
    assert "--adopt" in refusal and "original" not in refusal
    preview = project.cli("plan").stdout
    assert "with 1003 queued messages" in preview and "`apply` refuses this" in preview
    changes = project.cli("apply", "--adopt").stdout.splitlines()[1:-3]
    assert changes[0] == "    managed by: hand -> DCNiOS"
    assert [line for line in changes[1:] if ".park: " not in line and ".drop: " not in line] == []
    assert_nothing_is_lost_or_repeated()
    assert engine.api.client.get(f"/controller-services/{service}")["component"]["state"] == "ENABLED"
    assert (
        engine.api.client.get(f"/process-groups/{canvas.id}")["component"]["parameterContext"]["id"]
        == canvas.context
    )
    assert "No changes" in project.cli("plan").stdout

    edit(flow, "lt(4)", "lt(6)")
    assert project.cli("apply").stdout.splitlines()[1:-2] == [
        "    Inner/RouteOnAttribute.short: ${fileSize:lt(4)} -> ${fileSize:lt(6)}"
    ]
    assert_nothing_is_lost_or_repeated()
    assert "${fileSize:lt(6)} -> ${fileSize:lt(4)}" in project.cli("rollback").stdout
    assert_nothing_is_lost_or_repeated()

    engine.api.set_run_status(f"/processors/{first['id']}", "RUNNING")
    until(lambda: group.queued(finished) == 1000)
    assert b"".join(engine.api.content(finished, engine.api.list_queue(finished)[0])) == b"abab"


class Killed(BaseException):
    pass


def cut_off(project, is_last):
    """Adopt, and lose NiFi after the first write that `is_last` picks. Return whether that came."""
    client = Client(project.engine.api.client.access)
    send, writes, cut = client.request, count(1), []

    def request(method, path, **options):
        if cut:
            raise Killed
        answer = send(method, path, **options)
        cut.extend([path] * (method != "GET" and is_last(next(writes), f"{method} {path}")))
        return answer

    applier = Applier(Nifi(client), load(LoadRequest(project.file)), None, Console(*[print] * 3), adopt=True)
    client.request = request
    with suppress(Killed):
        applier.apply(drop_data=False)
    return bool(cut)


class Listing:
    """This small group lists `in`. What it has listed waits before a stopped InvokeHTTP."""

    def __init__(self, project, canvas, properties=None):
        self.project, self.group = project, canvas.group(project.name)
        self.group.use_context(canvas.context)
        self.lister = listing(self.group, "#{folder}")
        url = {"Remote URL" if project.engine.version < (2,) else "HTTP URL": "http://127.0.0.1:9/"}
        ends = ["Original", "Response", "Retry", "No Retry", "Failure"]
        self.sender = self.group.processor("InvokeHTTP", url | (properties or {}), ends=ends)
        self.queue = self.group.connect(self.lister, self.sender, "success")
        self.group.start(but=[self.sender])
        self.assert_works()

    def assert_works(self):
        number = len(self.project.files("in"))
        self.project.put_numbers([number], "in")
        assert until(lambda: (now := self.group.queued(self.queue)) > number and now) == number + 1
        assert self.group.states()[self.sender["id"]] == "Stopped"


@pytest.mark.mainly_on("2.3.0")
def test_an_adoption_is_refused_by_name_or_left_undone_or_finished_later(
    engine, project, canvas, monkeypatch
):
    password = "Basic Authentication Password" if engine.version < (2,) else "Request Password"
    built = Listing(project, canvas, {password: MARKER})
    failing = built.group.processor("GenerateFlowFile", schedulingPeriod="1 day")
    refused = built.group.connect(failing, built.group.port("output", "failure"), "success")
    until(lambda: built.group.states()[failing["id"]] == "Stopped")
    engine.api.set_run_status(f"/processors/{failing['id']}", "RUN_ONCE")
    until(lambda: built.group.queued(refused))
    flow = imported(project)
    written = yaml.safe_load(flow.read_text())
    variable = written["processors"]["InvokeHTTP"]["secrets"][password][len("${env:") : -1]
    monkeypatch.setenv(variable, MARKER)

    def refusal(change):
        content = json.loads(json.dumps(written))
        change(content)
        flow.write_text(yaml.safe_dump(content))
        return project.cli("apply", "--adopt", status=1).stderr

    def lossy(content):
        del content["processors"]["InvokeHTTP"]["secrets"]
        content["funnels"] = ["Between"]
        content["connections"] = [
            {"from": "GenerateFlowFile", "to": "failure"},
            {"from": "ListFile", "to": "Between"},
            {"from": "Between", "to": "InvokeHTTP"},
        ]

    port = built.group.port("input", "side door")
    outside = canvas.connect(canvas.funnel(), port)
    said = refusal(lossy)
    assert "to 'side door' crosses its border" in said
    assert "from 'ListFile' to 'InvokeHTTP' holds 1 message" in said
    assert f"The secret '{password}' of InvokeHTTP was typed" in said
    engine.api.remove(f"/connections/{outside}")
    engine.api.remove(f"/input-ports/{port['id']}")

    said = refusal(
        lambda content: content["processors"]["ListFile"]["properties"].update({"File Filter": "("})
    )
    assert "NiFi finds this invalid" in said and "Nothing was changed" in said
    assert "is not deployed" in project.cli("status", status=1).stderr
    built.assert_works()

    flow.write_text(yaml.safe_dump(written))
    for last in ("PUT /snippets", "/replace-requests"):
        assert cut_off(project, lambda _, request, last=last: last in request)
    assert "unfinished" in project.cli("rollback", status=1).stderr
    project.cli("apply")
    built.assert_works()
    assert len(project.parked(1)) == 1
    assert MARKER not in project.output + json.dumps(engine.api.download(project.live().id))


@pytest.mark.skipif("DCNIOS_TEST_ALL" not in os.environ, reason="takes minutes")
def test_an_adoption_that_is_cut_off_at_any_write_is_finished(project, canvas):
    for last in count(1):
        built = Listing(project, canvas)
        imported(project)
        was_cut = cut_off(project, lambda number, _, last=last: number == last)
        project.cli("apply", "--adopt")
        built.assert_works()
        assert "No changes" in project.cli("plan").stdout
        if not was_cut:
            break
        project.cli("delete", "--drop-data")
        for each in ("files", "in/000000", "in/000001"):
            (project.folder / each).rename(project.folder / f"{last} {each.replace('/', ' ')}")
        project.file = project.folder / "workflow.yaml"
    assert last > 15


@pytest.mark.mainly_on("1.18.0")
def test_an_export_becomes_its_imported_yaml_and_keeps_queues_and_state(engine, project, canvas):
    built = Listing(project, canvas)
    inner = built.group.group("Inner")
    inner.port("input", "unused")
    export = project.folder / "export.json"
    export.write_text(json.dumps(engine.api.client.get(f"/process-groups/{built.group.id}/download")))
    nifi = {**engine.login, "generic": [{"name": project.name, "file": str(export)}]}
    project.file.write_text(yaml.safe_dump({"name": project.name, "nifi": nifi}))
    project.cli("apply", "--adopt")
    run_cli("import", export, "-o", project.folder / "files")
    content = yaml.safe_load((project.folder / "files" / "workflow.yaml").read_text())
    project.file = project.folder / "files" / "workflow.yaml"
    project.file.write_text(yaml.safe_dump({**content, "nifi": content["nifi"] | engine.login}))
    [change] = project.json("plan")["elements"]
    assert [each["key"] for each in change["keys"]] == ["file"]
    project.cli("apply")
    built.assert_works()

    engine.api.update(
        f"/processors/{built.sender['id']}", {"name": "Send", "config": {"properties": {"X": "1"}}}
    )
    engine.api.update(
        f"/process-groups/{inner.id}", {"name": "Other", "flowfileConcurrency": "SINGLE_FLOWFILE_PER_NODE"}
    )
    engine.api.update(f"/processors/{built.lister['id']}", {"position": {"x": 9, "y": 9}})
    engine.api.update(f"/processors/{built.sender['id']}", {"config": {"annotationData": "typed"}})
    said = project.cli("apply").stdout
    assert "name of Inner was changed" in said and "advanced settings of InvokeHTTP" in said
    assert "name of InvokeHTTP was changed to Send" in said and "'X' of Send was changed" in said
    built.assert_works()
