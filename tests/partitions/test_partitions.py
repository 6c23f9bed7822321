"""Each value of a ${msg:…} macro gets a message of its own. These run the sidecar as `test` does."""

import json
import textwrap

import pytest

from dcnios.errors import InvalidFile
from dcnios.flow.bundler import environment
from dcnios.flow.text import Lookup
from dcnios.sidecar.transforms import read_fields
from dcnios.sidecar.transforms.partitions import Partitions
from tests.partitions.support import outcome
from tests.sidecar.support import message, run_batch
from tests.support.project import BANK, statement
from tests.workflow.support import load

PARSE, WRITE = "{action: Parse, format: csv}", "{action: Write, format: csv}"
CUSTOMER = "${msg:Row.CSV.customer}"
ROWS = b"customer,n\nb,1\na,2\nb,3\n"


def workflow(source="", destination="", filename=CUSTOMER, others="", connections=""):
    return load(
        textwrap.dedent(f"""
        formats: {{bank: "{BANK / "bank-in.conf"}"}}
        nifi:
          endpoint: local
          Source: {{File: [{{name: inbox, input: in, alterations: [{source}]}}]}}
          Destination:
            File: [{{name: out, output: out, filename: "{filename}", alterations: [{destination}]}}, {others}]
          connection: [{{from: inbox, to: out}}, {connections}]
        """)
    )


def contents(loaded, content):
    messages, failures = outcome(loaded, content)
    assert not failures
    return [content for _, content in messages]


def test_records_are_split_in_order():
    parts = contents(workflow(PARSE), ROWS)
    numbers = [[json.loads(line)["Row"]["CSV"]["n"] for line in part.splitlines()] for part in parts]
    assert numbers == [["1", "3"], ["2"]]


@pytest.mark.parametrize(("source", "destination"), [(PARSE, WRITE), (f"{PARSE}, {WRITE}", "")])
def test_records_are_split_before_they_are_written(source, destination):
    messages, _ = outcome(workflow(source, destination), ROWS)
    assert [content for _, content in messages] == [b"customer,n\nb,1\nb,3\n", b"customer,n\na,2\n"]
    first, second = (attributes for attributes, _ in messages)
    assert json.loads(second["dcnios.values"]) == {"Row.CSV.customer": "a"}
    assert (first["mime.type"], first["dcnios.header"]) == ("text/csv", "customer,n\n")
    assert first["dcnios.merge_key"] != second["dcnios.merge_key"]


def test_the_file_is_filed_before_its_documents_part():
    (source, _) = workflow(f"{PARSE}, {WRITE}").elements
    assert [step.kind.name for step in source.steps] == ["File", "Parse", "Archive", "Documents"]


def test_each_document_has_the_values_of_its_record():
    messages, _ = outcome(workflow(PARSE, "{action: Write, format: csv, each: true}"), ROWS)
    assert [json.loads(each["dcnios.values"])["Row.CSV.customer"] for each, _ in messages] == ["b", "a", "b"]


def test_json_documents_are_split_too():
    written = workflow(PARSE, "{action: Write, format: json}", "${msg:customer}")
    assert contents(written, ROWS)[1] == b'{"customer":"a","n":"2"}\n'
    raw = b'{\n "customer": 1.50\n}{"customer": 2}'
    assert contents(workflow(filename="${msg:customer}"), raw) == [
        b'{\n "customer": 1.50\n}\n',
        b'{"customer": 2}\n',
    ]


@pytest.mark.parametrize("content", [b"", b"\xff not JSON", b'{"customer": "a"} {"customer": "a"}'])
def test_what_has_one_value_or_none_stays_as_it_is(content):
    assert contents(workflow(filename="${msg:customer}"), content) == [content]


@pytest.mark.parametrize("default", ["", ":-unknown"])
def test_a_value_of_the_header_names_the_whole_input(default):
    loaded = workflow(
        "{action: Parse, format: bank}",
        "{action: Write, format: bank}",
        f"${{msg:Header.BT_IN.FILENAME{default}}}",
    )
    ((attributes, content),), _ = outcome(loaded, statement(3))
    assert content.count(b"\n") == 5
    assert list(json.loads(attributes["dcnios.values"]).values()) == ["statement"]


@pytest.mark.parametrize("destination", ["", WRITE])
@pytest.mark.parametrize("rows", [ROWS, b"customer,n\nb,1\nb,2\nb,3\n"])
def test_a_record_without_a_value_fails_the_whole_input(destination, rows):
    messages, (reason,) = outcome(workflow(PARSE, destination), rows + b",4\n")
    assert not messages
    assert f"record 4 has no value for {CUSTOMER}" in reason
    assert "${msg:Row.CSV.customer:-other}" in reason


def test_a_default_takes_the_records_without_a_value():
    loaded = workflow(PARSE, WRITE, "${msg:Row.CSV.customer:-other}")
    assert contents(loaded, b"customer,n\nb,1\n,2\n") == [b"customer,n\nb,1\n", b"customer,n\n,2\n"]


def test_one_part_that_cannot_be_written_fails_all():
    loaded = workflow("{action: Parse, format: json}", WRITE, "${msg:Object.JSON.c}")
    messages, (reason,) = outcome(loaded, b'{"c":"a"}{"c":"b"}{"c":"b","new":1}')
    assert not messages
    assert reason.startswith('Among the records where ${msg:Object.JSON.c} is "b": record 2, field new')


def test_a_write_cannot_serve_destinations_that_split_differently():
    with pytest.raises(InvalidFile, match=r"'out' needs a document for each value of .* and 'all' does not"):
        workflow(f"{PARSE}, {WRITE}", others="{name: all, output: all}", connections="{from: inbox, to: all}")


def test_a_destination_never_takes_the_first_of_differing_values():
    variables = environment(read_fields, {"fields": {"found": Lookup("msg", "a").for_sidecar()}}, {})
    (result,) = run_batch(variables, message(b'{"a":1}\n{"a":2}\n'))
    assert result.output == "park"
    assert "different values for ${msg:a}" in result.reason


def test_parts_keep_their_order_beyond_what_memory_holds():
    lines = [((str(number * 7 % 30_000), None), b"%0200d\n" % number) for number in range(60_000)]
    expected = {}
    with Partitions(lambda: None) as parts:
        for values, line in lines:
            parts.add(values, line)
            expected[values] = expected.get(values, b"") + line
        found = [(values, b"".join(iter(lambda: read(300), b""))) for values, read in parts]  # noqa: B023
    assert found == list(expected.items())
