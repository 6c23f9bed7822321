import json
import time

import pytest

from dcnios.deploy.apply import run_state
from dcnios.deploy.state import Watch
from dcnios.flow.group import BATCHED_POLLS
from tests.support.project import BANK, PARSE, statement, until


def test_a_statement_becomes_the_records_that_test_gives(project):
    project.deploy(
        {"File": [project.file_source(alterations=[PARSE])]}, {"File": [project.file_destination()]}
    )
    good = (BANK / "statement.txt").read_bytes()
    bad = statement(5000).replace(b"row 4998;1.50", b"row 4998;1.5x")
    project.put("bad.txt", bad)
    project.put("good.txt", good)

    rejected = project.files("inbox/error", 2)
    assert rejected["bad.txt"] == bad
    assert rejected["bad.txt.error.txt"].startswith(b"line 5000, column 24, field Detail.DEPOSITS: ")
    assert project.files("inbox/done", 1) == {"good.txt": good}
    offline = project.cli("test", "--element", "inbox", "--input", BANK / "statement.txt").stdout
    assert project.files("outbox", 1) == {"good.txt": offline.encode()}

    project.put("good.txt", statement(1))
    assert project.files("inbox/done", 2) == {"good.txt": good, "good_1.txt": statement(1)}
    assert project.files("outbox", 2)["good_1.txt"].count(b"\n") == 3
    until(lambda: sorted(path.name for path in (project.folder / "inbox").iterdir()) == ["done", "error"])
    assert project.json("failures", "list") == []


def test_an_idle_source_does_not_poll_and_holds_nothing(project):
    # The watcher's signal has an owner, which must not pass for the file's.
    destination = project.file_destination(filename="${attr:file.owner:-nobody} ${attr:filename}")
    project.deploy({"File": [project.file_source(pattern="*.csv")]}, {"File": [destination]})
    api, group = project.engine.api, project.live().id

    def tasks(name):
        return next(each.tasks for each in project.live().groups["inbox"].components if each.name == name)

    project.put("other.txt", b"left alone")
    until(lambda: tasks("Take signal") > 8 and not api.status(group)["flowFilesQueued"])
    assert tasks("Poll") == 1 and tasks("Poll on signal") <= 1  # The folder was missing at first.

    project.put("a.csv", b"taken")
    assert project.files("outbox", 1) == {"nobody a.csv": b"taken"}


def test_a_poll_that_waits_in_a_batch_does_not_prevent_a_delete(project):
    if project.engine.has("ExecuteScript"):
        pytest.skip("ExecuteScript needs no batches")
    project.write({"File": [project.file_source()]}, {"File": [project.file_destination()]})
    project.cli("apply")
    watch = Watch(project.engine.api, project.live().id)
    first = [each for each in watch.look().components if each.name in ("Poll", "Batch for Take files")]
    run_state.start(watch, first)
    until(lambda: any(q.count for q in watch.look().groups["inbox"].queues if q.name == BATCHED_POLLS))
    run_state.stop(watch, first)
    project.cli("delete")


def test_a_file_is_not_taken_while_it_is_written(project):
    source = project.file_source(stable_seconds=2, pattern="*.CSV", recursive=True)
    destination = project.file_destination(filename="${attr:path}/${date:yyyy}-${attr:filename}")
    project.deploy({"File": [source]}, {"File": [destination]})
    project.put("other.txt", b"left alone")
    project.put("sub/first.csv", b"")
    growing = project.folder / "inbox" / "growing.csv"
    lines = []

    def append_until_the_first_is_through():
        lines.append(f"{len(lines)}\n")
        with growing.open("a") as file:
            file.write(lines[-1])
        return project.files()

    year = time.gmtime().tm_year
    assert until(append_until_the_first_is_through) == {f"sub/{year}-first.csv": b""}
    assert project.files("outbox", 2)[f"{year}-growing.csv"] == "".join(lines).encode()
    assert (project.folder / "inbox" / "other.txt").exists()


