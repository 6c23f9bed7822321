import re
import shutil

import jsonschema
import pytest
import yaml
from click.testing import CliRunner

from dcnios.cli.main import cli
from dcnios.compiler.load import load_format
from dcnios.kinds import all_kinds
from dcnios.workflow.schema import workflow_schema
from tests.support.examples import EXAMPLES, load_example
from tests.support.project import BANK, ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
# tests/e2e/test_manual.py follows these from their first line to their last, with all their files.
FOLLOWED = {ROOT / "docs/start/tutorial.md", *ROOT.glob("docs/how-to/*.md")}
BLOCKS = {
    f"{page.relative_to(ROOT)} {number}": block
    for page in PAGES
    if page not in FOLLOWED
    for number, block in enumerate(
        re.findall(r"```yaml\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    )
}
# A block that starts with its file's name is one that a workflow refers to.
FURTHER_FILES = dict(block[2:].split("\n", 1) for block in BLOCKS.values() if block.startswith("# "))
OTHERS = {name: block for name, block in BLOCKS.items() if not block.startswith("# ")}
WORKFLOWS = {name: block for name, block in OTHERS.items() if re.search("(?m)^nifi:", block)}
FORMAT_FILES = {name: block for name, block in OTHERS.items() if re.search("(?m)^messages:", block)}
EXCERPTS = sorted(OTHERS.keys() - WORKFLOWS.keys() - FORMAT_FILES.keys())
MODULES = {
    "calls.asn": "Calls DEFINITIONS AUTOMATIC TAGS ::= BEGIN "
    "CallRecord ::= CHOICE { voice SEQUENCE { a INTEGER } } Summary ::= SEQUENCE { b INTEGER } END",
    "common.asn": "Common DEFINITIONS ::= BEGIN Number ::= INTEGER END",
    "meters.asn": "Meters DEFINITIONS ::= BEGIN Readings ::= SEQUENCE OF Reading Reading ::= INTEGER END",
    "tap311.asn": "Tap DEFINITIONS AUTOMATIC TAGS ::= BEGIN Notification ::= NULL "
    "TransferBatch ::= SEQUENCE { a BatchControlInfo, b AccountingInfo, c NetworkInfo, "
    "d MessageDescriptionInfoList, e SEQUENCE OF CallEventDetail, f AuditControlInfo } "
    "BatchControlInfo ::= NULL AccountingInfo ::= NULL NetworkInfo ::= NULL "
    "MessageDescriptionInfoList ::= NULL CallEventDetail ::= NULL AuditControlInfo ::= NULL END",
}


def in_its_place(excerpt):
    """A whole workflow around an excerpt, which is known by its first key."""
    key = next(iter(excerpt[0] if isinstance(excerpt, list) else excerpt))
    if key == "steps":
        return in_its_place([{"message": "A", **excerpt}])
    if key in ("at", "message"):
        return in_its_place([{"action": "Map", "scenarios": excerpt}])
    if key == "action":
        return in_its_place({"alterations": excerpt})
    if key == "alterations":
        return {"nifi": {"Source": {"File": [{"name": "a", "input": "a", **excerpt}]}}}
    if key in ("Source", "Destination", "generic", "Workflow"):
        return {"nifi": excerpt}
    if key == "name" and "variables" in excerpt[0]:
        return {"nifi": {"generic": excerpt}}
    if key == "name":
        return {"nifi": {"Destination": {"Command" if "command" in excerpt[0] else "SQL": excerpt}}}
    return {
        "nifi": {},
        **({"tests": [{"name": "a", "input": "a", **excerpt}]} if key == "fails" else excerpt),
    }


@pytest.mark.parametrize("name", WORKFLOWS)
def test_workflows_in_the_manual_are_valid_and_pass_their_tests(name, tmp_path, monkeypatch):
    shutil.copy(BANK / "bank-in.conf", tmp_path)
    for file, text in {**FURTHER_FILES, "check.sh": "#!/bin/sh\n", "workflow.yaml": WORKFLOWS[name]}.items():
        (tmp_path / file).write_text(text, encoding="utf-8")
    assert load_example(tmp_path / "workflow.yaml", monkeypatch).warnings == ()
    if count := len(yaml.safe_load(WORKFLOWS[name]).get("tests", ())):
        result = CliRunner().invoke(cli, ["test", "-f", str(tmp_path / "workflow.yaml")])
        assert result.exit_code == 0, result.output
        assert result.output.endswith(f"{count} of {count} passed.\n")


def test_excerpts_in_the_manual_fit_the_schema():
    validator = jsonschema.Draft7Validator(workflow_schema(all_kinds()))
    faults = {
        name: list(validator.iter_errors(in_its_place(yaml.safe_load(BLOCKS[name])))) for name in EXCERPTS
    }
    assert faults == {name: [] for name in EXCERPTS}


@pytest.mark.parametrize("name", FORMAT_FILES)
def test_format_files_in_the_manual_load(name, tmp_path):
    for file, text in {**MODULES, "format.yaml": FORMAT_FILES[name]}.items():
        (tmp_path / file).write_text(text, encoding="utf-8")
    assert load_format(tmp_path / "format.yaml", "format.yaml").message_types()


def test_the_grammar_tutorial_reads_what_it_says(tmp_path):
    page = (ROOT / "docs/guides/grammars.md").read_text(encoding="utf-8")
    whole, parts, fixed, calculated = re.findall(r"```hocon\n(.*?)```", page, re.DOTALL)[:4]
    row = whole[whole.index("{ name = Row,") : whole.rindex("  ]\n}")]
    quoting = re.sub(r"(?m)(^ +\$\{cell\} .*\n)+", lambda _: parts, whole).replace('"[a-z]"', '"."')
    for grammar, given, fields in [
        (whole, b"north,12.5\n", '"STATION":"north","MM":12.5'),
        (quoting, b'"north, upper",n/a\n', '"STATION":"north, upper","MM":null'),
        (whole.replace(row, fixed), b"north   00125\n", '"STATION":"north","MM":12.5'),
        (whole.replace(row, calculated), b"\5north\0\x7d", '"STATION":"north","TENTHS":125'),
    ]:
        (tmp_path / "rain.conf").write_text(grammar, encoding="utf-8")
        result = CliRunner().invoke(cli, ["format", "parse", str(tmp_path / "rain.conf")], input=given)
        assert fields in result.stdout, result.output


@pytest.mark.parametrize("name", EXAMPLES)
def test_examples_are_valid(name, monkeypatch):
    assert load_example(EXAMPLES[name], monkeypatch).warnings == ()
