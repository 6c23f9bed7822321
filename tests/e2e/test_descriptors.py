import pytest

from tests.descriptors.record import read_descriptors, recorded


def test_what_is_recorded_is_what_this_nifi_says(engine):
    known = recorded(".".join(map(str, engine.version)))
    if not known:
        pytest.skip("nothing is recorded for this version")
    found = read_descriptors(engine.api)
    assert found == {name: known.get(name) for name in found}
