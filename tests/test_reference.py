"""The generated reference is current and complete, and its examples give what they say."""

import json
import re
from decimal import Decimal

import pytest
import yaml
from click.testing import CliRunner

from dcnios.cli.main import cli
from dcnios.compiler.expressions.signatures import FUNCTIONS
from dcnios.compiler.named_formats import NamedFormats
from manual.functions import documented_functions
from manual.reference import REFERENCE, reference, written_pages

DOCUMENTED = {each.name: each for functions in documented_functions().values() for each in functions}


def altered(folder, given, alterations, formats=None):
    """Return what `test --element` makes of an input."""
    source = {"name": "a", "input": "in", "alterations": alterations}
    workflow = {"formats": formats or {}, "nifi": {"endpoint": "local", "Source": {"File": [source]}}}
    (folder / "workflow.yaml").write_text(yaml.safe_dump(workflow, sort_keys=False), encoding="utf-8")
    arguments = ["test", "-f", str(folder / "workflow.yaml"), "--element", "a", "--input", "-"]
    result = CliRunner().invoke(cli, arguments, input=given)
    assert result.exit_code == 0, result.output
    return result.stdout_bytes


def test_the_reference_is_current():
    wanted, written = reference(), written_pages()
    stale = [page for page in wanted.keys() | written.keys() if wanted.get(page) != written.get(page)]
    assert stale == [], "Run `make docs`."


def test_every_function_is_listed():
    assert FUNCTIONS.keys() - DOCUMENTED.keys() == set()


def test_each_function_s_example_gives_its_result(tmp_path):
    fields = {name: each.example for name, each in DOCUMENTED.items()}
    steps = [{"action": "Parse", "format": "json"}, {"action": "Map", "fields": fields, "drop": ["price"]}]
    output = altered(tmp_path, '{"price": 4}', [*steps, {"action": "Write", "format": "json"}])
    assert json.loads(output, parse_float=Decimal) == {
        name: json.loads(each.result, parse_float=Decimal) for name, each in DOCUMENTED.items()
    }


@pytest.mark.parametrize("name", NamedFormats())
def test_a_format_s_page_opens_with_a_valid_example(name, tmp_path):
    page = (REFERENCE / "formats" / f"{name}.md").read_text(encoding="utf-8")
    example = yaml.safe_load(re.match(r"(?s)# [^\n]*\n\n```yaml\n(.*?)```", page)[1])
    formats = example["formats"] if isinstance(example, dict) else {"ours": example[0]["format"]}
    [used] = formats
    steps = [("Parse", "json"), ("Write", used), ("Parse", used), ("Write", "json")]
    given = '{"TEXT":"a","Day":"2030-01-31","Amount":2}\n'
    output = altered(tmp_path, given, [{"action": a, "format": f} for a, f in steps], formats)
    assert json.loads(output)["TEXT"] == "a"
