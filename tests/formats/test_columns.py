"""Reading a column at once must give what reading its cells one by one gives."""

import json
import random

import pytest

from dcnios.formats.date_patterns import date_tokens, translate_date_pattern
from dcnios.sidecar.records.dates import Date
from dcnios.sidecar.records.errors import BadValue
from dcnios.sidecar.records.json_lines import JsonLines, date_column, number_column, string_column
from dcnios.sidecar.records.numbers import Decimal, Double, Integer
from dcnios.sidecar.writing import numbers as writing
from dcnios.sidecar.writing.errors import Numeral

INTEGERS = ["", "0", "7", "-12", "000", "0010", "-007", "2147483647", "0002147483648", "-2147483649"]
DECIMALS = ["", "0", "-0", "0.50", "-0.00", "00.5", "-012.25", "1000", "3.141", "9" * 100, "9" * 400]
DAMAGE = [*"0123456789.,-+: \t\neTZé٣", ""]
STAMPS = {
    "uuuuMMddHHmmss": ["20200229235959", "20210131000000"],
    "d-MMM-uuuu HH:mm:ss": ["1-Aug-2020 09:05:00", "28-FEB-2021 23:00:59"],
    "uuuu-MM-dd'T'HH:mm:ss.SSSXXX": [f"2020-02-29T10:20:30.400{zone}" for zone in ("Z", "+01:00", "-00:00")],
    "uuuuMMdd HHmmss.S x": ["20200229 102030.0 +01", "20200229 102030.5 -0130"],
    "uuuu-MM-dd'T'HH:mm:ss'Z'": ["2020-02-29T10:20:30Z"],
}


def result(read):
    try:
        return list(read())
    except BadValue:
        return None


def assert_agreement(value, samples):
    rng = random.Random(1)
    read = 0
    for _ in range(1500):
        texts = rng.choices(samples, k=rng.randint(1, 3))
        for _ in range(rng.randrange(3)):
            text = texts.pop(0)
            at = rng.randint(0, len(text))
            texts.append(text[:at] + rng.choice(DAMAGE) + text[at + (rng.random() < 0.7) :])
        expected = result(lambda texts=texts: map(value.read, texts))
        assert result(lambda texts=texts: value.read_column(texts)) == expected, texts
        read += expected is not None
    assert 100 < read < 1400


@pytest.mark.parametrize(
    ("value", "samples"),
    [
        (Integer(10, 32), INTEGERS),
        (Integer(10, None), INTEGERS),
        (Integer(16, 64), INTEGERS),
        (Decimal(".", ","), DECIMALS),
        (Decimal(",", "."), [text.replace(".", ",") for text in DECIMALS]),
        (Double(".", ""), DECIMALS),
    ],
)
def test_numbers(value, samples):
    assert_agreement(value, samples)


@pytest.mark.parametrize(
    "value",
    [
        writing.Integer(10, 32),
        writing.Integer(10, None),
        *(
            writing.Decimal(point, "", fewest, most, False)
            for point in ".,"
            for fewest, most in [(0, None), (0, 0), (0, 2), (1, None), (2, 2), (1, 3)]
        ),
    ],
)
def test_numbers_that_are_written_digit_for_digit(value):
    """Whether they come straight from a reader, which says what it has checked, or from anywhere else."""
    rng, taken = random.Random(1), 0
    for _ in range(1000):
        texts = rng.choices([*INTEGERS, *DECIMALS, "1.5", "1\n2", "1.50\n2.50", "1e2"], k=rng.randint(1, 2))
        cells = result(lambda texts=texts: Decimal(".", "").read_column(texts))
        cells = Decimal(".", "").read_column(texts) if cells and all(cells) and rng.random() < 0.5 else texts
        if written := value.verbatim(cells, 0):
            assert written == [value.text(Numeral(cell)) for cell in cells]
            taken += 1
    assert taken > 20


@pytest.mark.parametrize("pattern", STAMPS)
def test_timestamps(pattern):
    value = Date(
        [translate_date_pattern(pattern), translate_date_pattern("uuuu-MM-dd")],
        date_tokens(pattern),
        pattern,
        True,
    )
    assert_agreement(value, [*STAMPS[pattern] * 3, "2020-01-01", ""])
    # Valid ones in one zone are never converted singly.
    value._cache = {}
    assert all(value.read_column([STAMPS[pattern][0]] * 2))


def test_json_lines_from_columns():
    rng = random.Random(1)
    sorts = [
        (string_column, [None, "", "a", "é", '"', "\\", "\x1f"], str),
        (number_column, [None, "1", "-2"], int),
        (date_column, [None, "2020-01-01"], str),
    ]
    for _ in range(500):
        chosen, count, written = rng.choices(sorts, k=2), rng.randint(1, 3), []
        columns = [rng.choices(samples, k=count) for _, samples, _ in chosen]
        out = JsonLines(written.append)
        out.add_columns(
            ("[", ",", "]\n"), *(sort[0](cells) for sort, cells in zip(chosen, columns, strict=True))
        )
        out.flush()
        assert [json.loads(line) for line in b"".join(written).splitlines()] == [
            [cell and sort[2](cell) for sort, cell in zip(chosen, row, strict=True)]
            for row in zip(*columns, strict=True)
        ]
