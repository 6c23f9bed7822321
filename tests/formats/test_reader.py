"""The generated module: its limits, its memory, and what it needs from its host."""

import ast
import io
import itertools
import os
import subprocess
import sys
import tracemalloc
from datetime import datetime, timedelta

import pytest

from dcnios.compiler.grammar.reader import reader_code
from dcnios.compiler.load import load_format, parse_format
from dcnios.errors import InvalidFile
from dcnios.sidecar.host.messages import Park
from tests.formats.support import (
    BANK_GRAMMAR,
    REPOSITORY,
    STATEMENT,
    grammar_of,
    load_cases,
    outcome,
    reader_for,
)

BANK_SOURCE = reader_code(load_format(BANK_GRAMMAR).grammar, True).source
ROW = b"D;20-Aug-2020;Rent;0.00;1.00;2.00\n"


@pytest.fixture(scope="module")
def bank():
    return reader_for(BANK_GRAMMAR.read_text(encoding="utf-8"))


def test_an_error_far_into_the_input_shows_its_line_and_a_caret(bank):
    data = b"H;x\n" + ROW * 70_000 + b"D;20-Aug-2020;\tPay;12x;0;0\r\n" + ROW
    assert outcome(bank, data).split("\n") == [
        'error: line 70002, column 20, field Detail.DEPOSITS: expected a decimal number, found "12x"',
        r"  D;20-Aug-2020;\tPay;12x;0;0",
        r"                      ^",
    ]


@pytest.mark.parametrize(
    "keys",
    [
        "type = Separated, parts = [${text} { name = k }, ${integer} { name = n }]",
        'type = Separated, parts = [${text} { name = k, regular-expression = "[AB]" }\n'
        "${integer} { name = n }]",
        "type = MultiPart, parts = [${fixed} { name = k, length = 2 }\n"
        "${fixed} { name = n, value.type = Text.Integer }, ${eol}]",
    ],
)
@pytest.mark.parametrize(("bad", "column"), [(b"A,x\n", 3), (b"A,\xff\n", 3), (b"C,1\n", 1)])
def test_lines_are_counted_through_runs_and_between_them(keys, bad, column):
    elements = [
        "{ name = File, type = Sequence, references = [${many} { name = r, referenced-element = Any }] }",
        "{ name = Any, type = Choice, references = [",
        "{ name = a, referenced-element = A }, { name = b, referenced-element = B }] }",
        *(f"{{ name = {name}, regular-expression = {name}, {keys} }}" for name in "AB"),
    ]
    reader = reader_for(grammar_of({"elements": "\n".join(elements)}), max_record=4096)
    good = (b"A,1\n" * 3000 + b"\n \r\n" + b"B,2\r\n" * 1500 + b"A,3\nB,4\n") * 3 + b"A,5\n" * 700
    line = good.count(b"\n") + 1
    assert outcome(reader, good + bad + good).startswith(f"error: line {line}, column {column}")


def test_a_decimal_comma_points_at_the_grammar_keys(bank):
    assert 'decimal-separator is "."' in outcome(bank, b"H;x\nD;20-Aug-2020;Pay;1,50;0;0\n")


@pytest.mark.parametrize(
    ("data", "place", "byte"),
    [
        ("H;x\nD;20-Aug-2020;Café;1;1;1\n".encode("cp1252"), "line 2, column 18", "E9"),
        (b"\xff\xfeH\x00", "line 1, column 1", "FF"),
        (b"H;x\nT;0\n\xc3", "line 3, column 1", "C3"),
        (b"\xef\xbb\xbfH;\xe9\n", "line 1, column 3", "E9"),
    ],
)
def test_other_encodings_are_refused(bank, data, place, byte):
    assert outcome(bank, data).startswith(f"error: {place}: expected UTF-8 text, found the byte 0x{byte}.")


def test_a_record_may_fill_the_limit_but_not_pass_it(bank):
    name = b"x" * (2**20 - len("H;\n"))
    assert outcome(bank, b"H;" + name + b"\nT;0").count("\n") == 2
    assert "a record of at most 1048576 characters" in outcome(bank, b"H;x" + name + b"\nT;0")


