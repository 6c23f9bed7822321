"""The cases in passes.yaml and mistakes.yaml, and routing."""

from pathlib import Path

import pytest
import yaml

from dcnios.flow.group import way, way_to
from tests.steps.support import run_group, workflow_text
from tests.workflow.support import problems

PASSES, MISTAKES = (
    yaml.safe_load(Path(__file__).with_name(name).read_text(encoding="utf-8"))
    for name in ("passes.yaml", "mistakes.yaml")
)
PARSE = "- {action: Parse, format: shop}\n"
ORDERS = [f'{{"Order":{{"IN":{{"id":{number}}}}}}}\n'.encode() for number in range(4)]


@pytest.mark.parametrize("name", PASSES)
def test_pass(name):
    case = PASSES[name]
    inputs = ((each["in"].encode(), {"suffix": "!", "n": str(n)}) for n, each in enumerate(case["inputs"]))
    frames = run_group(workflow_text(case["alterations"]), case.get("group", "Parse of web"), *inputs)
    for number, expected in enumerate(case["inputs"]):
        own = {frame.output: frame for frame in frames if frame.attributes["n"] == str(number)}
        counted = own.pop("filtered", None)
        assert int(counted.attributes["dcnios.filtered"] if counted else 0) == expected.get("filtered", 0)
        (frame,) = own.values()
        if "error" in expected:
            lines = expected["error"].split("\n")
            assert (frame.output, frame.content.decode()) == ("park", expected["in"])
            assert frame.reason.split("\n")[: len(lines)] == lines
        else:
            wanted = ("out", expected["out"]) if "out" in expected else ("emptied", "")
            assert (frame.output, frame.content.decode()) == wanted, frame.attributes


@pytest.mark.parametrize("name", MISTAKES)
def test_mistakes(name):
    case = dict(MISTAKES[name])
    expected = case.pop("problems")
    assert [each for each in problems(workflow_text(**case)) if "warning" not in each] == expected


@pytest.mark.parametrize(
    ("last", "rest"),
    [
        ("- {from: web, to: c, when: otherwise}\n", (way(way_to("c")), ORDERS[0])),
        ("- {from: web, to: c}\n", ("filtered", b"")),
        ("", ("park", ORDERS[0])),
    ],
)
def test_each_record_goes_every_way_whose_condition_it_meets(last, rest):
    connections = (
        "- {from: web, to: a, when: message.Order.IN.id > 1}\n"
        "- {from: web, to: b, when: message.Order.IN.id % 2 == 1}\n"
    )
    frames = run_group(workflow_text(PARSE, connections + last), "Route of web", b"".join(ORDERS))
    assert [(frame.output, frame.content) for frame in frames] == [
        (way(way_to("a")), ORDERS[2] + ORDERS[3]),
        (way(way_to("b")), ORDERS[1] + ORDERS[3]),
        rest,
    ]


def test_a_condition_that_fails_on_one_record_sends_none():
    text = workflow_text(PARSE, "- {from: web, to: a, when: 6 / (message.Order.IN.id - 3) < 0}\n")
    (frame,) = run_group(text, "Route of web", b"".join(ORDERS))
    assert (frame.output, frame.content) == ("park", b"".join(ORDERS))
    assert frame.reason.startswith("the connection to a, record 4: division by zero")
