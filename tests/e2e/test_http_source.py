import gzip
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import psutil
import pytest
import requests

from dcnios.local.ports import free_port
from tests.support.authority import Authority
from tests.support.leaks import MARKER, assert_secret


def test_the_source_answers_once_nifi_holds_the_message(project):
    port = free_port()
    project.deploy(
        {"HTTP": [{"name": "hook", "port": port, "path": "in.box"}]}, {"File": [project.file_destination()]}
    )
    project.cli("stop", "outbox")
    url = f"http://127.0.0.1:{port}/in.box"
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda number: requests.post(url, str(number), timeout=30), range(200)))
    assert {(answer.status_code, answer.content) for answer in answers} == {(200, b"")}
    assert requests.post(url.replace(".box", "Xbox"), timeout=30).status_code == 404
    assert requests.get(url, timeout=30).status_code == 405
    form = {"Content-Type": "multipart/form-data; boundary=b"}
    assert requests.post(url, b"--b--\r\n", headers=form, timeout=30).status_code == 400
    # Unlike `requests`, this client leaves a stray percent sign as it is.
    with closing(HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        connection.request("POST", "/in.box?a=100%", b"x")
        assert connection.getresponse().status == 400
    listening = [
        c.laddr.ip for c in psutil.net_connections("tcp") if c.status == "LISTEN" and c.laddr.port == port
    ]
    assert [address.removeprefix("::ffff:") for address in listening] == ["127.0.0.1"]
    project.cli("start", "outbox")
    assert sorted(map(int, project.files("outbox", 200).values())) == list(range(200))
    assert project.cli("status", "--check").returncode == 0
    project.cli("stop", "hook")
    with pytest.raises(requests.ConnectionError):
        requests.post(url, timeout=30)


def test_the_source_can_require_a_client_certificate(project):
    ours, theirs = Authority(project.folder / "ours"), Authority(project.folder / "theirs")
    stores = {
        "Keystore_Filename": str(ours.key_store("server", "key ${x} #{x}")),
        "Keystore_Password": "key ${x} #{x}",
        "Truststore_Filename": str(ours.trust_store("trust")),
        "Truststore_Password": "wrong",
    }
    port = free_port()
    flow = (
        {"HTTP": [{"name": "hook", "port": port, "ssl_context": stores}]},
        {"File": [project.file_destination()]},
    )
    project.write(*flow)
    refusal = project.cli("apply", "--start", status=1).stderr
    assert "ssl_context.Truststore_Filename" in refusal and "password was incorrect" in refusal
    stores["Truststore_Password"] = "trust"
    project.deploy(*flow)

    def post(certificate):
        url = f"https://localhost:{port}/"
        return requests.post(url, b"secret handshake", verify=ours.file, cert=certificate, timeout=30)

    for certificate in (None, str(theirs.pem("stranger"))):
        with pytest.raises(requests.ConnectionError):
            post(certificate)
    assert post(str(ours.pem("friend"))).status_code == 200
    assert list(project.files("outbox", 1).values()) == [b"secret handshake"]


def test_start_says_that_the_port_is_taken(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        source = {"name": "hook", "port": taken.getsockname()[1]}
        project.write({"HTTP": [source]}, {"File": [project.file_destination()]})
        assert "Address already in use" in project.cli("apply", "--start", status=1).stderr
    project.cli("start")
    assert requests.post(f"http://127.0.0.1:{source['port']}/", b"x", timeout=30).status_code == 200


def test_callers_secrets_are_recorded_nowhere(project, web):
    web.answer = lambda request: (400, {}, b"")
    web.up()
    port = free_port()
    source = {"name": "hook", "port": port, "token": f"{MARKER}-ours", "query": ["day"]}
    target = {"name": "web", "url": web.url, "headers": {"X-Batch": "${attr:http.headers.X-Batch}"}}
    project.deploy({"HTTP": [source]}, {"HTTP": [target]})
    url = f"http://127.0.0.1:{port}/?day=3&sig={MARKER}"
    headers = {"x-batch": "7", "X-Auth-Key": MARKER, "Cookie": f"id={MARKER}", "Content-Encoding": "gzip"}

    def post(url, token, **more):
        signed = {**headers, "Authorization": f"Bearer {token}"}
        return requests.post(url, headers=signed, timeout=30, **more).status_code

    assert post(url, f"{MARKER}-wrong", data=gzip.compress(b"intruder")) == 401
    assert post(url, f"{MARKER}-ours", data=gzip.compress(b'{"a": 1}')) == 200
    project.parked(1)
    [request] = web.requests
    assert (request.body, request.headers["X-Batch"]) == (b'{"a": 1}', "7")
    assert "http.query.param.day" in json.dumps(project.json("failures", "show"))
    assert_secret(project)
    if server := project.engine.server:
        stored = (path for path in server.local.home.data.glob("[pq]*/**/*") if path.is_file())
        assert [path for path in stored if MARKER.encode() in path.read_bytes()] == []
