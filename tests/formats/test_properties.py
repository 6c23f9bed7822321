"""What must hold for any grammar and any input, tried on seeded random ones."""

import json
import random
import re

import pytest

from dcnios.errors import InvalidFile
from dcnios.sidecar.records.scanner import Scanner
from tests.formats.support import BANK_GRAMMAR, STATEMENT, grammar_of, load_cases, outcome, reader_for

NOISE = [*'\n\r,;~ \t"\\-.01axé😀\ufeff\x00', "\r\n", ""]
SYNTAX = [*"{}[]()=,.\"\\$*+?|^&'\n-09x\x00", "null", "\\\\", "\\ud800", "${line}", "Choice", "Fixed", ""]
EXTENTS = [
    f"regular-expression = {json.dumps(pattern)}"
    for pattern in (
        "[^,]*",
        "[^,;\n]*",
        ".*",
        ".*?",
        r"\S{0,4}",
        r"-?[\d.]*",
        "1.*",
        r"[01,\n]*",
        "1|10|",
        ".*+",
    )
] + ["type = Fixed, regular-expression = null, length = 2"]
TEXTS = {
    "String": ["", "10", "1", "10", 'a"', "é "],
    "Integer": ["", "10", "1", "-0", "01", "10"],
    "Decimal": ["", "10", "1.50", ".5", "10"],
    "Date": ["", "20200229", "20210101"],
}


def mutated(rng, text, pieces):
    for _ in range(rng.randint(1, 3)):
        at = rng.randint(0, len(text))
        text = text[:at] + rng.choice(pieces) + text[at + rng.choice([0, 0, 1, 3]) :]
    return text


def assert_clean(result):
    if result.startswith("error: "):
        assert re.fullmatch(r"error: line \d+, column \d+.*: expected .*, found .*\n  .*\n +\^", result)
    else:
        assert all(isinstance(json.loads(line), dict) for line in result.split("\n")[:-1])


def random_format(rng):
    """A grammar, and a function that makes input which often follows it."""
    separator, terminator = rng.choice(",,;\t "), rng.choice(["\n", "\n", "\r\n", "~"])
    kinds = rng.choices(list(TEXTS), k=rng.randint(1, 3))
    parts = ", ".join(
        f"${{any}} {{name = p{index}, {rng.choice(EXTENTS)}, value.type = Text.{kind}}}"
        for index, kind in enumerate(kinds)
    )
    row = (
        f"regular-expression = {json.dumps(rng.choice(['', '', '.', '(?!x)', '.*$', '[^a]*1']))}\n"
        f"separator-regular-expression = {json.dumps(separator)}\n"
        f"terminator-regular-expression = {json.dumps(terminator)}\nparts = [{parts}]"
    )

    def make_input():
        rows = (separator.join(rng.choice(TEXTS[kind]) for kind in kinds) for _ in range(rng.randint(1, 6)))
        text = "".join(row + terminator for row in rows)
        return (mutated(rng, text, NOISE) if rng.random() < 0.5 else text).encode()

    return grammar_of({"row": row}), make_input


@pytest.mark.parametrize("seed", range(3))
def test_runs_agree_with_single_records(seed, monkeypatch):
    runs_read = []
    columns = Scanner.columns
    monkeypatch.setattr(Scanner, "columns", lambda *args: runs_read.append(columns(*args)) or runs_read[-1])
    rng = random.Random(seed)
    for _ in range(40):
        grammar, make_input = random_format(rng)
        limit = rng.choice([24, 1000])
        fast, general = (reader_for(grammar, runs=runs, max_record=limit) for runs in (True, False))
        for _ in range(30):
            data = make_input()
            results = [outcome(reader, data) for reader in (fast, general)]
            assert_clean(results[0])
            # An error's excerpt reaches back only as far as the text in memory, which may differ.
            fast_result, general_result = (result.split("\n  ")[0] for result in results)
            assert fast_result == general_result, (grammar, data)
    assert sum(map(bool, runs_read)) > 50


@pytest.mark.parametrize("seed", range(3))
def test_chunk_boundaries_never_change_a_result(seed):
    rng = random.Random(seed)
    grammar = BANK_GRAMMAR.read_text(encoding="utf-8")
    # Longer than any damaged line, whose excerpt in an error it would otherwise cut short.
    whole, windowed = reader_for(grammar), reader_for(grammar, max_record=rng.randint(140, 170))
    for _ in range(150):
        data = mutated(rng, STATEMENT.read_text(encoding="utf-8"), ["\n", "\r\n", "é", "😀", "0"]).encode()
        expected = outcome(whole, data)
        assert outcome(whole, data, lambda: rng.randint(1, 5)) == expected
        assert outcome(windowed, data, lambda: rng.randint(1, 5)) == expected


@pytest.mark.parametrize("seed", range(3))
def test_damaged_input_gives_records_or_a_clean_error(seed):
    rng = random.Random(seed)
    reader = reader_for(BANK_GRAMMAR.read_text(encoding="utf-8"))
    pieces = [piece.encode() for piece in NOISE] + [b"\xff", b"\xc3", b"9" * 5000]
    for _ in range(500):
        assert_clean(outcome(reader, mutated(rng, STATEMENT.read_bytes(), pieces)))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(3))
def test_a_damaged_grammar_compiles_or_gives_placed_problems(seed):
    rng = random.Random(seed)
    cases = list(load_cases("reading.yaml").values())
    for _ in range(120):
        case = rng.choice(cases)
        key = next(iter(case))
        try:
            reader = reader_for(grammar_of({key: mutated(rng, case[key], SYNTAX)}))
        except InvalidFile as error:
            assert error.problems
            assert all(problem.position.line for problem in error.problems)
        else:
            assert_clean(outcome(reader, rng.choice(case["inputs"])["input"].encode()))
