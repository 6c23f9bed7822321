"""CSV as partners send it: the cases in cases.yaml, bad rows, long inputs and properties."""

import csv
import io
import json
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from dcnios.compiler.format_file import yaml_format
from dcnios.errors import InvalidFile
from dcnios.sidecar.codecs.base import EncodeError, Origin, encode_records
from dcnios.sidecar.codecs.csv import CsvCodec
from dcnios.sidecar.codecs.lines import LinesCodec
from dcnios.sidecar.host.messages import Park
from dcnios.sidecar.transforms.documents import HEADER
from dcnios.sidecar.transforms.merge_key import merge_attributes
from dcnios.sidecar.types.exact_json import encode

CASES = yaml.safe_load(Path(__file__).with_name("cases.yaml").read_text(encoding="utf-8"))

quick = settings(derandomize=True, database=None, deadline=None, max_examples=60)
cells = st.text("ab1 ,;|\t\"'\\#%\r\né\x1a", max_size=5)


def codec_of(**options):
    return yaml_format(json.dumps({"csv": options}), "f", Path()).codec("read")


def rows_of(codec, content, *reject):
    content = content if isinstance(content, bytes) else content.encode()
    return [body["CSV"] for batch in codec.read(io.BytesIO(content).read, *reject) for _, body in batch]


def written(codec, rows):
    output = io.BytesIO()
    codec.write(([("Row", {"CSV": row})] for row in rows), output.write)
    return output.getvalue()


@pytest.mark.parametrize("name", CASES)
def test_case(name):
    case = CASES[name]
    codec = codec_of(**case.get("options", {}))
    if "error" in case:
        with pytest.raises(Park) as raised:
            rows_of(codec, case["input"])
        assert case["error"] in str(raised.value)
        return
    rows = rows_of(codec, case["input"])
    assert list(map(encode, rows)) == case["rows"].splitlines()
    if "output" in case:
        assert written(codec, rows).decode() == case["output"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"separator": "\\t"}, 'separator: Expected text with no line ending. A tab is "\\t", in double'),
        ({"separator": '"'}, "separator: The separator cannot hold the quote."),
        ({"escape": '"'}, "escape: Leave this out."),
        ({"columns": ["a", "a"]}, "columns: The column 'a' is listed twice."),
        ({"columns": {"a": "Decimel"}}, "Did you mean 'Decimal'?"),
        ({"columns": {"a": {"type": "Date", "pattern": "dd.mm.yyyy"}}}, "The month is 'M'"),
        ({"skip_rows": -1}, "skip_rows: Expected 0 or more."),
    ],
)
def test_wrong_options(options, message):
    with pytest.raises(InvalidFile) as raised:
        codec_of(**options)
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("options", "row", "message"),
    [
        ({"columns": {"n": "Long"}}, {"n": "7"}, 'field n: expected a number, found "7"'),
        ({"columns": ["a"], "header": False}, {"a": 1, "b": 2}, "field b: the file has no column for it"),
        ({"quote": ""}, {"a": "x,y"}, "field a: expected a value that needs no `quote`"),
        ({"encoding": "latin-1"}, {"ł": 1}, 'the encoding latin-1 has no "ł"'),
    ],
)
def test_what_cannot_be_written(options, row, message):
    with pytest.raises(EncodeError, match=message):
        written(codec_of(**options), [row])


def test_listed_columns_are_written_in_their_order_and_spelling():
    rows = [{"B": 1, "x": 2, "a": 3}, {"x": 4, "c": 5}]
    assert written(codec_of(columns=["a", "b", "c"]), rows) == b"a,x,b,c\n3,2,1,\n,4,,5\n"


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16", "utf-8-sig"])
def test_an_encoding_is_named_and_then_read_and_written(encoding):
    content, rows = "name,town\nZoë,Liège\n".encode(encoding), [{"name": "Zoë", "town": "Liège"}]
    if encoding != "utf-8-sig":
        with pytest.raises(Park, match=f"`encoding: {encoding}`"):
            rows_of(CsvCodec(), content)
    codec = CsvCodec(encoding=encoding)
    assert (rows_of(codec, content), written(codec, rows)) == (rows, content)
    assert codec.header(content) == "name,town\n".encode(encoding)


