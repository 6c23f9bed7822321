"""One cluster for all of these tests, which `make test-cluster` runs."""

import pytest

from tests.cluster.nodes import TwoNodes
from tests.support.project import Engine, Project
from tests.support.web import Web


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    nodes = TwoNodes(tmp_path_factory.mktemp("cluster"))
    try:
        nodes.up()
        yield nodes
    finally:
        nodes.down()


@pytest.fixture
def project(cluster, tmp_path):
    """It talks to the node that is not the primary."""
    project = Project(Engine(cluster.by_role()[1].access), tmp_path / "project")
    yield project
    for node in cluster.nodes:
        if not node.pid:
            node.start()
    cluster.wait_until_whole()
    if project.file.exists():
        project.cli("delete", "--drop-data")


@pytest.fixture
def web():
    server = Web().up()
    yield server
    server.down()
