"""Runs, whose output is mostly not read back, must end exactly as records that are written singly."""

import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from dcnios.formats.load import load_format, parse_format
from dcnios.sidecar.records.columns import Column, Columns, lines_of
from dcnios.sidecar.verdicts import Park
from dcnios.sidecar.writing.proof import Proof
from tests.formats.support import BANK_GRAMMAR, REPOSITORY, grammar_of
from tests.formats.writing.support import module_for, writer_for, written

TEXTS = [
    "a",
    "b c",
    "é€",
    'q"',
    "x\\y",
    "",
    " a",
    "a ",
    "a,b",
    "a\nb",
    "a\r",
    "\t",
    "NA",
    "0a0",
    "#a",
    "x" * 9,
]
INTEGERS = ["7", "-12", "100", "0", "-0", "99", "2.0", "1.5", "2147483647", "2147483648", "123456789"]
DECIMALS = ["1.50", "-0.05", "20.00", "0.00", "-0.00", "7", "0", "1.5", "1.005", "99.00", "1234567.89"]
DATES = ["2020-02-29", "2031-12-01", "2001-01-01", "1999-01-01", "2021-02-29", "2020-01-01T00:00:00Z", ""]
MOMENTS = ["2020-02-29T10:00:00Z", "2031-12-01T00:00:00Z", "2020-01-01", "2020-01-01T10:00:00.5+01:00"]
# The first three values of each suit most parts.
VALUES = {
    "type = Text.String": ("string", TEXTS),
    "type = Text.Integer": ("number", INTEGERS),
    "type = Text.Long, base = 16": ("number", INTEGERS),
    "type = Text.Decimal": ("number", DECIMALS),
    "type = Text.Double": ("number", DECIMALS),
    "type = Text.Decimal, fixed-precision = 2": ("number", DECIMALS),
    "type = Text.Decimal, max-fractional-digits = 2": ("number", DECIMALS),
    "type = Text.Decimal, min-fractional-digits = 1": ("number", DECIMALS),
    'type = Text.Decimal, decimal-separator = ":", grouping-separator = "."': ("number", DECIMALS),
    'type = Text.Date, format = "ddMMuu"': ("date", DATES),
    'type = Text.DateTime, format = "uuDDDHH"': ("date", MOMENTS),
    'type = Text.DateTime, format = "uuMMddHH"': ("date", MOMENTS),
    'type = Text.Date, format = "uuMMddHH"': ("date", [MOMENTS[1], *MOMENTS]),
    'type = Text.Date, format = "-dd.MMuu"': ("date", DATES),
}
EXTENTS = ["type = Fixed, length = 8", *['type = RegExpr, regular-expression = "[^,]*"'] * 2]
NARROW = 'type = RegExpr, regular-expression = "[^,9]{0,8}"'
OPTIONS = [
    *[""] * 6,
    "justification = right",
    'strip-chars = " "',
    'strip-chars = "-0"',
    'pad-char = "0", justification = right',
    'pad-char = "*", strip-chars = "*"',
    'null-regular-expression = "NA|99.*", null-output-value = NA',
]
DELIMITERS = [
    *[""] * 4,
    'terminator = "\\r\\n"',
    'separator-regular-expression = " "',
    'separator-regular-expression = "[.]"',
]
REPEATS = [
    "type = Sequence, references = [${many} { name = R, referenced-element = Row }]",
    "type = Sequence, references = [${many} { name = R, referenced-element = Row, min-occurs = 9 }]",
    "type = Sequence, references = [${many} { name = R, referenced-element = Any }]",
]
CHOICE = """
{ name = Any, type = Choice, references = [
  { name = N, referenced-element = Note }, { name = R, referenced-element = Row }] }
${record} { name = Note, regular-expression = "#|-", parts = [${text} { name = v }] }
"""


def random_grammar(rng):
    """The grammar, and the sort and values of each part."""
    is_fixed, repeat = rng.random() < 0.4, rng.choice(REPEATS)
    values = rng.choices(list(VALUES), k=rng.randint(1, 3))
    extents = EXTENTS[:1] if is_fixed else [*EXTENTS, NARROW]
    parts = [
        f"{{ name = p{number}, {rng.choice(extents)}, value {{ {value} }}\n{rng.choice(OPTIONS)} }}"
        for number, value in enumerate(values)
    ]
    row = (
        f'{{ name = Row, regular-expression = "{rng.choice(["", ".", "[^b9]", ".[^-]", ".?.?[^ 0]"])}", '
        f"mapping {{ message = Row, element = OUT }}, type = {'MultiPart' if is_fixed else 'Separated'}\n"
        f"{'' if is_fixed else rng.choice(DELIMITERS)}\n"
        f"parts = [{', '.join(parts + ['${eol}'] * is_fixed)}] }}"
    )
    elements = f"{{ name = File, {repeat} }}\n{row}{CHOICE if 'Any' in repeat else ''}"
    return parse_format(grammar_of({"elements": elements}), "test.conf").grammar, [VALUES[v] for v in values]


