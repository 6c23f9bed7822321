"""An upload that pauses arrives whole and once. The sources' memory is aged, so that no test waits."""

import ftplib
import json
import os
import time

import pytest

from tests.remote.support import Source, on, taken
from tests.sidecar.support import put, tree, wait_for
from tests.support.sftp import PASSWORD

NIGHTLY = [{"name": "Poll", "cron": "0 3 * * *"}]


def let_pass(source, seconds):
    memory = source.state / "format-1" / "seen"
    seen = json.loads(memory.read_text())
    memory.write_text(json.dumps({path: [*each[:-1], each[-1] - seconds] for path, each in seen.items()}))


@on("plain ftp without MLSD")
def test_an_ftp_upload_may_pause_for_two_minutes_by_default(server):
    source, upload = Source(server, input=".", stable_seconds=None), server.root / "a.csv"
    with ftplib.FTP() as client:
        client.connect("127.0.0.1", server.keys["port"])
        client.login("ada", PASSWORD)
        client.voidcmd("TYPE I")
        with client.transfercmd("STOR a.csv") as connection:
            connection.sendall(b"1" * 100_000)
            wait_for(lambda: upload.stat().st_size)
            assert source.poll() == []
            let_pass(source, 125)
            assert source.poll() == []
            connection.sendall(b"2")
        client.voidresp()
    assert source.poll() == []
    let_pass(source, 150)
    assert taken(source.poll()) == {"a.csv": b"1" * 100_000 + b"2"}
    assert source.poll() == []


@on("openssh", "ftps")
@pytest.mark.parametrize("shown_time", [1, 4e9], ids=["old", "future"])
def test_the_time_that_a_sender_sets_does_not_shorten_the_wait(server, shown_time):
    source = Source(server, stable_seconds=None)
    for content in (b"12", b"1234"):
        put(server.root / "in", {"a": content})
        os.utime(server.root / "in" / "a", (0, shown_time))
        assert source.poll() == []
        let_pass(source, 125)
        assert source.poll() == []
    let_pass(source, 25)
    assert taken(source.poll()) == {"a": b"1234"}


def test_a_nightly_poll_takes_an_old_file_at_first_sight(server):
    put(server.root / "in", {"old": b"1", "paused": b"2"})
    for name, age in (("old", 500), ("paused", 120)):
        os.utime(server.root / "in" / name, (0, time.time() - age))
    assert taken(Source(server, stable_seconds=None, components=NIGHTLY).poll()) == {"old": b"1"}


@on("openssh", "ftps")
def test_a_marked_file_that_grows_is_taken_again_and_reported(server):
    inbox, source = server.root / "in", Source(server, marker=".ok")
    put(inbox, {"a": b"12", "a.ok": b"", "unmarked": b""})
    with open(inbox / "a", "ab") as writer:
        frames = source.poll()
        source.archive(frames, a="It ends early.")
        assert (taken(frames), list(map(str, source.problems))) == ({"a": b"12"}, ["1 rejected"])
        writer.write(b"34")
    for log in sorted(source.state.glob("*/filed/*")):
        log.rename(log.with_name(str(int(log.name) - 20)))
    (source.state / "format-1" / "checked").unlink(missing_ok=True)
    frames = source.poll()
    source.archive(frames)
    assert (taken(frames), list(map(str, source.problems))) == ({"a": b"1234"}, ["1 taken too early"])
    assert set(tree(inbox)) == {"done/a", "error/a.error.txt", "error/a.grew.txt", "unmarked"}
