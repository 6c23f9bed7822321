import json
import socket
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import requests

from dcnios.local.ports import free_port
from tests.support.authority import Authority
from tests.support.project import until
from tests.support.web import Oscar, Web


def test_the_source_answers_once_nifi_holds_the_message(project):
    project.engine.require("StandardHttpContextMap", "UpdateAttribute")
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
    listening = [
        c.laddr.ip for c in psutil.net_connections("tcp") if c.status == "LISTEN" and c.laddr.port == port
    ]
    assert [address.removeprefix("::ffff:") for address in listening] == ["127.0.0.1"]
    project.cli("start", "outbox")
    assert sorted(map(int, project.files("outbox", 200).values())) == list(range(200))


def test_the_source_can_require_a_client_certificate(project):
    project.engine.require("StandardHttpContextMap", "StandardRestrictedSSLContextService")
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
    refusal = project.cli("apply", status=1).stderr
    assert "error: hook: ssl_context.Truststore_" in refusal and "password was incorrect" in refusal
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
    project.engine.require("StandardHttpContextMap")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        source = {"name": "hook", "port": taken.getsockname()[1]}
        project.write({"HTTP": [source]}, {"File": [project.file_destination()]})
        assert "is the port taken?" in project.cli("apply", "--start", status=1).stderr
    project.cli("start")
    assert requests.post(f"http://127.0.0.1:{source['port']}/", b"x", timeout=30).status_code == 200


def test_passing_faults_are_retried_and_others_are_parked(project, web):
    tries = Counter()

    def answer(request):
        tries[request.body] += 1
        status = int(request.body or 200)
        passed = status in (408, 429, 500, 503) and tries[request.body] > 2
        return 200 if passed else (status, {"Location": "/elsewhere"}, b"the details")

    web.answer = answer
    web.up()
    project.deploy({"File": [project.file_source()]}, {"HTTP": [{"name": "web", "url": web.url}]})
    project.put_numbers([302, 400, 404, 408, 429, 500, 503])
    assert sorted(each["reason"] for each in project.parked(3)) == [
        "The server answered 302 Found. the details",
        "The server answered 400 Bad Request. the details",
        "The server answered 404 Not Found. the details",
    ]
    until(lambda: len(web.accepted) == 4)
    assert sorted(web.accepted) == [b"408", b"429", b"500", b"503"]
    assert (tries[b"302"], tries[b"400"], tries[b""]) == (1, 1, 0)


def test_attempts_bound_the_retries_and_an_error_link_takes_the_rest(project, web):
    web.answer = lambda request: 503
    web.up()
    bounded = {"name": "bounded", "url": f"{web.url}/bounded", "retry": {"attempts": 2}}
    linked = {"name": "linked", "url": f"{web.url}/linked"}
    fallback = project.file_destination(filename="${attr:failed_element} ${attr:error}")
    connections = [{"from": "inbox", "to": name} for name in ("bounded", "linked")]
    connections.append({"from": "linked", "to": "outbox", "link": "error"})
    project.deploy(
        {"File": [project.file_source()]}, {"HTTP": [bounded, linked], "File": [fallback]}, connections
    )
    project.put("a", b"content")
    [(name, content)] = project.files("outbox", 1).items()
    assert (name.strip(), content) == ("linked The server answered 503 Service Unavailable.", b"content")
    assert [each["element"] for each in project.parked(1)] == ["bounded"]
    assert Counter(request.path for request in web.requests) == {"/bounded": 2, "/linked": 3}


def test_an_untrusted_certificate_is_a_failure(project):
    web = Web(Authority(project.folder / "ca").server_context()).up()
    project.deploy({"File": [project.file_source()]}, {"HTTP": [{"name": "web", "url": web.url}]})
    project.put("a", b"x")
    assert "PKIX" in project.parked(1)[0]["reason"]
    web.down()
    assert web.requests == []


def test_a_private_authority_is_trusted_through_ca_file(project):
    project.engine.require("StandardRestrictedSSLContextService")
    authority, other = Authority(project.folder / "ca"), Authority(project.folder / "other")
    web, oscar = Web(authority.server_context()).up(), Oscar(authority.server_context()).up()
    both = project.folder / "both.pem"
    both.write_bytes(other.file.read_bytes() + authority.file.read_bytes())
    job = {"name": "job", "endpoint": oscar.url, "service": oscar.service, "ca_file": "both.pem"}
    destinations = {
        "HTTP": [{"name": "web", "url": web.url, "ca_file": str(other.file)}],
        "OSCAR": [{**job, "user": oscar.login[0], "password": oscar.login[1]}],
    }
    project.deploy({"File": [project.file_source()]}, destinations)
    project.put("a", b"x")
    assert [each["element"] for each in project.parked(1)] == ["web"]
    destinations["HTTP"][0]["ca_file"] = str(authority.file)
    project.deploy({"File": [project.file_source()]}, destinations)
    project.cli("failures", "retry")
    until(lambda: web.accepted == oscar.accepted == [b"x"])
    assert project.cli("apply").stdout.startswith("No changes")
    web.down()
    oscar.down()


def test_values_from_a_message_stay_data(project, web):
    web.up()
    target = {
        "name": "web",
        "method": "put",
        "url": web.url + "/${msg:id}/${attr:filename}?on=${date:yyyy'y'}",
        "headers": {"X-Name": "${attr:filename}", "Content-Type": "text/x-test", "User-Agent": "tester"},
        "user": "ü",
        "password": "p:w",
    }
    project.deploy({"File": [project.file_source()]}, {"HTTP": [target]})
    for name, content in {
        "a&b ?#${x}": {"id": "../1.50"},
        "é": {"id": 1},
        "dots": {"id": ".."},
        "none": {},
    }.items():
        project.put(name, json.dumps(content).encode())
    reasons = {each["filename"]: each["reason"] for each in project.parked(3)}
    assert reasons["é"] == "${attr:filename} is not printable ASCII, as a header must be."
    assert reasons["dots"].startswith("${msg:id} is '.' or '..'")
    assert reasons["none"].startswith("This message has no value for ${msg:id}.")
    [request] = until(lambda: web.requests)
    assert (request.method, request.path[:-5]) == ("PUT", "/..%2F1.50/a%26b%20%3F%23%24%7Bx%7D?on=")
    assert request.path[-5:-1].isdigit() and request.path.endswith("y")
    assert request.headers.get_all("User-Agent") == ["tester"]
    sent = [request.headers[name] for name in ("X-Name", "Content-Type", "Authorization")]
    assert sent == ["a&b ?#${x}", "text/x-test", "Basic w7w6cDp3"]
