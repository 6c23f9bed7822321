"""A writer reads little of its output back, and must end exactly as if it had read all."""

import json
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from benchmarks.catalog import JOBS
from dcnios.compiler.load import load_format, parse_format
from dcnios.errors import InvalidFile
from dcnios.inference.infer import inferred
from dcnios.sidecar.codecs.grammar import ahead
from dcnios.sidecar.codecs.grammar.proof import Proof
from tests.formats.support import BANK_GRAMMAR, REPOSITORY, grammar_of, outcome
from tests.formats.writing.grammars import RandomGrammar
from tests.formats.writing.support import writer_for, written
from tests.formats.writing.test_round_trips import SAMPLES

HEADER = b'{"Header":{"BT_IN":{"RECORD_TYPE":"H","FILENAME":"x"}}}\n'
TRAILER = b'{"Trailer":{"BT_IN":{"RECORD_TYPE":"T","RECORD_COUNT":1}}}\n'
DETAIL = (
    b'{"Detail":{"BT_IN":{"RECORD_TYPE":"D","DATE":"2020-08-20","DESCRIPTION":"%s",'
    b'"DEPOSITS":1,"WITHDRAWALS":2.50,"BALANCE":-3}}}\n'
)


@settings(derandomize=True, deadline=None, max_examples=100, suppress_health_check=list(HealthCheck))
@given(st.randoms(use_true_random=True))
def test_records_end_the_same_way_whether_or_not_all_is_read_back(rng):
    made = RandomGrammar(rng)
    try:
        writer = writer_for(parse_format(made.text, "test.conf").grammar)
    except InvalidFile:
        assume(False)
    for _ in range(12):
        records = made.records()
        expected = written(writer, records, "doubting")
        # In blocks of a line or two, most records can take the way that leaves their JSON undecoded.
        for how, size in (("values", None), ("values", 100), ("json", 100)):
            result = written(writer, records, how, size)
            # An empty message is noticed only at its end, so a fault inside it may be named instead.
            is_empty = isinstance(expected, str) and expected.endswith("a record of its own")
            assert result == expected or (is_empty and isinstance(result, str)), (made.text, records)


@pytest.mark.parametrize("grammar", SAMPLES)
def test_an_example_needs_no_reading_back(grammar):
    loaded = load_format(REPOSITORY / "examples" / grammar)
    data = (REPOSITORY / "examples" / SAMPLES[grammar]).read_bytes()
    records = outcome(loaded.codec("read_json").read_json, data).encode()
    with mock.patch.object(Proof, "read_back", side_effect=AssertionError), ThreadPoolExecutor(1) as thread:
        assert thread.submit(written, writer_for(loaded.grammar), records).result() == data


def test_usual_lines_are_not_decoded():
    writer = writer_for(load_format(BANK_GRAMMAR).grammar)
    with mock.patch.object(ahead, "decode_records", side_effect=AssertionError):
        data = written(writer, HEADER + DETAIL % b"a" * 5000 + TRAILER)
    assert data == b"H;x\n" + b"D;20-Aug-2020;a;1;2.50;-3\n" * 5000 + b"T;1\n"


@pytest.mark.parametrize("job", ["write-shared", "write-messages", "write-lists", "write-lengths"])
def test_nor_are_those_of_shared_mappings_members_and_lists(job):
    loaded = load_format(REPOSITORY / "benchmarks/jobs" / JOBS[job].command[-1])
    data = b"".join(each if type(each) is bytes else each.encode() for each in JOBS[job].generate(300))
    records = outcome(loaded.codec("read_json").read_json, data).encode()
    with mock.patch.object(ahead, "decode_records", wraps=ahead.decode_records) as decode:
        assert written(writer_for(loaded.grammar), records) == data
    # One line of each shared kind shows which element it is for.
    assert sum(len(call.args[0].splitlines()) for call in decode.call_args_list) <= 4


def test_the_first_bad_record_is_named_though_it_is_read_back_last():
    records = HEADER + DETAIL % b"a" * 5000 + DETAIL % b" a" + DETAIL % b"a" * 5000 + b"no record\n"
    reason = written(writer_for(load_format(BANK_GRAMMAR).grammar), records)
    assert reason == 'record 5002, field Detail.DESCRIPTION: " a" would read back as "a"'


