"""The File source takes no half-written file, and reports what lies in its error folder."""

import os
import shutil
import socket
import tempfile
from pathlib import Path

import pytest

from dcnios.sidecar.connectors.files import archive_file, claims, writers
from dcnios.sidecar.connectors.files.growth import KEEP_SECONDS, WATCH_SECONDS
from dcnios.sidecar.connectors.files.selection import FoundFile
from tests.sidecar import support
from tests.sidecar.file_sources import reports, source_settings, take, without_reports
from tests.sidecar.support import message, put, run_job, tree


class Source:
    def __init__(self, folder):
        self.inbox = folder / "in"
        self.settings = source_settings(self.inbox)
        self.problems, self.frames = [], []

    def poll(self, **changes):
        self.frames = self._note(take(self.settings | changes))
        return {frame.attributes["filename"]: frame.content for frame in self.frames}

    def archive(self, rejection=""):
        receipts = (message(b"", {**each.attributes, "dcnios.rejection": rejection}) for each in self.frames)
        assert self._note(run_job(archive_file, self.settings, *receipts)) == []

    def age(self, seconds):
        """Make it seem that the files were filed this much earlier, and last checked just after that."""
        state = Path(self.settings["state"], "format-1")
        (state / "checked").unlink(missing_ok=True)
        for log in sorted((state / "filed").iterdir()):
            log.rename(log.with_name(str(int(log.name) - seconds)))

    @property
    def health(self):
        return list(map(str, self.problems))

    def _note(self, frames):
        self.problems = [self.problems, *reports(frames)][-1]
        assert {frame.output for frame in without_reports(frames)} <= {"out"}
        return without_reports(frames)


@pytest.fixture
def source(tmp_path):
    return Source(tmp_path)


def append(path, content):
    with path.open("ab") as file:
        file.write(content)


def test_a_file_that_is_open_under_another_path_is_left(source, tmp_path):
    source.inbox.mkdir()
    with open(tmp_path / "elsewhere", "wb", buffering=0) as writer:
        os.link(tmp_path / "elsewhere", source.inbox / "a")
        writer.write(b"12")
        assert source.poll() == {}
        writer.write(b"34")
    assert source.poll() == {"a": b"1234"}


def test_a_file_is_left_although_no_process_shows_that_it_is_open(source):
    put(source.inbox, {"a": b"12"})
    sender, receiver = socket.socketpair()
    with sender, receiver:
        # Like another user's descriptor, one that is on its way through a socket is nowhere in /proc.
        with open(source.inbox / "a", "ab") as writer:
            socket.send_fds(sender, [b"."], [writer.fileno()])
        assert source.poll() == {}
    assert source.poll() == {"a": b"12"}


@pytest.mark.skipif(os.geteuid() != 0, reason="needs to give a file to another user")
def test_a_file_whose_writers_cannot_be_seen_waits_longer(source, monkeypatch):
    monkeypatch.setattr(support, "_AS_A_USER", ["setpriv", "--bounding-set=-lease"])
    put(source.inbox, {"own": b"1", "other": b"2"})
    os.chown(source.inbox / "other", 12345, 12345)
    assert source.poll(unseen_seconds=600) == {"own": b"1"}
    # `run` goes on polling for as long as each poll reports.
    assert all(reports(take(source.settings | {"unseen_seconds": 600})) for _ in range(2))
    assert source.poll(unseen_seconds=0) == {"other": b"2"}


def test_no_writer_can_be_seen_on_a_file_server(tmp_path, monkeypatch):
    put(tmp_path, {"a": b"1"})
    facts, mounts = os.stat(tmp_path / "a"), tmp_path / "mounts"
    device = f"{os.major(facts.st_dev)}:{os.minor(facts.st_dev)}"
    monkeypatch.setattr(writers, "_MOUNTS", str(mounts))
    for kind, is_seen in (("ext4", True), ("nfs4", False), ("fuse.sshfs", False)):
        mounts.write_text(f"36 35 {device} / /srv rw shared:1 - {kind} host:/srv rw\n")
        closed, unseen = writers.closed_and_unseen([FoundFile(str(tmp_path / "a"), "a", facts)])
        assert (len(closed), len(unseen)) == (is_seen, not is_seen)


def test_own_files_do_not_wait_longer_where_leases_are_turned_off(tmp_path, monkeypatch):
    put(tmp_path, {"open": b"1", "closed": b"2"})
    files = [FoundFile(str(tmp_path / name), name, os.stat(tmp_path / name)) for name in ("open", "closed")]
    monkeypatch.setattr(writers.fcntl, "F_SETLEASE", 99999)
    with open(tmp_path / "open", "ab"):
        assert writers.closed_and_unseen(files) == (files[1:], [])


@pytest.mark.skipif(not shutil.which("lsof"), reason="needs lsof")
def test_a_system_without_leases_asks_lsof(tmp_path, monkeypatch):
    put(tmp_path, {"open": b"1", "read": b"2"})
    files = [FoundFile(str(tmp_path / name), name, os.stat(tmp_path / name)) for name in ("open", "read")]
    monkeypatch.setattr(writers, "_HAS_LEASES", False)
    with open(tmp_path / "open", "ab"), open(tmp_path / "read", "rb"):
        assert writers.closed_and_unseen(files) == (files[1:], [])


