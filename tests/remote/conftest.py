from functools import partial

import pytest

from tests.support.ftp import Ftp
from tests.support.sftp import PasswordSftp, Sshd

SERVERS = {
    "openssh": Sshd,
    "asyncssh": PasswordSftp,
    "ftps": Ftp,
    "plain ftp without MLSD": partial(Ftp, tls=False, mlsd=False),
}


@pytest.fixture
def server(request, tmp_path):
    """OpenSSH, unless the test names others with `on`."""
    started = SERVERS[getattr(request, "param", "openssh")](tmp_path / "server")
    started.up()
    yield started
    started.kill()
