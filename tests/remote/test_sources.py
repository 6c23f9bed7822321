"""The SFTP and FTP sources' jobs."""

import os
import random
import select
import socket
import threading
import time

import asyncssh
import pytest

from dcnios.sidecar.connectors.remote.ftp import plain_entry
from tests.remote.conftest import SERVERS
from tests.remote.support import ODD_NAMES, Source, new_poll, on, taken, verdicts
from tests.sidecar.support import message, put, run_with_room_for, tree
from tests.support.relay import Relay

LARGE = random.Random(2).randbytes(3_000_001)


@on(*SERVERS)
def test_files_are_taken_and_then_filed_under_done_or_error(server):
    inbox = server.root / "in"
    wanted = {"a.csv": LARGE, "sub folder/bad": b"bad", "empty": b"", **dict.fromkeys(ODD_NAMES, b"\r\n\n")}
    left = {".hidden": b"", "done/a.csv": b"earlier"}
    put(inbox, wanted | left)
    if "key" in server.keys:  # The other servers list a link as its target.
        (inbox / "link").symlink_to(".hidden")
    source = Source(server, recursive=True)
    frames = source.poll()
    assert (list(taken(frames).items()), server.logins) == (sorted(wanted.items()), 1)
    assert source.poll() == []

    assert source.archive(frames, **{"sub folder/bad": "Line 1."}) == []
    assert source.poll() == []
    (inbox / "link").unlink(missing_ok=True)
    assert tree(inbox) == {
        **left,
        **{f"done/{name}": wanted[name] for name in ("empty", *ODD_NAMES)},
        **{"done/a_1.csv": LARGE, "done/.dcnios-archive": b"", "error/.dcnios-archive": b""},
        **{"error/sub folder/bad": b"bad", "error/sub folder/bad.error.txt": b"Line 1.\n"},
    }
    assert sorted(os.listdir(inbox)) == [".hidden", "done", "error", "sub folder"]


@on("openssh", "ftps", "plain ftp without MLSD")
def test_pattern_and_order(server):
    for minute, name in enumerate(["b.csv", "C.CSV", "a.csv", "d.txt"]):
        put(server.root, {name: b""})
        os.utime(server.root / name, (0, 10**9 + minute))
    frames = Source(server, input=".", pattern="*.csv", order="oldest").poll()
    assert list(taken(frames)) == ["b.csv", "C.CSV", "a.csv"]


def test_sftp_carries_any_name(server):
    names = ["line\nbreak", os.fsdecode(b"caf\xe9")]
    put(server.root / "in", dict.fromkeys(names, b""))
    source = Source(server)
    source.archive(source.poll())
    assert set(tree(server.root / "in" / "done")) == set(names)


@on("ftps", "plain ftp without MLSD")
def test_ftp_refuses_a_line_break_by_name(server):
    put(server.root / "in", {"a\nDELE b": b"", "b": b"two"})
    notice, good = Source(server).poll()
    assert notice.reason.startswith(r"'a\nDELE b' in /in/ is left alone: it holds '\n'")
    assert (good.content, (server.root / "in" / "a\nDELE b").exists()) == (b"two", True)


@on("asyncssh")
def test_a_listed_name_that_leaves_the_folder_is_refused(server):
    class Misleading(asyncssh.SFTPServer):
        async def scandir(self, path):
            async for entry in super().scandir(path):
                yield entry
                if entry.filename == b"good" and path == b"/in":
                    for name in (b"../private", b"/private", b"x/../../private", b"x\\..\\..\\private"):
                        yield asyncssh.SFTPName(name, b"", entry.attrs)

    server.files = Misleading
    put(server.root, {"in/good": b"1", "private": b"2"})
    frames = Source(server).poll()
    assert (verdicts(frames), taken(frames)) == (["notice"] * 4 + ["out"], {"good": b"1"})
    assert frames[0].reason.startswith("'../private' in /in/ is left alone")
    assert (server.root / "private").exists()


@on("asyncssh")
def test_a_server_may_send_less_than_was_asked_for(server):
    class Sparing(asyncssh.SFTPServer):
        def read(self, file, offset, size):
            return super().read(file, offset, min(size, 5000 + offset % 7))

    server.files = Sparing
    put(server.root, {"in/a": LARGE[:200_000]})
    assert taken(Source(server).poll()) == {"a": LARGE[:200_000]}


@on("asyncssh")
def test_an_unreadable_file_goes_to_error(server):
    class Secretive(asyncssh.SFTPServer):
        def open(self, path, *rest):
            if path.endswith(b"/a"):
                raise asyncssh.SFTPPermissionDenied("No")
            return super().open(path, *rest)

    server.files = Secretive
    put(server.root / "in", {"a": b"one", "b": b"two"})
    assert taken(Source(server).poll()) == {"b": b"two"}
    assert set(tree(server.root / "in" / "error")) == {"a", "a.error.txt"}


@on("openssh", "ftps")
def test_a_growing_file_is_left_whatever_time_it_shows(server):
    put(server.root / "in", {"growing": b"", "whole": b""})
    done = threading.Event()

    def grow():
        while not done.wait(0.05):
            with open(server.root / "in" / "growing", "ab") as file:
                file.write(b"x")
            os.utime(server.root / "in" / "growing", (0, 0))

    threading.Thread(target=grow).start()
    try:
        assert list(taken(Source(server, stable_seconds=1).poll())) == ["whole"]
    finally:
        done.set()


