"""One real NiFi per version for all of these tests, or the one that DCNIOS_TEST_NIFI names."""

import os
from pathlib import Path

import pytest

from dcnios.local.release import Release
from dcnios.nifi.client import Access
from tests.support.project import Engine, Project
from tests.support.servers import RELEASES, start_nifi
from tests.support.web import Oscar, Web

GIVEN = os.environ.get("DCNIOS_TEST_NIFI")
LOGIN_VARIABLES = {
    "user": "NIFI_USERNAME",
    "password": "NIFI_PASSWORD",
    "token": "NIFI_BEARER_TOKEN",
    "certificate": "NIFI_CLIENT_CERT",
    "key": "NIFI_CLIENT_KEY",
    "ca_file": "NIFI_CA_CERT_PATH",
}


def _path(variable):
    return Path(os.environ[variable]) if variable in os.environ else None


def _short_lived(command):
    """Java's optimising compiler would take a core for longer than the tests last."""

    def with_options(*arguments):
        java, *rest = command(*arguments)
        return [java, "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", *rest]

    return with_options


@pytest.fixture(
    scope="session",
    params=[
        pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in (["given"] if GIVEN else RELEASES)
    ],
)
def engine(request, tmp_path_factory):
    if GIVEN:
        login = {key: os.environ.get(variable) for key, variable in LOGIN_VARIABLES.items()}
        yield Engine(Access(GIVEN, **login), log_folder=_path("DCNIOS_TEST_NIFI_LOGS"))
        return
    extensions = _path("DCNIOS_TEST_EXTENSIONS")
    own = extensions / request.param if extensions and (extensions / request.param).is_dir() else None
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Release, "command", _short_lived(Release.command))
        server = start_nifi(request.param, tmp_path_factory.mktemp("nifi"), own)
        yield Engine(server.access, server)
        server.stop()


@pytest.fixture
def new_project(engine, tmp_path):
    projects = []

    def create():
        projects.append(Project(engine, tmp_path / f"project {len(projects)}"))
        return projects[-1]

    yield create
    for project in projects:
        if project.file.exists():
            project.cli("delete", "--drop-data")


@pytest.fixture
def project(new_project):
    return new_project()


@pytest.fixture
def web():
    server = Web()
    yield server
    server.down()


@pytest.fixture
def oscar():
    server = Oscar()
    yield server
    server.down()
