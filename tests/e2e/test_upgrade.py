"""Flows that a released version deployed, with messages in every place, taken over by this one."""

import io
import json
import os
import subprocess
import sys
import tarfile

import pytest
import requests

from dcnios.local.ports import free_port
from tests.support.aws import fake_aws
from tests.support.dcache import DCache
from tests.support.project import PARSE, ROOT, statement, until

RELEASED = {"0.1.0": "4e77150", "0.2.0": "4a9acd5"}
WRITE = {"action": "Write", "format": "bank"}


@pytest.fixture
def release(project, tmp_path):
    """Installs a release, and returns a function that runs its commands on the project."""

    def install(version):
        folder = tmp_path / version
        command = ["git", "archive", RELEASED[version], "dcnios", "templates"]
        archive = subprocess.run(command, cwd=ROOT, capture_output=True, check=True).stdout
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")

        def cli(*arguments, status=0):
            command = [sys.executable, "-m", "dcnios", *arguments, "-f", project.file]
            environment = {**os.environ, "PYTHONPATH": str(folder)}
            done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
            assert done.returncode == status, done.stdout + done.stderr
            return done

        return cli

    return install


def test_every_message_of_the_last_release_arrives_once_and_rollback_works(project, release, web):
    old, api = release("0.2.0"), project.engine.api
    statuses = {"/down": 503, "/refusing": 404}
    web.answer = lambda request: statuses[request.path]
    web.up()
    secret = {"headers": {"X-Key": "the secret"}}
    keep = {"action": "Filter", "where": "message.Detail.BT_IN.BALANCE < 2 || !msgExists(message.Detail)"}
    sources = {
        "File": [
            project.file_source("plain", order="name"),
            project.file_source(
                "parts",
                order="name",
                alterations=[{"action": "Merge", "maxMessages": 4, "windowSeconds": 3600}],
            ),
            project.file_source("claimed", alterations=[PARSE, WRITE]),
        ]
    }
    destinations = {
        "File": [
            project.file_destination("stopped"),
            project.file_destination("merged"),
            project.file_destination("parsed", alterations=[PARSE, keep]),
        ],
        "HTTP": [
            {"name": "down", "url": f"{web.url}/down", "method": "PUT", **secret},
            {"name": "refusing", "url": f"{web.url}/refusing", **secret},
        ],
    }
    pairs = [("plain", to) for to in ("stopped", "down", "refusing", "parsed")]
    pairs += [("parts", "merged"), ("claimed", "parsed")]
    port = free_port()
    if has_listener := "org.apache.nifi.http.StandardHttpContextMap" in api.bundles():
        sources["HTTP"] = [{"name": "hook", "port": port}]
        pairs.append(("hook", "stopped"))
    project.write(sources, destinations, [{"from": a, "to": b} for a, b in pairs])
    old("apply", "--start", "--tag", "old")
    old("stop", "stopped")
    api.schedule(
        project.live().groups["Parse of claimed"].id,
        "STOPPED",
        lambda each: each["component"]["state"] == "RUNNING",
    )
    project.put_numbers(range(3), "plain")
    project.put_numbers(range(2), "parts")
    project.put("statement", statement(3), "claimed")
    held = {
        "stopped": 3,
        "down": 3,
        "refusing": 3,
        "Parse of parsed": 3,
        "Merge of parts": 2,
        "Parse of claimed": 1,
    }
    until(lambda: {name: project.held(name) for name in held} == held)
    until(lambda: sum(group.parked for group in project.live().groups.values()) == 6)
    if has_listener:
        assert requests.post(f"http://127.0.0.1:{port}/", b"3", timeout=30).status_code == 200

    project.cli("apply", "--tag", "new")
    project.cli("plan", "--detailed-exitcode")
    assert "A newer DCNiOS" in old("status", status=1).stderr
    if has_listener:
        assert requests.post(f"http://127.0.0.1:{port}/", b"4", timeout=30).status_code == 200
    statuses.update(dict.fromkeys(statuses, 200))
    project.cli("start")
    project.cli("failures", "retry", "--element", "refusing")
    project.put_numbers(range(2, 4), "parts")

    def accepted(path):
        found = [each for each in list(web.requests) if (each.path, each.status) == (path, 200)]
        assert {each.headers["X-Key"] for each in found} <= {"the secret"}
        return sorted(int(each.body) for each in found)

    until(lambda: accepted("/down") == accepted("/refusing") == [0, 1, 2])
    stopped = list(range(5 if has_listener else 3))
    assert sorted(map(int, project.files("stopped", len(stopped)).values())) == stopped
    assert list(project.files("merged", 1).values()) == [b"0\n1\n2\n3"]
    assert [text.count(b"\n") for text in project.files("parsed", 1).values()] == [4]
    assert list(project.files("claimed/done", 1)) == ["statement"]

    assert "as old. It is running." in project.cli("rollback").stdout
    project.put("late", b"9", "plain")
    project.put("second", statement(1), "claimed")
    until(lambda: accepted("/down") == accepted("/refusing") == [0, 1, 2, 9])
    assert list(project.files("parsed", 2)) == ["second", "statement"]
    assert [each["step"] for each in project.parked(4)] == ["Parse of parsed"] * 4


