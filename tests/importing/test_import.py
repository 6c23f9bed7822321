import copy
import json
import random
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from dcnios.cli.main import cli
from dcnios.errors import DcniosError
from dcnios.flow.components import nested
from dcnios.flow.custom.export import Export
from dcnios.flow.custom.export_files import snapshot_of
from dcnios.flow.target import Target
from dcnios.importing.project import project_of
from dcnios.importing.yaml_text import Line, Spaced, document
from tests.support.exports import Flow
from tests.support.flow_comparison import differences, imported, with_values, without_parking

TEMPLATE = Path(__file__).with_name("orders.xml")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("os.environ", {})


def run_import(source, folder="out"):
    return CliRunner().invoke(cli, ["import", str(source), "--output", folder], catch_exceptions=False).output


def files_of(flow):
    flow.save(Path("flow.json"))
    project = project_of(Export.read(Path("flow.json")), {"endpoint": "local"})
    return {path.name: text for path, text in project.files.items()}, project


def assert_round_trip(path):
    ours = without_parking(imported(path, Path("trip")), Target())
    assert differences(with_values(snapshot_of(path.read_bytes())), ours) == []


def test_a_template_becomes_these_files():
    output = run_import(TEMPLATE)
    assert "Imported 'Orders': 3 processors, 1 service, 4 connections." in output
    assert "POOL_PASSWORD: 'Password' of Pool" in output
    assert "A connection from outside in Orders is left out" in output
    assert "parameters:\n  table: orders\n" in Path("out/workflow.yaml").read_text()
    assert Path("out/flows/orders.yaml").read_text() == TEMPLATE.with_suffix(".yaml").read_text()
    with pytest.raises(DcniosError, match="Nothing was written"):
        run_import(TEMPLATE)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_template_saved_on_windows(encoding):
    Path("saved.xml").write_text(
        TEMPLATE.read_text().replace(' encoding="UTF-8"', ""), encoding, newline="\r\n"
    )
    run_import("saved.xml")
    assert Path("out/flows/orders.yaml").read_text() == TEMPLATE.with_suffix(".yaml").read_text()


def nested_copies():
    """Copies of one group share their identifiers, as they do when they come from a Registry."""
    flow = Flow(parameters={"size": "5"}).processor("GenerateFlowFile", {}, "success")
    for number in range(2):
        inner = Flow("inner", variables={"site": f"site {number}"}).port("input", "i")
        inner.service("pool", "com.example.Pool", "pool-nar", {"url": "${site}"})
        for _ in range(9):
            inner.processor("LogMessage", {"a": "${site:toUpper()}", "b": "exported"}, "success")
            inner.group["processors"][-1]["identifier"] += str(len(inner.group["processors"]))
            inner._last[0]["id"] = inner.group["connections"][-1]["destination"]["id"] = inner.group[
                "processors"
            ][-1]["identifier"]
        inner.processor("PutSQL", {"Pool": "inner pool"}, "success", ["failure"], ["Pool"]).port(
            "output", "o"
        )
        inner.group["identifier"] = f"copy {number}"
        for port in (*inner.group["inputPorts"], *inner.group["outputPorts"]):
            port["groupIdentifier"] = inner.group["identifier"]
        flow.nest(inner)
    return flow


def test_shared_names_and_identifiers_come_back_whatever_their_order():
    flow = nested_copies()
    files, _ = files_of(flow)
    assert files.keys() == {"workflow.yaml", "exported.yaml", "inner.yaml", "inner-2.yaml"}
    assert_round_trip(Path("flow.json"))
    for group in nested(flow.group):
        for section in ("processors", "connections", "processGroups"):
            group[section].reverse()
    assert files_of(flow)[0] == files


