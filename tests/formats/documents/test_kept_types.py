"""A column keeps its type from the file that is read to the file that is written."""

import io
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow
import pyarrow.parquet
import pytest

from dcnios.sidecar.codecs.base import BATCH_RECORDS
from dcnios.sidecar.codecs.excel import ExcelCodec
from tests.formats.documents.support import objects
from tests.formats.documents.test_in_workflows import delivered, parse, types_in, write

TABLE = pyarrow.table(
    {
        "raw": [b"\x00\xff"],
        "Code": ["2024-01-31"],
        "day": [date(2024, 1, 31)],
        "at": [datetime(2024, 1, 31, tzinfo=UTC)],
        "rate": [1.5],
        "count": [7],
        "sum": pyarrow.array([Decimal(3)], pyarrow.decimal128(38, 9)),
        "none": pyarrow.array([None], pyarrow.date32()),
        "parts": [[{"raw": b"ab", "code": "2024-01-31T02:00:00+02:00"}]],
    }
)
FILTER = {"action": "Filter", "where": "record.count > 0"}


def parquet(table=TABLE):
    pyarrow.parquet.write_table(table, output := io.BytesIO())
    return output.getvalue()


def result(folder, steps, content):
    [(attributes, document)] = delivered(folder, steps, content)
    assert not attributes.get("dcnios.field_types")
    return document


@pytest.mark.parametrize(
    "between",
    [[FILTER], [write("avro"), parse("avro")], [{"action": "Merge"}], [{"action": "Merge"}, FILTER]],
    ids=["filter", "avro", "two passes", "filter in the second pass"],
)
def test_every_column_keeps_its_type(tmp_path, between):
    document = result(tmp_path, [parse("parquet"), *between, write("parquet")], parquet())
    assert types_in(document) == types_in(parquet())
    assert pyarrow.parquet.ParquetFile(io.BytesIO(document)).read(use_threads=False).equals(TABLE)


def test_a_file_without_rows_keeps_its_columns(tmp_path):
    document = result(tmp_path, [parse("parquet"), write("parquet")], parquet(TABLE.slice(0, 0)))
    assert types_in(document) == types_in(parquet())


def test_a_map_keeps_the_types_of_copies_and_not_of_what_it_sets(tmp_path):
    fields = {"copy": "record.raw", "raw": '"ABCD"', "day": "record.count"}
    change = {"action": "Map", "keep": ["Code", "rate"], "fields": fields}
    document = result(tmp_path, [parse("parquet"), change, write("parquet")], parquet())
    expected = {"Code": "string", "rate": "double", "copy": "binary", "raw": "string", "day": "int64"}
    assert types_in(document) == expected


def test_a_scenario_keeps_the_types_of_what_it_does_not_change(tmp_path):
    steps = ['target.PARQUET.day := "soon"', "target.PARQUET.raw := source.PARQUET.raw"]
    change = {"action": "Map", "scenarios": [{"message": "Row", "update": True, "steps": steps}]}
    document = result(tmp_path, [parse("parquet"), change, write("parquet")], parquet())
    assert types_in(document) == types_in(parquet()) | {"day": "string"}


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (
            ["target.JSON.a := source.PARQUET.raw", "target.JSON.b := record.day"],
            {"a": "binary", "b": "date32[day]"},
        ),
        (["target.JSON := source.PARQUET", 'target.JSON.day := "soon"'], {"raw": "binary", "day": "string"}),
    ],
)
def test_a_scenario_keeps_the_types_of_what_it_copies_to_another_branch(tmp_path, steps, expected):
    change = {"action": "Map", "scenarios": [{"message": "Row", "steps": steps}]}
    content = parquet(TABLE.select(["raw", "day"]))
    assert types_in(result(tmp_path, [parse("parquet"), change, write("parquet")], content)) == expected


def script(folder, *lines):
    body = "".join(f"    {line}\n" for line in ('row = record["Row"]["PARQUET"]', *lines, "return record"))
    (folder / "s.py").write_text(f"def process(record):\n{body}")
    return {"action": "Script", "file": "s.py"}


def table_in(document):
    return pyarrow.parquet.ParquetFile(io.BytesIO(document)).read(use_threads=False)