def test_bad_rows_are_rejected_in_order_with_their_lines_and_text():
    bad_rows = [b"1\n", b'"x"y,1\n', b'"two\nlines",x\n', b"\xff,1\n", b"a,1,2\n"]
    good = b'"a\nb",1\n' * 5000
    content = b"Our parts\n\npart,n\n" + b"".join(good + row for row in bad_rows) + good
    rejected, counts, batches = [], [], []

    def reject(bad):
        rejected.append(bad.origin)
        counts.append(sum(map(len, batches)))
        assert str(bad.error).startswith(f"line {bad.origin.line},")

    for batch in codec_of(columns={"n": "Long"}).read(io.BytesIO(content).read, reject):
        batches.append(batch)
    lines = [10004, 20005, 30006, 40008, 50009]
    assert rejected == [
        (n, row.decode(errors="surrogateescape")) for n, row in zip(lines, bad_rows, strict=True)
    ]
    assert [*counts, sum(map(len, batches))] == [5000, 10000, 15000, 20000, 25000, 30000]
    assert batches[0].origin(1) == Origin(6, '"a\nb",1\n')
    assert batches[-1].origin(len(batches[-1]) - 1).line == 60008


def test_a_line_with_bad_bytes_is_rejected():
    rejected = []
    batches = list(LinesCodec().read(io.BytesIO(b"a\n\xff\nc").read, rejected.append))
    assert [batch.origin(0) for batch in batches] == [(1, "a\n"), (3, "c")]
    assert [bad.origin.line for bad in rejected] == [2]


def test_the_rules_hold_far_into_a_long_input():
    body = "".join(f"{n};x;\n" for n in range(20_000))
    comments = "# a long note, with a comma\n" * 5000
    rows = rows_of(
        codec_of(skip_last=2), f"{comments}id;a;\n{body}7;y;late\nTotal;1;\n{';;' + chr(10) * 90_000}End\n"
    )
    assert (len(rows), rows[0], rows[-1]) == (
        20_001,
        {"id": "0", "a": "x"},
        {"id": "7", "a": "y", "column_3": "late"},
    )
    with pytest.raises(Park, match="line 20002, column 1: this row looks like totals"):
        rows_of(CsvCodec(), f"id;a;\n{body}Total;1;\n")


@pytest.mark.parametrize(
    ("content", "header"),
    [
        (b"a;b\n1;2\n", "a;b\n"),
        (b"Our parts\na;b\n1;2\n", ""),
        (b"a,b\nx,1\ny,2\nTotal,3\n", ""),
        (b"a,b\n1,2\n\x1a", ""),
    ],
)
def test_merge_joins_only_files_that_have_nothing_but_a_header_and_rows(content, header):
    job = {"reader": CsvCodec(), "fields": []}
    assert merge_attributes({"uuid": "u"}, content, io.BytesIO(content).read, job)[HEADER] == header


@quick
@given(
    st.lists(st.tuples(cells, cells), min_size=1, max_size=4),
    st.sampled_from([",", ";", "\t", " ", "||", "1 "]),
    st.sampled_from(['"', "'"]),
    st.sampled_from([None, "\\"]),
    st.sampled_from([None, "#"]),
    st.sampled_from(["utf-8", "utf-16", "cp1252"]),
)
def test_any_dialect_reads_back(table, separator, quote, escape, comment, encoding):
    dialect = {"separator": separator, "quote": quote, "escape": escape, "comment": comment}
    codec = CsvCodec(encoding=encoding, has_header=True, skip_last=0, **dialect)
    rows = [{"x": x, "y": y} for x, y in table]
    assert rows_of(codec, written(codec, rows)) == rows


@quick
@given(
    st.lists(st.tuples(st.integers(), cells, cells), min_size=1, max_size=6),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["", "Our report\r\n\r\n", "# one, two; three\r\n"]),
)
def test_what_the_standard_library_writes_is_read_with_no_options(table, separator, quoting, title):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([("n", "x", "y"), *table])
    content = (title + text.getvalue()).encode()
    (batch,) = CsvCodec().read(io.BytesIO(content).read)
    assert [body["CSV"] for _, body in batch] == [{"n": str(n), "x": x, "y": y} for n, x, y in table]
    (lazy,) = CsvCodec().read_lazily(io.BytesIO(content).read)
    assert encode_records(lazy) == encode_records(batch)


@quick
@given(
    st.lists(
        st.tuples(
            st.none() | st.integers(-(2**63), 2**63 - 1),
            st.none() | st.decimals(-(10**20), 10**20, places=2),
            st.none() | st.dates(date(1000, 1, 1)).map(str),
        ),
        min_size=1,
        max_size=4,
    ),
    st.sampled_from([(".", ""), (",", ""), (",", "."), (".", ","), (",", " ")]),
)
def test_typed_columns_read_back(table, marks):
    columns = {"n": "Long", "sum": "Decimal", "day": {"type": "Date", "pattern": "d MMM yyyy"}}
    codec = codec_of(columns=columns, decimal_separator=marks[0], grouping_separator=marks[1], skip_last=0)
    rows = [dict(zip(columns, row, strict=True)) for row in table]
    found = rows_of(codec, written(codec, rows))
    assert found == rows
    assert {type(row["sum"]) for row in found} <= {Decimal, type(None)}