def test_each_way_in_which_the_registry_stores_a_flow():
    group = nested_copies().group | {"componentType": "PROCESS_GROUP"}
    snapshot = {"flowContents": group}
    forms = [{"content": {"flowSnapshot": snapshot}}, {"content": group}, {"versionedFlowSnapshot": snapshot}]
    flows = [Export.parse(json.dumps(each).encode()).flow for each in (snapshot, *forms)]
    assert flows[0].groups and flows == [flows[0]] * 4


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("Authorization", "Bearer hunter2"),
        ("db.password", "hunter2"),
        ("URL", "jdbc:mysql://db/x?user=ann&password=hunter2&ssl=true"),
        ("URL", "https://ann:hunter2@example.org/"),
        ("Command Arguments", "--password hunter2 -v"),
        ("Body", '{"api_key": "hunter2"}'),
        ("Script Body", "def token = 'hunter2'"),
        ("X-Api-Key", "${key}"),
        ("Command", "login ${password}"),
        ("Sensitive", "hunter2"),
    ],
)
def test_no_secret_is_written(name, value):
    variables = {"password": "hunter2"} | ({"key": "hunter2"} if "${key}" in value else {})
    flow = Flow(variables=variables).processor(
        "InvokeHTTP", {name: value}, sensitive=["Sensitive"], comments="password: hunter2"
    )
    flow.group["labels"] = [{"identifier": "l", "label": "Use ftp://ann:hunter2@host"}]
    files, project = files_of(flow)
    assert "hunter2" not in repr(project)
    assert f"${{env:{project.needed[0].name}}}" in files["exported.yaml"]
    imported(Path("flow.json"), Path("trip"))


@pytest.mark.parametrize(
    "comment",
    [
        "Passphrase: correct horse staple",
        "The pass phrase for the key store is correct horse staple.",
        "gpg --passphrase staple",
        "passphrase 'horse staple'",
        "Password:\n  staple",
        "password staple7",
        "API key - staple",
        "user/pass = ann/staple",
    ],
)
def test_no_secret_in_a_comment_is_written(comment):
    flow = Flow().processor("LogAttribute", {}, comments=f"Ask Ann.\n{comment}\nRenew the token yearly.")
    flow.group["labels"] = [{"identifier": "l", "label": comment}]
    written = files_of(flow)[0]["exported.yaml"]
    assert "staple" not in written
    assert "Ask Ann." in written and "Renew the token yearly." in written


def test_references_to_secrets_are_no_secrets():
    properties = {"token": "$.access_token", "Authorization": "Bearer ${token}", "Use Password": "false"}
    assert files_of(Flow().processor("InvokeHTTP", properties))[1].needed == []


def test_a_secret_that_a_file_may_lack_is_named():
    unset = dict.fromkeys(("Secret Key", "Username", "Password", "Proxy Password"))
    flow = Flow().processor("PutS3Object", unset, sensitive=unset.keys() - {"Username"})
    assert files_of(flow)[1].notes[0].startswith("If PutS3Object had a secret in 'Secret Key', add it")


def test_a_service_that_a_parameter_names():
    flow = Flow(parameters={"pool": "exported pool"}).service("pool", "com.example.Pool", "pool-nar", {})
    files, _ = files_of(flow.processor("PutSQL", {"Pool": "#{pool}"}, services=["Pool"]))
    assert "      Pool: pool\n" in files["exported.yaml"]


PIECES = [
    "${",
    "}",
    "$",
    "#",
    "#{p}",
    "${v}",
    "${v:trim()}",
    "${env:X}",
    "${date:toDate(",
    "'",
    '"',
    " ",
    "\n",
    "\r",
    "\t",
    ": ",
    "a",
    "é",
    "\x85",
    "-",
    "\\",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(TEXTS | st.text(max_size=8))
def test_any_text_survives_as_yaml(text):
    content = {"a": text, "b": {text[:50] or "k": [text]}, "c": [Line(d=text), {"e": text, "f": text}]}
    assert yaml.load(document(Spaced(content), text), yaml.BaseLoader) == content


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(TEXTS, min_size=5, max_size=5))
def test_any_property_means_the_same_after_an_import(texts):
    properties = {f"p{number}": text for number, text in enumerate(texts)}
    Flow(variables={"v": "it's"}, parameters={"p": "${a}$${env:b}"}).processor("LogMessage", properties).save(
        Path("flow.json")
    )
    assert_round_trip(Path("flow.json"))


def test_a_damaged_template_gives_only_clean_errors():
    chance, lines = random.Random(3), TEMPLATE.read_text().replace("><", ">\n<").split("\n")
    outcomes = set()
    for _ in range(300):
        damaged = copy.copy(lines)
        number = chance.choice([n for n, line in enumerate(lines) if line.count("<") == 2])
        tag = damaged[number].strip()[1:].partition(">")[0]
        damaged[number] = chance.choice(["", f"<{tag}/>", f"<{tag}>x</{tag}>", f"<{tag}><a/></{tag}>"])
        try:
            outcomes.add(bool(project_of(Export.parse("\n".join(damaged).encode()), {}).files))
        except ValueError:
            outcomes.add(False)
    assert outcomes == {True, False}
