"""The SFTP packets that the sidecar reads and writes itself."""

import asyncssh
import paramiko
from hypothesis import given, settings
from hypothesis import strategies as st

from dcnios.sidecar.connectors.remote.sftp import _attributes
from tests.remote.support import upload

NUMBER = st.integers(0, 2**32 - 1)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(
    size=st.none() | st.integers(0, 2**64 - 1),
    owner=st.none() | NUMBER,
    mode=st.none() | NUMBER,
    modified=st.none() | NUMBER,
    extended=st.lists(st.tuples(st.binary(), st.binary()), max_size=3),
)
def test_attributes_are_read_as_another_library_writes_them(size, owner, mode, modified, extended):
    written = asyncssh.SFTPAttrs(
        size=size, uid=owner, gid=owner, permissions=mode, atime=7, mtime=modified, extended=extended
    )
    answer = paramiko.Message(written.encode(3) + b"next entry")
    assert _attributes(answer) == (mode or 0, (size or 0, (modified or 0) * 10**9))
    assert answer.get_remainder() == b"next entry"


def test_a_login_that_prints_text_is_named(server):
    server.kill()
    config = server.folder / "sshd_config"
    config.write_text(config.read_text().replace("ForceCommand internal-sftp", "ForceCommand echo Hi; cat #"))
    server.up()
    [frame] = upload(server, [("a", b"1")])
    assert frame.output == "retry" and "its answer is not SFTP" in frame.reason
