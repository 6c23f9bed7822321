"""Dates that are respelt a column at once must come out as they do one by one."""

import random
from datetime import datetime, timedelta

import pytest

from dcnios.formats.date_patterns import date_tokens, translate_date_pattern
from dcnios.sidecar.records.date_lanes import IsoDates
from dcnios.sidecar.records.dates import Date
from dcnios.sidecar.writing import dates as writing
from tests.formats.test_columns import result
from tests.formats.test_properties import mutated

PATTERNS = [
    "dd-MMM-uuuu",
    "uuuuMMdd",
    "ddMMyy",
    "LLL dd, yy HH",
    "uuuu-MM-dd'T'HH:mm:ss'Z'",
    "uuuuMMdd[ HHmm[ss]]",
    "HH:mm:ss.SSS dd/MM/uuuu'0'",
]
DAMAGE = [*"001122334569-:/ \nTZaé٣\x00", ""]


def reader_of(pattern, with_time):
    return Date([translate_date_pattern(pattern)], date_tokens(pattern), pattern, with_time)


def moments(rng):
    first = datetime(rng.choice([999, 1900, 2000, 2023, 2024, 2024, 9998]), rng.choice([2, 2, 4, 12]), 25)
    unit = rng.choice([timedelta(1), timedelta(1), timedelta(hours=13), timedelta(0, 76543, 21000)])
    return [first + unit * rng.randrange(9) for _ in range(8)]


def damaged(rng, texts):
    if rng.random() < 0.6:
        text = texts.pop(rng.randrange(len(texts)))
        at = rng.randrange(len(text))
        changes = [text[:at] + rng.choice(DAMAGE) + text[at + 1 :], mutated(rng, text, DAMAGE), text.upper()]
        texts.insert(rng.randrange(len(texts)), rng.choices(changes, [6, 1, 1])[0])
    return texts


@pytest.mark.parametrize("with_time", [False, True])
@pytest.mark.parametrize("pattern", PATTERNS)
def test_reading(pattern, with_time):
    rng, by_lanes = random.Random(1), 0
    reader, writer = reader_of(pattern, with_time), writing.Date(date_tokens(pattern))
    for _ in range(400):
        texts = damaged(rng, [writer.text(moment.isoformat()) for moment in moments(rng)])
        expected = result(lambda texts=texts: map(reader.read, texts))
        assert result(lambda texts=texts: reader.read_column(texts)) == expected, texts
        if expected and isinstance(dates := reader.read_column(texts), IsoDates):
            by_lanes += 1
            other = writing.Date(date_tokens(rng.choice(PATTERNS)))
            assert other.verbatim(dates, 0) == other.verbatim(list(dates), 0)
    assert by_lanes > 100


@pytest.mark.parametrize("pattern", PATTERNS)
def test_what_is_written_by_lanes_reads_back(pattern):
    rng, by_lanes = random.Random(1), 0
    reader, writer = reader_of(pattern, True), writing.Date(date_tokens(pattern))
    for _ in range(600):
        length, zone = rng.choice([(10, ""), (19, "Z"), (21, "Z"), (26, "Z"), (19, "+01:00")])
        cells = damaged(rng, [each.isoformat("T", "microseconds")[:length] + zone for each in moments(rng)])
        if texts := writer.verbatim(cells, 0):
            by_lanes += 1
            assert texts == list(map(writer.text, cells))
            assert all(map(writer.same, cells, map(reader.read, texts))), cells
    assert by_lanes > 30


@pytest.mark.parametrize("year", [1900, 2000, 2023, 2024])
def test_only_days_that_exist_are_read(year):
    reader, read = reader_of("uuuuMMdd", False), []
    for month in range(14):
        for day in range(33):
            column = ["20200101"] * 7 + [f"{year}{month:02}{day:02}"]
            read += (result(lambda column=column: reader.read_column(column)) or [])[7:]
    days = (datetime(year, 1, 1) + timedelta(count) for count in range(366))
    assert read == [f"{day:%Y-%m-%d}" for day in days if day.year == year]
