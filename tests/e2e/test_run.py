"""The Schedule source, and `run`."""

import json
import re
import signal
import subprocess
import sys
import threading

import yaml
from click.testing import CliRunner

from dcnios.cli.run import run as run_command
from dcnios.nifi.client import Client, NifiError
from tests.support.exports import Flow
from tests.support.project import PARSE, ROOT, statement, until

FAR_OFF = "0 0 1 1 *"


def run(project, *options, status=0):
    summary = json.loads(project.cli("run", "--json", "--timeout", "90", *options, status=status).stdout)
    return {each["name"]: each for each in summary["elements"]} | {"ending": summary["ending"]}


def figures(element):
    return element["in"], element["done"], element["failed"]


def outcomes(element):
    return [(each["outcome"], each["filename"]) for each in element["failures"]]


def test_once_fires_for_each_start_and_timers_by_themselves(project):
    text = "a ${b} #{c} $5 é"
    once = {"name": "job", "once": True, "content": text.replace("${", "$${")}
    timers = [{"name": "tick", "seconds": 0.5}, {"name": "cron", "cron": "* * * * * ?"}]
    destinations = {"File": [project.file_destination(), project.file_destination("ticks")]}
    links = [{"from": "job", "to": "outbox"}, *({"from": each["name"], "to": "ticks"} for each in timers)]

    def fired():
        return project.live().groups["job"].status["flowFilesOut"]

    project.deploy({"Schedule": [once, *timers]}, destinations, links)
    [(name, content)] = project.files("outbox", 1).items()
    assert re.fullmatch(r"job-\d{8}-\d{6}", name) and content == text.encode()
    until(lambda: {name[:4] for name in project.files("ticks", 4)} == {"tick", "cron"})
    project.cli("status", "--check")
    project.cli("plan", "--detailed-exitcode")

    # It is replaced and restored, while the source that is new does start.
    changed = [{**once, "content": "again"}, {"name": "added", "once": True, "content": "added"}]
    project.deploy({"Schedule": changed}, {"File": destinations["File"][:1]})
    assert project.cli("apply", "--start").stdout.endswith("It is running.\n")
    assert sorted(project.files("outbox", 2).values()) == [text.encode(), b"added"]
    assert fired() == 1
    project.cli("start", "job")
    assert sorted(project.files("outbox", 3).values()) == [text.encode(), b"added", b"again"]
    project.cli("stop", "added")
    project.cli("apply", "--start")
    assert list(project.files("outbox", 4).values()).count(b"added") == 2 and fired() == 2
    assert "is running" in project.cli("run", status=1).stderr

    late = {"name": "late", "once": True, "content": "late"}
    project.write({"Schedule": [*changed, late]}, {"File": destinations["File"][:1]})
    project.cli("apply", "--no-activate", "--tag", "late")
    project.cli("activate", "late", "--start")
    assert list(project.files("outbox", 5, 20).values()).count(b"late") == 1 and fired() == 2


def test_a_run_takes_what_waits_and_fails_only_for_its_own_unhandled_failures(project, web):
    web.answer = lambda request: (400, {}, b"no such day") if request.body == b"bad" else 200
    web.up()
    merge = {"action": "Merge", "windowSeconds": 1}
    sources = {
        "Schedule": [
            {"name": "fast", "seconds": 0.1, "content": "${param:day}"},
            {"name": "rare", "cron": FAR_OFF, "content": "rare"},
        ],
        "File": [project.file_source(stable_seconds=3, alterations=[PARSE])],
    }
    ticking = (
        Flow().processor("GenerateFlowFile", {}, "success", schedulingPeriod="1 sec").port("output", "out")
    )
    generic = [{"name": "endless", "file": ticking.save(project.folder / "endless.json")}]
    passage = Flow().port("input", "in").port("output", "out")
    generic += [{"name": "through", "file": passage.save(project.folder / "through.json")}]
    files = [project.file_destination(alterations=[merge]), project.file_destination("failed")]
    destinations = {"HTTP": [{"name": "hook", "url": web.url}], "File": files}
    links = [{"from": name, "to": "hook"} for name in ("fast", "through", "endless")]
    links += [{"from": "inbox", "to": "outbox"}, {"from": "rare", "to": "through"}]
    project.write(sources, {**destinations, "File": files[:1]}, links, generic=generic)
    project.file.write_text("parameters: {day: none}\n" + project.file.read_text())
    project.cli("apply")
    project.put("good", statement(2))
    project.put("broken", b"H;statement\nX\n")

    first = run(project, "--set", "day=bad", status=1)
    assert sorted(each.body for each in web.requests) == [b"bad", b"rare"]
    assert [content.count(b"\n") for content in project.files().values()] == [4]
    assert [figures(first[name]) for name in ("fast", "rare", "endless", "inbox", "hook", "outbox")] == [
        *[(1, 1, 0), (1, 1, 0), (0, 0, 0)],
        *[(2, 1, 1), (2, 1, 1), (1, 1, 0)],
    ]
    assert figures(first["through"]) == (1, 1, 0)
    assert outcomes(first["inbox"]) == [("rejected", "broken")]
    [parked] = first["hook"]["failures"]
    assert parked["outcome"] == "parked" and "400" in parked["reason"]
    assert (first["ending"], first["endless"]["started"]) == ("finished", False)
    assert not any(each.running for each in project.live().components)

    sources["File"][0]["stable_seconds"] = 0
    links += [{"from": name, "to": "failed", "link": "error"} for name in ("hook", "inbox")]
    project.write(sources, destinations, links, generic=generic)
    project.file.write_text("parameters: {day: bad}\n" + project.file.read_text())
    project.put("broken too", b"X\n")
    done = project.cli("run", "--timeout", "90")
    assert len(project.files("failed")) == 2
    assert re.search(r"hook: fast-\S+ took the error link: .*400", done.stdout)
    assert "inbox: broken too took the error link: line 1" in done.stdout
    assert "hook: 1 message parked before this run" in done.stdout
    assert done.stdout.endswith("2 failures took an error link.\n") and "\x1b" not in done.stderr


