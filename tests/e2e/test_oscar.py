import json

import pytest

from tests.support.leaks import MARKER, assert_secret
from tests.support.project import until
from tests.support.web import oidc_token


def destination(oscar, **keys):
    login = {} if "user" in keys else {"token": oscar.token}
    return {"OSCAR": [{"name": "score", "endpoint": oscar.url, "service": oscar.service, **login, **keys}]}


@pytest.mark.mainly_on("1.18.0")
def test_a_thousand_events_outlast_an_outage(project, oscar):
    project.deploy({"File": [project.file_source()]}, destination(oscar))
    project.put_numbers(range(1000))
    until(lambda: project.held("score") == 1000)
    status = until(lambda: (now := project.status("score"))["error"] and now)
    assert "OSCAR gave no answer" in status["error"]
    # NiFi's status is no snapshot, so one reading can miss a message that moves between two queues.
    status = until(lambda: (now := project.status("score"))["queued"] + now["retrying"] == 1000 and now)
    assert status["parked"] == 0
    oscar.up()
    until(lambda: len(oscar.accepted) >= 1000)
    assert sorted(map(int, oscar.accepted)) == list(range(1000))
    assert {request.path for request in oscar.requests} == {"/job/score"}


@pytest.mark.mainly_on("1.18.0")
def test_a_wrong_token_parks_a_thousand_events_until_it_is_corrected(project, oscar):
    oscar.up()
    sources = {"File": [project.file_source(order="name")]}
    project.put_numbers(range(1000))
    project.deploy(sources, destination(oscar, token="b2" * 32))
    parked = project.parked(1000)
    assert [int(each["filename"]) for each in parked] == list(range(1000))
    assert {each["reason"] for each in parked} == {
        "OSCAR answered 401 Unauthorized. Check the token and the name of the service."
    }
    assert "1000 parked in 'score'" in project.cli("delete", status=1).stderr

    project.write(sources, destination(oscar))
    assert project.cli("apply").stdout.startswith("~ score (OSCAR destination)\n")
    assert project.cli("failures", "retry").stdout == "Sent 1000 messages back.\n"
    until(lambda: len(oscar.accepted) >= 1000)
    assert list(map(int, oscar.accepted)) == list(range(1000))
    project.cli("delete")


def test_a_token_of_the_wrong_shape_is_parked_although_oscar_says_502(project, oscar):
    oscar.up()
    assert (
        "warning"
        in project.deploy({"File": [project.file_source()]}, destination(oscar, token="short")).stderr
    )
    project.put("a", b"{}")
    assert "64 characters" in project.parked(1)[0]["reason"]


def test_a_body_that_cannot_start_a_job_is_parked_and_fits_a_run(project, oscar):
    oscar.up()
    sources = {"File": [project.file_source()]}
    login = {"user": oscar.login[0], "password": oscar.login[1]}
    project.deploy(sources, destination(oscar, **login))
    bodies = {"fits": b"x" * 131_065, "long": b"x" * 131_066, "nul": b"a\0b"}
    for name, body in bodies.items():
        project.put(name, body)
    reasons = {each["filename"]: each["reason"] for each in project.parked(2)}
    assert "fail to start it: its body has 131066 bytes" in reasons["long"]
    assert "NUL byte" in reasons["nul"]
    assert until(lambda: oscar.accepted) == [bodies["fits"]]

    oscar.token = "c3" * 32
    project.write(sources, destination(oscar, **login, mode="sync"))
    project.cli("apply")
    project.cli("failures", "retry")
    until(lambda: len(oscar.accepted) == 3)
    assert {each.body for each in oscar.requests if each.path == "/run/score"} == {
        bodies["long"],
        bodies["nul"],
    }


def test_a_wrong_password_deploys_nothing(project, oscar):
    oscar.up()
    project.write({"File": [project.file_source()]}, destination(oscar, user="operator", password="wrong"))
    assert "answered 401. Check the user and password" in project.cli("apply", status=1).stderr
    assert not any(project.name in context["name"] for context in project.engine.api.parameter_contexts())


def test_a_job_reads_what_was_sent_once_an_expired_token_is_replaced(project, oscar):
    oscar.up()
    sources = {"File": [project.file_source()]}
    event = {"event": {"name": "a * b  [1] ?\n$$.dat", "mask": ["IN_CLOSE_WRITE"]}}
    project.put("event", json.dumps(event, indent=1).encode())
    project.put("text", b"a * b")
    warning = project.deploy(sources, destination(oscar, token=oidc_token(1_700_000_000))).stderr
    expired = "The OIDC token expired at 2023-11-14 22:13 UTC."
    assert expired in warning
    assert "shell would change this body, which has '*'" in project.parked(1)[0]["reason"]
    until(lambda: "token expired" in (said := project.cli("status").stdout) and expired in said)

    oscar.token = oidc_token(4_000_000_000)
    status_of = oscar.answer
    oscar.answer = lambda request: (status_of(request), {"Set-Cookie": f"session={MARKER}"}, b"")
    project.deploy(sources, destination(oscar))
    assert list(map(json.loads, until(lambda: oscar.events))) == [event]
    until(lambda: project.status("score")["delivered"])
    assert_secret(project)
