"""Which of a destination's requests the sidecar sends. tests/e2e runs both ways."""

import pytest

from tests.flow.test_spreading import FILE, groups, in_a_folder  # noqa: F401 - a fixture

PUT = {"method": "PUT"}


@pytest.mark.parametrize(
    ("destination", "uses_sidecar"),
    [(PUT, True), ({}, False), ({**PUT, "components": [{"name": "InvokeHTTP", "seconds": 5}]}, False)],
)
def test_the_private_nifi_sends_ordered_requests_in_batches(destination, uses_sidecar):
    assert groups(FILE, {}, destination, is_cluster=False)["web"].uses_sidecar == uses_sidecar
