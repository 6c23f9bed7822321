import pytest

from dcnios.flow import alarm


@pytest.mark.parametrize("name", ["log-level", "Log Level"])
def test_the_level_is_set_under_the_name_that_this_nifi_uses(name):
    live = {"properties": {name: "warn", "other": "x"}}
    assert alarm.moving(live)["properties"] == {name: "trace"}
    assert alarm.reporting(live)["properties"] == {name: "warn"}
