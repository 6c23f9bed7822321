"""Processor steps, `services` and named links, as far as they need no NiFi."""

import json
import re
import zipfile
from types import SimpleNamespace

import pytest

from dcnios.deploy.apply.change import located_in_file
from dcnios.deploy.types import Use, described
from dcnios.errors import DcniosError, Position
from dcnios.flow.apache_types import apache_types, successor
from dcnios.flow.catalog import Catalog
from dcnios.flow.custom.checks import why_absent
from dcnios.flow.custom.relationships import Fate, fates
from dcnios.flow.outline import Key
from dcnios.flow.target import Target, read_template
from dcnios.nifi.client import NifiError
from tests.support.project import run_cli

FILE = """
services:
  contexts: {type: StandardHttpContextMap}
  idle: {type: CSVReader}
nifi:
  endpoint: local
  Source:
    Processor:
      - {name: web, type: handlehttprequest, properties: {HTTP Context Map: contexts}}
  Destination:
    Processor:
      - name: put
        type: PutSFTP
        properties: {Password: typed-71, Username: "${env:SHOP_USER}", Remote Path: "${date:toDate('yyyy')}"}
    File:
      - {name: out, output: out}
  connection:
    - {from: web, to: put, queue: {messages: 5}}
    - {from: put, to: out, link: reject}
"""


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_USER", "${ada}")
    monkeypatch.setenv("SHOP_TOKEN", "72")
    monkeypatch.setenv("DCNIOS_HOME", str(tmp_path / "home"))

    def run(command, old="", new="", status=0):
        (tmp_path / "w.yaml").write_text(FILE.replace(old, new))
        return run_cli(command, "-f", tmp_path / "w.yaml", status=status)

    return run


def test_it_renders_without_nifi_and_without_its_secrets(cli):
    done = cli("render")
    assert "w.yaml:4:3: warning: idle: No property names this service" in done.stderr
    top = json.loads(done.stdout)["flowContents"]
    processors = {each["name"]: each for group in top["processGroups"] for each in group["processors"]}
    assert processors["HandleHttpRequest"]["type"] == "org.apache.nifi.processors.standard.HandleHttpRequest"
    assert processors["PutSFTP"]["properties"]["Username"] == "${literal('%24'):urlDecode()}{ada}"
    assert processors["PutSFTP"]["properties"]["Remote Path"] == "${date:toDate('yyyy')}"
    assert "typed-71" not in done.stdout
    queues = {each["source"]["name"]: each["backPressureObjectThreshold"] for each in top["connections"]}
    assert queues == {"out": 5, "reject": 10_000}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Password: typed-71", "Context: contexts", "would each get their own copy"),
        ("link: reject}", "link: reject, when: 'true'}", "A named link takes no condition"),
        ("{from: put, to: out, link: reject}", "{from: out, to: put, link: eror}", "Did you mean 'error'?"),
        ("link: reject}", "port: side}", "'out' has no port 'side'"),
        ("typed-71", "'${attr:key}'", "use NiFi's expression language"),
        ("typed-71", json.dumps("""${a:append('${b:append("${env:SHOP_USER}")}')}"""), "within a string"),
        ("type: PutSFTP", "type: X\n        rules: [{set: {a: '${env:SHOP_TOKEN}'}}]", "shows a rule"),
        ("messages: 5", "size: 5", "Expected a size with B, KB"),
        ("type: PutSFTP", "type: PutSFTP\n        drop: a\n        park: a", "'a' is under 'drop' too"),
    ],
)
def test_mistakes(cli, old, new, message):
    assert message in cli("validate", old, new, status=1).stderr


def test_a_macro_stays_text_in_a_string_and_in_a_rule(cli):
    own = """type: UpdateAttribute
        properties: {a: "${x:append('<${env:SHOP_USER}>')}"}
        rules: [{when: "${env:SHOP_USER}", set: {b: "${env:SHOP_USER}"}}]
        #"""
    shown = cli("render", "type: PutSFTP\n        ", own).stdout
    assert "${ada}" not in shown
    assert r"${x:append('<${literal(\"%24%7Bada%7D\"):urlDecode()}>')}" in shown
    assert shown.count("${literal('%24'):urlDecode()}{ada}") == 2


