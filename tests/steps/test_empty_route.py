"""A message without records, at a route that judges records."""

import pytest

from dcnios.flow.group import way, way_to
from tests.steps.support import run_group, workflow_text

PARSE = "- {action: Parse, format: shop}\n"
BY_RECORD = "- {from: web, to: a, when: message.Order.IN.id > 1}\n"


@pytest.mark.parametrize(
    ("last", "outputs"),
    [
        ("- {from: web, to: c, when: otherwise}\n", [way(way_to("c"))]),
        ("- {from: web, to: c}\n", ["emptied", "filtered"]),
        ("", ["park"]),
    ],
)
def test_a_message_without_records_meets_no_condition(last, outputs):
    frames = run_group(workflow_text(PARSE, BY_RECORD + last), "Route of web", b"")
    assert [frame.output for frame in frames] == outputs
