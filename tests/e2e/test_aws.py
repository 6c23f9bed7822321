"""The SQS and S3 kinds on a real NiFi, against moto. tests/aws has more on set-up and clean-up."""

import json
import re
from urllib.parse import unquote_plus

import pytest

from tests.support.aws import KEYS, fake_aws
from tests.support.leaks import assert_secret
from tests.support.project import until

ODD = "${x} #{x} $1 'a' \"b\" \\ +%41 ñ 日本"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """A destination that does not overwrite needs no bundle."""
    with fake_aws(tmp_path_factory.mktemp("aws")) as fake:
        yield fake


@pytest.fixture(scope="module")
def aws(engine, store):
    engine.require("GetSQS", "PutS3Object")
    return store


def queue_of(bucket):
    return f"{bucket.replace('.', '_')}_events"


def event(bucket, *keys):
    return json.dumps({"Records": [{"s3": {"bucket": {"name": bucket}, "object": {"key": k}}} for k in keys]})


def keys_in(bodies):
    return [unquote_plus(r["s3"]["object"]["key"]) for body in bodies for r in json.loads(body)["Records"]]


def test_objects_are_fetched_and_stored_and_what_cannot_be_is_parked(aws, project):
    source, target = aws.new_bucket(), aws.new_bucket()
    queue = queue_of(source)
    sources = {"S3": [aws.element("new", AWS_S3_BUCKET=source, prefix="in", fetch=True)]}
    key = ODD.replace("${", "$${") + "/${attr:s3.key}"
    project.deploy(sources, {"S3": [aws.element("copy", AWS_S3_BUCKET=target, key=key)]})
    group = f"/process-groups/{project.live().id}"
    revision = project.engine.api.client.get(group)["revision"]
    assert project.cli("apply").stdout.startswith("No changes")
    assert project.engine.api.client.get(group)["revision"] == revision

    hostile = {"s3.permissions.cannedacl": "PublicRead", "s3.key": "other", "dcnios.input": "mine"}
    aws.s3.put_object(Bucket=source, Key=f"in/{ODD}", Body=b"\x00\xff", Metadata=hostile, ContentType="a/b")
    for name, body in {"in/folder/": "", "in/empty": "", "x/1": "1", "x/$2": "2", "unasked": "3"}.items():
        aws.s3.put_object(Bucket=source, Key=name, Body=body)
    unreadable = [
        "hello",
        "null",
        "5",
        "{}",
        '{"Records":[]}',
        '{"Records":{"a":1,"b":2}}',
        event(source, "5%"),
    ]
    unfetchable = [event(source, "gone"), event(target, "x/1"), event(source, "x/../../other/a")]
    aws.send(queue, [event(source, "x/1", "x%2F%242"), *unreadable, *unfetchable])

    reasons = [each["reason"] for each in project.parked(10)]
    assert sum(reason.startswith("This is not an S3 event") for reason in reasons) == len(unreadable)
    assert sum(reason.startswith("Cannot fetch gone. S3 answered 404 NoSuchKey") for reason in reasons) == 1
    assert sum(f"is not in the bucket {source}" in reason for reason in reasons) == 2
    until(lambda: aws.count(target) >= 4 and not aws.held(queue))
    expected = {f"in/{ODD}": b"\x00\xff", "in/empty": b"", "x/1": b"1", "x/$2": b"2"}
    assert aws.objects(target) == {f"{ODD}/{name}": body for name, body in expected.items()}
    stored = {"Bucket": target, "Key": f"{ODD}/in/{ODD}"}
    assert aws.s3.head_object(**stored)["ContentType"] == "a/b"
    assert [grant["Permission"] for grant in aws.s3.get_object_acl(**stored)["Grants"]] == ["FULL_CONTROL"]
    assert_secret(project)

    aws.s3.put_object(Bucket=source, Key="gone", Body="back")
    project.cli("failures", "retry")
    until(lambda: aws.count(target) == 5)
    assert f"- SQS queue {queue}" in project.cli("delete", "--drop-data").stdout
    assert (aws.url(queue), aws.notifications(source)) == (None, {})


