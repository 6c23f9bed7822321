"""A real MariaDB on loopback, with TLS, and with the lax settings that old servers often have."""

import getpass
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pymysql
from pymysql.constants import CLIENT

from dcnios.local.ports import free_port
from tests.support.authority import Authority
from tests.support.postgres import PASSWORD
from tests.support.programs import program
from tests.support.project import until

_SETTINGS = (
    "--bind-address=127.0.0.1",
    "--socket=socket",
    "--skip-name-resolve",
    "--default-time-zone=+09:00",
    "--sql-mode=",
    "--innodb-flush-log-at-trx-commit=0",
)


class Mariadb:
    def __init__(self, folder):
        self._folder = folder
        self._common = ("--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=8M")
        self.port = free_port()
        self.url = f"mysql://billing@127.0.0.1:{self.port}/shop"
        self.authority = Authority(folder / "authority")
        self._key = self.authority.pem("server")
        (folder / "init.sql").write_text(
            "SET NAMES utf8mb4;\nCREATE DATABASE IF NOT EXISTS shop CHARACTER SET utf8mb4;\n"
            f"CREATE USER IF NOT EXISTS billing@'%' IDENTIFIED BY '{PASSWORD}';\n"
            f"CREATE USER IF NOT EXISTS boss@'%' IDENTIFIED BY '{PASSWORD}';\n"
            "GRANT ALL ON shop.* TO billing@'%';\nGRANT ALL ON *.* TO boss@'%';\n",
            encoding="utf-8",
        )
        install = [program("mariadb-install-db", "mariadb-server"), *self._common, "--skip-test-db"]
        subprocess.run(install, check=True, capture_output=True)

    def up(self, tls=True):
        command = [program("mariadbd", "mariadb-server"), *self._common, *_SETTINGS, f"--port={self.port}"]
        command += [f"--user={getpass.getuser()}", f"--init-file={self._folder}/init.sql"]
        command += [f"--ssl-cert={self._key}", f"--ssl-key={self._key}"] if tls else ["--skip-ssl"]
        with (self._folder / "log").open("a") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        until(self._answers)

    def down(self):
        self._process.kill()
        self._process.wait()

    def connect(self, **options):
        login = {"user": "boss", "password": PASSWORD.encode(), "database": "shop", "ssl_disabled": True}
        return pymysql.connect(host="127.0.0.1", port=self.port, **login, **options)

    def sql(self, text):
        with self.connect(autocommit=True, client_flag=CLIENT.MULTI_STATEMENTS) as connection:
            cursor = connection.cursor()
            cursor.execute(f"SET time_zone = '+00:00', sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES'; {text}")
            while cursor.nextset():
                rows = list(cursor.fetchall())
            return rows

    def _answers(self):
        assert self._process.poll() is None, (self._folder / "log").read_text()
        with suppress(pymysql.OperationalError):
            return self.sql("SELECT 1")


@contextmanager
def running_mariadb():
    with tempfile.TemporaryDirectory(prefix="mariadb-") as folder:
        server = Mariadb(Path(folder))
        try:
            server.up()
            yield server
        finally:
            server.down()
