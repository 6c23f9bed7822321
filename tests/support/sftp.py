"""Real SFTP servers on loopback. `keys` are an element's keys for logging in; `root` holds its files."""

import asyncio
import getpass
import os
import re
import threading
from contextlib import suppress

import asyncssh
import psutil

from dcnios.local.ports import free_port
from tests.support.programs import program
from tests.support.services import Service

PASSWORD = "pä$$ ${word} #{x}'\""


class Sshd(Service):
    """OpenSSH, with a key login for the user who runs the tests. `up` starts it, also after `kill`."""

    ready_line = b"Server listening on"

    def __init__(self, folder):
        # sshd cannot quote the folder to start in, and would use the user's home instead.
        assert not re.search(r"[\s%#'\"]", str(folder)), "choose a folder with a plain name"
        super().__init__(folder)
        self.root = folder / "files"
        self.root.mkdir()
        self.port = free_port()
        self.host_keys = {kind: self._new_key(kind, kind) for kind in ("ssh-ed25519", "ecdsa-sha2-nistp256")}
        self.user_key = self._new_key("user", "ssh-ed25519")
        self.user_key.write_public_key(folder / "authorized_keys")
        self.keys = {
            "host": "127.0.0.1",
            "port": self.port,
            "user": getpass.getuser(),
            "key": f"${{file:{folder / 'user'}}}",
            "host_key": self.host_keys["ssh-ed25519"].get_fingerprint(),
        }
        options = [
            f"ListenAddress 127.0.0.1:{self.port}",
            *(f'HostKey "{folder / kind}"' for kind in self.host_keys),
            f'AuthorizedKeysFile "{folder / "authorized_keys"}"',
            "AuthenticationMethods publickey",
            "StrictModes no",
            "PidFile none",
            # Root may have no password, which counts as locked unless PAM decides. Others cannot use PAM.
            f"UsePAM {'no' if os.geteuid() else 'yes'}",
            "Subsystem sftp internal-sftp",
            f"ForceCommand internal-sftp -d {self.root}",
            "DisableForwarding yes",
        ]
        (folder / "sshd_config").write_text("".join(f"{option}\n" for option in options))
        if not os.geteuid():
            os.makedirs("/run/sshd", exist_ok=True)
        self.command = [program("sshd", "openssh-server"), "-D", "-e", "-f", str(folder / "sshd_config")]
        self.environment = {}

    @property
    def logins(self):
        """Since it last started."""
        return (self.folder / "output.log").read_text().count("Accepted publickey")

    def kill(self):
        """Its open connections too, which leave its process group."""
        sessions = psutil.Process(self._process.pid).children(recursive=True) if self._process else []
        super().kill()
        for session in sessions:
            with suppress(psutil.NoSuchProcess):
                session.kill()

    def _new_key(self, name, kind):
        key = asyncssh.generate_private_key(kind)
        (self.folder / name).touch(0o600)
        key.write_private_key(self.folder / name)
        return key


class PasswordSftp:
    """asyncssh, confined to `root`. A subclass of its SFTPServer, as `files`, can make faults."""

    def __init__(self, folder):
        self.root = folder / "files"
        self.root.mkdir(parents=True)
        self.files = asyncssh.SFTPServer
        self.password = PASSWORD
        self.passwords = []
        """Each one that was tried."""
        self._host_key = asyncssh.generate_private_key("ssh-ed25519")
        self.keys = {
            "host": "127.0.0.1",
            "port": free_port(),
            "user": "ada",
            "password": PASSWORD.replace("${", "$${"),
            "host_key": self._host_key.get_fingerprint(),
        }
        self._thread = None

    @property
    def logins(self):
        return len(self.passwords)

    def up(self):
        ready = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=(self._serve(ready),), daemon=True)
        self._thread.start()
        assert ready.wait(30)

    def kill(self):
        if self._thread:
            self._stop()
            self._thread.join()
            self._thread = None

    async def _serve(self, ready):
        server, connections = self, []

        class Login(asyncssh.SSHServer):
            def connection_made(self, connection):
                connections.append(connection)

            def password_auth_supported(self):
                return True

            def validate_password(self, user, password):
                server.passwords.append(password)
                return (user, password) == ("ada", server.password)

        loop, stopped = asyncio.get_running_loop(), asyncio.Event()
        self._stop = lambda: loop.call_soon_threadsafe(stopped.set)
        async with asyncssh.listen(
            "127.0.0.1",
            self.keys["port"],
            server_factory=Login,
            server_host_keys=[self._host_key],
            sftp_factory=lambda channel: self.files(channel, chroot=bytes(self.root)),
        ):
            ready.set()
            await stopped.wait()
            for connection in connections:
                connection.abort()