def test_the_destination_parks_what_lasts_and_retries_what_passes(aws, project, web):
    answers = {"/later/busy": [503, 429], "/later/denied": [403]}
    web.answer = lambda request: (answers.get(request.path) or [200]).pop(0)
    web.up()
    store = {
        "name": "store",
        "MinIO_Endpoint": web.url,
        "AWS_S3_BUCKET": "later",
        "key": "${msg:key}",
        "on_collision": "overwrite",
        **KEYS,
    }
    project.deploy({"File": [project.file_source()]}, {"PutS3": [store]})
    for number, key in enumerate(["busy", "denied", "../up", "/"]):
        project.put(str(number), json.dumps({"key": key}).encode())
    reasons = {each["filename"]: each["reason"].strip() for each in project.parked(3)}
    assert reasons.pop("1").startswith("S3 answered 403")
    assert reasons == {"2": "The key has . or .. between its slashes.", "3": "The key is empty."}
    until(lambda: [each.status for each in web.requests if each.path == "/later/busy"] == [503, 429, 200])
    assert {each.method for each in web.requests} == {"PUT"}

    web.down()
    project.cli("failures", "retry", "--out-of-order")
    until(lambda: "S3 gave no answer" in (project.status("store")["error"] or ""))
    web.up()
    until(lambda: [each.status for each in web.requests if each.path == "/later/denied"] == [403, 200])


