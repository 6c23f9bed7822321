"""The dCache job against the fake, with this file in the bridge's place."""

import json
import os
import shutil
import subprocess
import time

import pytest

from dcnios.flow import bundler
from dcnios.flow.text import Secret
from dcnios.kinds.shared.tls import CA_FILE
from dcnios.kinds.sources.dcache import DCacheSettings, job
from dcnios.sidecar.connectors.dcache import dcache_events
from tests.sidecar.support import CLOSE, message, read_answer, start, wait_for
from tests.support.authority import Authority
from tests.support.dcache import DCache
from tests.support.web import Web

ODD = "${x} #{y}  'a' \"b\" \\n\t%41+?é漢😀"


class Source:
    def __init__(self, dcache):
        self.keys = {"endpoint": dcache.url, "folder": "/in", "recursive": False, "ca_file": None}
        self.keys |= {"user": "ada", "password": Secret("hunter2"), "token": None}
        self.limits = {"listen_seconds": 0.15, "silence_seconds": 5}
        self.position, self.events, self.notices = b"", [], []
        self.clock = time.time_ns() // 1_000_000
        self._sidecar = None

    def change(self, **keys):
        self.keys |= keys
        self.clock = time.time_ns() // 1_000_000 + 1
        self.end()

    def poll(self, commit=True, after=0):
        """The names that one poll gives."""
        if not self._sidecar:
            settings, generated, secrets = job(DCacheSettings(self.keys), "tested")
            hidden = {name: each.value for name, each in bundler.secret_environment(secrets).items()}
            self._sidecar = start(
                bundler.environment(dcache_events, settings | self.limits, generated) | hidden
            )
        self.clock += after * 1000
        self._sidecar.stdin.write(message(self.position, {"dcnios.polled_at": str(self.clock)}) + CLOSE)
        self._sidecar.stdin.flush()
        frames = read_answer(self._sidecar.stdout)
        assert {frame.output for frame in frames} <= {"out", "notice", "position", "close"}, frames
        self.events = [frame for frame in frames if frame.output == "out"]
        self.notices = [frame.reason for frame in frames if frame.output == "notice"]
        if commit:
            self.position = next(
                (each.content for each in frames if each.output == "position"), self.position
            )
        return [json.loads(frame.content)["event"]["name"] for frame in self.events]

    def drain(self):
        """All names until a poll leaves the position alone."""
        names, before = [], None
        while before != self.position:
            before = self.position
            names += self.poll(after=30 if self.notices else 0)
            assert not json.loads(self.position)["faults"], self.notices
        return sorted(names)

    def end(self):
        if self._sidecar:
            self._sidecar.communicate()
            self._sidecar = None


@pytest.fixture
def dcache():
    server = DCache()
    server.tick_scale = 0.1
    server.mkdir("/in")
    yield server.up()
    server.down()


@pytest.fixture
def source(dcache, tmp_path):
    dcache.upload("/in/before", "/in/sub/before", "/out/old", "/out/tree/deep/old", age=1000)
    made = Source(dcache)
    made.limits["state"] = str(tmp_path / "state")
    yield made
    made.end()


def listings(dcache):
    return sum("children" in path for _, path in dcache.requests)


def test_uploads_and_moves_come_once_in_oscar_s_shape(dcache, source):
    assert source.drain() == []
    dcache.upload(f"/in/{ODD}", "/in/sub/unwatched", "/in/before")
    dcache.move("/out/old", "/in/moved")
    dcache.mkdir("/in/folder")
    assert source.poll() == [ODD, "before", "moved"]
    upload, _, move = source.events
    (subscription,) = next(iter(dcache.channels.values())).watches()
    expected = {"event": {"name": ODD, "mask": ["IN_CLOSE_WRITE"]}, "subscription": subscription}
    echoed = subprocess.check_output(["sh", "-c", "echo $EVENT"], env={"EVENT": upload.content})
    assert json.loads(upload.content) == json.loads(echoed) == expected
    assert upload.attributes["filename"] == ODD
    assert json.loads(move.content)["event"]["mask"] == ["IN_MOVED_TO"]

    dcache.notify("/in/moved", "IN_ATTRIB")
    assert source.drain() == []
    dcache.move("/in/moved", "/out/old")
    dcache.move("/out/old", "/in/moved")
    assert source.drain() == ["moved"]
    assert listings(dcache) == 1


