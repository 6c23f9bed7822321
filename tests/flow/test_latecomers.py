"""Only a cluster looks for latecomers, and only among the messages of a source that has an order."""

import pytest

from tests.flow.test_spreading import FILE, groups

EVERY_NODE = ("HTTP", {"port": 8099})
POLLED_EVERYWHERE = (FILE[0], {**FILE[1], "components": [{"name": "Poll", "node": "ALL"}]})


@pytest.mark.parametrize(
    ("source", "method", "is_cluster", "expected"),
    [
        (FILE, "PUT", True, {"Note origin", "Check origin"}),
        (EVERY_NODE, "PUT", True, {"Check origin"}),
        (POLLED_EVERYWHERE, "PUT", True, {"Check origin"}),
        (FILE, "POST", True, set()),
        (FILE, "PUT", False, set()),
    ],
)
def test_where_origins_count(source, method, is_cluster, expected, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    built = groups(source, {}, {"method": method}, is_cluster).values()
    names = {each["name"] for group in built for each in group.contents["processors"]}
    assert names & {"Note origin", "Check origin"} == expected
