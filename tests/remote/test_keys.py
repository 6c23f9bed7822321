"""What a workflow file may say about a server."""

import json
import subprocess

import asyncssh
import pytest

from dcnios.errors import InvalidFile
from tests.remote.support import load, variables_of
from tests.support.project import run_cli

KEYS = [asyncssh.generate_private_key("ssh-ed25519") for _ in range(3)]
LINES = [key.export_public_key().decode().strip() for key in KEYS]
PRINTS = [key.get_fingerprint() for key in KEYS]
LOGIN = {"host": "Files.example.org", "user": "ada", "password": "secret", "host_key": PRINTS[0]}


def trusted(folder, **keys):
    workflow = load(folder, destinations={"SFTP": {**LOGIN, "output": "out", **keys}})
    return list(json.loads(variables_of(workflow, "out")["DCNIOS_SETTINGS"])["server"]["host_keys"])


@pytest.mark.parametrize(
    "written",
    [
        f"{PRINTS[0]}=",
        f"256 {PRINTS[0]} root@files (ED25519)",
        f"ED25519 key fingerprint is {PRINTS[0]}.",
        f"{LINES[0]} root@files",
        f"# files.example.org:22 SSH-2.0\r\nfiles.example.org {LINES[0]}\r\n",
    ],
    ids=["padded", "ssh-keygen", "ssh", "public key", "ssh-keyscan"],
)
def test_a_host_key_as_the_tools_print_it(tmp_path, written):
    assert trusted(tmp_path, host_key=written) == PRINTS[:1]


@pytest.mark.parametrize(("port", "expected"), [(22, PRINTS[:1]), (2222, PRINTS[1:2])])
@pytest.mark.parametrize("hashed", [False, True])
def test_only_this_server_s_lines_of_known_hosts_count(tmp_path, port, expected, hashed):
    lines = [f"a,files.example.org {LINES[0]}", f"[files.example.org]:2222 {LINES[1]}", f"other {LINES[2]}"]
    (tmp_path / "hosts").write_text("\n".join([*lines, ""]))
    if hashed:
        subprocess.run(["ssh-keygen", "-Hf", tmp_path / "hosts"], check=True, capture_output=True)
    assert trusted(tmp_path, host_key=None, known_hosts="hosts", port=port) == expected


def test_wildcards_exceptions_and_revoked_keys(tmp_path):
    lines = [f"*.example.org {LINES[0]}", f"*,!files.* {LINES[1]}", f"* {LINES[2]}", f"@revoked * {LINES[2]}"]
    (tmp_path / "hosts").write_text("\r\n".join(lines), encoding="utf-8-sig")
    assert trusted(tmp_path, host_key=None, known_hosts="hosts") == PRINTS[:1]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"host_key": None}, "SFTP needs 'host_key' or 'known_hosts'"),
        ({"host_key": None, "known_hosts": "workflow.yaml"}, "no key for this host and port"),
        ({"host_key": "MD5:16:27:ac"}, "Expected a fingerprint"),
        ({"password": ""}, "SFTP needs 'password' or 'key'"),
        ({"key": "id_ed25519"}, "For a file, write ${file:PATH}"),
        ({"host": "sftp://ada:secret@files.example.org"}, "only a host's name or address"),
        ({"host": "files.example.org:22"}, "only a host's name or address"),
        ({"filename": "../a"}, "inside the output folder"),
    ],
)
def test_mistakes(tmp_path, keys, said):
    with pytest.raises(InvalidFile) as refused:
        trusted(tmp_path, **keys)
    (problem,) = refused.value.problems
    assert said in problem.message and "secret" not in problem.message


def test_an_upload_into_the_source_s_own_folder_is_a_cycle(tmp_path):
    source = {"SFTP": {**LOGIN, "input": "in"}}
    load(tmp_path, source, {"SFTP": {**LOGIN, "output": "in", "host": "other.example.org"}})
    load(tmp_path, {"SFTP": {**LOGIN, "input": "/in"}}, {"File": {"output": "/in"}})
    with pytest.raises(InvalidFile):
        load(tmp_path, source, {"SFTP": {**LOGIN, "output": "./in/"}})


def test_test_needs_no_server_and_no_login(tmp_path):
    (tmp_path / "workflow.yaml").write_text("""
nifi:
  endpoint: local
  Source:
    FTP: [{name: in, host: "${env:NO_HOST}", user: a, password: "${env:NO_PASSWORD}", input: "${env:NO_IN}"}]
    SFTP: [{name: too, host: "${env:NO_HOST}", user: a, key: "${file:none}", known_hosts: none, input: in}]
  Destination:
    SFTP: [{name: out, host: "${env:NO_HOST}", user: a, key: "${file:none}", known_hosts: none, output: out}]
  connection: [{from: in, to: out}, {from: too, to: out}]
tests:
  - {name: passes, input: {element: in, text: one}, expect: {out: {text: one}}}
""")
    assert "1 passed" in run_cli("test", "-f", tmp_path / "workflow.yaml").stdout