def test_only_a_complete_upload_counts(dcache, source):
    dcache.begin_upload("/in/slow", age=1000)
    assert source.drain() == []
    for name in ("/in/failed", "/in/abandoned", "/in/late"):
        dcache.begin_upload(name)
        dcache.notify(name, "IN_CLOSE_WRITE")
    dcache.delete("/in/failed")
    assert source.drain() == []
    dcache.files["/in/late"].size = 0
    dcache.notify("/in/late", "IN_ATTRIB")
    dcache.finish_upload("/in/slow")
    assert source.drain() == ["late", "slow"]


@pytest.mark.parametrize("lead", [0, -600, 600])
def test_the_first_start_counts_from_its_first_poll_whatever_the_clocks_say(dcache, source, lead):
    dcache.clock_lead = lead
    dcache.upload("/in/just before", age=5)
    dcache.down()
    assert source.poll() == []
    dcache.upload("/in/since")
    dcache.up()
    assert source.drain() == ["since"]


def test_a_poll_that_is_not_committed_is_repeated_and_leaves_no_channel(dcache, source):
    for _ in range(3):
        source.poll(commit=False)
    source.drain()
    dcache.upload("/in/a")
    assert source.poll(commit=False) == source.poll(commit=False) == source.drain() == ["a"]
    (channel,) = dcache.channels.values()
    wait_for(lambda: not channel.listener)
    dcache.pass_time(3500)
    assert dcache.channels
    dcache.pass_time(3601)
    assert not dcache.channels


@pytest.mark.parametrize("gap", ["loss", "overflow", "expiry", "restart", "other user"])
def test_after_a_gap_the_listing_gives_what_was_missed_and_nothing_else(dcache, source, gap):
    dcache.buffer_size = 60
    source.drain()
    dcache.upload("/in/seen", "/in/replaced")
    assert source.drain() == ["replaced", "seen"]
    missed = [f"{number:02}" for number in range(40)]
    if gap == "expiry":
        wait_for(lambda: dcache.pass_time(3 * 86400) or not dcache.channels)
    elif gap == "restart":
        dcache.down()
        dcache.up()
    elif gap == "other user":
        dcache.tokens["${t} #{u}"] = "bob"
        source.change(token=Secret("${t} #{u}"))
    (dcache.upload_overflowing if gap == "overflow" else dcache.upload)(*(f"/in/{n}" for n in missed))
    dcache.upload("/in/replaced")
    dcache.move("/out/old", "/in/moved")
    dcache.begin_upload("/in/unfinished")
    assert source.drain() == [*missed, "moved", "replaced"]
    dcache.finish_upload("/in/unfinished")
    assert source.drain() == ["unfinished"]
    assert listings(dcache) == 2
    assert len(dcache.channels) == 1 + (gap == "other user")


def test_subfolders_are_followed_as_they_come_move_and_go(dcache, source):
    source.change(recursive=True)
    dcache.mkdir("/in/private")
    dcache.forbidden.add("/in/private")
    assert source.poll() == []
    assert source.notices == ["dCache does not let this user read /in/private, so it is left out."]
    dcache.upload("/in/sub/a", f"/in/{ODD}/deep/first")
    dcache.move("/out/tree", "/in/tree")
    assert source.drain() == [f"{ODD}/deep/first", "sub/a", "tree/deep/old"]
    dcache.move("/in/tree", "/in/renamed")
    dcache.upload("/in/renamed/deep/during")
    dcache.move(f"/in/{ODD}", "/out/gone")
    assert source.drain() == ["renamed/deep/during", "renamed/deep/old"]
    dcache.upload("/in/renamed/deep/after", "/out/gone/deep/outside")
    assert source.poll() == ["renamed/deep/after"]
    assert [source.events[0].attributes[key] for key in ("path", "filename")] == ["renamed/deep", "after"]
    assert dcache.watched() == ["/in", "/in/renamed", "/in/renamed/deep", "/in/sub"]


