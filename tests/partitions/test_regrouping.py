"""Merge and Split never mix, cut or replace what belongs apart."""

from contextlib import closing
from pathlib import Path

import pytest

from dcnios.errors import InvalidFile
from dcnios.testing.run import Run
from dcnios.workflow.messages import fresh_attributes
from tests.partitions.test_partitions import CUSTOMER, PARSE, WRITE, workflow
from tests.support.project import ROOT
from tests.workflow.support import load

MERGE, SPLIT = "{action: Merge}", "{action: Split}"
NAME = "${attr:filename}"


def run(loaded, *inputs):
    """Return the contents that reach "out", and the reasons of any failures."""
    with closing(Run(loaded, {}, {})) as offline:
        for number, each in enumerate(inputs):
            content, attributes = each if isinstance(each, tuple) else (each, {})
            offline.enter(
                "inbox", {**fresh_attributes(None), "filename": str(number), **attributes}, [content]
            )
        offline.finish()
        contents = [b"".join(content) for _, content in offline.delivered["out"]]
        return contents, [failure.reason for failure in offline.failures]


def between(alterations, destination, formats=""):
    return load(f"""
formats: {{{formats}}}
nifi:
  endpoint: local
  Source: {{File: [{{name: inbox, input: in, alterations: [{alterations}]}}]}}
  Destination: {{{destination}}}
  connection: [{{from: inbox, to: out}}]
""")


TENANTS = [(b"1", {"tenant": "a"}), (b"2", {"tenant": "b"}), (b"3", {"tenant": "a"}), b"4"]


@pytest.mark.parametrize(
    ("destination", "filename"),
    [("", "${attr:tenant:-public}/" + NAME), ("{action: Filter, where: attr.tenant != 'c'}", NAME)],
)
def test_an_attribute_that_is_read_later_keeps_messages_apart(destination, filename):
    assert run(workflow(MERGE, destination, filename), *TENANTS) == ([b"1\n3", b"2", b"4"], [])


def test_an_attribute_that_a_map_reads_keeps_messages_apart():
    step = "{action: Map, scenarios: [{message: Line, steps: ['target.JSON.t := attr.tenant']}]}"
    loaded = workflow(MERGE, f"{{action: Parse, format: lines}}, {step}", NAME)
    assert len(run(loaded, *TENANTS[:3])[0]) == 2


def with_script(statement):
    Path("s.py").write_text(f"def process(record, given):\n    {statement}\n    return record\n")
    return workflow(MERGE, "{action: Parse, format: lines}, {action: Script, file: s.py}", NAME)


@pytest.mark.parametrize(
    ("statement", "messages"),
    [
        ("given.attributes['tenant']", 2),
        ("'tenant' in given.attributes", 2),
        ("known = given.attributes; known.get('tenant', 'public')", 2),
        ("given.attributes.get('other')", 1),
        ("if not record: len(record.attributes)", 1),
    ],
)
def test_an_attribute_that_a_script_reads_keeps_messages_apart(statement, messages):
    contents, failures = run(with_script(statement), *TENANTS[:3])
    assert (len(contents), failures) == (messages, [])


@pytest.mark.parametrize(
    "statement",
    [
        "dict(given.attributes)",
        "given.attributes.get('ten' + 'ant')",
        "known = given.attributes; print(known)",
    ],
)
def test_a_script_after_merge_must_name_the_attributes_that_it_reads(statement):
    with pytest.raises(InvalidFile, match=r"cannot tell which attributes s\.py reads"):
        with_script(statement)


@pytest.mark.parametrize(
    "destination",
    [
        "Destination: {Processor: [{name: out, type: PutFile, properties: %s}]}",
        "generic: [{name: out, file: flow.yaml}]",
    ],
)
def test_an_attribute_that_a_processor_reads_keeps_messages_apart(destination):
    properties = """{Directory: "/${tenant:trim()}/${'a b'}/${filename}${fileSize}${now():toNumber()}"}"""
    Path("flow.yaml").write_text(
        f"inputs: [in]\nprocessors: {{put: {{type: PutFile, properties: {properties}}}}}\n"
        "connections: [{from: in, to: put}]"
    )
    loaded = load(f"""
nifi:
  endpoint: local
  Source: {{HTTP: [{{name: inbox, port: 1, alterations: [{MERGE}]}}]}}
  {destination.replace("%s", properties)}
  connection: [{{from: inbox, to: out}}]
""")
    assert loaded.elements[0].steps[1].settings.attributes == ["a b", "tenant"]


def test_attributes_that_merge_gives_anew_do_not_stop_it():
    assert run(workflow(MERGE, "", NAME + "${attr:uuid}"), *TENANTS) == ([b"1\n2\n3\n4"], [])


def test_the_default_key_of_s3_keeps_folders_apart():
    store = "S3: [{name: out, AWS_S3_BUCKET: bucket, AWS_DEFAULT_REGION: us-east-1}]"
    inputs = [(b"1", {"dcnios.folder": "ann/"}), (b"2", {"dcnios.folder": "bob/"})]
    assert run(between(MERGE, store), *inputs) == ([b"1", b"2"], [])