def test_an_interrupted_run_keeps_its_messages_and_admits_no_second_run(project, web):
    project.write(
        {"Schedule": [{"name": "job", "once": True, "content": "${param:day}"}]},
        {"HTTP": [{"name": "hook", "url": web.url}]},
    )
    project.file.write_text("parameters: {day: one}\n" + project.file.read_text())
    command = [sys.executable, ROOT / "dcnios-cli.py", "run", "-f", project.file]
    piped = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **piped) as one, subprocess.Popen(command, **piped) as other:
        try:
            refused = until(lambda: next((each for each in (one, other) if each.poll() is not None), None))
            assert refused.returncode == 1 and "is running" in refused.stderr.read()
            going = one if refused is other else other
            next(line for line in going.stderr if "retrying" in line)
            going.send_signal(signal.SIGTERM)
            assert going.wait(60) == 1
            assert going.stdout.read().endswith("The next run carries on with 1 message.\n")
        finally:
            one.kill()
            other.kill()
    assert not any(each.running for each in project.live().components)

    # A run that is out of time does not wait for an answer, and does not cut the call off either.
    may_answer = threading.Event()
    web.answer = lambda request: may_answer.wait(90) and 200
    web.up()
    timed_out = run(project, "--set", "day=two", "--timeout", "0.1", status=1)
    assert (timed_out["ending"], web.requests) == ("timed out", [])
    assert not any(each.running for each in project.live().components)

    # The last answer is late, and the run must wait for it.
    web.answer = lambda request: threading.Event().wait(1.5 * (request.body == b"three")) or 200
    may_answer.set()
    assert figures(run(project, "--set", "day=three")["hook"]) == (3, 3, 0)
    assert sorted(web.accepted) == [b"one", b"three", b"two"]


def test_a_called_file_under_a_user_who_may_read_neither_counters_nor_provenance(project, web, monkeypatch):
    request = Client.request

    def restricted(client, method, path, **options):
        if path.startswith(("/counters", "/provenance")):
            raise NifiError("not permitted", 403)
        return request(client, method, path, **options)

    monkeypatch.setattr(Client, "request", restricted)
    web.answer = lambda request: 400 if b"row 1" in request.body else 200
    web.up()
    called = {
        "Destination": {"HTTP": [{"name": "hook", "url": web.url}]},
        "connection": [{"from": "input", "to": "hook"}, {"from": "hook", "to": "output"}],
    }
    (project.folder / "tell.yaml").write_text(yaml.safe_dump({"nifi": called}))
    project.write(
        {"File": [project.file_source(alterations=[PARSE]), project.file_source("no folder")]},
        {},
        [{"from": name, "to": "tell"} for name in ("inbox", "no folder")],
        Workflow=[{"name": "tell", "file": "tell.yaml"}],
    )
    for name, content in {"good": statement(1), "refused": statement(2), "broken": b"X\n"}.items():
        project.put(name, content)
    (project.folder / "no folder").touch()
    done = CliRunner().invoke(run_command, ["-f", project.file, "--json", "--timeout", "90"])
    inbox, no_folder, hook = json.loads(done.stdout)["elements"]
    assert (done.exit_code, inbox["unhandled"], hook["unhandled"]) == (1, 1, 1)
    assert (hook["name"], figures(inbox), figures(hook)) == ("tell/hook", (3, 2, 1), (2, 1, 1))
    assert (no_folder["unhandled"], outcomes(no_folder)) == (1, [("not taken", "")])
    assert outcomes(hook) == [("parked", "refused")]
