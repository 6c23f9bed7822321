import re
import shutil

import pytest

from dcnios.kinds.reference import reference
from tests.support.examples import EXAMPLES, load_example
from tests.support.project import BANK, ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
WORKFLOWS = {
    f"{page.name} {number}": block
    for page in PAGES
    for number, block in enumerate(
        re.findall(r"```yaml\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    )
    if re.search(r"^nifi:", block, re.MULTILINE) and not block.startswith("# ")
}
# A block that starts with its file's name is one that others refer to.
FURTHER_FILES = {
    name: block
    for page in PAGES
    for name, block in re.findall(r"```yaml\n# (\S+)\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
}


def test_the_reference_is_current():
    assert (ROOT / "docs" / "reference.md").read_text(encoding="utf-8") == reference(), "Run `make docs`."


@pytest.mark.parametrize("name", WORKFLOWS)
def test_workflows_in_the_manual_are_valid(name, tmp_path, monkeypatch):
    shutil.copy(BANK / "bank-in.conf", tmp_path)
    for file, text in {**FURTHER_FILES, "workflow.yaml": WORKFLOWS[name]}.items():
        (tmp_path / file).write_text(text, encoding="utf-8")
    assert load_example(tmp_path / "workflow.yaml", monkeypatch).warnings == ()


@pytest.mark.parametrize("name", EXAMPLES)
def test_examples_are_valid(name, monkeypatch):
    assert load_example(EXAMPLES[name], monkeypatch).warnings == ()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r'(?:\]\(|src=")(?!https?:|#)([^)"#]+)', page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
