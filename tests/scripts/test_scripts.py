from pathlib import Path

import pytest
import yaml

from dcnios.compiler.imports import MOST_KILOBYTES
from dcnios.flow.bundler import environment
from dcnios.sidecar.host.messages import Park, Retry
from dcnios.sidecar.transforms import record_pass
from dcnios.sidecar.transforms import script as script_step
from tests.scripts.support import run, stages, workflow
from tests.sidecar.support import message, run_batch
from tests.support.project import BANK, ROOT, run_cli
from tests.workflow.support import problems

CASES = yaml.safe_load(Path(__file__).with_name("cases.yaml").read_text(encoding="utf-8"))
ONE = ['{"R":{"T":{}}}']
UNCHANGED = "def process(record): return record\n"
ACCENTED = 'def process(record):\n    return {"R": {"X": """é\n"""}}\n'


def workflow_of(case):
    return workflow(case.get("script", UNCHANGED), case.get("keys"), case.get("after", ()))


@pytest.mark.parametrize("name", CASES["runs"])
def test_a_run(name, monkeypatch):
    case = CASES["runs"][name]
    arguments = workflow_of(case), case.get("in", ONE), monkeypatch
    if "out" in case:
        assert run(*arguments) == (case["out"], case.get("filtered", 0))
    else:
        with pytest.raises(Park if "parked" in case else Retry) as failure:
            run(*arguments)
        assert str(failure.value).startswith(f"Script of in, {case.get('parked') or case['retried']}")


@pytest.mark.parametrize(("body", "reason"), CASES["unrecordable"].items())
def test_a_value_that_cannot_be_recorded_is_named(body, reason, monkeypatch):
    imports = "from datetime import datetime\nfrom decimal import Decimal\n"
    with pytest.raises(Park) as failure:
        run(workflow(f"{imports}def process(record): return {{'R': {body}}}"), ONE, monkeypatch)
    assert f"s.py line 3, record 1: field {reason}" in str(failure.value)


@pytest.mark.parametrize("name", CASES["invalid"])
def test_validate_finds_a_mistake(name):
    (problem,) = problems(workflow_of(CASES["invalid"][name]))
    assert CASES["invalid"][name]["says"] in problem


def test_files_as_people_save_them(monkeypatch):
    for saved in (
        ACCENTED.encode("utf-8-sig"),
        ACCENTED.replace("\n", "\r\n").encode(),
        f"# coding: cp1252\n{ACCENTED}".encode("cp1252"),
        ACCENTED.encode().ljust(MOST_KILOBYTES * 1024, b"#"),
    ):
        assert run(workflow(saved), ONE, monkeypatch) == (['{"R":{"X":"é\\n"}}'], 0)
    for saved, cause in (
        (ACCENTED.encode("cp1252"), "Save it as UTF-8"),
        (ACCENTED.encode("utf-16"), "Save it as UTF-8"),
        (ACCENTED.encode().ljust(MOST_KILOBYTES * 1024 + 1, b"#"), "up to 256 KB"),
    ):
        assert cause in "".join(problems(workflow(saved)))


@pytest.mark.parametrize(
    ("format", "sample"),
    [
        ("payments/payments.conf", "payments/orders.txt"),
        ("telemetry/telemetry.conf", "telemetry/frames.bin"),
        ("call-records/calls.yaml", "call-records/calls.ber"),
    ],
)
def test_the_examples_pass_unchanged(format, sample, monkeypatch):
    format, sample = ROOT / "examples" / format, ROOT / "examples" / sample
    lines = run_cli("format", "parse", format, sample).stdout.splitlines()
    assert lines
    text = workflow(UNCHANGED, formats={"own": str(format)}, parse="own")
    assert run(text, lines, monkeypatch) == (lines, 0)


def test_a_script_carries_only_the_types_that_it_meets(monkeypatch):
    formats = {"bank": str(BANK / "bank-in.conf"), "calls": str(ROOT / "examples/call-records/calls.yaml")}
    assert stages(workflow(UNCHANGED, formats=formats)) == stages(workflow(UNCHANGED))
    naming = "def process(record): return {'Detail': {'BT_IN': {'DEPOSITS': 0.5}}}"
    with pytest.raises(Park, match="DEPOSITS: expected a Decimal"):
        run(workflow(naming, formats=formats), ONE, monkeypatch)


def test_the_test_command_runs_a_script_on_the_types_that_a_map_makes():
    Path("w.yaml").write_text(
        f"""formats: {{bank: "{BANK / "bank-in.conf"}"}}
nifi:
  endpoint: local
  Source:
    File:
      - name: in
        input: in
        alterations:
          - {{action: Parse, format: csv}}
          - action: Map
            scenarios:
              - message: Row
                steps: [{{create: Detail, steps: [target.BT_IN.DATE := toDateTime(source.CSV.day)]}}]
          - {{action: Script, file: s.py, secrets: {{key: "${{env:UNSET_KEY:-abc}}"}}}}
  Destination: {{File: [{{name: out, output: out}}]}}
  connection: [{{from: in, to: out}}]
tests:
  - name: good
    input: "day\\n2021-01-01\\n"
    expect: {{out: "{{\\"Detail\\":{{\\"JSON\\":{{\\"cba\\":2021}}}}}}\\n"}}
  - {{name: bad, input: "day\\n2020-01-01\\n", fails: {{in: "s.py line 4, record 1: AssertionError: ***"}}}}
""",
        encoding="utf-8",
    )
    Path("s.py").write_text(
        """def process(record, context):
    ((kind, body),), key = record.items(), context.secrets["key"]
    print(year := body["BT_IN"]["DATE"].year)
    assert year > 2020, key
    return {kind: {"JSON": {key[::-1]: year}}}
"""
    )
    assert run_cli("test", "-f", Path("w.yaml").resolve()).stdout.endswith("2 of 2 passed.\n")


def test_each_record_is_a_sign_of_life_but_a_generator_must_end(monkeypatch):
    signs = []
    run(workflow("def process(record): return []"), ONE * 5, monkeypatch, lambda: signs.append(1))
    assert len(signs) == 5
    monkeypatch.setattr(script_step, "MOST_FROM_A_CALL", 2000)
    endless = workflow("def process(record):\n  while True: yield record")
    with pytest.raises(Park, match="line 2, record 1: one call of process gave more than 2,000 records"):
        run(endless, ONE, monkeypatch, lambda: signs.append(1))
    assert len(signs) > 2000


def test_in_the_sidecar_printing_is_harmless_and_nothing_reaches_the_next_input():
    script = """
import decimal, os
print("loading \\ud800", flush=True)
os.write(1, b"raw")
seen = []
def process(record, context):
    seen.append(context.state.setdefault("first", record["R"]["n"]))
    context.settings["a"] += "!"
    third = decimal.Decimal(1) / 3
    decimal.getcontext().prec = 2
    return {"R": {"X": [seen, context.settings["a"], third, 1 // record["R"]["n"]]}}
"""
    (stage,) = stages(workflow(script, {"settings": {"a": "#{b}$${c}"}}))
    settings = {"reader": None, "writer": None, "each": False, "steps": [stage.transform]}
    variables = environment(record_pass, settings, {})
    bad, good = run_batch(variables, message(b'{"R":{"n":0}}'), message(b'{"R":{"n":1}}'))
    assert (bad.output, bad.content) == ("park", b'{"R":{"n":0}}')
    assert "s.py line 11, record 1: ZeroDivisionError" in bad.reason
    assert good.content == b'{"R":{"X":[[1],"#{b}${c}!",0.%b,1]}}\n' % (b"3" * 28)
