import pytest

from tests.support.maven import Repository


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """An empty repository and an empty cache, in place of the real ones."""
    with Repository() as server:
        monkeypatch.setenv("DCNIOS_MAVEN_MIRROR", server.url)
        monkeypatch.setenv("DCNIOS_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()
