"""A batch that only repeats records is written at once, with the same result."""

from unittest import mock

import pytest

from dcnios.compiler.load import load_format
from dcnios.sidecar.codecs.grammar.document import OutputDocument
from tests.formats.support import BANK_GRAMMAR, REPOSITORY
from tests.formats.writing.support import writer_for, written
from tests.formats.writing.test_proof import DETAIL, HEADER, TRAILER

USUAL = DETAIL % b"a" * 2000


@pytest.fixture(scope="module")
def writer():
    return writer_for(load_format(BANK_GRAMMAR).grammar)


def test_few_records_of_a_long_run_are_written_singly(writer):
    with mock.patch.object(OutputDocument, "add", autospec=True, side_effect=OutputDocument.add) as add:
        data = written(writer, HEADER + USUAL * 3 + TRAILER, "values")
    assert data == b"H;x\n" + b"D;20-Aug-2020;a;1;2.50;-3\n" * 6000 + b"T;1\n"
    assert add.call_count < 1500


LAB = REPOSITORY / "examples/lab-results/lab-results.conf"
RESULT = b'{"TAG":"RESULT","SUBSTANCE":"lead","LEVEL":1.5,"UNIT":"mg"}'
SAMPLE = (
    b'{"Sample":{"LAB":{"Origin":{"TAG":"SAMPLE","ID":"a","TAKEN":"2024-04-14T11:12:00+02:00","SITE":"b"},'
    b'"Results":[%s]}}}\n'
)


@pytest.mark.parametrize(
    "results", [b"", RESULT.replace(b"RESULT", b"NOTE"), RESULT.replace(b"lead", b"a|b")]
)
def test_a_bad_member_inside_a_run_of_messages_is_named(results):
    writer, usual = writer_for(load_format(LAB).grammar), SAMPLE % RESULT * 1000
    records = usual + SAMPLE % results + usual
    reason = written(writer, records)
    assert reason.startswith("record 1001")
    assert reason == written(writer, records, "doubting")


@pytest.mark.parametrize(
    "odd",
    [
        DETAIL % b" a",
        DETAIL % b"a;b",
        DETAIL.replace(b'"DEPOSITS":1,', b"") % b"a",
        b'{"Detail":{"BT_IN":[]}}\n',
        b'{"Detail":{}}\n',
        HEADER,
    ],
)
def test_a_bad_record_inside_a_run_is_named(writer, odd):
    records = HEADER + USUAL + odd + USUAL + TRAILER
    reason = written(writer, records, "values")
    assert reason.startswith("record 2002")
    assert reason == written(writer, records, "doubting")


SEGMENTS = (
    b'{"QTY":{"EDI":{"TAG":"QTY","QUANTITY":"1"}}}\n{"BGM":{"EDI":{"TAG":"BGM","KIND":2,"ORDER":"a"}}}\n'
)


@pytest.fixture(scope="module")
def choosing():
    return writer_for(load_format(REPOSITORY / "benchmarks/jobs/interchange.conf").grammar)


@pytest.mark.parametrize("how", ["json", "values"])
def test_a_run_may_alternate_among_the_records_of_a_choice(choosing, how):
    with mock.patch.object(OutputDocument, "add", autospec=True, side_effect=OutputDocument.add) as add:
        data = written(choosing, SEGMENTS * 5000, how)
    assert data == b"QTY+1'BGM+2+a'" * 5000
    assert add.call_count < 2500


@pytest.mark.parametrize("how", ["json", "values"])
def test_an_alternative_that_reading_would_take_for_an_earlier_one_is_named(choosing, how):
    records = SEGMENTS * 2000 + SEGMENTS.replace(b'"TAG":"QTY"', b'"TAG":"NAD"') + SEGMENTS * 2000
    reason = written(choosing, records, how)
    assert reason.startswith("record 4001")
    assert reason == written(choosing, records, "doubting")
