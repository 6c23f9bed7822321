"""The SFTP destination, and logging in over SSH."""

import random

import asyncssh
import pytest

from tests.remote.support import ODD_NAMES, on, upload, uploader, verdicts
from tests.sidecar.support import message, put, run_batch, tree
from tests.support.relay import Relay
from tests.support.sftp import PASSWORD

LARGE = random.Random(1).randbytes(5_000_001)
OTHER_KEY = "SHA256:" + "A" * 43


@on("openssh", "asyncssh")
def test_a_batch_is_uploaded_over_one_connection_and_passed_on(server):
    files = {"large": LARGE, "empty": b"", "line\nbreak": b"x", **dict.fromkeys(ODD_NAMES, b"odd")}
    frames = upload(server, files.items(), output="~/new/folder")
    assert [(frame.output, frame.content) for frame in frames] == [("out", data) for data in files.values()]
    assert (tree(server.root / "new" / "folder"), server.logins) == (files, 1)


@pytest.mark.parametrize(
    ("choice", "verdict", "left"),
    [
        ("keep_both", "out", {"a.csv": b"old", "a_1.csv": b"new"}),
        ("overwrite", "out", {"a.csv": b"new"}),
        ("fail", "park", {"a.csv": b"old"}),
    ],
)
def test_a_name_that_is_taken(server, choice, verdict, left):
    put(server.root, {"out/a.csv": b"old"})
    assert verdicts(upload(server, [("a.csv", b"new")], on_collision=choice)) == [verdict]
    assert tree(server.root / "out") == left


def test_a_name_that_leaves_the_folder_is_refused_by_name(server):
    names = ["../a", "/a", "..", "..\\a", "b\\..\\..\\a"]
    *refused, good = upload(server, [(name, b"") for name in [*names, "good"]])
    assert verdicts([*refused, good]) == ["park"] * len(names) + ["out"]
    assert all(repr(name)[1:] in frame.reason for name, frame in zip(names, refused, strict=True))
    assert tree(server.root) == {"out/good": b""}


def test_a_cut_upload_has_no_visible_name_and_its_retry_cleans_up(server):
    with Relay(server.port, 3_000_000) as relay:
        assert verdicts(upload(server, [("a", LARGE)], port=relay.port)) == ["retry"]
    assert [name[0] for name in tree(server.root / "out")] == ["."]
    upload(server, [("a", LARGE)])
    assert tree(server.root / "out") == {"a": LARGE}


@pytest.mark.parametrize(("limit", "connections"), [(0, 1), (100_000, 2)], ids=["at once", "part way"])
def test_a_hung_server_does_not_cost_each_message_the_timeout(server, limit, connections):
    with Relay(server.port, limit, hangs=True) as relay:
        frames = upload(server, [("a", LARGE)] * 4, port=relay.port, timeout=1)
    assert (verdicts(frames), relay.connections) == (["retry"] * 4, connections)
    assert frames[-1].reason == f"The SFTP server 127.0.0.1:{relay.port} did not answer within 1 seconds."


def test_a_refused_connection_is_retried(server):
    server.kill()
    (frame,) = upload(server, [("a", b"")])
    assert frame.output == "retry" and "Connection refused" in frame.reason


@on("asyncssh")
@pytest.mark.parametrize("call", ["write", "close"])
def test_a_write_that_fails_late_is_no_delivery(server, call):
    def refuse(*_):
        raise asyncssh.SFTPFailure("No space left")

    server.files = type("Full", (asyncssh.SFTPServer,), {call: refuse})
    (frame,) = upload(server, [("a", b"data")])
    assert frame.output == "retry" and "No space left" in frame.reason
    assert tree(server.root) == {}


@on("asyncssh")
def test_a_wrong_password_is_tried_once_and_parks(server):
    frames = upload(server, [("a", b"")] * 3, password="mistaken")
    assert (verdicts(frames), server.passwords) == (["park"] * 3, ["mistaken"])
    assert frames[0].reason.endswith("refused the password of user 'ada'.")


@on("asyncssh")
def test_another_host_key_is_named_and_gets_no_password(server):
    (frame,) = upload(server, [("a", b"")], host_key=OTHER_KEY)
    assert (frame.output, server.passwords) == ("park", [])
    assert server.keys["host_key"] in frame.reason


def test_any_of_a_server_s_keys_will_do(server):
    (frame,) = upload(server, [("a", b"")], host_key=OTHER_KEY)
    preferred, other = (key.get_fingerprint() for key in server.host_keys.values())
    assert preferred in frame.reason and other in frame.reason
    assert verdicts(upload(server, [("a", b"")], host_key=other)) == ["out"]


@pytest.mark.parametrize(
    ("kind", "form"),
    [("ssh-rsa", "pkcs1-pem"), ("ecdsa-sha2-nistp256", "pkcs8-pem"), ("ssh-ed25519", "openssh")],
)
def test_encrypted_keys_with_windows_line_ends(server, kind, form):
    key = asyncssh.generate_private_key(kind)
    text = key.export_private_key(form, "locked", rounds=2, ignore_few_rounds=True).replace(b"\n", b"\r\n")
    (server.folder / "user").write_bytes(b"\xef\xbb\xbf" + text)
    key.write_public_key(server.folder / "authorized_keys")
    assert verdicts(upload(server, [("a", b"")], key_password="locked")) == ["out"]


def test_a_key_that_is_refused_or_cannot_be_read_parks(server):
    (server.folder / "authorized_keys").write_text("")
    (refused,) = upload(server, [("a", b"")])
    server.user_key.write_private_key(server.folder / "user", "pkcs8-pem", "locked")
    (unread,) = upload(server, [("a", b"")], key_password="other")
    assert verdicts([refused, unread]) == ["park", "park"]
    assert "refused the key" in refused.reason and "Cannot read 'key'" in unread.reason


@on("asyncssh")
@pytest.mark.parametrize("lacking", ["lstat", "posix_rename"])
def test_overwriting_in_a_drop_box_or_without_openssh_s_extensions(server, lacking):
    def refuse(*_):
        raise (asyncssh.SFTPPermissionDenied if lacking == "lstat" else asyncssh.SFTPOpUnsupported)("No")

    server.files = type("Limited", (asyncssh.SFTPServer,), {lacking: refuse})
    put(server.root, {"out/a": b"old"})
    upload(server, [("a", b"new")], on_collision="overwrite")
    assert tree(server.root) == {"out/a": b"new"}


@on("asyncssh")
def test_the_password_is_only_in_its_secret_variable(server):
    plain = {name: value for name, value in uploader(server).items() if "SECRET" not in name}
    assert PASSWORD[:2] not in str(plain) and "word}" not in str(plain)


def test_a_missing_paramiko_is_named(server, tmp_path):
    put(tmp_path, {"shadow/paramiko.py": b"raise ImportError('not here')"})
    (frame,) = run_batch({**uploader(server), "PYTHONPATH": str(tmp_path / "shadow")}, message())
    assert frame.output == "park" and "has no paramiko" in frame.reason