@pytest.mark.mainly_on("2.3.0")
def test_open_partial_and_unmarked_files_wait_until_they_are_whole(project):
    inbox, elsewhere = project.folder / "inbox", project.folder / "elsewhere"
    for name in ("a.part", "b.filepart", "c.tmp", "d.crdownload", "whole"):
        project.put(name, b"1")
    for name in ("marked", "marked.ok", "unmarked"):
        project.put(name, b"1", "signalled")
    sources = [project.file_source(), project.file_source("signalled", marker=".ok")]
    with elsewhere.open("wb", buffering=0) as writer:
        writer.write(b"12")
        (inbox / "linked").hardlink_to(elsewhere)
        project.deploy({"File": sources}, {"File": [project.file_destination()]})
        assert project.files("outbox", 2).keys() == {"whole", "marked"}
        writer.write(b"34")
    (inbox / "a.part").rename(inbox / "a")
    project.put("unmarked.ok", b"", "signalled")
    assert project.files("outbox", 5) == {
        **dict.fromkeys(("whole", "marked", "unmarked", "a"), b"1"),
        "linked": b"1234",
    }


def test_fan_in_and_fan_out_keep_each_source_in_order(project, web):
    web.up()
    project.put_numbers(range(300), "left")
    project.put_numbers(range(300, 600), "right")
    project.deploy(
        {"File": [project.file_source("left", order="name"), project.file_source("right", order="name")]},
        {"File": [project.file_destination()], "HTTP": [{"name": "web", "url": web.url}]},
    )
    assert sorted(map(int, project.files("outbox", 600).values())) == list(range(600))
    until(lambda: len(web.accepted) >= 600)
    numbers = [int(body) for body in web.accepted]
    assert [n for n in numbers if n < 300] == list(range(300))
    assert [n for n in numbers if n >= 300] == list(range(300, 600))


def test_a_folder_that_cannot_be_written_is_retried(project):
    (project.folder / "outbox").write_text("a file where the folder should be")
    project.deploy({"File": [project.file_source()]}, {"File": [project.file_destination()]})
    project.put("a", b"kept")
    assert "outbox" in until(lambda: project.status("outbox")["error"])
    until(lambda: project.status("outbox")["retrying"] == 1)
    (project.folder / "outbox").unlink()
    assert project.files("outbox", 1) == {"a": b"kept"}


def test_a_folder_that_cannot_be_read_shows_in_status(project):
    (project.folder / "inbox").write_text("a file where the folder should be")
    project.deploy({"File": [project.file_source()]}, {"File": [project.file_destination()]})
    assert "Cannot take files from" in until(lambda: project.status("inbox")["error"])
    project.cli("delete")


def test_messages_of_an_unconnected_source_wait(project):
    sources = {"File": [project.file_source()]}
    assert "connected to nothing" in project.deploy(sources, {}).stderr
    project.put("a", b"waited")
    project.files("inbox/done", 1)
    until(lambda: project.status("inbox")["queued"] == 1)
    assert project.status("inbox")["state"] == "running"
    project.write(sources, {"File": [project.file_destination("one"), project.file_destination("two")]})
    project.cli("apply")
    assert project.files("one", 1) == project.files("two", 1) == {"a": b"waited"}


def test_merged_records_have_no_empty_lines(project):
    merge = {"action": "Merge", "maxMessages": 2}
    project.put("a", statement(1))
    project.put("b", b"not a statement")
    project.put("c", statement(2))
    source = project.file_source(alterations=[PARSE, merge], order="name")
    project.deploy({"File": [source]}, {"File": [project.file_destination()]})
    [merged] = project.files("outbox", 1).values()
    types = [next(iter(json.loads(line))) for line in merged.split(b"\n")[:-1]]
    assert types == ["Header", "Detail", "Trailer", "Header", "Detail", "Detail", "Trailer"]
    assert list(project.files("inbox/error", 2)) == ["b", "b.error.txt"]
    assert list(project.files("inbox/done", 2)) == ["a", "c"]
