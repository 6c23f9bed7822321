import json
import random
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from click.testing import CliRunner
from jsonschema import Draft7Validator

from dcnios.cli.main import cli
from dcnios.kinds import all_kinds
from dcnios.workflow.schema import workflow_schema
from tests.support.examples import EXAMPLES
from tests.support.project import BANK, ROOT, run_cli, statement

TEXT = (Path(__file__).parent / "cases.yaml").read_text(encoding="utf-8")
TEXT = TEXT.replace("EXAMPLES", str(ROOT / "examples"))
CASES = yaml.safe_load(TEXT)["cases"]
SCHEMA = Draft7Validator(workflow_schema(all_kinds()))
PLAIN = """nifi:
  endpoint: local
  Source: {File: [{name: inbox, input: in, alterations: [ALTERATIONS]}]}
  Destination: {File: [{name: ledger, output: out}]}
  connection: [{from: inbox, to: ledger}]
tests:
"""


def invoke(*arguments):
    result = CliRunner().invoke(cli, list(map(str, arguments)))
    return result.exit_code, result.output + ("" if result.exit_code == 0 else str(result.exception))


def plain_file(folder, tests="", alterations=""):
    (folder / "w.yaml").write_text(PLAIN.replace("ALTERATIONS", alterations) + tests, encoding="utf-8")
    return folder / "w.yaml"


def as_typed(name):
    """By way of nodes, so that 1.50 stays 1.50."""
    node = yaml.compose(TEXT)
    for step in ("cases", name):
        node = next(value for key, value in node.value if key.value == step)
    node.value = [pair for pair in node.value if pair[0].value != "says"]
    return yaml.serialize(node)


@pytest.mark.parametrize("name", CASES)
def test_case(name, tmp_path):
    file = tmp_path / "w.yaml"
    file.write_text(as_typed(name), encoding="utf-8")
    says = CASES[name].get("says", [])
    status, output = invoke("test", "-f", file)
    assert (status, [part for part in says if part not in output]) == (int(bool(says)), []), output
    assert list(SCHEMA.iter_errors(yaml.safe_load(file.read_text(encoding="utf-8")))) == []
    assert list(tmp_path.iterdir()) == [file]


@pytest.mark.parametrize("name", sorted(EXAMPLES.keys() - {"generic"}))
def test_an_example_passes_its_tests(name):
    status, output = invoke("test", "-f", EXAMPLES[name])
    assert status == 0, output


def test_validate_reports_mistakes_that_deploying_never_reads(tmp_path):
    file = plain_file(
        tmp_path,
        """- name: a
  input: {file: absent.txt}
  expect: {leger: a}
- name: a
  input: [{hex: 0}, {text: a, hex: 00}, {text: a, element: inbx}]
  fail: {}
  lookups: {CUSTOMER: []}
""",
    )
    problems = json.loads(run_cli("validate", "--json", "-f", file, status=1).stdout)["problems"]
    assert [(each["line"], each["message"]) for each in problems] == [
        (8, f"There is no file {tmp_path}/absent.txt."),
        (9, "No destination is named 'leger'. Did you mean 'ledger'?"),
        (10, "The test on line 7 has this name too."),
        (11, "Expected two hexadecimal digits for each byte, such as 0D 0A."),
        (11, "A test's message needs one of 'text', 'file' and 'hex'."),
        (11, "No element is named 'inbx'. Did you mean 'inbox'?"),
        (12, "tests has no such key. Did you mean 'fails'?"),
        (13, "No lookup is named 'CUSTOMER'."),
    ]
    assert invoke("render", "-f", file)[0] == 0


def test_reports_and_selection(tmp_path):
    tests = '- {name: Good one, input: a, expect: {ledger: a}}\n- {name: bad & <1>, input: "\\0"}\n'
    file, junit = plain_file(tmp_path, tests), tmp_path / "reports" / "junit.xml"
    report = json.loads(run_cli("test", "-f", file, "--json", "--junit", junit, status=1).stdout)
    assert [(each["line"], each["status"]) for each in report["tests"]] == [(7, "passed"), (8, "failed")]
    suite = ElementTree.parse(junit).find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert [(each.get("name"), len(each)) for each in suite] == [("Good one", 0), ("bad & <1>", 1)]
    assert invoke("test", "-f", file, "good") == (0, "passed  Good one\n1 of 1 passed.\n")
    assert "Did you mean 'Good one'?" in invoke("test", "-f", file, "god one")[1]


def test_one_input_is_printed_whole_or_not_at_all(tmp_path):
    steps = "{action: Parse, format: bank}, {action: Write, format: bank}, {action: Merge}"
    file = plain_file(tmp_path, f"formats: {{bank: {BANK}/bank-in.conf}}", steps)
    sample, content = tmp_path / "sample", statement(8000)
    arguments = ("test", "-f", file, "--element", "inbox", "--input", sample)
    sample.write_bytes(content)
    assert run_cli(*arguments).stdout == content.decode()
    sample.write_bytes(content.replace(b"row 7999;1", b"row 7999;x"))
    done = run_cli(*arguments, status=1)
    assert done.stdout == ""
    assert done.stderr.startswith("error: Parse of inbox failed: line 8001, ")


def test_a_changed_byte_is_found_anywhere(tmp_path):
    chance = random.Random(6)
    file = plain_file(tmp_path, "- {name: t, input: {file: got}, expect: {ledger: {file: expected}}}")
    for _ in range(20):
        weights = chance.choice([(1, 1, 1), (1, 300, 300), (0, 1, 1)])
        got = bytes(chance.choices(b"\na\xc3", weights, k=3000)) * chance.choice([1, 100])
        place = chance.randrange(len(got))
        (tmp_path / "got").write_bytes(got)
        (tmp_path / "expected").write_bytes(got[:place] + b"#" + got[place + 1 :])
        line, byte = got.count(b"\n", 0, place) + 1, place - got.rfind(b"\n", 0, place)
        heading, _, lines = invoke("test", "-f", file)[1].partition("):\n")
        assert f"differs from line {line}, byte {byte} " in heading
        assert "#" in lines
