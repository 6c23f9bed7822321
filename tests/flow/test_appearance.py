"""The labels, lanes and colours on the canvas."""

from itertools import combinations

import pytest

from dcnios.flow import appearance, layout
from dcnios.flow.target import Target
from dcnios.workflow.build import build, new_mark
from tests.flow.test_layout import overlap
from tests.flow.test_spreading import in_a_folder  # noqa: F401 - a fixture
from tests.workflow.support import load, problems

FILE = """
nifi:
  endpoint: local
  Source:
    File:
      - name: orders
        input: /in
        alterations:
          - {action: Parse, format: csv}
          - {action: Filter, where: record.amount >= 100}
          - {action: Filter, where: record.item != "lamp"}
  Destination:
    File: [{name: huge, output: /huge}, {name: usual, output: /usual}]
  connection:
    - {from: orders, to: huge, when: record.amount > 1000}
    - {from: orders, to: usual, when: otherwise}
"""


@pytest.fixture
def definition():
    workflow = load(FILE)
    return build(workflow, Target(), new_mark(workflow.identity))


def box(component, size=None):
    return (component["position"]["x"], component["position"]["y"]), size or (
        component["width"],
        component["height"],
    )


def test_labels_show_every_step_and_condition(definition):
    texts = [" ".join(label.text.split()) for label in definition.captions.values()]
    [steps] = [text for text in texts if text.startswith("1. Parse: ")]
    assert steps.index("2. Filter: ") < steps.index("record.amount >= 100") < steps.index("3. Filter: ")
    assert "To huge when record.amount > 1000. To usual otherwise." in texts


def test_no_label_covers_a_group_or_another_label(definition):
    top = definition.snapshot()["flowContents"]
    assert len(top["labels"]) == len(top["processGroups"])
    boxes = [*map(box, top["labels"]), *(box(each, layout.GROUP) for each in top["processGroups"])]
    assert not any(overlap(*pair) for pair in combinations(boxes, 2))


def test_each_processor_stands_in_the_lane_of_its_purpose(definition):
    contents = definition.groups["huge"].contents
    lanes = {
        each["name"]: [
            label["label"] for label in contents["labels"] if overlap(box(label), box(each, layout.PROCESSOR))
        ]
        for each in contents["processors"]
    }
    assert lanes["Write file"] == [appearance.PATH.title]
    assert lanes["Count delivered"] == [appearance.REPORTS.title]
    assert lanes["Retry or park"] == lanes["Take parked"] == [appearance.FAILURES.title]
    work = {"background-color": appearance.Purpose.WORK.colour}
    assert [each["name"] for each in contents["processors"] if each["style"] == work] == ["Write file"]


def test_a_secret_in_a_condition_is_refused(monkeypatch):
    monkeypatch.setenv("API_TOKEN", "hunter2")
    [problem] = problems(FILE.replace("record.amount > 1000", """'record.item == "${env:API_TOKEN}"'"""))
    assert "looks like a secret" in problem and "hunter2" not in problem