def test_an_endless_record_is_refused_early(bank):
    pieces = itertools.chain([b"H;"], itertools.repeat(b"x" * 4096, 1000))
    with pytest.raises(Park, match=r"line 1, column 1, field Header\.FILENAME: expected a record of at most"):
        bank(lambda size: next(pieces), print)


def nested(depth):
    names = ["File", *(f"E{level}" for level in range(2, depth)), "A"]
    elements = [
        f"{{name = {outer}, type = Sequence, references = [{{name = a, referenced-element = {inner}}}\n"
        f"{{name = b, referenced-element = {inner}, min-occurs = 0}}]}}"
        for outer, inner in itertools.pairwise(names)
    ]
    return grammar_of({"elements": "\n".join([*elements, "${A}"])})


def test_nesting_is_limited():
    assert outcome(reader_for(nested(64)), b"A\n") == '{"A":{"v":"A"}}\n'
    with pytest.raises(InvalidFile, match="Elements nest more than 64 deep"):
        reader_for(nested(65))


def test_memory_does_not_grow_with_the_input():
    def peak(rows):
        reader = reader_for(grammar, max_record=4096)
        times = (
            f"{datetime(1900, 1, 1) + timedelta(seconds=n):%Y%m%d%H%M%S}\n".encode() for n in range(rows)
        )
        tracemalloc.start()
        try:
            assert reader(lambda size: next(times, b""), len) == rows
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    grammar = grammar_of({"row": "parts = [${any} {name = at, value.type = Text.DateTime}]"})
    assert peak(24_000) < 1.2 * peak(12_000)


def test_the_whole_messages_before_a_fault_are_given():
    case = load_cases("structure.yaml")["an outer message comes before those within it"]
    read = reader_code(parse_format(grammar_of(case), "test.conf").grammar, False).load().read
    bank = load_format(BANK_GRAMMAR).codec("read").read
    for reader, data, count in (
        (bank, b"H;x\n" + ROW * 2500 + b"D;x\n" + ROW, 2501),
        (read, b"A\nB\nB\nx\n", 0),
    ):
        records = []
        with pytest.raises(Park):
            records.extend(itertools.chain.from_iterable(reader(io.BytesIO(data).read)))
        assert len(records) == count


def test_a_pattern_that_backtracks_is_stopped_at_its_own_line():
    grammar = grammar_of({"row": 'parts = [${text} {name = a, regular-expression = "(a+)+"}]'})
    result = outcome(reader_for(grammar, max_seconds=0.05), b"a\n" * 50 + b"a" * 60 + b"x\n")
    assert result.startswith("error: line 51, column 1: expected a record that can be read in 0.05 seconds")


def test_a_fault_at_the_end_of_a_wide_row_is_found_without_backtracking():
    parts = ", ".join(
        f'${{integer}} {{name = n{index}, regular-expression = "\\\\d*,?"}}' for index in range(99)
    )
    assert "field Row.n98" in outcome(
        reader_for(grammar_of({"row": f"parts = [{parts}]"})), b"1," * 98 + b"x\n1"
    )


def test_a_failed_call_leaves_nothing_behind(bank):
    expected = outcome(bank, STATEMENT.read_bytes())
    assert outcome(bank, b"H;x\n" + ROW + b"D;\xc3").startswith("error")
    assert outcome(bank, STATEMENT.read_bytes()) == expected


def test_the_source_is_the_same_in_every_process():
    script = (
        "import pathlib, sys; from dcnios.compiler.load import load_format, reader_code\n"
        "print(reader_code(load_format(pathlib.Path(sys.argv[1])).grammar, True).source)"
    )
    for seed in "12":
        printed = subprocess.check_output(
            [sys.executable, "-c", script, BANK_GRAMMAR], env=os.environ | {"PYTHONHASHSEED": seed}, text=True
        )
        assert printed == BANK_SOURCE + "\n"


def test_a_reader_needs_only_the_sidecar_and_the_standard_library():
    helpers = (REPOSITORY / "dcnios/sidecar/records").glob("*.py")
    for source in [BANK_SOURCE, *(path.read_text("utf-8") for path in helpers)]:
        for node in ast.walk(ast.parse(source, feature_version=(3, 9))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                module = node.module if isinstance(node, ast.ImportFrom) else node.names[0].name
                assert module.startswith("dcnios.sidecar.") or module.split(".")[0] in sys.stdlib_module_names