def test_a_line_that_reading_would_refuse_as_too_long_is_refused():
    records = HEADER + DETAIL % b"a" + DETAIL % (b"a" * (1 << 20)) + TRAILER
    reason = written(writer_for(load_format(BANK_GRAMMAR).grammar), records)
    assert reason.startswith("record 3: the output would not read back, at line 3, ")
    assert "at most 1048576 characters" in reason


def test_a_pattern_that_backtracks_is_stopped():
    part = '{ name = v, type = RegExpr, regular-expression = "(a+)+b", value.type = Text.String }'
    with mock.patch("dcnios.compiler.grammar.writer.MAX_RECORD_SECONDS", 0.05):
        writer = writer_for(parse_format(grammar_of({"row": f"parts = [{part}]"}), "test.conf").grammar)
    records = "".join(json.dumps({"Row": {"v": value}}) + "\n" for value in ("ab", "a" * 60))
    assert written(writer, records.encode()).startswith(
        "record 2: expected a record that can be read in 0.05"
    )


@pytest.mark.parametrize("name", ["order.edi", "order.x12"])
def test_segments_that_white_space_may_follow_need_no_reading_back(name):
    sample = REPOSITORY / "tests/formats/inference/samples" / name
    with inferred(sample, None, False) as found:
        loaded = parse_format(found.text, "edi.conf")
    data = sample.read_bytes().replace(b"\n", b"").removeprefix(b"UNA:+.? '")
    records = outcome(loaded.codec("read_json").read_json, data).encode()
    with mock.patch.object(Proof, "read_back", side_effect=AssertionError):
        assert written(writer_for(loaded.grammar), records) == data


def test_a_record_must_not_lose_its_start_to_the_terminator_before_it():
    part = '{ name = v, type = RegExpr, regular-expression = "[^;]*", value.type = Text.String }'
    row = f'parts = [{part}], terminator = ";", terminator-regular-expression = ";-*"'
    writer = writer_for(parse_format(grammar_of({"row": row}), "test.conf").grammar)
    assert written(writer, b'{"Row":{"v":"-1"}}\n{"Row":{"v":"2"}}\n') == b"-1;2;"
    reason = written(writer, b'{"Row":{"v":"1"}}\n{"Row":{"v":"-2"}}\n')
    assert reason == 'record 2, field Row.v: "-2" would read back as "2"'


def test_a_sized_number_is_not_quoted_to_make_its_record_recognisable():
    value = 'value { type = Text.Zoned, quote-char = "\'" }'
    part = f'{{ name = v, type = RegExpr, regular-expression = "[^,]*", {value} }}'
    row = f'regular-expression = "9", parts = [{part}]'
    writer = writer_for(parse_format(grammar_of({"row": row}), "test.conf").grammar)
    assert written(writer, b'{"Row":{"v":12}}\n').startswith(
        "record 1, field Row.v: expected a record whose start matches"
    )


@pytest.mark.parametrize(
    ("read_as", "written_as", "value"),
    [
        ("value.type = Text.String", "value.type = Text.Decimal", b"1.5"),
        ("value.type = Text.Long", 'value { type = Text.Date, format = "uuuuMMdd" }', b'"2024-05-31"'),
        ("value.type = Text.Long", 'value.type = Text.Long, item-separator = "|"', b"[7]"),
    ],
)
def test_a_value_that_another_element_would_read_as_another_type_is_named(read_as, written_as, value):
    elements = """
      { name = File, type = Choice, references = [
        { name = A, referenced-element = A }, { name = B, referenced-element = B } ] }
    """
    for name, keys in (("A", read_as), ("B", written_as)):
        part = f'{{ name = v, type = RegExpr, regular-expression = "[^,]*", {keys} }}'
        elements += f'{{ name = {name}, type = Separated, regular-expression = ".", parts = [{part}]\n'
        elements += "mapping { message = M, element = OUT } }\n"
    writer = writer_for(parse_format(grammar_of({"elements": elements}), "test.conf").grammar)
    reason = written(writer, b'{"M":{"OUT":{"v":%s}}}\n' % value)
    assert reason.startswith("record 1, field B.v: ")
    assert "would read back as" in reason
