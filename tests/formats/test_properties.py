"""What must hold for any grammar and any input, tried on seeded random ones."""

import json
import random
import re
from collections import Counter

import pytest

from dcnios.errors import InvalidFile
from dcnios.sidecar.records import runs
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
DETECTIONS = ["", "", ".", "(?!x)", ".*$", "[^a]*1"]
OPTIONS = [
    'value.quote-char = "\\""',
    'value.escape-char = "\\\\"',
    "null-regular-expression = 10",
    'strip-chars = " 0"',
    *[""] * 6,
]
FIXED_PARTS = [
    ("length = 2, value.type = Text.String", ["ab", "é ", "  ", '"1']),
    ("length = 1, value.type = Text.String, null-regular-expression = a", ["a", "1", " "]),
    ("length = 3, value.type = Text.Integer", ["001", "000", " 10", "-01", "   "]),
    ("length = 3, value { type = Text.Decimal, fixed-precision = 2 }", ["001", "120", "000", "-01", "1.5"]),
    ("length = 8, value.type = Text.Date", ["20200229", " " * 8]),
    ("length = 2, value { type = Text.String, encoding = ISO-8859-1 }", ["é", "a1"]),
    ('type = RegExpr, regular-expression = "[01]{2}", value.type = Text.String', ["10", "01"]),
]
ALTERNATIVES = [
    *[""] * 5,
    'states = [default, S], action = "changeState(S)"',
    "states = [default, S]",
]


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


def separated_format(rng, extents=EXTENTS, options=OPTIONS):
    """A grammar, and a function that makes input which often follows it."""
    separator, terminator = rng.choice(",,;\t "), rng.choice(["\n", "\n", "\r\n", "~"])
    kinds = rng.choices(list(TEXTS), k=rng.randint(1, 3))
    parts = ", ".join(
        f"${{any}} {{name = p{index}, {rng.choice(extents)}, "
        f"value.type = Text.{kind}\n{rng.choice(options)}}}"
        for index, kind in enumerate(kinds)
    )
    row = (
        f"regular-expression = {json.dumps(rng.choice(DETECTIONS))}\n"
        f"separator-regular-expression = {json.dumps(separator)}\n"
        f"terminator-regular-expression = {json.dumps(terminator)}\nparts = [{parts}]"
    )

    def make_input():
        rows = (separator.join(rng.choice(TEXTS[kind]) for kind in kinds) for _ in range(rng.randint(1, 6)))
        text = "".join(row + terminator for row in rows)
        return (mutated(rng, text, NOISE) if rng.random() < 0.5 else text).encode()

    return grammar_of({"row": row}), make_input


def open_format(rng):
    return separated_format(rng, ['regular-expression = "[^~]*"', r'regular-expression = "[\\s\\S]*"'], [""])


def fixed_format(rng):
    chosen, ends_line = rng.choices(FIXED_PARTS, k=rng.randint(1, 3)), rng.random() < 0.7
    parts = [f"{{type = Fixed, name = p{index}, {keys}}}" for index, (keys, _) in enumerate(chosen)]
    parts += [r'${text} {name = end, regular-expression = "\n"}'] * ends_line
    detection = json.dumps(rng.choice(DETECTIONS))
    row = f"type = MultiPart, regular-expression = {detection}, parts = [{', '.join(parts)}]"

    def make_input():
        text = "".join(
            "".join(rng.choice(texts) for _, texts in chosen) + rng.choice(["\n", "\n", "\r\n"]) * ends_line
            for _ in range(rng.randint(1, 6))
        )
        return (mutated(rng, text, NOISE) if rng.random() < 0.5 else text).encode()

    return grammar_of({"row": row}), make_input


def choice_format(rng):
    """Alternatives that could take each other's lines, in a state that may change."""
    starts = ["a", "a,", "ab", "[ab]", "b,1", ".*2$", "(?!a)", "", "a.*\n.*b"]
    names = rng.sample("ABCD", 3)
    fields = "parts = [${text} { name = k }, ${text} { name = v }]"
    elements = [
        f"${{record}} {{ name = {name}, regular-expression = {json.dumps(rng.choice(starts))}\n{fields}\n"
        f"mapping.message = {name}\n{rng.choice(ALTERNATIVES)} }}"
        for name in names
    ]
    references = ", ".join(f"{{ name = {name}, referenced-element = {name} }}" for name in names)
    repeated = "${many} { name = R, referenced-element = Any, min-occurs = 2 }"
    elements += [
        f"{{ name = Any, type = Choice, references = [{references}] }}",
        f"{{ name = File, type = Sequence, references = [{repeated}] }}",
    ]

    def make_input():
        tags = (tag for tag in rng.choices(["a", "ab", "b"], k=3) for _ in range(rng.randint(1, 9)))
        text = "".join(f"{tag},{rng.choice('1112')}\n" for tag in tags)
        return (mutated(rng, text, NOISE) if rng.random() < 0.3 else text).encode()

    return grammar_of({"elements": "\n".join(elements)}), make_input


@pytest.mark.parametrize(
    ("random_format", "sort"),
    [
        (separated_format, runs.SeparatedRun),
        (open_format, runs.OpenRun),
        (fixed_format, runs.FixedRun),
        (choice_format, runs.OpenRun),
    ],
)
def test_runs_agree_with_single_records(random_format, sort, monkeypatch):
    runs_read = Counter()
    columns = Scanner.columns

    def counting(scanner, run):
        result = columns(scanner, run)
        runs_read[type(run)] += bool(result)
        return result

    monkeypatch.setattr(Scanner, "columns", counting)
    monkeypatch.setattr(runs, "_TRIAL_LENGTH", 8)
    monkeypatch.setattr(runs, "SHORTEST_RUN", 2)
    rng = random.Random(1)
    for _ in range(40):
        grammar, make_input = random_format(rng)
        limit = rng.choice([24, 1000])
        fast, general = (reader_for(grammar, runs=on, max_record=limit) for on in (True, False))
        for _ in range(30):
            data = make_input()
            results = [outcome(reader, data) for reader in (fast, general)]
            assert_clean(results[0])
            # An error's excerpt reaches back only as far as the text in memory, which may differ.
            fast_result, general_result = (result.split("\n  ")[0] for result in results)
            assert fast_result == general_result, (grammar, data)
    assert runs_read[sort] > 50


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
