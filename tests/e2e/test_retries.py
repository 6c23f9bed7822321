"""What is retried and when, what `failures` can do about it, and secret URLs."""

import time
from collections import defaultdict
from email.utils import formatdate

from tests.support.authority import Authority
from tests.support.leaks import MARKER, assert_secret
from tests.support.project import until
from tests.support.web import Web


def test_messages_that_always_fail_hold_no_others_up_and_can_be_removed(project, web):
    web.answer = lambda request: 200 if request.body == b"good" else 500
    web.up()
    project.put_numbers(range(150))
    project.deploy({"File": [project.file_source(order="name")]}, {"HTTP": [{"name": "web", "url": web.url}]})
    project.put("good", b"good")
    until(lambda: web.accepted)
    # It waited for one attempt at each, and not for their pauses.
    before = next(number for number, each in enumerate(web.requests) if each.body == b"good")
    assert before < 3 * 150

    first, second, *_ = until(lambda: len(found := project.json("failures", "list")) > 1 and found)
    assert (first["state"], first["reason"]) == ("retrying", "The server answered 500 Internal Server Error.")
    assert "--retrying" in project.cli("failures", "drop", "--all").stderr
    assert project.cli("failures", "drop", first["id"], second["id"][:8]).stdout == "Discarded 2 messages.\n"
    assert project.cli("failures", "park", "--all").stdout == "Parked 148 messages.\n"
    parked = {int(each["filename"]) for each in project.parked(148)}
    assert parked == set(range(150)) - {int(first["filename"]), int(second["filename"])}
    assert project.cli("apply").stdout.startswith("No changes")


def test_both_ways_to_send_honour_the_answer_and_a_secret_url_shows_nowhere(project, monkeypatch):
    authority = Authority(project.folder / "ca")
    web, secure = Web(), Web(authority.server_context())
    attempts, dates = defaultdict(list), {}

    def answer(request):
        attempts[key := (request.path, request.body)].append(request)
        if request.body == b"refused":
            return 400, {"Location": request.path, "Set-Cookie": "session=1"}, request.path.encode()
        if len(attempts[key]) > 1:
            return 200
        dates[key] = int(time.time()) + 5
        return {
            b"seconds": (429, {"Retry-After": "4"}, b""),
            b"date": (503, {"retry-after": formatdate(dates[key], usegmt=True)}, b""),
            b"odd": (503, {"Retry-After": "Mon, 99 Foo ${x}"}, b""),
            b"missing": 404,
        }[request.body]

    web.answer = secure.answer = answer
    monkeypatch.setenv("HOOK", f"{web.url}/{MARKER}")
    common = {"retry": {"statuses": [404]}}
    targets = [
        {"name": "plain", "url": f"{web.url}/plain", **common},
        {"name": "from env", "url": "${env:HOOK}/${attr:filename}", **common},
        {"name": "hook", "secret_url": f"{secure.url}?{MARKER}", "ca_file": str(authority.file), **common},
    ]
    try:
        web.up(), secure.up()
        for name in ("seconds", "date", "odd", "missing", "refused"):
            project.put(f"{name} é", name.encode())
        project.deploy({"File": [project.file_source()]}, {"HTTP": targets})
        until(lambda: len(web.accepted) + len(secure.accepted) == 12)
        assert {each["reason"][:36] for each in project.parked(3)} == {"The server answered 400 Bad Request."}
    finally:
        web.down(), secure.down()

    assert {path for path, body in attempts if body == b"odd"} == {
        "/plain",
        f"/{MARKER}/odd%20%C3%A9",
        f"/?{MARKER}",
    }
    for key, (first, *later) in attempts.items():
        assert [each.headers["Idempotency-Key"] for each in later] in ([], [first.headers["Idempotency-Key"]])
        if earliest := {b"seconds": first.time + 4, b"date": dates.get(key)}.get(first.body):
            assert later[0].time >= earliest
    assert len({first.headers["Idempotency-Key"] for first, *_ in attempts.values()}) == 15
    assert_secret(project)
    assert "session=1" not in project.output