@pytest.mark.parametrize(
    ("inputs", "written"),
    [
        (
            [b"id,price\n1,9\n", b"price,id\n8,2\n", b"id,price\n3,7"],
            [b"id,price\n1,9\n3,7\n", b"price,id\n8,2\n"],
        ),
        ([b"id\n1\n", b"id\n2\n"], [b"id\n1\n2\n"]),
        ([b"\na,b\n1,2\n", b"\nb,a\n3,4\n"], [b"a,b\n1,2\n", b"b,a\n3,4\n"]),
        ([b"a,b\r1,2\r", b"b,a\r3,4\r"], [b"a,b\n1,2\n", b"b,a\n3,4\n"]),
    ],
)
def test_raw_files_with_other_headers_are_joined_apart(inputs, written):
    assert run(workflow(f"{MERGE}, {PARSE}, {WRITE}", "", NAME), *inputs) == (written, [])


@pytest.mark.parametrize("steps", [f"{PARSE}, {MERGE}", f"{PARSE}, {SPLIT}, {MERGE}"])
def test_a_record_without_a_value_does_not_fail_another_input(steps):
    inputs = [b"customer,n\na,1\nb,2\n", b"customer,n\n,3\n", b"customer,n\na,4\n"]
    contents, failures = run(workflow(steps, WRITE), *inputs)
    assert contents == [b"customer,n\na,1\na,4\n", b"customer,n\nb,2\n", inputs[1]]
    assert not failures


@pytest.mark.parametrize(
    ("write", "filename"), [("", CUSTOMER), (WRITE, CUSTOMER), ("{action: Write, format: json}", "${msg:n}")]
)
def test_an_input_without_records_gives_no_message(write, filename):
    assert run(workflow(PARSE, write, filename), b"customer,n\n") == ([], [])


@pytest.mark.parametrize(
    ("source", "destination", "advice"),
    [
        (f"{PARSE}, {WRITE}, {SPLIT}", "", "Put Split before that Write"),
        (f"{PARSE}, {WRITE}, {MERGE}", SPLIT, "Put Split before that Write"),
        (
            "{action: Parse, format: bank}, {action: Write, format: bank}",
            SPLIT,
            "Put Split before that Write",
        ),
        (SPLIT, PARSE, "Put Split after that Parse"),
    ],
)
def test_a_split_that_would_cut_documents_is_refused(source, destination, advice):
    with pytest.raises(InvalidFile, match=advice):
        workflow(source, destination, NAME)


@pytest.mark.parametrize(
    "steps",
    [
        f"{PARSE}, {SPLIT}, {WRITE}",
        f"{PARSE}, {{action: Write, format: json}}, {SPLIT}",
        f"{PARSE}, {WRITE}, {PARSE}, {SPLIT}",
    ],
)
def test_a_split_of_whole_records_keeps_a_quoted_newline(steps):
    contents, failures = run(workflow(steps, "", NAME), b'a,b\n"x\ny",1\nz,2\n')
    assert (len(contents), failures) == (2, [])


def test_lines_may_be_split_if_each_holds_an_encoded_document():
    loaded = workflow(f"{SPLIT}, {{action: Decode, encoding: base64}}, {PARSE}, {WRITE}", "", NAME)
    assert run(loaded, b"YQoxCg==\nYgoyCg==\n") == ([b"a\n1\n", b"b\n2\n"], [])


OVERWRITING = "name: out, on_collision: overwrite"
SFTP = "host: 127.0.0.1, user: u, password: '${env:HOME}', host_key: SHA256:" + "A" * 43


@pytest.mark.parametrize(
    ("steps", "destination"),
    [
        (SPLIT, f"File: [{{{OVERWRITING}, output: out}}]"),
        (SPLIT, f"SFTP: [{{{OVERWRITING}, output: out, {SFTP}}}]"),
        (SPLIT, f"S3: [{{{OVERWRITING}, AWS_S3_BUCKET: bucket, AWS_DEFAULT_REGION: us-east-1}}]"),
        (f"{SPLIT}, {MERGE}", f"File: [{{{OVERWRITING}, output: out, filename: '{NAME}.txt'}}]"),
        (f"{PARSE}, {{action: Write, format: csv, each: true}}", f"File: [{{{OVERWRITING}, output: out}}]"),
        (
            f"{PARSE}, {{action: Split, size: 9}}",
            f"File: [{{{OVERWRITING}, output: o, filename: '{CUSTOMER}'}}]",
        ),
    ],
)
def test_parts_that_would_replace_each_other_are_refused(steps, destination):
    with pytest.raises(InvalidFile, match="would get one name and replace each other"):
        between(steps, destination)


@pytest.mark.parametrize("name", [CUSTOMER, "${attr:uuid}"])
def test_parts_with_names_of_their_own_may_overwrite(name):
    loaded = between(f"{PARSE}, {SPLIT}", f"File: [{{{OVERWRITING}, output: out, filename: '{name}'}}]")
    assert len(run(loaded, b"customer\na\nb\n")[0]) == 2


def test_binary_files_are_joined_with_nothing_between_them():
    folder = ROOT / "examples" / "telemetry"
    frames = (folder / "frames.bin").read_bytes()
    steps = f"{MERGE}, {{action: Parse, format: frames}}, {{action: Write, format: frames}}"
    loaded = between(steps, "File: [{name: out, output: out}]", f"frames: '{folder}/telemetry.conf'")
    assert run(loaded, frames, frames) == ([frames * 2], [])
