"""Enrich's table when it is too large to travel inside the program."""

import json
import os
import random
from zlib import crc32

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from dcnios.deploy.history import History, Recorded
from dcnios.errors import InvalidFile
from dcnios.flow import tables
from dcnios.flow.marks import DeploymentMark, HistoryMark
from dcnios.kinds.shared import table_file
from dcnios.sidecar.host import table_store
from dcnios.sidecar.transforms.lookup_table import ListedRows, LookupTable
from dcnios.sidecar.types.exact_json import decode, encode_lines
from tests.sidecar.support import message, run_batch
from tests.sql.support import variables_of
from tests.support.project import run_cli

ENRICH = {"table": "t.csv", "into": "X", "optional": True, "parameters": {"id": "message.Object.JSON.id"}}
CELLS = ["1", "01", "1.0", " 1 ", "10", "-0", "0", "1e1", "", "yes", "true", "é\n", "plumless", "buckeroo"]
CELLS.append("A row may be long. " * 50)


@pytest.fixture(autouse=True)
def own_store(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))


def write_table(folder, rows=60_000):
    (folder / "t.csv").write_text("id,name\n" + "".join(f"{id},n{id}\n" for id in range(rows)))


def test_a_workflow_s_tests_use_a_large_table(tmp_path):
    write_table(tmp_path)
    steps = [{"action": "Parse", "format": "json"}, {"action": "Enrich", **ENRICH}]
    nifi = {
        "endpoint": "local",
        "Source": {"File": [{"name": "in", "input": "in", "alterations": steps}]},
        "Destination": {"File": [{"name": "out", "output": "out"}]},
        "connection": [{"from": "in", "to": "out"}],
    }
    found = [{"JSON": {"id": id}, "X": {"id": "59999", "name": "n59999"}} for id in (59999, "59999")]
    lines = "".join(json.dumps({"Object": each}, separators=(",", ":")) + "\n" for each in found)
    test = {
        "name": "t",
        "input": {"text": '{"id":59999}\n{"id":"59999"}'},
        "expect": {"out": {"text": lines}},
    }
    (tmp_path / "w.yaml").write_text(yaml.safe_dump({"nifi": nifi, "tests": [test]}))
    # The second run finds the indexes that the first has stored.
    for _ in range(2):
        run_cli("test", "-f", tmp_path / "w.yaml")
        assert len(os.listdir(table_store.folder())) == 3


def test_a_message_waits_until_the_table_is_on_the_host(tmp_path):
    write_table(tmp_path)
    variables = variables_of(tmp_path, "json", ENRICH)
    (frame,) = run_batch({**variables, "TMPDIR": str(tmp_path)}, message(b'{"id":1}'))
    assert frame.output == "retry" and "t.csv is not in" in frame.reason


def test_parts_may_come_in_any_order_and_old_tables_are_removed():
    content = random.Random(1).randbytes(400_000)
    parts = [{name: part.value} for name, part in tables.parts_of(content, "new").items()]
    table_store.write("old", [b""])
    os.utime(os.path.join(table_store.folder(), "old"), (0, 0))
    for part in [*parts[:0:-1], *parts]:
        table_store.store(part)
    assert os.listdir(table_store.folder()) == ["new"]
    with open(os.path.join(table_store.folder(), "new"), "rb") as file:
        assert file.read() == content


def test_a_folder_that_others_can_write_is_not_used():
    os.chmod(table_store.folder(), 0o777)
    with pytest.raises(PermissionError, match="Other users"):
        table_store.folder()


def test_a_table_past_a_limit_is_refused(tmp_path, monkeypatch):
    write_table(tmp_path)
    monkeypatch.setattr(table_file, "_LARGEST_PACKED_MB", 0.1)
    with pytest.raises(InvalidFile, match="when compressed"):
        variables_of(tmp_path, "json", ENRICH)
    os.truncate(tmp_path / "t.csv", 100_000_001)
    with pytest.raises(InvalidFile, match="up to 100 MB"):
        variables_of(tmp_path, "json", ENRICH)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    st.lists(st.lists(st.sampled_from(CELLS), min_size=2, max_size=2), min_size=1, max_size=30),
    st.sampled_from([("a",), ("b", "a")]),
)
def test_the_index_finds_what_a_search_finds(rows, keys):
    assert crc32(b"plumless") == crc32(b"buckeroo")
    kinds = dict.fromkeys(keys, "Any")
    values = [*CELLS, *decode("[1, 1.00, 0, 1e1, true, null]")]
    lookups = [{"a": a, "b": b} for a in values for b in values[::3]]
    table = LookupTable("t", ("a", "b"), kinds, len(rows), "", encode_lines(rows).encode())
    listed = ListedRows([dict(zip("ab", row, strict=True)) for row in rows], kinds)
    assert table.find(lookups, int) == listed.find(lookups, int)


def test_the_history_keeps_fewer_deployments_with_large_tables():
    def deployment(number, table, parts):
        names = [f"{table_store.PREFIX}{table}_{part}" for part in range(parts)]
        return DeploymentMark(number, str(number), "", "", "", names, "")

    def dropped(tables, parts):
        *old, new = (deployment(number, table, parts) for number, table in enumerate(tables))
        history = History("id", HistoryMark(), [Recorded(each.tag, each) for each in old])
        return [each.id for each in history.surplus(new, [old[-1].tag, new.tag])]

    assert dropped("aaaaa", 290) == dropped("abcde", 50) == []
    assert dropped("abcde", 100) == ["0", "1"]
    assert dropped("abcde", 290) == ["0", "1", "2"]
