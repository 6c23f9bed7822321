"""A user's words inside an error's text do not decide between retrying and parking."""

import pytest

from tests.sidecar.support import message, run_batch
from tests.sql.test_faults import verdicts
from tests.tasks.support import variables_of


@pytest.mark.parametrize(
    "url",
    [
        "mysql://u@certificates/d?unix_socket={folder}/absent&ssl_disabled=true",
        "postgresql://u@/d?host={folder}/certificates",
    ],
)
def test_an_outage_is_retried_whatever_the_server_is_called(url, tmp_path_factory):
    folder = tmp_path_factory.mktemp("s")
    (result,) = verdicts(folder, {"url": url.format(folder=folder)})
    assert result.startswith("retry") and "certificates" in result


def test_a_refusal_by_a_trigger_is_parked_whatever_it_says(sqlite, tmp_path):
    sqlite.sql(
        "CREATE TABLE t (a); CREATE TRIGGER closed BEFORE INSERT ON t "
        "BEGIN SELECT RAISE(ABORT, 'database is locked for this month'); END"
    )
    variables = variables_of(tmp_path, "SQL", {**sqlite.keys, "statement": "INSERT INTO t VALUES (1)"})
    [frame] = run_batch(variables, message())
    assert frame.output == "park" and "for this month" in frame.reason
