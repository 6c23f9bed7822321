"""What json, csv and lines write reads back, and the quick ways through JSON agree with the careful one."""

import csv
import io
import json
import re
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dcnios.sidecar.codecs.base import EncodeError, encode_records
from dcnios.sidecar.codecs.csv import CsvCodec
from dcnios.sidecar.codecs.json import JsonCodec
from dcnios.sidecar.codecs.json_shapes import ShapeReader
from dcnios.sidecar.codecs.lazy_batch import print_records
from dcnios.sidecar.codecs.lines import LinesCodec
from dcnios.sidecar.codecs.records import read_records
from dcnios.sidecar.host.messages import Park
from dcnios.sidecar.types.exact_json import ValidationError, decode, decode_lines, encode, parse_number

quick = settings(derandomize=True, deadline=None, max_examples=40, database=None)

SPELLINGS = ["0", "-0", "-0.0", "1.50", "1e5", "1E+400", "0.00000010", "-7", "9" * 40, "9" * 5000]
texts = st.lists(st.sampled_from([*"ab ,;\t\"'\\{}[]:\r\n=é\u2028😀", "NaN", "sep="]), max_size=5).map(
    "".join
)
numbers = st.sampled_from(SPELLINGS).map(parse_number) | st.integers(-99, 99)
scalars = st.none() | st.booleans() | numbers | texts


def objects_of(members):
    return st.dictionaries(texts, members, max_size=3)


values = st.recursive(scalars, lambda inner: st.lists(inner, max_size=3) | objects_of(inner), max_leaves=6)


def in_order(strategies):
    return st.tuples(*strategies.values()).map(lambda drawn: dict(zip(strategies, drawn, strict=True)))


@st.composite
def alike(draw):
    """Objects with the same keys, in which a column may or may not keep to one type."""
    sorts = st.sampled_from([scalars, texts, st.integers(), st.just(Decimal("2.50"))])
    flat = st.dictionaries(texts, sorts, min_size=1, max_size=4).map(in_order)
    shape = draw(st.dictionaries(texts, sorts | flat, min_size=1, max_size=3))
    return draw(st.lists(in_order(shape), min_size=1, max_size=4))


def written(codec, batch):
    output = io.BytesIO()
    assert codec.write([batch], output.write) == len(batch)
    return output.getvalue()


def read(reader, content):
    return [record for batch in reader(io.BytesIO(content).read) for record in batch]


def spelt(records):
    """Comparing the values themselves would take 1.50 for 1.5, and True for 1."""
    return [encode({message: body}) for message, body in records]


@pytest.mark.parametrize("spelling", SPELLINGS, ids=lambda text: text[:12])
def test_a_number_keeps_its_spelling(spelling):
    content = f'{{"T":{{"n":{spelling}}}}}\n'.encode()
    assert encode_records(read(read_records, content)) == content


@quick
@given(st.lists(objects_of(values), min_size=1, max_size=4) | alike())
def test_json_and_records_read_back(objects):
    records = [("Object", {"JSON": each}) for each in objects] * 50
    assert encode_records(records).decode().split("\n")[:-1] == spelt(records)
    assert spelt(read(read_records, encode_records(records))) == spelt(records)
    content = written(JsonCodec(), records)
    assert spelt(read(JsonCodec().read, content)) == spelt(records)
    array = b"[" + content.rstrip().replace(b"\n", b",\r\n ") + b"]"
    assert spelt(read(JsonCodec().read, array)) == spelt(records)


@quick
@given(alike(), st.data())
def test_a_quick_reader_gives_what_the_careful_one_does_or_nothing(objects, data):
    records = [("T", each) for each in objects] * 200
    lines = spelt(records[: len(objects)])
    shapes = ShapeReader(0)
    for _ in range(2):
        shapes.learn(records, "\n".join(lines), "\n")
    assert spelt(shapes.read("\n".join([*lines, ""]))) == lines
    assert print_records(records, 0).split("\n")[: len(lines)] == lines
    assert print_records(shapes.read_lazily("\n".join([*lines, ""])), 0).split("\n") == [*lines, ""]

    text = "\n".join(lines)
    place = data.draw(st.integers(0, len(text)))
    damage = data.draw(st.sampled_from(["", *'"\\,:{}0-e. \t\n', "NaN", '"":1,"":2,']))
    lines = (text[:place] + damage + text[place + data.draw(st.integers(0, 1)) :]).split("\n")
    try:
        careful = [encode(decode(line)) for line in lines]
    except (ValueError, ValidationError):
        careful = None
    by_shape, by_block = shapes.read("\n".join([*lines, ""])), decode_lines(lines)
    assert by_shape is None or spelt(by_shape) == careful
    assert by_block is None or list(map(encode, by_block)) == careful