def test_a_step_with_parked_messages_joins_another_only_once_they_are_gone(project, release):
    old = release("0.1.0")
    target = project.file_destination(alterations=[PARSE, {"action": "Write", "format": "lines"}])
    project.write({"File": [project.file_source()]}, {"File": [target]})
    old("apply", "--start")
    project.put("statement", statement(2))
    until(lambda: project.live().groups["Write of outbox"].parked)

    target["alterations"][1] = WRITE
    project.deploy({"File": [project.file_source()]}, {"File": [target]})
    project.cli("plan", "--detailed-exitcode")
    project.cli("failures", "retry")
    assert project.files("outbox", 1) == {"statement": statement(2)}
    project.cli("apply")
    assert "Write of outbox" not in project.live().groups


def test_a_dcache_position_of_the_last_release_is_taken_over_and_handed_back(project, release, web):
    project.engine.require("ExecuteScript")
    dcache = DCache().up()
    dcache.upload(
        *(f"/in/before {number}" for number in range(4000)), age=60
    )  # These fill two parts of a state.
    source = {
        "name": "uploads",
        "endpoint": dcache.url,
        "folder": "/in",
        "user": "ada",
        "password": "hunter2",
    }
    project.write({"dCache": [source]}, {"HTTP": [{"name": "web", "url": web.up().url}]})
    names = []

    def upload(name):
        names.append(name)
        dcache.upload(f"/in/{name}")

    def have_arrived():
        return [json.loads(body)["event"]["name"] for body in web.accepted] == names

    try:
        release("0.2.0")("apply", "--start")
        upload("first")
        until(have_arrived)
        channels = set(dcache.channels)
        for command in ("apply", "rollback"):
            project.cli("stop")
            upload(f"before {command}")
            project.cli(command)
            project.cli("start")
            until(have_arrived)
            assert project.status("uploads")["position"] == "following the events of /in"
        assert set(dcache.channels) == channels
    finally:
        dcache.down()


@pytest.mark.mainly_on("2.3.0")
def test_what_waits_in_an_s3_destination_of_the_last_release_is_stored(project, release):
    project.engine.require("PutS3Object")
    old, names = release("0.2.0"), [str(number) for number in range(30)]
    with fake_aws(project.folder) as aws:
        bucket = aws.new_bucket()
        aws.relay.down()
        project.write({"File": [project.file_source()]}, {"S3": [aws.element("store", bucket=bucket)]})
        for name in names:
            project.put(name, name.encode())
        old("apply", "--start")
        project.files("inbox/done", len(names))
        until(lambda: "S3 gave no answer" in old("status").stdout)
        project.cli("apply")
        aws.relay.up()
        until(lambda: aws.count(bucket) >= len(names))
        assert aws.objects(bucket) == {name: name.encode() for name in names}
