"""Filing a claimed file under done or error."""

import os
import tempfile
from pathlib import Path
from urllib.parse import quote

import pytest

from dcnios.flow import bundler
from dcnios.sidecar.connectors.files import archive_file, claims
from tests.sidecar.file_sources import source_settings, without_reports
from tests.sidecar.support import message, put, run_batch, run_job, tree

# A kill that comes while the disk stalls takes effect as the call returns.
KILLED_ONCE_LINKED = """
import os, signal
from dcnios.sidecar.connectors.files.archive_file import handle

def link_and_die(source, target, link=os.link):
    link(source, target)
    os.kill(os.getpid(), signal.SIGKILL)

os.link = link_and_die
"""


@pytest.fixture
def claimed(tmp_path):
    def claim(name, content, rejection="", poll="poll"):
        path = tmp_path / "in" / claims.FOLDER / "us.now" / poll / name
        put(tmp_path, {path: content})
        return message(content, {claims.ATTRIBUTE: quote(bytes(path)), "dcnios.rejection": rejection})

    return claim


def archive(folder, *messages):
    with tempfile.TemporaryDirectory() as state:
        settings = source_settings(folder / "in", done=f"{folder}/done", error=f"{folder}/error", state=state)
        return without_reports(run_job(archive_file, settings, *messages))


def test_accepted_and_rejected_files_keep_their_folders(tmp_path, claimed):
    assert archive(tmp_path, claimed("sub/a", b"good"), claimed("sub/b", b"bad", "Línea 2.")) == []
    assert tree(tmp_path) == {
        "done/sub/a": b"good",
        "error/sub/b": b"bad",
        "error/sub/b.error.txt": "Línea 2.\n".encode(),
    }
    assert os.listdir(tmp_path / "in") == []


def test_nothing_is_overwritten_and_each_reason_is_beside_its_file(tmp_path, claimed):
    archive(tmp_path, *(claimed("a.csv", b"%d" % n, f"why {n}", poll=str(n)) for n in range(3)))
    assert tree(tmp_path / "error") == {
        **{"a.csv": b"0", "a_1.csv": b"1", "a_2.csv": b"2"},
        **{"a.csv.error.txt": b"why 0\n", "a_1.csv.error.txt": b"why 1\n", "a_2.csv.error.txt": b"why 2\n"},
    }


@pytest.mark.parametrize("name", ["日" * 83 + "ab.csv", "a." + "x" * 253], ids=["stem", "extension"])
def test_the_longest_name_can_arrive_twice(tmp_path, claimed, name):
    assert archive(tmp_path, *(claimed(name, b"%d" % n, "why", poll=str(n)) for n in range(2))) == []
    assert sorted(tree(tmp_path).values()) == [b"0", b"1", b"why\n", b"why\n"]
    assert all(path.isprintable() for path in tree(tmp_path))


def test_a_repeat_files_an_accepted_file_once(tmp_path, claimed):
    accepted = claimed("a", b"one")
    assert archive(tmp_path, accepted, accepted) == []
    assert tree(tmp_path) == {"done/a": b"one"}


@pytest.mark.parametrize("earlier", [0, 1, 3, 6])
def test_a_kill_in_the_middle_of_the_move_files_it_once(tmp_path, claimed, earlier):
    names = [f"done/a_{number}" if number else "done/a" for number in range(earlier + 1)]
    put(tmp_path, dict.fromkeys(names[:-1], b"same"))
    settings, job = {"done": f"{tmp_path}/done"}, {"dcnios.sidecar.killed": KILLED_ONCE_LINKED}
    assert run_batch(bundler.environment("killed", settings, job), claimed("a", b"same")) == []
    assert tree(tmp_path) == dict.fromkeys(names, b"same")


def test_a_rejected_message_is_written_out_if_its_file_is_gone(tmp_path, claimed):
    rejected = claimed("a", b"one", "why")
    next(tmp_path.rglob("a")).unlink()
    archive(tmp_path, rejected)
    assert tree(tmp_path) == {"error/a": b"one", "error/a.error.txt": b"why\n"}


def test_a_folder_that_cannot_be_written_is_retried(tmp_path, claimed):
    (tmp_path / "done").mkdir(mode=0o500)
    (frame,) = archive(tmp_path, claimed("a", b"one"))
    assert (frame.output, frame.reason) == ("retry", f"Permission denied: {tmp_path}/done/a")
    assert tree(tmp_path) == {"in/.dcnios/us.now/poll/a": b"one"}


def test_another_file_system(tmp_path, claimed):
    if not os.path.isdir("/dev/shm") or os.stat("/dev/shm").st_dev == tmp_path.stat().st_dev:
        pytest.skip("needs a second file system")
    accepted = claimed("a", b"new")
    os.utime(next(tmp_path.rglob("a")), (1000, 1000))
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        far = Path(name)
        put(far, {"done/a": b"old"})
        archive(far, accepted)
        assert (tree(far), tree(tmp_path)) == ({"done/a": b"old", "done/a_1": b"new"}, {})
        assert (far / "done" / "a_1").stat().st_mtime == 1000
