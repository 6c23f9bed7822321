"""Answers that a healthy NiFi does not give on demand."""

import json
import re
import socket

import pytest

from dcnios.nifi import client
from dcnios.nifi.api import STALE_TRIES, Nifi
from dcnios.nifi.client import (
    BUSY_PAUSES,
    Access,
    Client,
    NifiError,
    NodeMissing,
    NotFound,
    StaleRevision,
    Unreachable,
    WrongState,
)

HTML = {"Content-Type": "text/html;charset=utf-8"}
STALE = (400, {}, b"[1, other, id] is not the most up-to-date revision. It has been modified")
REFUSALS = {
    "421": (421, NifiError, "must be in NiFi's certificate and, behind a proxy, in nifi.web.proxy.host"),
    "SNI": ((400, HTML, b"<h2>HTTP ERROR 400 Invalid SNI</h2>"), NifiError, "refused the host name"),
    "a page": ((200, HTML, b"<h1>System Error</h1>"), NifiError, "answered with a web page"),
    "no API": ((404, HTML, b"<p>"), NifiError, "There is no NiFi API at"),
    "text": ((200, {}, b"It works"), NifiError, "does not answer like NiFi"),
    "half an answer": ((200, {}, b'{"about": {'), Unreachable, "was cut short"),
    "a list": ((200, {}, b"[]"), NifiError, "does not answer like NiFi"),
    "redirect": ((302, {"Location": "/login?state=x"}, b""), NifiError, "redirects to /login. Use"),
    "forbidden": ((403, {}, b"No policy."), NifiError, "does not permit this user to GET /flow/about: No"),
    "gone": ((404, {}, b"Unknown id."), NotFound, "(404): Unknown id."),
    "running": ((409, {}, b"It is running."), WrongState, "(409): It is running."),
    "a proxy's page": ((502, HTML, b"<p>"), NifiError, "(502): Bad Gateway"),
    "a silent node": (
        (500, {}, b"java.net.ConnectException: Failed to connect to /127.0.0.1:8081"),
        NodeMissing,
        "Node 127.0.0.1:8081 of the cluster does not answer",
    ),
    "left its cluster": (
        (400, {}, b"This node is disconnected from its configured cluster."),
        NifiError,
        "Use a connected node",
    ),
}


def entity(version):
    return 200, {}, json.dumps({"id": "p", "revision": {"version": version}}).encode()


@pytest.mark.parametrize("name", REFUSALS)
def test_a_refusal_is_explained_and_not_repeated(server, name):
    answer, error, said = REFUSALS[name]
    server.scripted = [answer]
    with pytest.raises(error, match=re.escape(said)) as refused:
        Nifi(Client(Access(server.url))).version()
    assert (type(refused.value), len(server.requests)) == (error, 1)


def test_503_is_waited_out(server):
    pauses = []
    server.scripted = [503, 503, 503, (201, {}, b'{"id": "a"}')]
    assert Client(Access(server.url), pauses.append).post("/a", {"b": 1}) == {"id": "a"}
    assert pauses == [0.5, 1, 2]
    assert [request.body for request in server.requests] == [b'{"b": 1}'] * 4


def test_a_post_is_not_repeated_after_a_late_503_since_it_may_have_made_a_group(server, monkeypatch):
    monkeypatch.setattr(client, "PROMPT_SECONDS", 0)
    server.scripted = [503, 503, (200, {}, b"{}")]
    with pytest.raises(Unreachable, match="gave up on a request"):
        Client(Access(server.url), lambda _: None).post("/a")
    assert Client(Access(server.url), lambda _: None).get("/a") == {}


def test_503_is_not_waited_out_for_ever(server):
    pauses = []
    server.scripted = [(503, {}, b"No coordinator.")] * 20
    with pytest.raises(NifiError, match=r"\(503\): No coordinator"):
        Client(Access(server.url), pauses.append).get("/a")
    assert pauses == list(BUSY_PAUSES)


def test_a_stale_revision_is_read_again(server):
    server.scripted = [entity(1), STALE, entity(7), entity(8)]
    nifi = Nifi(Client(Access(server.url)))
    nifi.update("/processors/p", {"name": "a"})
    sent = [json.loads(request.body)["revision"] for request in server.requests if request.method == "PUT"]
    assert sent == [{"version": version, "clientId": nifi.client.client_id} for version in (1, 7)]
    assert nifi.client.client_id != Client(Access(server.url)).client_id


def test_a_revision_that_stays_stale(server):
    server.scripted = [entity(1), STALE] * STALE_TRIES
    with pytest.raises(StaleRevision, match="Someone else is changing this flow"):
        Nifi(Client(Access(server.url))).update("/processors/p", {})
    assert server.scripted == []


def test_content_that_is_cut_short(server):
    server.scripted = [(200, {"Content-Length": 9}, b"half")]
    with pytest.raises(Unreachable, match="was cut short"):
        list(Client(Access(server.url)).blocks("/a"))


def test_a_server_that_never_answers(monkeypatch):
    monkeypatch.setattr(client, "TIMEOUT", (5, 0.1))
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(Unreachable, match="in time"):
        Client(Access(f"http://127.0.0.1:{silent.getsockname()[1]}")).get("/a")


def test_a_closed_port_is_named_even_while_another_error_is_handled():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        try:
            raise KeyError("unrelated")
        except KeyError:
            with pytest.raises(Unreachable, match=r"Cannot reach NiFi at .*: Connection refused\."):
                Client(Access(f"http://127.0.0.1:{closed.getsockname()[1]}")).get("/a")