def test_changes_remove_only_what_is_ours_and_empty(aws, project, web, monkeypatch):
    first, second = aws.new_bucket(), aws.new_bucket()
    destinations = {"HTTP": [{"name": "web", "url": web.up().url}]}
    done = project.deploy({"GetS3": [aws.element("new", keys={}, AWS_S3_BUCKET=first)]}, destinations)
    assert "NiFi gets a copy of your own AWS keys, from your environment, for 'new'" in done.stderr
    aws.send(queue_of(first), [single := event(first, "a"), event(first, "b", "c")])
    until(lambda: len(web.accepted) == 3)
    assert single.encode() in web.accepted
    assert sorted(keys_in([body])[0] for body in web.accepted) == ["a", "b", "c"]
    assert_secret(project)

    project.cli("stop")
    aws.s3.put_object(Bucket=first, Key="unread", Body="")
    monkeypatch.setenv("SECRET", KEYS["AWS_SECRET_ACCESS_KEY"])
    moved = aws.element("new", AWS_S3_BUCKET=second, fetch=True, AWS_SECRET_ACCESS_KEY="${env:SECRET}")
    project.write({"S3": [moved]}, destinations)
    *planned, doubtful = project.json("plan")["outside"]
    assert doubtful == f"- SQS queue {queue_of(first)}, unless it holds messages"
    assert f"+ SQS queue {queue_of(second)}" in planned and aws.url(queue_of(second)) is None
    done = project.cli("apply", "--start")
    assert [line for line in done.stdout.splitlines() if line in planned] == planned
    assert f"Left the SQS queue {queue_of(first)}, because it holds messages" in done.stderr
    assert (aws.notifications(first), aws.held(queue_of(first))) == ({}, 1)
    aws.s3.put_object(Bucket=second, Key="d", Body="object")
    until(lambda: b"object" in web.accepted)
    assert project.cli("apply").stdout.startswith("No changes")
    aws.sqs.purge_queue(QueueUrl=aws.url(queue_of(first)))
    assert project.cli("apply").stdout.startswith(f"- SQS queue {queue_of(first)}\nApplied")
    assert [each["bucket"] for each in project.live().mark.resources] == [second]

    for variable in ("SECRET", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(variable)
    done = project.cli("delete", status=1)
    assert done.stdout.startswith("Deleted")
    assert f"queue {queue_of(second)} of bucket {second}" in done.stderr
    assert "there are no AWS credentials" in done.stderr
    monkeypatch.setenv("SECRET", "again")
    project.cli("delete")
    assert (aws.url(queue_of(second)), aws.notifications(second)) == (None, {})


def cut_the_service(aws, project):
    aws.relay.down()
    try:
        for source in ("queue", "events", "objects"):
            until(lambda source=source: project.status(source)["error"])
    finally:
        aws.relay.up()


def kill_nifi(aws, project):
    server = project.engine.server
    server.kill()
    server.start()


@pytest.mark.parametrize("fault", [cut_the_service, kill_nifi])
def test_every_message_outlasts(fault, aws, project, web, record_property):
    if fault is kill_nifi:
        project.engine.require_control()
    source, target, total = aws.new_bucket(), aws.new_bucket(), 200
    queue, events, objects = (f"{project.name}-{each}" for each in ("queue", "events", "objects"))
    sources = {
        "SQS": [aws.element("queue", queue_name=queue)],
        "S3": [
            aws.element("events", AWS_S3_BUCKET=source, prefix="e", queue_name=events),
            aws.element("objects", AWS_S3_BUCKET=source, prefix="o", queue_name=objects, fetch=True),
        ],
    }
    for each in (*sources["SQS"], *sources["S3"]):
        each["components"] = [{"name": "GetSQS", "seconds": 0.5}]
    web.up()
    receivers = [
        {"name": f"{name} web", "url": f"{web.url}/{name[0]}"} for name in ("queue", "events", "objects")
    ]
    connections = [{"from": name, "to": f"{name} web"} for name in ("queue", "events", "objects")]
    project.write(
        sources,
        {"HTTP": receivers, "S3": [aws.element("copy", AWS_S3_BUCKET=target)]},
        [*connections, {"from": "objects", "to": "copy"}],
    )
    project.cli("apply")
    aws.send(queue, (f"{number} {ODD}" for number in range(total)))
    for key in (f"{prefix}{number}" for prefix in "eo" for number in range(total)):
        aws.s3.put_object(Bucket=source, Key=key, Body=key)

    def received(path):
        return [each.body.decode() for each in list(web.requests) if each.path == path]

    project.cli("start")
    until(lambda: received("/q") and received("/e") and aws.count(target))
    if fault is kill_nifi:
        project.engine.server.await_saved_flow()
    assert all(map(aws.held, (queue, events, objects))), "The fault must come in mid-stream."
    fault(aws, project)

    until(lambda: not any(map(aws.held, (queue, events, objects))), 150)
    until(lambda: not any(map(project.held, project.live().groups)), 90)
    until(lambda: all(len(set(received(path))) == total for path in ("/q", "/e", "/o")))
    until(lambda: aws.count(target) >= total)
    assert set(received("/q")) == {f"{number} {ODD}" for number in range(total)}
    assert set(keys_in(received("/e"))) == {f"e{number}" for number in range(total)}
    # An object that was stored twice has a suffix the second time.
    stored = {(key.partition("_")[0], body) for key, body in aws.objects(target).items()}
    assert stored == {(f"o{number}", f"o{number}".encode()) for number in range(total)}
    assert project.json("failures", "list") == []
    record_property("duplicates", {path: len(received(path)) - total for path in ("/q", "/e", "/o")})


def test_files_of_one_name_in_two_folders_stay_two_objects(aws, project):
    source, target = aws.new_bucket(), aws.new_bucket()
    sources = {
        "S3": [aws.element("new", AWS_S3_BUCKET=source, fetch=True)],
        "File": [project.file_source(recursive=True)],
    }
    project.deploy(sources, {"S3": [aws.element("copy", AWS_S3_BUCKET=target)]})
    objects, files = ("x", "a/x", "a/b/x"), ("y", "c/y", "c/d/y")
    for name in objects:
        aws.s3.put_object(Bucket=source, Key=name, Body=name)
    for name in files:
        project.put(name, name.encode())
    until(lambda: aws.count(target) == 6)
    assert aws.objects(target) == {name: name.encode() for name in (*objects, *files)}


@pytest.mark.mainly_on("1.18.0")
def test_records_go_under_the_key_of_their_own_value(store, project):
    bucket = store.new_bucket()
    parse, write = ({"action": action, "format": "csv"} for action in ("Parse", "Write"))
    element = store.element(
        "store", AWS_S3_BUCKET=bucket, key="${msg:Row.CSV.customer}/invoices", alterations=[write]
    )
    project.put("rows.csv", b"customer,n\na,1\nb,2\na,3\n")
    project.deploy({"File": [project.file_source(alterations=[parse])]}, {"S3": [element]})
    until(lambda: store.count(bucket) == 2)
    assert store.objects(bucket) == {
        "a/invoices": b"customer,n\na,1\na,3\n",
        "b/invoices": b"customer,n\nb,2\n",
    }


def test_a_key_that_is_taken_is_replaced_only_on_request(aws, project):
    buckets = {name: aws.new_bucket() for name in ("default", "fail", "overwrite")}
    stores = [aws.element(name, AWS_S3_BUCKET=bucket, on_collision=name) for name, bucket in buckets.items()]
    del stores[0]["on_collision"]
    for bucket in buckets.values():
        aws.s3.put_object(Bucket=bucket, Key="old $1.csv", Body=b"yesterday")
    for store in stores[:2]:
        store["alterations"] = [{"action": "Split"}]
    source = project.file_source()
    parts = [b"%d\n" % number for number in range(20)]
    project.put("export.csv", b"".join(parts))
    project.put("old $1.csv", b"today")
    project.deploy({"File": [source]}, {"S3": stores})

    until(lambda: aws.count(buckets["default"]) == 22)
    kept = aws.objects(buckets["default"])
    assert (kept.pop("export.csv"), kept.pop("old $1.csv")) == (parts[0], b"yesterday")
    assert list(kept.values()) == [*parts[1:], b"today"]
    assert {re.sub(r"_\d{8}T\d{9}Z-[0-9a-f]{8}", "_X", key) for key in kept} == {
        "export_X.csv",
        "old $1_X.csv",
    }

    assert {each["reason"] for each in project.parked(20)} == {
        f"{key} exists already, and on_collision is 'fail'." for key in ("export.csv", "old $1.csv")
    }
    assert aws.objects(buckets["fail"]) == {"export.csv": parts[0], "old $1.csv": b"yesterday"}
    replaced = {"export.csv": b"".join(parts), "old $1.csv": b"today"}
    until(lambda: aws.objects(buckets["overwrite"]) == replaced)


def test_an_older_object_does_not_replace_a_newer_one(aws, project, web):
    refused = {b"older"}
    web.answer = lambda request: 503 if any(each in request.body for each in refused) else 200
    store = {"name": "store", "MinIO_Endpoint": web.up().url, "AWS_S3_BUCKET": "b-1", **KEYS}
    project.put("1", b"older")
    project.put("2", b"newer")
    project.deploy(
        {"File": [project.file_source(order="name")]},
        {"S3": [{**store, "key": "price", "on_collision": "overwrite"}]},
    )
    project.files("inbox/done", 2)
    attempts = len(web.requests)
    until(lambda: len(web.requests) > attempts and project.status("store")["retrying"])
    refused.clear()
    until(lambda: len(web.accepted) == 2)
    assert [b"newer" in body for body in web.accepted] == [False, True]


@pytest.mark.mainly_on("2.3.0")
def test_a_key_that_cannot_be_looked_up_is_not_written(project, web):
    answers = {"/b-1/busy": [400, 404, 200], "/b-1/denied": [403]}
    web.answer = lambda request: answers[request.path].pop(0)
    store = {"name": "store", "MinIO_Endpoint": web.up().url, "AWS_S3_BUCKET": "b-1", **KEYS}
    project.put("busy", b"1")
    project.put("denied", b"2")
    project.deploy({"File": [project.file_source()]}, {"S3": [store]})
    (parked,) = project.parked(1)
    assert "S3 answered 403" in parked["reason"] and "s3:ListBucket" in parked["reason"]
    assert until(lambda: [each.path for each in web.requests if each.method == "PUT"]) == ["/b-1/busy"]