@on("openssh", "ftps")
def test_a_long_stable_time_goes_by_the_server_s_clock(server):
    put(server.root / "in", {"a": b""})
    os.utime(server.root / "in" / "a", (0, time.time() - 500))
    assert Source(server, stable_seconds=600).poll() == []
    assert os.listdir(server.root / "in") == ["a"]


def test_a_poll_that_loses_its_connection_is_kept_until_it_has_its_files(server):
    put(server.root / "in", {"a": b"one", "b": LARGE})
    poll = new_poll()
    with Relay(server.port, 1_000_000) as relay:
        assert verdicts(Source(server, port=relay.port).poll(poll)) == ["retry"]
    source, again = Source(server), {**poll, "dcnios.failed_at": "1"}
    server.kill()
    assert verdicts(source.poll(again)) == ["retry"]
    server.up()
    assert taken(source.poll(again)) == {"a": b"one", "b": LARGE}


@on("openssh", "ftps")
def test_a_full_spool_is_not_blamed_on_the_server(server, tmp_path):
    put(server.root / "in", {"a": LARGE})
    variables = {**Source(server).variables, "TMPDIR": str(tmp_path)}
    (frame,) = run_with_room_for(1_000_000, variables, message(b"", new_poll()))
    assert frame.output == "retry" and frame.reason.startswith(f"File too large: {tmp_path}. Make room")


@on("openssh", "ftps")
def test_a_crash_during_an_outage_strands_no_file(server):
    put(server.root / "in", {"a": b"one"})
    source, poll = Source(server), new_poll()
    source.poll(poll)
    server.kill()
    (notice,) = source.poll(poll)
    assert notice.output == "notice" and "Connection refused" in notice.reason
    server.up()
    assert taken(source.poll()) == {"a": b"one"}
    assert (source.poll(), source.missed.exists()) == ([], False)


def test_claims_from_before_the_machine_started_are_taken_again(server):
    put(server.root / "in", {"a": b"one"})
    source = Source(server)
    source.poll({**new_poll(), "dcnios.polled_at": "1000"})
    assert taken(source.poll()) == {"a": b"one"}


@on("asyncssh", "ftps")
def test_a_wrong_password_is_reported_and_keeps_the_receipt(server):
    put(server.root / "in", {"a": b"one"})
    frames = Source(server).poll()
    mistaken = Source(server, password="mistaken")
    (notice,) = mistaken.poll()
    assert notice.output == "notice" and "refused the" in notice.reason and "mistaken" not in notice.reason
    assert verdicts(mistaken.archive(frames)) == ["retry"]


@pytest.mark.parametrize(
    ("server", "keys", "reason"),
    [
        ("ftps", {"ca_file": None}, "has a certificate that is not trusted"),
        ("plain ftp without MLSD", {"tls": None}, "offers no TLS"),
    ],
    indirect=["server"],
)
def test_ftp_sends_no_password_without_verified_tls(server, keys, reason):
    (notice,) = Source(server, **keys).poll()
    assert (reason in notice.reason, server.passwords) == (True, [])


@on("ftps")
def test_the_passive_address_that_a_server_names_is_ignored(server):
    put(server.root / "in", {"a": b"one"})
    with socket.create_server(("127.0.0.2", 0)) as decoy:
        server.handler.masquerade_address, port = decoy.getsockname()
        server.handler.passive_ports = [port]
        assert taken(Source(server, timeout=2).poll()) == {"a": b"one"}
        assert select.select([decoy], [], [], 0)[0] == []


@on("ftps")
def test_a_busy_file_holds_up_no_other(server):
    put(server.root / "in", {"a": b"one", "b": b"two"})
    usual = server.handler.ftp_RNFR
    server.handler.ftp_RNFR = lambda it, path: it.respond("450 Busy.") if path[-1] == "a" else usual(it, path)
    notice, good = Source(server).poll()
    assert (notice.reason, good.content) == ("Cannot take /in/a: The server says '450 Busy'.", b"two")


@on("ftps")
def test_a_hung_ftp_transfer_is_given_up_and_repeated(server):
    put(server.root / "in", {"a": b"one"})
    server.handler.ftp_RETR = lambda handler, _: handler.respond("150 Never.")
    source, poll = Source(server, timeout=1), new_poll()
    (frame,) = source.poll(poll)
    assert frame.output == "retry" and "did not answer within 1 seconds" in frame.reason
    del server.handler.ftp_RETR
    assert taken(source.poll(poll)) == {"a": b"one"}


@pytest.mark.parametrize(
    ("line", "entry"),
    [
        ("-rw-r--r--    1 1000     1000         1234 Jan 01 04:38 a b.csv", ("a b.csv", 1234)),
        ("-rw-r--r--+ 1 ftp Domain Users 5 Dec  3  2019  7 May 1 2020 x", (" 7 May 1 2020 x", 5)),
        ("drwxr-xr-x 2 ftp 4096 Mar 10 2024 sub", ("sub", None)),
        ("lrwxrwxrwx 1 ftp ftp 4 Mar 10 2024 a -> b", None),
        ("drwxr-xr-x    2 0        0            4096 Jan 01 04:51 sub", ("sub", None)),
        ("-rw-r--r--    1 jan      10           2020 Jan 01 04:51 a", ("a", 2020)),
        ("total 12", None),
        ("03-10-24  09:05PM                 1234 a b.csv", ("a b.csv", 1234)),
        ("03-10-2024  21:05       <DIR>          sub", ("sub", None)),
    ],
)
def test_lines_of_a_plain_listing(line, entry):
    assert plain_entry(line) == entry
