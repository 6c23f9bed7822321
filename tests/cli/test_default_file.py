"""Inside a project, commands need no `-f`, and `validate` needs no secrets."""

import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from dcnios.cli import deployments
from dcnios.cli.main import cli

PROD = """
name: shop
environments: {prod: {folder: /srv/in}}
nifi:
  endpoint: https://nifi.example.org
  user: ${env:NOT_SET_USER}
  password: ${env:NOT_SET}
  certificate: /etc/not-here/client.pem
  Source: {File: [{name: a, input: "${param:folder}"}]}
  Destination:
    Command: [{name: b, command: [cat], env: {KEY: "${file:not-here.txt}"}}]
    OSCAR: [{name: c, endpoint: "https://o.example.org", service: s, token: "${env:NOT_SET}"}]
  connection: [{from: a, to: b}, {from: a, to: c}]
"""


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command, status=0):
    done = CliRunner().invoke(cli, command.split())
    assert done.exit_code == status, done.output
    return done.output or str(done.exception)


def test_a_new_project_needs_no_file_option():
    assert run("init").endswith(
        "Next:\n  dcnios-cli test\n  dcnios-cli local up\n  dcnios-cli apply --start\n"
    )
    assert "workflow.yaml is valid" in run("validate")


@pytest.mark.parametrize("own", [None, "*.log"])
def test_git_ignores_the_schema(own):
    if own:
        Path(".gitignore").write_text(own)
    run("init")
    subprocess.run(["git", "init", "-q"], check=True)
    asked = ["git", "check-ignore", "workflow.schema.json", "workflow.yaml", "a.log"]
    ignored = subprocess.run(asked, capture_output=True, text=True).stdout.split()
    assert ignored == ["workflow.schema.json", *(["a.log"] if own else [])]


@pytest.mark.parametrize(
    ("options", "login", "has_workflow"),
    [
        ("", {"endpoint": "local"}, True),
        ("--all", {"endpoint": "local"}, False),
        ("--host https://other.example.org", {"endpoint": "https://other.example.org"}, False),
        ("--profile ops", {"profile": "ops"}, False),
    ],
)
def test_status_covers_the_project_unless_a_nifi_is_named(options, login, has_workflow, monkeypatch):
    run("init")
    seen = []

    def group_ids(scope):
        seen.append(({key: value for key in login if (value := scope.nifi.get(key))}, bool(scope.identity)))
        raise SystemExit

    monkeypatch.setattr(deployments, "connect", lambda given, _: given)
    monkeypatch.setattr(deployments.NifiScope, "group_ids", group_ids)
    run(f"status {options}")
    assert seen == [(login, has_workflow)]


def test_validate_warns_of_the_secrets_that_it_lacks():
    Path("workflow.yaml").write_text(PROD)
    printed = run("validate -e prod")
    assert printed.count("Not checked.") == printed.count("warning") == 5
    assert "workflow.yaml is valid" in printed
    assert "NOT_SET} has no value" in run("render -e prod", status=1)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("command: [cat],", "command: [cat], wait: false, output: true,", "gives no result"),
        ("param:folder", "param:foldr", "Did you mean 'folder'?"),
        ("certificate:", "ca_file:", "There is no file"),
    ],
)
def test_validate_still_finds_the_other_mistakes(right, wrong, message):
    Path("workflow.yaml").write_text(PROD.replace(right, wrong))
    assert message in run("validate -e prod --json", status=1)
