"""A real PostgreSQL on loopback, with TLS."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg

from dcnios.local.ports import free_port
from tests.support.authority import Authority
from tests.support.leaks import MARKER
from tests.support.programs import program

PASSWORD = f"{MARKER}@:/%41 $é"
# PostgreSQL refuses to run as root.
_USER = "nobody" if os.geteuid() == 0 else None


class Postgres:
    def __init__(self, folder):
        self._folder = folder
        folder.chmod(0o755)
        self.port = free_port()
        self.url = f"postgresql://billing@127.0.0.1:{self.port}/postgres"
        self.authority = Authority(folder / "authority")
        key = self.authority.pem("server")
        key.chmod(0o600)
        (folder / "password").write_text(PASSWORD, encoding="utf-8")
        for path in [folder, *folder.rglob("*")] if _USER else []:
            shutil.chown(path, _USER)
        login = ("--username=billing", "--pwfile=password", "--auth=scram-sha-256")
        self._run("initdb", "data", *login, "--encoding=UTF8", "--no-locale", "--no-sync")
        # From the data folder, so that no character of the path needs quoting.
        key = Path("..", key.relative_to(folder))
        with (folder / "data/postgresql.conf").open("a") as settings:
            settings.write(
                f"listen_addresses='127.0.0.1'\nport={self.port}\nunix_socket_directories=''\nfsync=off\n"
                f"ssl=on\nssl_cert_file='{key}'\nssl_key_file='{key}'\ntimezone='Asia/Tokyo'\n"
            )

    def up(self):
        self._run("pg_ctl", "start", "-D", "data", "-l", "log")

    def down(self):
        if (self._folder / "data/postmaster.pid").exists():
            self._run("pg_ctl", "stop", "-D", "data", "-m", "immediate")

    def connect(self, **options):
        return psycopg.connect(self.url, password=PASSWORD, **options)

    def sql(self, text, values=None):
        with self.connect() as connection:
            cursor = connection.execute(text, values)
            return cursor.fetchall() if cursor.description else None

    def _run(self, name, *arguments):
        command = [program(name, "postgresql"), *arguments]
        done = subprocess.run(command, cwd=self._folder, user=_USER, capture_output=True, text=True)
        log = self._folder / "log"
        assert done.returncode == 0, done.stdout + done.stderr + (log.read_text() if log.exists() else "")


@contextmanager
def running_postgres():
    """Not under pytest's folder, which another user cannot enter."""
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:
        server = Postgres(Path(folder))
        try:
            server.up()
            yield server
        finally:
            server.down()
