"""`validate`, `render` and `schema`, and how the entry point treats arguments and failures."""

import json
import subprocess
import sys
from pathlib import Path

import click
import pytest

from dcnios.cli import project
from dcnios.cli.main import COMMANDS, FLAGS, cli, command_first, main

ROOT = Path(__file__).parents[2]
BANK = str(ROOT / "examples" / "bank" / "workflow.yaml")
LONELY = """\
parameters: {service: dev}
environments: {prod: {service: live}}
nifi:
  endpoint: local
  OSCAR:
    - {name: score, endpoint: "http://o", service: "${param:service}", token: hidden.from.all}
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("lonely.yaml").write_text(LONELY)
    Path("wrong.yaml").write_text(LONELY.replace("name:", "nmae:"))

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["dcnios-cli", *arguments])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run


def test_a_valid_file(run):
    assert run("validate", "-f", BANK) == (0, f"{BANK} is valid: 2 elements, 1 connection.\n", "")


def test_a_warning_goes_to_stderr_and_does_not_fail(run):
    assert run("validate", "-f", "lonely.yaml") == (
        0,
        "lonely.yaml is valid: 1 element, 0 connections.\n",
        "lonely.yaml:6:14: warning: name: Nothing is connected to 'score'.\n",
    )


@pytest.mark.parametrize("command", ["validate", "render", "apply"])
def test_an_invalid_file(run, command):
    said = "wrong.yaml:6:8: error: nmae: OSCAR has no such key. Did you mean 'name'?\n"
    assert run(command, "-f", "wrong.yaml") == (1, "", said)


def test_a_missing_file(run):
    assert run("validate", "-f", "a") == (1, "", "a: error: Cannot read it: No such file or directory.\n")


def test_validate_as_json(run):
    status, printed, errors = run("validate", "--json", "-f", "wrong.yaml")
    place = {"file": "wrong.yaml", "line": 6, "column": 8, "key": "nmae"}
    problem = {**place, "severity": "error", "message": "OSCAR has no such key. Did you mean 'name'?"}
    assert (status, json.loads(printed), errors) == (1, {"valid": False, "problems": [problem]}, "")
    status, printed, errors = run("validate", "--json", "-f", "lonely.yaml")
    report = json.loads(printed)
    assert (status, report["valid"], report["problems"][0]["severity"], errors) == (0, True, "warning", "")


@pytest.mark.parametrize(
    ("options", "service"),
    [([], "dev"), (["-e", "prod"], "live"), (["-e", "prod", "--set", "service=a=b"], "a=b")],
)
def test_render_follows_the_options_and_hides_secrets(run, options, service):
    status, printed, _ = run("render", "-f", "lonely.yaml", *options)
    assert status == 0
    assert f"OSCAR service {service} at http://o" in json.dumps(json.loads(printed)["flowContents"])
    assert "hidden.from.all" not in printed


def test_render_for_nifi_1(run):
    assert '"version": "1.18.0"' in run("render", "-f", BANK, "--nifi", "1")[1]


def test_every_way_to_start_renders_the_same():
    starts = (["-m", "dcnios"], [ROOT / "dcnios-cli.py"])
    first, second = (subprocess.check_output([sys.executable, *s, "render", "-f", BANK]) for s in starts)
    assert first == second


def test_schema(run):
    status, printed, _ = run("schema")
    assert (status, json.loads(printed)["$schema"]) == (0, "http://json-schema.org/draft-07/schema#")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "Commands:"),
        (["-f", "lonely.yaml"], "Commands:"),
        (["valdate"], "No such command 'valdate'. Did you mean 'validate'?"),
        (["validate"], "This folder has no workflow.yaml"),
        (["validate", "-f", "lonely.yaml", "--set", "a"], "--set takes KEY=VALUE."),
        (["status", "-e", "prod"], "-e and --set apply to a workflow file."),
        (["cs", "--host=local", "-pg", "a", "-c", "b", "-s", "soon"], "Expected a number"),
    ],
)
def test_wrong_usage(run, arguments, said):
    status, printed, errors = run(*arguments)
    assert (status, printed) == (2, "")
    assert said in errors


def test_options_before_the_command(run):
    assert run("--json", "-f", BANK, "validate") == run("validate", f"--file={BANK}", "--json")


@pytest.mark.parametrize(
    ("given", "ordered"),
    [
        ("-f apply apply", "apply -f apply"),
        ("--file=a -fb --start apply", "apply --file=a -fb --start"),
        ("-pg stop -p start cs -s 1", "cs -pg stop -p start -s 1"),
        ("-f a failures --json list", "failures list -f a --json"),
        ("-f a stop one two", "stop -f a one two"),
    ],
)
def test_the_command_is_found_among_options(given, ordered):
    assert command_first(given.split()) == ordered.split()


def test_every_option_without_a_value_is_known_as_one():
    commands = [cli.get_command(click.Context(cli), name) for name in COMMANDS]
    commands += [inner for command in commands for inner in getattr(command, "commands", {}).values()]
    options = [each for command in commands for each in command.params if getattr(each, "is_flag", False)]
    assert {max(option.opts, key=len) for option in options} <= FLAGS


def test_a_traceback_needs_debug(run, monkeypatch):
    monkeypatch.setattr(project, "_schema", lambda: {}["may be a secret"])
    said = "internal error (KeyError). Run again with --debug and report the traceback.\n"
    assert run("schema") == (1, "", said)
    with pytest.raises(KeyError):
        run("schema", "--debug")
