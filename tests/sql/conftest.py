import sqlite3
from contextlib import closing

import pytest

from tests.support.mariadb import running_mariadb
from tests.support.postgres import PASSWORD, running_postgres


class Sqlite:
    def __init__(self, folder):
        self._path = folder / "odd %41 #name.db"
        self._path.touch()
        self.keys = {"url": f"sqlite:///{self._path.name}"}

    def sql(self, text):
        with closing(sqlite3.connect(self._path, isolation_level=None)) as connection:
            if text.startswith("SELECT"):
                return connection.execute(text).fetchall()
            return connection.executescript(text)


@pytest.fixture(scope="session")
def server():
    with running_postgres() as running:
        running.keys = {"url": running.url, "password": PASSWORD}
        yield running


@pytest.fixture
def postgres(server):
    server.sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return server


@pytest.fixture(scope="session")
def mariadb_server():
    with running_mariadb() as running:
        running.keys = {"url": running.url, "password": PASSWORD}
        yield running


@pytest.fixture
def mariadb(mariadb_server):
    mariadb_server.sql("DROP DATABASE shop; CREATE DATABASE shop CHARACTER SET utf8mb4")
    return mariadb_server


@pytest.fixture
def sqlite(tmp_path):
    return Sqlite(tmp_path)


@pytest.fixture(params=["sqlite", "postgres", "mariadb"])
def database(request):
    return request.getfixturevalue(request.param)
