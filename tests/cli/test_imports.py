"""A command that needs no server imports no library for one, so that it starts quickly."""

import subprocess
import sys

import pytest

from tests.support.project import ROOT

HEAVY = {"requests", "urllib3", "boto3", "botocore", "nipyapi", "dcnios.nifi.client", "dcnios.local"}


def imports_of(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "dcnios", *arguments]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr[-2000:]
    return {line.split()[-1] for line in done.stderr.splitlines() if line.startswith("import time:")}


@pytest.mark.parametrize(
    "command",
    [
        "validate -f examples/bank/workflow.yaml",
        "test -f examples/bank/workflow.yaml",
        "graph -f examples/bank/workflow.yaml",
        "format check examples/bank/bank-in.conf",
    ],
)
def test_an_offline_command_imports_no_client(command):
    imported = imports_of(*command.split())
    assert "click" in imported
    assert not imported & HEAVY


def test_the_private_nifi_is_imported_only_when_it_is_used():
    imported = imports_of("apply", "--help")
    assert "requests" in imported
    assert not imported & {"dcnios.local", "boto3", "nipyapi"}