@pytest.mark.parametrize(
    "other",
    [
        ("U", {"J": {"a": 1, "b": {"c": "x"}}}),
        ("T", {"K": {"a": 1, "b": {"c": "x"}}}),
        ("T", {"J": {"b": {"c": "x"}, "a": 1}}),
        ("T", {"J": {"a": 1, "b": {"c": "x", "d": 2}}}),
        ("T", {"J": {"a": True, "b": {"c": None}}}),
        ("T", {"J": {"a": [1], "b": {"c": '"'}}}),
        ("T", {"J": {"a": 1, "b": {}}}),
        ("T", {"J": {"a": 1, "b": "c"}}),
        ("T", {"J": ["a", "b"]}),
    ],
)
def test_one_record_of_another_shape_is_printed_as_it_is(other):
    records = [("T", {"J": {"a": 1, "b": {"c": "x"}}})] * 50 + [other]
    assert encode_records(records).decode().splitlines() == spelt(records)


def outcome(writer, batches):
    output = io.BytesIO()
    try:
        return writer.write(batches, output.write), output.getvalue()
    except Park as error:
        return str(error)


@quick
@given(
    alike(),
    st.sampled_from([JsonCodec(), CsvCodec()]),
    st.sampled_from([JsonCodec(array=True), CsvCodec(), CsvCodec(quote=""), CsvCodec(null=("-",))]),
)
def test_a_writer_makes_the_same_of_cells_as_of_their_records(objects, reader, writer):
    source = outcome(reader, [[("Object", {"JSON": each}) for each in objects] * 2000])
    content = b"a,b\n" + b'"x""\\",\t1\n' * 9000 if isinstance(source, str) else source[1]
    lazily = outcome(writer, reader.read_lazily(io.BytesIO(content).read))
    assert lazily == outcome(writer, reader.read(io.BytesIO(content).read))


@pytest.mark.parametrize("line", ['{"a":"x, ","b":1}', '{"a": "x, ", "b": 1}', '{"a": "x, ","b":1}'])
def test_a_quick_reader_learns_the_spacing_of_its_input(line):
    records, text = [("T", {"J": decode(line)})] * 8, f"{line}\n" * 8
    shapes = ShapeReader(2)
    shapes.learn(records, text, "\n")
    assert shapes.read(text) == records


@pytest.mark.parametrize("lines", [['{"a":[1', "2]}", "{},{}"], ['{"a":1,"a" :2}'], ['{"a":{"b":1,"b":1}}']])
def test_lines_that_only_together_are_json_and_repeated_keys_are_not_taken_quickly(lines):
    assert decode_lines(lines) is None


@quick
@given(st.lists(texts.map(str.strip).filter(bool), min_size=1, max_size=3, unique=True), st.data())
def test_csv_reads_back_here_and_with_the_standard_library(names, data):
    rows = data.draw(st.lists(st.tuples(*[texts] * len(names)), min_size=1, max_size=4))
    separator = data.draw(st.sampled_from([None, ";", "\t"]))
    records = [("Row", {"CSV": dict(zip(names, row, strict=True))}) for row in rows]
    try:
        content = written(CsvCodec(separator=separator), records)
    except EncodeError as error:
        assert "second header" in str(error)
        return
    theirs = csv.reader(io.StringIO(content.decode(), newline=""), delimiter=separator or ",")
    assert list(map(tuple, theirs)) == [tuple(names), *rows]
    assert read(CsvCodec(separator=separator).read, content) == records
    header = CsvCodec().header(content)
    assert read(CsvCodec(separator=separator).read, content + content[len(header) :]) == records * 2


@quick
@given(st.lists(texts.filter(lambda text: not set(text) & set("\r\n")), min_size=1))
def test_lines_read_back(lines):
    records = [("Line", {"LINES": {"TEXT": line}}) for line in lines]
    assert read(LinesCodec().read, written(LinesCodec(), records)) == records


def test_joined_csv_files_have_one_header():
    content = "\ufeffa,b\r\n1,2\r\n".encode() * 2
    assert read(CsvCodec().read, content) == [("Row", {"CSV": {"a": "1", "b": "2"}})] * 2


@pytest.mark.parametrize(
    ("reader", "good", "bad", "place"),
    [
        (CsvCodec().read, b'1,"x\ny"\n', b"1\n", "line 40003,"),
        (CsvCodec().read, b"1,2\n", b"1,\xff\n", "line 20002,"),
        (JsonCodec().read, b'{"a":1,"b":2}\n', b'{"a":1,"a":2}\n', "line 20002,"),
        (read_records, b'{"T":{"a":1}}\n', b'{"T":1}\n', "record 20002:"),
    ],
)
def test_the_records_before_a_fault_come_first(reader, good, bad, place):
    count = 0
    with pytest.raises(Park, match=place):
        first = good.replace(b"1", b"0") if good.startswith(b"{") else re.sub(rb"\d", b"a", good)
        for batch in reader(io.BytesIO(first + good * 20_000 + bad + good).read):
            count += len(batch)
    assert count >= 20_000


def test_json_may_not_nest_too_deeply_however_it_comes():
    deep = json.dumps({"a": json.loads("[" * 64 + "]" * 64)}).encode()
    with pytest.raises(Park, match=r"line 4, column 1: expected at most 64 levels"):
        read(JsonCodec().read, b"{}\n" * 3 + deep + b"\n{}\n{}")
    with pytest.raises(EncodeError, match="record 1: expected at most 64 levels"):
        written(JsonCodec(), [("Object", {"JSON": decode(deep.decode())})])
