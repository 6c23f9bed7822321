import re
import shutil

import pytest

from dcnios.kinds import all_kinds
from dcnios.kinds.reference import reference
from dcnios.workflow.load import Request, load_workflow
from tests.support.project import BANK, ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
WORKFLOWS = {
    f"{page.name} {number}": block
    for page in PAGES
    for number, block in enumerate(
        re.findall(r"```yaml\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    )
    if re.search(r"^nifi:", block, re.MULTILINE)
}


def validate(path, monkeypatch):
    for variable in re.findall(r"\$\{env:(\w+)\}", path.read_text(encoding="utf-8")):
        monkeypatch.setenv(variable, "a" * 64)
    return load_workflow(Request(path), all_kinds())


def test_the_reference_is_current():
    assert (ROOT / "docs" / "reference.md").read_text(encoding="utf-8") == reference(), "Run `make docs`."


@pytest.mark.parametrize("name", WORKFLOWS)
def test_workflows_in_the_manual_are_valid(name, tmp_path, monkeypatch):
    shutil.copy(BANK / "bank-in.conf", tmp_path)
    (tmp_path / "workflow.yaml").write_text(WORKFLOWS[name], encoding="utf-8")
    assert validate(tmp_path / "workflow.yaml", monkeypatch).warnings == ()


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("examples/*/workflow.yaml")), ids=lambda path: path.parent.name
)
def test_examples_are_valid(path, monkeypatch):
    assert validate(path, monkeypatch).warnings == ()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r'(?:\]\(|src=")(?!https?:|#)([^)"#]+)', page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