def test_a_file_that_arrives_between_watching_and_listing_comes_once(dcache, source):
    source.change(recursive=True)
    source.drain()
    dcache.intercept = lambda _, path: dcache.upload("/in/new/between") if "new?children" in path else None
    dcache.mkdir("/in/new")
    assert source.drain() == ["new/between"]


def test_an_old_file_that_is_moved_in_during_the_first_listing_comes(dcache, source):
    dcache.intercept = lambda _, path: dcache.move("/out/old", "/in/old") if "children" in path else None
    assert source.drain() == ["old"]


def test_another_folder_starts_afresh_and_recursion_keeps_the_position(dcache, source):
    source.drain()
    dcache.upload("/in/meanwhile", "/in/sub/unwatched")
    source.change(recursive=True)
    assert source.drain() == ["meanwhile"]
    source.change(folder="/out", recursive=False)
    assert source.drain() == []
    dcache.upload("/in/a", "/out/b")
    assert source.drain() == ["b"]
    assert dcache.watched() == ["/out"]


def test_a_folder_that_is_replaced_is_watched_again(dcache, source):
    source.drain()
    dcache.move("/in", "/archive")
    source.poll()
    assert source.notices == ["dCache has no folder /in."]
    dcache.upload("/in/a")
    assert source.drain() == ["a"]
    dcache.upload("/in/b", "/archive/c")
    assert source.drain() == ["b"]


def test_a_large_folder_has_a_small_position_and_a_large_backlog_comes_in_parts(dcache, source):
    dcache.upload(*(f"/in/old {number}" for number in range(25_000)), age=100)
    assert source.drain() == []
    dcache.down()
    missed = sorted(f"new {number}" for number in range(11_000))
    dcache.upload(*(f"/in/{name}" for name in missed))
    dcache.up()
    first = source.poll()
    assert len(first) == 5000
    assert source.notices == []
    dcache.down()
    dcache.up()
    assert sorted(first + source.drain()) == missed
    dcache.notify("/in/old 0", "IN_ATTRIB")
    dcache.move("/out/old", "/in/moved")
    assert source.drain() == ["moved"]
    assert len(source.position) < 400_000


@pytest.mark.parametrize("mishap", [None, "another node", "an earlier release"])
def test_an_old_file_that_is_moved_into_a_large_folder_during_a_gap_comes(dcache, source, mishap):
    source.limits["most_remembered"] = 3
    for number in range(10):
        dcache.upload(f"/in/{number}", age=100 - number)
    assert source.drain() == []
    if mishap:
        shutil.rmtree(source.limits["state"])
    if mishap == "an earlier release":
        position = json.loads(source.position)
        source.position = json.dumps({**position, "format": 1, "memory": position["memory"][:2]}).encode()
    dcache.move("/in/0", "/out/0")
    dcache.upload("/in/new")
    source.poll(commit=False)
    assert source.drain() == ["new"]
    dcache.move("/in/1", "/out/1")
    assert source.drain() == []
    dcache.down()
    for name in ("old", "0", "1"):
        dcache.move(f"/out/{name}", f"/in/{name}")
    dcache.up()
    assert source.drain() == ["0", "1", "old"]
    assert len(os.listdir(source.limits["state"])) == 1


def test_a_fault_in_mid_poll_keeps_what_came_before_and_loses_nothing(dcache, source):
    source.drain()
    dcache.upload("/in/a", "/in/b", "/in/c")
    dcache.intercept = lambda _, path: (503, {}, None) if path.endswith("/in/b") else None
    assert (source.poll(), source.notices) == (["a"], ["dCache answered 503."])
    dcache.intercept = lambda *_: None
    assert source.drain() == ["b", "c"]