@pytest.mark.parametrize(
    ("pattern", "taken"),
    [
        (".*", {"whole.csv", "part"}),
        ("part.*", {"part"}),
        (r".*\.tmp", {"b.TMP"}),
        (r".*\.(csv|part)", {"whole.csv", "part-1.csv.part"}),
        (r".*\....", {"whole.csv"}),
    ],
)
def test_partial_files_are_left_unless_the_pattern_names_them(source, pattern, taken):
    names = ["whole.csv", "part", "part-1.csv.part", "a.filepart", "b.TMP", "c.csv.crdownload"]
    put(source.inbox, {**dict.fromkeys(names, b"1"), "part-1.csv": b""})
    assert set(source.poll(pattern=pattern)) == taken


def test_a_marker_releases_its_files_once(source):
    source.settings["marker"] = ".ok"
    put(source.inbox, dict.fromkeys(["a.csv", "a.csv.ok", "b.csv", "b.xml", "B.OK", "c.csv", "d.ok"], b"1"))
    with open(source.inbox / "b.xml", "ab"):
        assert set(source.poll()) == {"a.csv", "b.csv"}
    put(source.inbox, {"a.csv": b"the next upload"})
    assert set(source.poll()) == {"b.xml"}
    assert sorted(os.listdir(source.inbox)) == [".dcnios", "a.csv", "c.csv", "d.ok"]


@pytest.mark.parametrize(("rejection", "folder"), [("", "done"), ("It ends early.", "error")])
@pytest.mark.parametrize("grows", ["while claimed", "once filed", "a day later"])
def test_a_file_that_grows_is_taken_again_whole(source, rejection, folder, grows):
    put(source.inbox, {"a.csv": b"12"})
    assert source.poll() == {"a.csv": b"12"}
    if grows == "while claimed":
        append(next(source.inbox.rglob("a.csv")), b"34")
    source.archive(rejection)
    if grows != "while claimed":
        append(source.inbox / folder / "a.csv", b"34")
    source.age(WATCH_SECONDS + 1 if grows == "a day later" else 20)
    assert source.poll() == {"a.csv": b"1234"}
    source.archive()
    source.age(20)
    assert (source.poll(), source.health) == ({}, ["1 taken too early"])
    assert "a.csv" in source.problems[0].detail
    assert tree(source.inbox / "done") == {"a.csv": b"1234"}
    (source.inbox / "error" / "a.csv.grew.txt").unlink()
    assert (source.poll(), source.health) == ({}, [])


def test_a_filed_file_that_is_edited_or_replaced_has_not_grown(source):
    put(source.inbox, {"edited": b"12", "daily": b"12"})
    source.poll()
    source.archive()
    put(source.inbox, {"done/edited": b"a note, 12", "daily": b"1234"})
    (source.inbox / "done" / "daily").unlink()
    source.poll()
    source.archive()
    source.age(20)
    assert (source.poll(), source.health) == ({}, [])


def test_growth_is_seen_after_a_copy_to_another_file_system(source, tmp_path):
    if not os.path.isdir("/dev/shm") or os.stat("/dev/shm").st_dev == tmp_path.stat().st_dev:
        pytest.skip("needs a second file system")
    put(source.inbox, {"a": b"12", "b": b"whole"})
    with tempfile.TemporaryDirectory(dir="/dev/shm") as source.settings["done"]:
        source.poll()
        with open(next(source.inbox.rglob("a")), "ab") as writer:
            source.archive()
            writer.write(b"34")
        source.age(KEEP_SECONDS + 1)
        assert source.poll() == {"a": b"1234"}
    assert b"whole" not in tree(source.inbox).values()


def test_a_claim_without_a_noted_size_is_filed(source):
    put(source.inbox, {"a": b"12"})
    source.poll()
    del source.frames[0].attributes[claims.SIZE]
    source.archive()
    assert tree(source.inbox) == {"done/a": b"12"}


def test_rejected_files_are_reported_until_they_leave(source):
    source.settings["pattern"] = "a.csv|b.csv"
    put(source.inbox, {"a.csv": b"1", "b.csv": b"2", "error/a.csv": b"0", "error/of another source": b""})
    source.poll()
    source.archive("The first reason.")
    assert source.health == ["3 rejected"]
    assert "a.csv, a_1.csv, b.csv" in source.problems[0].detail
    (source.inbox / "error" / "b.csv").rename(source.inbox / "b.csv")
    assert (source.poll(), source.health) == ({"b.csv": b"2"}, ["2 rejected"])
    source.archive("The second reason.")
    assert (source.inbox / "error" / "b.csv.error.txt").read_text() == "The second reason.\n"
    for file in source.inbox.glob("error/*.csv"):
        file.unlink()
    assert (source.poll(), source.health) == ({}, [])


def test_other_files_in_a_chosen_error_folder_are_not_rejected_ones(source, tmp_path):
    source.settings["error"] = source.settings["done"]
    put(source.inbox, {"done/accepted": b"", "bad": b""})
    source.poll()
    source.archive("Why.")
    assert (source.poll(), source.health) == ({}, ["1 rejected"])
