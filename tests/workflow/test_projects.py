"""`extends`, `include` and Workflow elements: the cases in cases/projects.yaml, and their limits."""

import pytest

from dcnios.kinds import all_kinds
from dcnios.workflow.load import LoadRequest, load_identity
from tests.workflow.support import FILE, load, load_cases, problems, shortened, value_at, write_files

CASES = load_cases("projects")
HEAD = "nifi:\n  endpoint: local\n"


@pytest.mark.parametrize("name", CASES)
def test_project(name, tmp_path):
    case = CASES[name]
    write_files(case.get("files", {}))
    arguments = case["file"], case.get("environment"), case.get("set")
    assert problems(*arguments) == case.get("errors", "").splitlines()
    if "errors" in case:
        return
    workflow = load(*arguments)
    expected = {path: text.replace("FOLDER", str(tmp_path)) for path, text in case.get("values", {}).items()}
    assert {path: value_at(workflow, *path.split(" > ")) for path in expected} == expected
    assert shortened(workflow.warnings) == case.get("warnings", [])
    if "connections" in case:
        found = [f"{c.source} {'!' if c.on_error else '>'} {c.target}" for c in workflow.connections]
        assert sorted(found) == sorted(case["connections"])
    identity = load_identity(LoadRequest(FILE, case.get("environment"), case.get("set", {})), all_kinds())
    assert identity.element_names == workflow.identity.element_names


def test_files_that_call_each_other_many_times_over_are_refused():
    for level in range(9):
        calls = "".join(f"  - {{name: c{number}, file: {level + 1}.yaml}}\n" for number in range(9))
        write_files({f"{level}.yaml": f"nifi:\n  Workflow:\n{calls}"})
    write_files({"9.yaml": "nifi: {Source: {File: [{name: f, input: in}]}}"})
    assert "up to 1000 elements" in problems(f"{HEAD}  Workflow: [{{name: c, file: 0.yaml}}]")[-1]


def test_files_that_include_each_other_many_times_over_are_refused():
    write_files({f"{level}.yaml": f"include: [{', '.join([f'{level + 1}.yaml'] * 9)}]" for level in range(9)})
    write_files({"9.yaml": "parameters: {a: b}\n" + "# padding\n" * 2000})
    assert "up to 200,000 values in all" in problems(f"include: 0.yaml\n{HEAD}")[-1]


def test_a_large_asset_with_many_heirs_is_refused():
    asset = f"assets: {{a: {{input: in, done: {'d' * 100_000}}}}}\n"
    heirs = "".join(f"    - {{name: f{number}, extends: a}}\n" for number in range(300))
    assert "up to 200,000 values in all" in problems(f"{asset}{HEAD}  Source:\n    File:\n{heirs}")[-1]


def test_long_chains_are_refused():
    assets = "".join(f"  a{number}: {{extends: a{number + 1}}}\n" for number in range(30))
    [problem] = problems(f"assets:\n{assets}{HEAD}  Source: {{File: [{{name: f, extends: a0}}]}}")
    assert problem.endswith("A chain of 'extends' may have up to 20 links.")
    write_files({f"{level}.yaml": f"include: {level + 1}.yaml" for level in range(30)})
    assert problems(f"include: 0.yaml\n{HEAD}")[0].endswith("up to 10 levels deep.")