@pytest.mark.parametrize("between", [[], [{"action": "Merge"}]], ids=["one pass", "three passes"])
def test_a_script_gets_bytes_and_keeps_the_types_of_what_it_leaves_alone(tmp_path, between):
    change = script(tmp_path, 'row["new"] = [row["raw"] + row["parts"][0]["raw"]]', 'row["day"] = "soon"')
    steps = [parse("parquet"), *between, change, *between, write("parquet")]
    document = result(tmp_path, steps, parquet())
    assert types_in(document) == types_in(parquet()) | {"day": "string", "new": "list<element: binary>"}
    assert table_in(document).to_pylist() == [TABLE.to_pylist()[0] | {"day": "soon", "new": [b"\x00\xffab"]}]


def test_bytes_that_a_script_turns_into_text_are_text(tmp_path):
    change = script(tmp_path, 'row["raw"] = row["raw"].hex()')
    document = result(tmp_path, [parse("parquet"), change, write("parquet")], parquet())
    assert table_in(document)["raw"].to_pylist() == ["00ff"]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (
            f'row["new"] = b"a" if row["n"] == {BATCH_RECORDS} else None',
            "PARQUET.new: found bytes",
        ),
        (f'row["raw"] = "ABCD" if row["n"] == {BATCH_RECORDS} else b"a"', "PARQUET.raw: expected bytes"),
        ('row["raw"] = b"a" if row["n"] else "ABCD"', "PARQUET.raw: expected bytes"),
    ],
)
def test_a_script_cannot_pass_bytes_off_as_text_or_text_as_bytes(tmp_path, line, reason):
    content = parquet(pyarrow.table({"n": range(BATCH_RECORDS + 1)}))
    steps = [parse("parquet"), script(tmp_path, line)]
    with pytest.raises(AssertionError, match=reason):
        delivered(tmp_path, [*steps, write("parquet")], content)
    assert delivered(tmp_path, [*steps, write("json")], content)


def test_an_aggregate_keeps_the_types_of_its_keys_and_extremes(tmp_path):
    totals = {"action": "Aggregate", "by": ["raw", "Code", "none"], "totals": {"top": "max(record.rate)"}}
    document = result(tmp_path, [parse("parquet"), totals, write("parquet")], parquet())
    assert types_in(document) == {"raw": "binary", "Code": "string", "none": "date32[day]", "top": "double"}
    assert table_in(document)["raw"].to_pylist() == [b"\x00\xff"]


def test_files_with_other_columns_are_joined_apart(tmp_path):
    inputs = map(parquet, (TABLE, TABLE.select(["raw"]), TABLE))
    documents = delivered(tmp_path, [parse("parquet"), {"action": "Merge"}, write("parquet")], *inputs)
    assert [table_in(each)["raw"].to_pylist() for _, each in documents] == [[b"\x00\xff"] * 2, [b"\x00\xff"]]


def test_bytes_stay_bytes_among_more_columns_than_an_attribute_can_name(tmp_path):
    table = pyarrow.table({"raw": [b"a"], **{f"{n:0100}": [1] for n in range(600)}})
    document = result(tmp_path, [parse("parquet"), {"action": "Merge"}, write("parquet")], parquet(table))
    assert table_in(document)["raw"].to_pylist() == [b"a"]


def test_text_stays_text_in_a_sheet(tmp_path):
    table = pyarrow.table({"code": ["2024-01-31T00:00:00.000"]})
    document = result(tmp_path, [parse("parquet"), write("excel")], parquet(table))
    assert objects(ExcelCodec(), document) == table.to_pylist()


def test_json_that_looks_like_a_date_is_text_in_every_input(tmp_path):
    texts = ["2024-01-31", "2024-01-31T02:00:00+02:00", "soon"]
    inputs = (f'{{"a":"{text}","b":["{text}"]}}'.encode() for text in texts)
    documents = delivered(tmp_path, [parse("json"), write("parquet")], *inputs)
    files = (pyarrow.parquet.ParquetFile(io.BytesIO(document)) for _, document in documents)
    assert [file.read(use_threads=False).to_pylist() for file in files] == [
        [{"a": text, "b": [text]}] for text in texts
    ]
