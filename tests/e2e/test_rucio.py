import json
import re
from contextlib import contextmanager

import pytest

from tests.support.authority import Authority
from tests.support.leaks import MARKER, assert_secret
from tests.support.project import until
from tests.support.rabbitmq import PASSWORD, USER, Rabbit

ODD = "${x} #{x} ##{y} $$ 'a' \"b\" \\n é漢😀"
TYPED = ODD.replace("${", "$${")


@pytest.fixture(scope="module")
def rabbit_of_module(engine, tmp_path_factory):
    engine.require("ConsumeAMQP", "ExecuteScript", "StandardRestrictedSSLContextService")
    rabbit = Rabbit(tmp_path_factory.mktemp("rabbitmq"))
    yield rabbit
    rabbit.kill()


@pytest.fixture
def rabbit(rabbit_of_module):
    rabbit_of_module.up()
    return rabbit_of_module


def event(name, event_type="close", service=None):
    metadata = {"custom_metadata": {"oscar-service": service}} if service else {}
    content = {"event_type": event_type, "payload": {"scope": "lab", "name": str(name), **metadata}}
    return json.dumps(content, ensure_ascii=False).encode()


def source(rabbit, queue, name="rucio", **keys):
    login = {} if "virtual_host" in keys else {"user": USER}
    place = {"host": "127.0.0.1", "port": rabbit.port, "queue_name": queue}
    return {"name": name, **place, **login, "password": PASSWORD, **keys}


def tls(rabbit, authority):
    stores = {"Truststore_Filename": str(authority.trust_store(MARKER)), "Truststore_Password": MARKER}
    return {"port": rabbit.tls_port, "ssl_context": stores}


def test_the_original_keys_filter_count_and_park(project, rabbit):
    wanted = event(ODD, service=ODD)
    others = [event(1), event(2, service="other"), event(3, "open", ODD), event(4, service={"a": 1})]
    unreadable = [b"not json", b"", b"null", b"[]", b"3", b'{"payload": {}}', b"\xff\xfe"]
    rabbit.send(f"{ODD} {project.name}", [*others, *unreadable, wanted])
    keys = {"virtual_host": USER, "service_filter": TYPED, "ssl_client_auth": "NONE"}
    reader = source(rabbit, f"{TYPED} {project.name}", **keys, **tls(rabbit, rabbit.authority))
    stranger = source(rabbit, "any", "distrustful", **tls(rabbit, Authority(project.folder / "ca")))
    rabbit.send(project.name, [event("private")])
    misnamed = source(rabbit, project.name, "misnamed", host="127.0.0.2", **tls(rabbit, rabbit.authority))
    project.deploy({"RUCIO": [reader, stranger, misnamed]}, {"File": [project.file_destination()]})

    assert list(project.files(expected=1).values()) == [wanted]
    reasons = [each["reason"] for each in project.parked(len(unreadable))]
    assert [reason.partition(":")[0] for reason in reasons] == ["This is no Rucio event"] * len(unreadable)
    until(lambda: project.status("rucio")["filtered"] == len(others))
    assert project.status("outbox")["filtered"] == 0
    assert "AMQP" in until(lambda: project.status("distrustful")["error"])
    assert "No subject alternative names matching" in until(lambda: project.status("misnamed")["error"])
    assert rabbit.waiting(project.name) == 1
    assert "No changes" in project.cli("apply").stdout
    assert_secret(project)


@contextmanager
def counters_closed(client):
    def grant(users):
        policy = client.get("/policies/read/counters")
        component = {"id": policy["id"], "users": users}
        client.put(f"/policies/{policy['id']}", {"revision": policy["revision"], "component": component})
        return policy["component"]["users"]

    users = grant([])
    try:
        yield
    finally:
        grant(users)


def test_status_works_for_a_user_who_may_not_read_counters(project, rabbit):
    project.engine.require_control()
    if "certificate" not in project.engine.login:
        pytest.skip("needs a NiFi with policies")
    events = [event(1, "open"), event(2, "rule_ok"), event(3)]
    rabbit.send(project.name, events)
    reader = source(rabbit, project.name, event_type="OPEN, rule_ok")
    project.deploy({"Rucio": [reader]}, {"File": [project.file_destination()]})
    assert sorted(project.files(expected=2).values()) == events[:2]
    until(lambda: project.status("rucio")["filtered"] == 1)
    with counters_closed(project.engine.api.client):
        assert [project.status(name)["filtered"] for name in ("rucio", "outbox")] == [None, 0]
        assert "'access counters' policy" in project.cli("status").stdout


def start_stream(project, rabbit, web, with_tls):
    """Returns once a slow stream of 3,000 events is under way."""
    web.up()
    rabbit.send(project.name, map(event, range(3000)))
    slow = [{"name": "ConsumeAMQP", "seconds": 1.5 if with_tls else 0.3}]
    reader = source(
        rabbit, project.name, components=slow, **(tls(rabbit, rabbit.authority) if with_tls else {})
    )
    project.deploy({"Rucio": [reader]}, {"HTTP": [{"name": "sink", "url": web.url}]})
    until(lambda: web.requests)


def assert_all_arrive(web, record_property):
    until(lambda: {request.body for request in list(web.requests)} == set(map(event, range(3000))), 180)
    record_property("duplicates", len(web.requests) - 3000)


@pytest.mark.parametrize("with_tls", [False, True], ids=["plain", "tls"])
def test_every_event_outlasts_a_crash_of_the_broker(with_tls, project, rabbit, web, record_property):
    start_stream(project, rabbit, web, with_tls)
    rabbit.kill()
    assert re.search("AMQP|Connection lost", until(lambda: project.status("rucio")["error"]))
    assert len(web.requests) < 3000
    rabbit.up()
    assert_all_arrive(web, record_property)


def test_every_event_outlasts_a_crash_of_nifi(project, rabbit, web, record_property):
    project.engine.require_control()
    start_stream(project, rabbit, web, with_tls=True)
    project.engine.server.await_saved_flow()
    project.engine.server.kill()
    assert until(lambda: rabbit.waiting(project.name))
    project.engine.server.start()
    assert_all_arrive(web, record_property)
