import sqlite3
from contextlib import closing

import pytest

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


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    return Sqlite(tmp_path) if request.param == "sqlite" else request.getfixturevalue("postgres")