def random_columns(rng, parts):
    size = rng.choice([1, 5, 9])
    fields = [(("IN", "p0"), Column("string", rng.choices(TEXTS, k=size)))] * rng.randint(0, 1)
    for number, (sort, values) in enumerate(parts):
        cells = rng.choices(values[: rng.choice([1, 2, 3])], k=size)
        while rng.random() < 0.3:
            cells[rng.randrange(size)] = rng.choice([*values, None])
        if rng.random() < 0.02:
            sort, cells = rng.choice([("boolean", ["true"] * size), ("boolean", [None] * size)])
        if rng.random() < 0.99:
            fields.append((("OUT", f"p{number}"), Column(sort, rng.choice([list, tuple])(cells))))
    rng.shuffle(fields)
    return Columns("Row", dict(fields), size)


def from_batches(module, batches, each=False):
    pieces = []
    try:
        module["write_batches"](iter(batches), pieces.append, each)
    except Park as error:
        return str(error)
    return b"".join(pieces)


@pytest.mark.parametrize("seed", range(80))
def test_columns_and_runs_of_lines_end_as_single_records_do(seed):
    rng = random.Random(seed)
    grammar, parts = random_grammar(rng)
    fast, general = module_for(grammar), writer_for(grammar, runs=False)
    for _ in range(20):
        batches = [random_columns(rng, parts) for _ in range(rng.randint(1, 3))]
        lines = "".join(map(lines_of, batches))
        expected = written(general, lines.encode())
        assert written(fast["write_records"], lines.encode()) == expected, lines
        assert from_batches(fast, [rng.choice([each, each, lines_of(each)]) for each in batches]) == expected


def payments(size):
    values = {"KIND": "P", "DUE": "2024-06-03", "ACCOUNT": "A1"}
    fields = {("PAY", name): Column("string", [value] * size) for name, value in values.items()}
    numbers = list(map(str, range(size)))
    fields["PAY", "NUMBER"] = fields["IN", "NUMBER"] = Column("number", numbers)
    fields["PAY", "AMOUNT"] = Column("number", [f"{number}.50" for number in numbers])
    fields["PAY", "PAYEE"] = Column("string", [f"Café {number}" for number in numbers])
    return Columns("Payment", fields, size)


@pytest.mark.parametrize("spelling", ["columns", "lines", "spaced lines"])
def test_only_the_first_record_of_a_plain_run_is_read_back(spelling, monkeypatch):
    batch = payments(200)
    if spelling != "columns":
        batch = lines_of(batch)
    if spelling == "spaced lines":
        lines = (json.dumps(json.loads(line), ensure_ascii=False) for line in batch.splitlines())
        batch = "".join(line.replace(".5,", ".50,") + "\r\n" for line in lines)
    module = module_for(load_format(REPOSITORY / "benchmarks/payments.conf").grammar)
    read_back, confirm = [], Proof.confirm
    monkeypatch.setattr(Proof, "confirm", lambda self, read: (read_back.append(read), confirm(self, read)))
    with ThreadPoolExecutor(1) as thread:
        data = thread.submit(from_batches, module, [batch]).result()
    assert data.decode().splitlines()[199] == f"P00000019920240603{'A1':14}{'Café 199':24}000000019950"
    assert b"".join(read_back).count(b"\n") == 1
    assert from_batches(module, [batch], each=True) == data


def test_the_first_bad_record_is_named_though_reading_back_lags():
    detail = (
        '{"Detail":{"BT_IN":{"RECORD_TYPE":"D","DATE":"2020-08-20","DESCRIPTION":"%s",'
        '"DEPOSITS":1,"WITHDRAWALS":2,"BALANCE":3}}}\n'
    )
    header = '{"Header":{"BT_IN":{"RECORD_TYPE":"H","FILENAME":"x"}}}\n'
    batches = [header, detail % "a" * 50, detail % " a", detail % "a" * 50, "no record\n"]
    reason = from_batches(module_for(load_format(BANK_GRAMMAR).grammar), batches)
    assert reason == 'record 52, field Detail.DESCRIPTION: " a" would read back as "a"'
