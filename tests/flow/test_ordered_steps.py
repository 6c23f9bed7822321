"""Which steps keep order. tests/e2e runs such flows."""

import psutil
import pytest

from dcnios.flow import bundler
from dcnios.flow.ordering import is_ordered
from dcnios.sidecar.host.supervisor import HELD
from dcnios.sidecar.transforms import read_fields
from tests.flow.test_spreading import FILE, PARSE, groups, in_a_folder  # noqa: F401 - a fixture
from tests.sidecar.support import message, start

PUT = {"method": "PUT"}
STEPS = {"alterations": [PARSE]}
CASES = {
    "no destination is ordered": (STEPS, {}, set()),
    "PATCH can replace": ({}, {"method": "PATCH"}, {"web"}),
    "DELETE can undo": ({}, {"method": "DELETE"}, {"web"}),
    "a source's steps, but not its poll or archive": (STEPS, PUT, {"Parse of inbox", "web"}),
    "the destination's own steps": ({}, {**PUT, **STEPS}, {"Parse of web", "web"}),
    "the source has instances": ({**STEPS, "instances": 2}, PUT, {"web"}),
    "the source opts out": ({**STEPS, "ordered": False}, PUT, {"web"}),
    "the destination opts out": (STEPS, {**PUT, "ordered": False}, set()),
}


@pytest.mark.parametrize("name", CASES)
def test_which_steps_keep_order(name):
    *given, expected = CASES[name]
    built = groups(FILE, *given, is_cluster=False)
    assert {name for name, group in built.items() if is_ordered(group.contents)} == expected


def test_a_held_batch_fails_as_a_whole_when_the_spool_is_full():
    # The input fits in the spool, and its result, which also has attributes, does not.
    process = start(bundler.environment(read_fields, {"fields": {}, HELD: True}, {}), 2)
    psutil.Process(process.pid).rlimit(psutil.RLIMIT_FSIZE, (100_000, 100_000))
    printed, errors = process.communicate(message(bytes(99_999)) + message(b"1"), timeout=60)
    assert (process.returncode, printed) == (1, b"")
    assert b"File too large" in errors