@pytest.mark.parametrize(
    ("properties", "is_refused"),
    [
        ("properties: {Password: typed-71}", True),
        ("secrets: {Anything: typed-71}", True),
        ("properties: {Password: '${env:NONE:-typed-71}'}", True),
        ("properties: {Address: 'jdbc:mysql://db/shop?password=typed-71'}", True),
        ("properties: {Password: '${file:login.txt}'}", False),
        ("properties: {Authorization: 'Bearer ${token}', token: $.token, Password: '${env:PW}'}", False),
    ],
)
def test_a_zip_holds_no_secret_of_a_processor(tmp_path, properties, is_refused):
    (tmp_path / "login.txt").write_text("typed-71")
    (tmp_path / "w.yaml").write_text(re.sub("properties: {Password.*", properties, FILE))
    done = run_cli("pack", "-f", tmp_path / "w.yaml", "-o", tmp_path / "w.zip", status=int(is_refused))
    if is_refused:
        assert "The zip would hold this secret" in done.stderr
    else:
        with zipfile.ZipFile(tmp_path / "w.zip") as packed:
            assert not any(b"typed-71" in packed.read(name) for name in packed.namelist())


def test_a_fault_that_nifi_finds_is_put_at_the_property_that_it_names():
    keys = {f"properties.{n}": Key("${x}", position=Position("w.yaml", i)) for i, n in enumerate("ab", 1)}
    fault = SimpleNamespace(element="e", component="c", reason="'b' validated against '${x}' is invalid")
    assert located_in_file(fault, SimpleNamespace(elements={"e": keys})).startswith("w.yaml:2")


@pytest.mark.parametrize(
    ("relationships", "options", "main", "open_ones"),
    [
        ("failure original split", {}, "split", ""),
        ("failure original split", {"is_followed": False}, None, "split"),
        ("failure success", {"is_followed": False}, "success", ""),
        ("big unmatched", {}, None, "big unmatched"),
        ("big unmatched", {"dropped": ["unmatched"]}, "big", ""),
        ("big unmatched", {"linked": ["big"]}, "unmatched", ""),
        ("matched unmatched", {"linked": ["matched"]}, "matched", "unmatched"),
        ("failure original", {}, "original", ""),
    ],
)
def test_the_main_output(relationships, options, main, open_ones):
    found = fates(relationships.split(), **options)
    assert next((name for name, fate in found.items() if fate is Fate.GOES_ON), None) == main
    assert [name for name, fate in found.items() if fate is Fate.OPEN] == open_ones.split()


@pytest.mark.parametrize(
    ("version", "written", "message"),
    [
        (2, "org.apache.nifi.processors.standard.GetHTTP", "removed GetHTTP. Its successor is InvokeHTTP."),
        (2, "PutKudu", "It has no successor."),
        (
            2,
            "org.apache.nifi.processors.standard.JoltTransformJSON",
            "is org.apache.nifi.processors.jolt.Jolt",
        ),
        (2, "PutMongo", "needs the bundle nifi-mongodb-nar"),
        (2, "CSVReader", "Put it under 'services'"),
        (1, "ConsumeKafka", "came with a later release"),
    ],
)
def test_an_absent_type_is_explained(version, written, message):
    assert message in why_absent(written, False, Target((version, 18, 0), {}, catalog=Catalog({})))


def test_each_successor_is_in_nifi_2_and_what_it_replaces_is_not():
    for new, old in read_template("successors").items():
        assert new in apache_types(2)
        assert {successor(name) for name in old} == {new}


def test_a_login_that_may_only_read_is_told_what_it_needs():
    def upload(*_):
        raise NifiError("NiFi does not permit this user to POST", 403)

    nifi = SimpleNamespace(upload=upload, canvas=lambda _: {"flow": {"processGroups": []}})
    listed = apache_types(2)["SplitJson"]
    with pytest.raises(DcniosError, match="Use a login that may view and modify that group"):
        described(nifi, Catalog({listed.java_class: listed}), False, [Use(listed.java_class)])


def test_our_own_kinds_are_described_without_nifi(cli):
    (merge,) = json.loads(run_cli("describe", "merge", "--json").stdout)["descriptions"]
    assert "windowSeconds" in [each["name"] for each in merge["properties"]]
    found = run_cli("describe", "mongo")
    assert "nifi-mongodb-nar" in found.stdout
    assert "local up" in found.stderr
    assert "Did you mean 'ReplaceText'?" in run_cli("describe", "ReplaceTxet", status=1).stderr


def test_describe_starts_a_line_for_each_item_of_a_list():
    assert run_cli("describe", "Filter").stdout.count("\n- ") == 3
