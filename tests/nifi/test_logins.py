"""Each way of logging in, against a mock."""

import base64
import os
import pty
import subprocess
import sys

import pytest

from dcnios.deploy.connect import connect, read_target
from dcnios.errors import DcniosError
from dcnios.flow.text import Secret

PASSWORD = "pä&ss word"
ADA = {"user": "ada", "password": Secret(PASSWORD)}


def log_in(server, **login):
    return connect({"endpoint": server.url, **login}, lambda prompt: None)


def test_the_token_is_fetched_once_and_no_cookie_is_kept(server):
    nifi = log_in(server, **ADA)
    assert nifi.version() == nifi.version() == (2, 3, 0)
    assert server.authorizations == [None, "Bearer t1", "Bearer t1"]
    assert not any("Cookie" in request.headers for request in server.requests)


def test_an_expired_token_is_replaced_without_being_sent(server):
    nifi = log_in(server, **ADA)
    nifi.version()
    server.known.clear()
    assert nifi.version() == (2, 3, 0)
    assert server.authorizations[2:] == ["Bearer t1", None, "Bearer t2"]


def test_a_second_refusal_ends_it(server):
    server.scripted = [(201, {}, b"a"), 401, (201, {}, b"b"), 401]
    with pytest.raises(DcniosError, match="refused the login"):
        log_in(server, **ADA).version()
    assert len(server.requests) == 4


def test_a_wrong_password_is_tried_once(server):
    with pytest.raises(DcniosError, match=r"refused the password of user 'ada'\.$"):
        log_in(server, user="ada", password=Secret("wrong")).version()
    assert len(server.requests) == 1


@pytest.mark.parametrize("to_the_login", [401, 404, 409, (200, {"Content-Type": "text/html"}, b"<p>")])
def test_basic_through_a_proxy(server, to_the_login):
    server.scripted = [to_the_login]
    server.known = {"Basic " + base64.b64encode(f"ada:{PASSWORD}".encode()).decode()}
    assert log_in(server, **ADA).version() == (2, 3, 0)


@pytest.mark.parametrize("token", ["given", "given\n"])
def test_a_bearer_token(server, token):
    server.known = {"Bearer given"}
    assert log_in(server, token=Secret(token)).version() == (2, 3, 0)
    assert len(server.requests) == 1


@pytest.mark.parametrize("token", ["hidden\ntoken", "hidden…"])
def test_a_token_that_no_header_can_carry(server, token):
    with pytest.raises(DcniosError, match=r"^The token has a line break") as refused:
        log_in(server, token=Secret(token)).version()
    assert "hidden" not in str(refused.value)


def test_the_password_from_the_environment_unless_the_file_has_one(server, monkeypatch):
    monkeypatch.setenv("NIFI_PASSWORD", PASSWORD)
    assert log_in(server, user="ada").version() == (2, 3, 0)
    monkeypatch.setenv("NIFI_PASSWORD", "another")
    assert log_in(server, **ADA).version() == (2, 3, 0)


def change_schedule(server, **streams):
    arguments = ["cs", f"--host={server.url}", "-u", "ada", "-pg", "a", "-c", "b", "-s", "1"]
    command = [sys.executable, "-Xutf8", "-m", "dcnios", *arguments]
    return subprocess.Popen(command, start_new_session=True, **streams)


def test_the_password_from_a_prompt(server):
    server.scripted = [(201, {}, b"a"), (403, {}, b"Enough.")]
    keyboard, terminal = pty.openpty()
    with change_schedule(server, stdin=terminal, stdout=terminal, stderr=terminal) as process:
        os.close(terminal)
        with open(keyboard, "r+b", buffering=0) as screen:
            shown = b""
            while not shown.endswith(b": "):
                shown += screen.read(1)
            screen.write(f"{PASSWORD}\n".encode())
            while b"Enough." not in shown:
                shown += screen.read(1)
            assert process.wait(30) == 1
    assert shown.startswith(f"Password of ada at {server.url}: \r\nerror: ".encode())
    assert server.requests[0].body == b"username=ada&password=p%C3%A4%26ss+word"


def test_no_prompt_without_a_terminal(server):
    process = change_schedule(server, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE)
    assert process.communicate()[1] == b"error: User 'ada' has no password. Give one, or set NIFI_PASSWORD.\n"
    assert (process.returncode, server.requests) == (1, [])


@pytest.mark.parametrize("version", ["1.17.0", "1.9.2"])
def test_an_old_nifi_is_refused(server, version):
    server.scripted = [(200, {}, b'{"about": {"version": "%s"}}' % version.encode())]
    with pytest.raises(DcniosError, match=rf"This NiFi is {version}, .* Upgrade it to 1\.18 or later"):
        read_target(log_in(server), "python3")
