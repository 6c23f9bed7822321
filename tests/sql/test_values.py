"""Queries under `values`, on real databases."""

import json
import socket
import sys
from dataclasses import replace

import pytest
import yaml

from dcnios.errors import InvalidFile
from dcnios.kinds import all_kinds
from dcnios.workflow.load import LoadRequest, load_identity, load_workflow
from tests.support.leaks import MARKER
from tests.support.project import run_cli

ODD = "x'; DROP TABLE sites; -- ${env:HOME} :a %s"
FILTER = {"action": "Filter", "where": 'attr.filename == "${value:Q.label}"'}


def written(folder, entry, output="/${value:Q.label}", name="w", **source):
    nifi = {
        "endpoint": "local",
        "Source": {"File": [{"name": "in", "input": "in", **source}]},
        "Destination": {"File": [{"name": "out", "output": output}]},
        "connection": [{"from": "in", "to": "out"}],
    }
    tests = [{"name": "t", "input": {"text": "a", "attributes": {"filename": "f"}}, "expect": {"out": "a"}}]
    document = {"name": name, "values": {"Q": entry}, "nifi": nifi, "tests": tests}
    (folder / "w.yaml").write_text(yaml.safe_dump(document))
    return LoadRequest(folder / "w.yaml")


def output_of(request):
    return str(load_workflow(request, all_kinds()).elements[1].steps[0].settings["output"])


@pytest.fixture
def sites(database):
    database.sql("CREATE TABLE sites (id integer, label text, day date, note text)")
    quoted = ODD.replace("'", "''")
    database.sql(f"INSERT INTO sites VALUES (1, '{quoted}', '2024-02-01', NULL), (2, 'b', NULL, NULL)")
    return database


@pytest.fixture
def silent_server():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server, {"url": f"postgresql://u@127.0.0.1:{server.getsockname()[1]}/d", "timeout": 1}


def test_the_first_row_with_bound_parameters_once_per_command(sites, tmp_path):
    query = "SELECT * FROM sites WHERE label <> :odd AND id >= :least ORDER BY id"
    entry = {**sites.keys, "query": query, "parameters": {"odd": "' OR '1'='1", "least": 1}}
    request = written(tmp_path, entry, "/${value:Q.ID}/${value:Q.day}/${value:Q.note:-none}/${value:Q.label}")
    assert output_of(request) == f"/1/2024-02-01/none/{ODD}"
    sites.sql("DELETE FROM sites WHERE id = 1; UPDATE sites SET day = '2025-01-01'")
    assert output_of(request).startswith("/1/")
    assert output_of(LoadRequest(request.path)) == "/2/2025-01-01/none/b"


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM sites RETURNING label",
        "WITH gone AS (DELETE FROM sites RETURNING label) SELECT label FROM gone",
        "SELECT label FROM sites; COMMIT; DELETE FROM sites; COMMIT",
    ],
)
def test_a_query_changes_nothing(sites, tmp_path, query):
    with pytest.raises(InvalidFile, match=r"The database says|one statement"):
        output_of(written(tmp_path, {**sites.keys, "query": query}))
    assert sites.sql("SELECT count(*) FROM sites") == [(2,)]


def test_later_rows_stay_on_the_server(postgres, tmp_path):
    query = "SELECT 1000 / (1000 - generate_series(1, 2000)) AS label"
    assert output_of(written(tmp_path, {**postgres.keys, "query": query})) == "/1"


def test_a_refused_login_does_not_show_the_password(postgres, tmp_path):
    with pytest.raises(InvalidFile, match="authentication failed") as raised:
        output_of(written(tmp_path, {"url": postgres.url, "password": MARKER, "query": "SELECT 1 AS label"}))
    assert MARKER not in str(raised.value)


def test_a_server_that_never_answers(silent_server, tmp_path):
    with pytest.raises(InvalidFile, match="did not answer within 1 seconds"):
        output_of(written(tmp_path, {**silent_server[1], "query": "SELECT label FROM sites"}))


def test_a_missing_driver_is_to_be_installed_beside_the_cli(silent_server, tmp_path, monkeypatch):
    for driver in ("psycopg", "psycopg2", "pg8000"):
        monkeypatch.setitem(sys.modules, driver, None)
    with pytest.raises(InvalidFile, match="Install them beside dcnios-cli"):
        output_of(written(tmp_path, {**silent_server[1], "query": "SELECT label FROM sites"}))


def test_what_deploys_nothing_reaches_no_server(silent_server, tmp_path):
    server, keys = silent_server
    entry = {**keys, "query": "SELECT label FROM sites"}
    request = written(tmp_path, entry)
    assert load_identity(request, all_kinds()).name == "w"
    with pytest.raises(InvalidFile, match="opens no database"):
        output_of(replace(request, opens_databases=False))
    run_cli("test", "-f", request.path)

    written(tmp_path, entry, alterations=[FILTER])
    problems = json.loads(run_cli("validate", "--json", "-f", request.path).stdout)["problems"]
    assert [(each["severity"], each["key"]) for each in problems] == [
        ("warning", "output"),
        ("warning", "where"),
    ]
    assert "Not checked" in run_cli("pack", "-f", request.path).stderr
    assert "Give 'Q' a 'sample' with the field label" in run_cli("test", "-f", request.path, status=1).stderr

    written(tmp_path, {**entry, "sample": {"label": "f"}}, alterations=[FILTER])
    assert run_cli("validate", "-f", request.path).stderr == ""
    run_cli("test", "-f", request.path)
    written(tmp_path, entry, "/${value:Q.lable}")
    assert (
        "no column 'lable'. Did you mean 'label'?" in run_cli("validate", "-f", request.path, status=1).stderr
    )
    with pytest.raises(BlockingIOError):
        server.accept()
