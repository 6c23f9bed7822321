"""The option -v shows requests and times, and no secret."""

import re

import click
import pytest

from dcnios.cli.main import COMMANDS, cli
from tests.support.project import BANK, run_cli

PASSWORD = "pä&ss word"


def logged(done):
    return re.findall(r"(?m)^\d\d:\d\d:\d\d\.\d{3} (.*)$", done.stderr)


def test_every_command_takes_it():
    commands = [cli.get_command(click.Context(cli), name) for name in COMMANDS]
    leaves = [each for command in commands for each in getattr(command, "commands", {"": command}).values()]
    assert [each.name for each in leaves if sum("-v" in p.opts for p in each.params) != 1] == []


@pytest.mark.parametrize("words", [("-v", "validate"), ("validate", "--verbose")])
def test_it_adds_times_to_standard_error_only(words):
    file = ("-f", BANK / "workflow.yaml")
    quiet, verbose = run_cli("validate", *file), run_cli(*words, *file)
    assert (verbose.stdout, logged(quiet)) == (quiet.stdout, [])
    (line,) = logged(verbose)
    assert re.fullmatch(r"Reading the workflow and its tests took \d+\.\d\d s", line)


def test_each_request_is_one_line_without_its_login(server):
    server.scripted = [(201, {}, b"issued-token"), 403]
    done = run_cli("status", "-v", "--host", server.url, "-u", "ada", "-p", PASSWORD, status=1)
    lines = [re.sub(r"\d+ ms$", "N ms", line) for line in logged(done)]
    assert lines == ["POST /access/token: 201 in N ms", "GET /flow/process-groups/root: 403 in N ms"]
    assert len(done.stderr.splitlines()) == 3
    assert not re.search("word|issued-token", done.stderr)


def test_a_value_that_reads_like_it_stays_a_value(server):
    done = run_cli("status", "--host", server.url, "-u", "ada", "-p", "-v", status=1)
    assert "refused the password" in done.stderr
    assert logged(done) == []
