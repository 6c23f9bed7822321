import hashlib
import signal
from contextlib import suppress

import psutil
import pytest

from tests.support.project import BANK, PARSE, statement, until

ROWS = 600_000


def parse_a_large_file(project):
    project.deploy(
        {"File": [project.file_source(alterations=[PARSE])]}, {"File": [project.file_destination()]}
    )
    project.put("large", statement(ROWS))

    def supervisor_and_worker():
        with suppress(psutil.Error):
            return next(
                ((p, worker) for p in project.sidecars("record_pass") for worker in p.children()), None
            )

    return until(supervisor_and_worker)


def assert_parsed_once(project, seconds=60):
    [records] = project.files("outbox", 1, seconds).values()
    assert records.count(b"\n") == ROWS + 2
    assert list(project.files("inbox/done", 1)) == ["large"]
    assert project.json("failures", "list") == []


@pytest.mark.parametrize("victim", ["supervisor", "worker"])
def test_a_killed_sidecar_is_replaced_and_its_message_is_kept(project, victim):
    supervisor, worker = parse_a_large_file(project)
    (supervisor if victim == "supervisor" else worker).kill()
    assert_parsed_once(project)


def test_a_frozen_sidecar_is_replaced_and_none_outlives_a_stop(project):
    for process in parse_a_large_file(project):
        process.send_signal(signal.SIGSTOP)
    assert_parsed_once(project, seconds=90)
    project.cli("stop")
    assert not psutil.wait_procs(project.sidecars(""), timeout=60)[1]


def test_a_large_input_that_fails_at_its_end_is_parked_as_it_came(project):
    project.deploy(
        {"File": [project.file_source()]}, {"File": [project.file_destination(alterations=[PARSE])]}
    )
    damaged = statement(30_000).replace(b"row 29999;1.50", b"row 29999;much")
    project.put("damaged", damaged)
    project.put("whole", statement(30_000))
    [parked] = project.parked(1)
    assert project.cli("failures", "show", parked["id"], "--content").stdout.encode() == damaged
    lines = {name: records.count(b"\n") for name, records in project.files("outbox", 1).items()}
    assert lines == {"whole": 30_002}


def test_memory_does_not_grow_with_the_file(project):
    project.deploy({"File": [project.file_source()]}, {"File": [project.file_destination()]})
    content = bytes(range(256)) * (1 << 20)
    project.put("large", content)
    peak = 0

    def written():
        nonlocal peak
        for process in project.sidecars(""):
            with suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
        return (project.folder / "outbox" / "large").exists()

    until(written)
    assert 0 < peak < 64 << 20
    assert hashlib.sha256(project.files()["large"]).digest() == hashlib.sha256(content).digest()


@pytest.mark.mainly_on("2.3.0")
def test_a_killed_nifi_comes_back_with_its_flow_and_loses_no_file(project, web):
    project.engine.require_control()
    server = project.engine.server
    target = {"name": "web", "url": web.url, "headers": {"X-Key": "secret"}}
    project.deploy(
        {"File": [project.file_source()], "Schedule": [{"name": "job", "once": True}]},
        {"HTTP": [target], "File": [project.file_destination("jobs")]},
        [{"from": "inbox", "to": "web"}, {"from": "job", "to": "jobs"}],
    )
    assert len(project.files("jobs", 1)) == 1
    project.put_numbers(range(300))
    until(lambda: project.held("web") == 300)
    server.await_saved_flow()
    project.put_numbers(range(300, 2000))
    until(lambda: (project.folder / "inbox" / ".dcnios").exists())
    server.kill()
    server.start()
    web.up()
    until(lambda: set(map(int, web.accepted)) == set(range(2000)), 120)
    assert len(project.files("inbox/done", 2000)) == 2000
    assert {request.headers["X-Key"] for request in web.requests} == {"secret"}
    assert project.cli("apply", "--start").stdout.startswith("No changes")
    assert len(project.files("jobs")) == 1, "a restart is no start of a `once` source"

    changed = {"File": [project.file_source("moved") | {"name": "inbox"}]}
    project.deploy(changed, {"HTTP": [{**target, "url": f"{web.url}/changed"}]})
    project.put("after", b"2000", "moved")
    until(lambda: (web.requests[-1].path, web.requests[-1].body) == ("/changed", b"2000"))


@pytest.mark.mainly_on("1.18.0")
def test_a_pattern_that_backtracks_for_ever_parks_its_message_and_no_other(project):
    (project.folder / "greedy.conf").write_text("""format {
        name = Greedy, start-element = Row, target-namespace = Greedy
        elements = [{
          name = Row, type = Separated, regular-expression = a, mapping {message = Row, element = IN}
          parts = [{name = A, type = RegExpr, regular-expression = "(a+)+b", value.type = Text.String}]
        }]
    }""")
    project.write(
        {"File": [project.file_source(order="name")]},
        {"File": [project.file_destination(alterations=[PARSE])]},
    )
    project.file.write_text(project.file.read_text().replace(str(BANK / "bank-in.conf"), "greedy.conf"))
    project.put("1 endless", b"a" * 60 + b"\n")
    project.put("2 fine", b"aab\n")
    project.cli("apply", "--start")
    assert project.files("outbox", 1, 120) == {"2 fine": b'{"Row":{"IN":{"A":"aab"}}}\n'}
    [parked] = project.parked(1)
    assert parked["filename"] == "1 endless" and parked["reason"].startswith("line 1")
