"""What must hold for any grammar and any input, tried on seeded random ones."""

import csv
import io
import json
import random
import re
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dcnios.errors import InvalidFile
from tests.formats.random_grammars import NOISE, RandomGrammar, damaged
from tests.formats.support import (
    BANK_GRAMMAR,
    STATEMENT,
    field_by_field,
    grammar_of,
    load_cases,
    outcome,
    reader_for,
    reader_in_batches,
)

SYNTAX = [*"{}[]()=,.\"\\$*+?|^&'\n-09x\x00", "null", "\\\\", "\\ud800", "${line}", "Choice", "Fixed", ""]
QUICK = settings(derandomize=True, database=None, deadline=None, max_examples=60)
QUOTED_ROWS = grammar_of(
    {
        "row": """parts = [
            ${text} { name = a, value.quote-char = "\\"" }
            ${any} { name = n, value { type = Text.Decimal, quote-char = "\\"" } }
            ${text} { name = b, value.quote-char = "\\"" } ]"""
    }
)


def assert_clean(result):
    if result.startswith("error: "):
        assert re.fullmatch(r"error: line \d+, column \d+.*: expected .*, found .*\n  .*\n +\^", result)
    else:
        assert all(isinstance(json.loads(line), dict) for line in result.split("\n")[:-1])


@QUICK
@given(st.randoms(use_true_random=True), st.sampled_from([80, 1 << 20]))
def test_a_records_pattern_reads_what_its_fields_do(rng, limit):
    grammar = RandomGrammar(rng)
    as_json, as_values = (make(grammar.text, max_record=limit) for make in (reader_for, reader_in_batches))
    for _ in range(20):
        data = grammar.input()
        expected = outcome(field_by_field(as_json), data)
        assert_clean(expected)
        assert outcome(as_json, data) == outcome(as_values, data) == expected, (grammar.text, data)


@QUICK
@given(
    st.lists(st.tuples(st.text(), st.decimals(-(10**30), 10**30, places=3), st.text('a,"\r\n')), max_size=20),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_the_csv_module_quotes_is_read_back(rows, quoting):
    text = io.StringIO("\ufeff", newline="")
    text.seek(1)
    csv.writer(text, quoting=quoting).writerows(rows)
    lines = outcome(reader_for(QUOTED_ROWS), text.getvalue().encode()).split("\n")[:-1]
    assert [tuple(json.loads(line, parse_float=Decimal)["Row"].values()) for line in lines] == rows


@pytest.mark.parametrize("seed", range(3))
def test_chunk_boundaries_never_change_a_result(seed):
    rng = random.Random(seed)
    grammar = BANK_GRAMMAR.read_text(encoding="utf-8")
    # Longer than any damaged line, whose excerpt in an error it would otherwise cut short.
    whole, windowed = reader_for(grammar), reader_for(grammar, max_record=rng.randint(140, 170))
    for _ in range(150):
        data = damaged(rng, STATEMENT.read_text(encoding="utf-8"), ["\n", "\r\n", "é", "😀", "0"]).encode()
        expected = outcome(whole, data)
        assert outcome(whole, data, lambda: rng.randint(1, 5)) == expected
        assert outcome(windowed, data, lambda: rng.randint(1, 5)) == expected


@pytest.mark.parametrize("seed", range(3))
def test_damaged_input_gives_records_or_a_clean_error(seed):
    rng = random.Random(seed)
    reader = reader_for(BANK_GRAMMAR.read_text(encoding="utf-8"))
    pieces = [piece.encode() for piece in NOISE] + [b"\xff", b"\xc3", b"9" * 5000]
    for _ in range(500):
        assert_clean(outcome(reader, damaged(rng, STATEMENT.read_bytes(), pieces)))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(3))
def test_a_damaged_grammar_compiles_or_gives_placed_problems(seed):
    rng = random.Random(seed)
    cases = list(load_cases("reading.yaml").values())
    for _ in range(120):
        case = rng.choice(cases)
        key = next(iter(case))
        try:
            reader = reader_for(grammar_of({key: damaged(rng, case[key], SYNTAX)}))
        except InvalidFile as error:
            assert error.problems
            assert all(problem.position.line for problem in error.problems)
        else:
            assert_clean(outcome(reader, rng.choice(case["inputs"])["input"].encode()))
