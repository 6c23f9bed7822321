"""The File source's job."""

import os

import pytest

from dcnios.sidecar.connectors.files import archive_file, claims
from tests.sidecar.file_sources import source_settings, take, without_reports
from tests.sidecar.support import message, put, run_job, tree, wait_for


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


@pytest.fixture
def poll(inbox):
    def poll(name="first", **changes):
        return without_reports(take(source_settings(inbox, **changes), name))

    return poll


def names(frames):
    return [os.path.normpath(f"{f.attributes['path']}/{f.attributes['filename']}") for f in frames]


def contents(frames):
    return [frame.content for frame in frames]


def test_a_file_becomes_a_message_and_is_claimed(inbox, poll):
    put(inbox, {"a.txt": b"one", "empty": b""})
    frames = poll()
    assert (names(frames), contents(frames)) == (["a.txt", "empty"], [b"one", b""])
    assert tree(inbox) == {".dcnios/us.now/first/a.txt": b"one", ".dcnios/us.now/first/empty": b""}
    assert poll("second") == []


def test_a_file_is_taken_only_once_it_is_stable(inbox, poll):
    put(inbox, {"a": b"one"})
    os.utime(inbox / "a", (0, 0))  # As a copy that keeps times does.
    assert poll(stable_seconds=600) == []
    assert os.listdir(inbox) == ["a"]
    assert contents(wait_for(lambda: poll(stable_seconds=0.2))) == [b"one"]


def test_a_writer_that_pauses_keeps_its_file(inbox, poll):
    with open(inbox / "a", "wb", buffering=0) as writer:
        writer.write(b"one")
        assert poll() == []
        writer.write(b" two")
    with open(inbox / "a", "rb"):
        assert contents(poll()) == [b"one two"]


def test_a_pattern_matches_the_whole_name_in_any_case(inbox, poll):
    put(inbox, dict.fromkeys(["a.csv", "B.CSV", "c.csv.part"], b""))
    assert names(poll(pattern=r".*\.csv")) == ["B.CSV", "a.csv"]


@pytest.mark.parametrize(("recursive", "taken"), [(False, ["a"]), (True, ["a", "sub/done/b"])])
def test_hidden_files_links_pipes_and_its_own_folders_are_left(inbox, poll, recursive, taken):
    put(inbox, dict.fromkeys(["a", "sub/done/b", ".c", ".hidden/d", "done/e", "error/f", "../far/g"], b""))
    (inbox / "link").symlink_to("../far/g")
    (inbox / "folder link").symlink_to("../far")
    os.mkfifo(inbox / "pipe")
    assert names(poll(recursive=recursive)) == taken


def test_a_former_done_folder_is_not_taken_again(inbox, poll):
    put(inbox, {"done/a": b""})
    assert poll(recursive=True) == []
    assert poll("second", recursive=True, done=str(inbox / "archive")) == []


@pytest.mark.parametrize(
    ("order", "taken"), [("oldest", "bca"), ("newest", "acb"), ("name", "abc"), ("name_descending", "cba")]
)
def test_order(inbox, poll, order, taken):
    for second, name in enumerate("bca"):
        put(inbox, {name: b""})
        os.utime(inbox / name, (second, second))
    assert names(poll(order=order)) == list(taken)


def test_the_same_name_again_is_a_new_input(inbox, poll):
    put(inbox, {"a": b"one"})
    (first,) = poll("first")
    put(inbox, {"a": b"two"})
    (second,) = poll("second")
    assert first.attributes["dcnios.input"] != second.attributes["dcnios.input"]
    assert sorted(tree(inbox).values()) == [b"one", b"two"]


def test_a_repeated_poll_gives_the_same_messages(inbox, poll):
    put(inbox, {"a": b"one"})
    (first,) = poll()
    put(inbox, {"a": b"two", "b": b"three"})
    (again,) = poll()
    assert (again.content, again.attributes["dcnios.input"]) == (b"one", first.attributes["dcnios.input"])


def test_a_deleted_deployment_s_claims_are_taken_over_but_not_another_source_s(inbox, poll):
    orphans = {"us.old/p/sub/a": b"one", "us.old/q/sub/a": b"two", "them.old/p/b": b"theirs"}
    put(inbox / claims.FOLDER, orphans)
    (inbox / claims.FOLDER / "us.old" / "empty").mkdir()
    assert sorted(contents(poll("first") + poll("second"))) == [b"one", b"two"]
    assert sorted(os.listdir(inbox / claims.FOLDER)) == ["them.old", "us.now"]


@pytest.mark.parametrize("owner", ["us", "after a change of pattern"])
def test_claims_from_before_the_machine_started_are_taken_again(inbox, poll, owner):
    put(inbox / claims.FOLDER, {"us.now/old/a": b"forgotten", "us.now/recent/b": b"in the flow"})
    os.utime(inbox / claims.FOLDER / "us.now" / "old", (0, 0))
    assert contents(poll(owner=owner)) == [b"forgotten"]


def test_odd_names_reach_the_done_folder_unchanged(inbox, poll):
    odd = ["${x} #{y} 'q\" %41", "-rf", "line\nbreak", "日本é", "x" * 255, os.fsdecode(b"caf\xe9")]
    put(inbox, dict.fromkeys(odd, b""))
    frames = poll()
    assert set(names(frames)) == {*odd[:-1], "caf?"}
    run_job(archive_file, source_settings(inbox), *(message(b"", f.attributes) for f in frames))
    assert (os.listdir(inbox), set(tree(inbox / "done"))) == (["done"], set(odd))


def test_a_missing_folder_is_created(inbox, poll):
    inbox.rmdir()
    assert (poll(), os.listdir(inbox)) == ([], [])


@pytest.mark.parametrize("mode", [0o000, 0o500], ids=["unreadable", "read-only"])
def test_a_folder_without_permission_is_reported(inbox, poll, mode):
    put(inbox, {"a": b"one"})
    inbox.chmod(mode)
    frames = poll()
    inbox.chmod(0o700)
    assert {frame.output for frame in frames} == {"notice"}
    assert f"Permission denied: {inbox}" in frames[0].reason
    assert tree(inbox) == {"a": b"one"}


def test_a_file_that_cannot_be_taken_leaves_no_folders_behind(inbox, poll):
    put(inbox, {"sub/a": b"one"})
    (inbox / "sub").chmod(0o500)
    (notice,) = poll(recursive=True)
    (inbox / "sub").chmod(0o700)
    assert notice.reason == f"Cannot take {inbox}/sub/a: Permission denied."
    assert not (inbox / claims.FOLDER).exists()


def test_an_unreadable_file_goes_to_error_and_holds_up_no_other(inbox, poll):
    put(inbox, {"a": b"one", "b": b"two"})
    (inbox / "a").chmod(0)
    assert [(frame.output, frame.content) for frame in poll()] == [("notice", b""), ("out", b"two")]
    (inbox / "error" / "a").chmod(0o600)
    reason = b"NiFi's user has no permission to read this file.\n"
    assert tree(inbox / "error") == {"a": b"one", "a.error.txt": reason}