def test_a_silent_stream_is_noticed_and_its_channel_replaced(dcache, source):
    source.limits["silence_seconds"] = 0.7
    source.drain()
    silent = set(dcache.channels)
    dcache.mute = True
    dcache.upload("/in/a")
    for _ in range(2):
        assert source.poll(after=30) == []
        assert "stream is silent" in source.notices[0]
    dcache.mute = False
    assert source.drain() == ["a"]
    assert len(dcache.channels) == 1
    assert set(dcache.channels) != silent


def test_a_wrong_password_is_named_and_tried_ever_less_often(dcache, source):
    dcache.passwords["ada"] = ODD
    tried = []
    for second in range(100):
        source.poll(after=min(second, 1))
        tried += [second] * len(source.notices)
        assert all("refused the login (401). Check the user and password" in each for each in source.notices)
    assert tried == [0, 1, 3, 7, 15, 31, 61, 91]
    assert len(dcache.requests) == len(tried)
    source.change(password=Secret(ODD))
    dcache.upload("/in/a")
    assert source.drain() == ["a"]


def test_other_refusals_are_explained(dcache, source):
    def notice():
        source.poll(after=30)
        return source.notices[-1]

    dcache.most_channels = 0
    assert "no more event channels" in notice()
    dcache.most_channels = 1
    dcache.forbidden.add("/in")
    assert notice() == "dCache does not let this user read /in."
    dcache.down()
    assert notice().endswith("gave no answer: Connection refused.")
    dcache.up()
    source.change(endpoint=f"{dcache.root}/api")
    assert "usually ends in /api/v1" in notice()
    newer = source.position = source.position.replace(b'"format": 1', b'"format": 3')
    assert "A newer DCNiOS" in notice()
    assert source.position == newer


def test_the_login_goes_to_the_endpoint_alone(dcache, source):
    elsewhere = Web().up()
    dcache.public_url = f"{elsewhere.url}/inner/api/v1"
    source.change(recursive=True)
    source.drain()
    dcache.upload("/in/sub/a")
    assert source.drain() == ["sub/a"]
    dcache.intercept = lambda *_: (307, {"Location": elsewhere.url}, None)
    source.poll()
    elsewhere.down()
    assert "Redirects are not followed" in source.notices[0]
    assert elsewhere.requests == []


def test_a_private_authority_is_trusted_only_when_named(tmp_path):
    authority = Authority(tmp_path)
    dcache = DCache(authority.server_context()).up()
    dcache.mkdir("/in")
    source = Source(dcache)
    source.poll()
    assert "is not trusted" in source.notices[0]
    assert dcache.requests == []
    source.change(ca_file=CA_FILE.field.check(str(authority.file)))
    source.drain()
    dcache.upload("/in/a")
    assert source.drain() == ["a"]
    source.end()
    dcache.down()


def test_a_subfolder_is_taken_up_again_once_it_can_be_read(dcache, source):
    source.change(recursive=True)
    dcache.forbidden.add("/in/sub")
    assert source.drain() == source.poll() == []
    assert "/in/sub" in source.notices[0]
    dcache.upload("/in/sub/new")
    dcache.forbidden.clear()
    assert source.drain() == ["sub/new"]

    dcache.forbidden.add("/in/sub")
    dcache.upload_overflowing("/in/missed")
    assert source.drain() == ["missed"]
    dcache.forbidden.clear()
    dcache.upload("/in/sub/newer")
    assert source.drain() == ["sub/newer"]


def test_a_file_that_cannot_be_looked_up_holds_up_no_other(dcache, source):
    source.drain()
    dcache.intercept = lambda method, path: (400, {}, {}) if path.endswith("/bad") else None
    dcache.upload("/in/bad", "/in/good")
    assert source.drain() == ["bad", "good"]
