"""What `Write` and `Merge` do with documents that have a schema."""

import io
from contextlib import closing

import pyarrow.parquet
import pytest
import yaml

from dcnios.errors import InvalidFile
from dcnios.kinds import all_kinds
from dcnios.sidecar.codecs.suffixes import renamed
from dcnios.testing.run import Run
from dcnios.workflow.load import LoadRequest, load_workflow

FORMATS = {"typed": {"csv": {"columns": {"sum": "Decimal", "day": "Date"}}}, "one": {"json": {"array": True}}}
MERGE = {"action": "Merge"}


def parse(name):
    return {"action": "Parse", "format": name}


def write(name, **keys):
    return {"action": "Write", "format": name, **keys}


def delivered(folder, steps, *inputs, **keys):
    """Return the attributes and the content of each message that arrives."""
    destination = {"name": "out", "output": "out", "alterations": steps, **keys}
    nifi = {"Source": {"File": [{"name": "in", "input": "in"}]}, "Destination": {"File": [destination]}}
    nifi |= {"endpoint": "local", "connection": [{"from": "in", "to": "out"}]}
    (folder / "w.yaml").write_text(yaml.safe_dump({"formats": FORMATS, "nifi": nifi}, sort_keys=False))
    with closing(Run(load_workflow(LoadRequest(folder / "w.yaml"), all_kinds()), {}, {})) as run:
        for content in inputs:
            run.enter("in", {"filename": "a.csv"}, [content])
        run.finish()
        assert not run.failures, [each.reason for each in run.failures]
        return [(attributes, b"".join(content)) for attributes, content in run.delivered["out"]]


def types_in(content):
    return {each.name: str(each.type) for each in pyarrow.parquet.read_schema(io.BytesIO(content))}


def test_the_schema_comes_from_the_columns_and_the_map(tmp_path):
    change = {"action": "Map", "fields": {"twice": "record.sum * 2"}, "drop": ["secret"]}
    content = b"code,day,secret,sum\n2024-01-31,,x,3\n"
    [(attributes, document)] = delivered(tmp_path, [parse("typed"), change, write("parquet")], content)
    decimal = "decimal128(38, 9)"
    expected = {"code": "string", "day": "date32[day]", "sum": decimal, "twice": decimal}
    assert list(types_in(document).items()) == list(expected.items())
    assert (attributes["filename"], attributes["mime.type"]) == (
        "a.parquet",
        "application/vnd.apache.parquet",
    )


def test_the_parts_of_an_input_have_one_schema_and_a_users_ending_stands(tmp_path):
    content = b'{"k":"a","n":1} {"k":"b","n":1.5,"late":true}'
    parts = delivered(
        tmp_path,
        [parse("json"), write("parquet")],
        content,
        filename="${msg:Object.JSON.k}/${attr:filename}.pq",
    )
    expected = {"k": "string", "n": "decimal128(38, 9)", "late": "bool"}
    assert [(each["filename"], types_in(document)) for each, document in parts] == [("a.csv", expected)] * 2


@pytest.mark.parametrize(
    ("step", "mime_type"),
    [
        (write("json"), "application/jsonl"),
        (write("json", each=True), "application/json"),
        (write("one"), "application/json"),
        (write("xml"), "application/xml"),
    ],
)
def test_the_mime_type(tmp_path, step, mime_type):
    [(attributes, _)] = delivered(tmp_path, [parse("json"), step], b'{"a":1}')
    assert attributes["mime.type"] == mime_type


@pytest.mark.parametrize("name", ["parquet", "avro", "excel", "xml", "one"])
def test_whole_documents_are_not_joined(tmp_path, name):
    with pytest.raises(InvalidFile, match="Put Merge before that Write"):
        delivered(tmp_path, [parse("csv"), write(name), MERGE])
    with pytest.raises(InvalidFile, match="Put Merge after that Parse"):
        delivered(tmp_path, [MERGE, parse(name)])


def test_a_merge_that_validate_cannot_see_keeps_them_apart(tmp_path):
    steps = [parse("json"), write("xml"), {"action": "Encode", "Encoding": "base64"}, MERGE]
    assert len(delivered(tmp_path, steps, b'{"a":1}', b'{"a":2}')) == 2


@pytest.mark.parametrize(
    ("name", "suffix", "result"),
    [
        ("a.b.CSV", ".xlsx", "a.b.xlsx"),
        ("a.xls", ".csv", "a.csv"),
        ("a.001", ".avro", "a.001.avro"),
        ("a.csv", ".jsonl", "a.csv"),
        ("a", ".csv", "a"),
    ],
)
def test_the_ending_of_a_written_file(name, suffix, result):
    assert renamed({"filename": name}, suffix).get("filename", name) == result
