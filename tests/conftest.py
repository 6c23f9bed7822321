import pytest


def pytest_collection_modifyitems(items):
    """Mark every test that takes the shared NiFi, so that `make test-quick` can leave it out."""
    for item in items:
        if "engine" in item.fixturenames:
            item.add_marker(pytest.mark.nifi)
