"""`dictionary`, `format write` and `format parse --table`."""

import json

import pytest
from click.testing import CliRunner

from dcnios.cli.main import cli
from dcnios.compiler.dictionary import Simple
from dcnios.errors import InvalidFile
from dcnios.kinds import all_kinds
from dcnios.workflow.load import LoadRequest, load_workflow
from tests.support.project import BANK

WORKFLOW = """
formats: {bank: bank.conf, extra: extra.yaml, rows: csv}
nifi:
  endpoint: local
  Source: {HTTP: [{name: in, port: 8080, alterations: [{action: Parse, format: lines}]}]}
  Destination: {File: [{name: out, output: out}]}
  connection: [{from: in, to: out}]
"""
EXTRA = """namespace: Risk
types:
  Score: {sequence: {level: Level, parts: optional Scores}}
  Scores: {array: Score}
  Level: {enumeration: {low: 0, high: 1}}
messages:
  %s: Score
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "w.yaml").write_text(WORKFLOW)
    (tmp_path / "bank.conf").write_bytes((BANK / "bank-in.conf").read_bytes())
    (tmp_path / "extra.yaml").write_text(EXTRA % "Trailer.RISK")
    return tmp_path


def run(*arguments, stdin=None):
    return CliRunner().invoke(cli, arguments, input=stdin, catch_exceptions=False).stdout


def test_formats_merge_into_one_tree(project):
    lines = [" ".join(line.split()) for line in run("dictionary", "-f", "w.yaml").splitlines()]
    assert lines[lines.index("Trailer") + 2 :] == [
        "│ ├─ RECORD_TYPE String",
        "│ └─ RECORD_COUNT Long",
        "└─ RISK Risk.Score",
        "├─ level Risk.Level: low | high",
        "└─ parts Risk.Scores: array of Risk.Score, as above, optional",
        *("Row", "└─ CSV", "└─ * String"),
        *("Line", "└─ LINES", "└─ TEXT String"),
    ]
    described = json.loads(run("dictionary", "-f", "w.yaml", "--json"))
    assert described["messages"]["Trailer"]["members"]["RISK"] == {"type": "named", "name": "Risk.Score"}
    assert described["types"]["Risk.Level"] == {"type": "enumeration", "values": {"low": 0, "high": 1}}


def test_paths_have_types(project):
    dictionary = load_workflow(LoadRequest(project / "w.yaml"), all_kinds()).dictionary
    assert dictionary.find(["Detail", "BT_IN", "BALANCE"]) is Simple.DECIMAL
    assert dictionary.find(["Row", "CSV", "anything"]) is Simple.STRING
    assert dictionary.find(["Detail", "BT_IN", "BALANCE", "x"]) is None
    assert dictionary.find(["Detail", "RISK"]) is None


def test_a_clash_names_both_places(project):
    (project / "extra.yaml").write_text(EXTRA % "Detail.BT_IN")
    clash = r"extra.yaml:7:3: error: Detail.BT_IN: bank.conf:\d+:\d+ gives this branch another type"
    with pytest.raises(InvalidFile, match=clash):
        run("validate", "-f", "w.yaml")


def test_write_takes_what_parse_gives():
    records = run("format", "parse", "json", stdin='[{"a": 1.50}, {"a": "x"}]')
    assert run("format", "write", "csv", stdin=records) == "a\n1.50\nx\n"
    assert run("format", "write", "--each", "csv", stdin=records) == "a\n1.50\na\nx\n"


def test_a_table_aligns_numbers_and_shows_what_a_terminal_would_obey():
    objects = '{"sum": 7.40, "to": {"name": "a\\u001b"}} {"sum": 120.00}'
    assert run("format", "parse", "--table", "json", stdin=objects) == (
        "Object.JSON\n   sum  to.name\n  7.40  a\\u001b\n120.00\n\n2 records.\n"
    )
