"""Helpers shared by the grammar tests."""

import io
from pathlib import Path

import yaml

from dcnios.formats.generate.reader import reader_source
from dcnios.formats.load import compile_reader, parse_format
from dcnios.sidecar.steps.batches import bytes_of, size_of
from dcnios.sidecar.verdicts import Park

CASES = Path(__file__).parent / "cases"
REPOSITORY = Path(__file__).parents[2]
BANK_GRAMMAR = REPOSITORY / "examples/bank/bank-in.conf"
STATEMENT = REPOSITORY / "examples/bank/statement.txt"


def load_cases(name):
    """Every scalar stays the string that was typed."""
    return yaml.load((CASES / name).read_text(encoding="utf-8"), yaml.BaseLoader)


def grammar_of(case):
    """A case gives a whole `grammar`, its `elements`, or the keys of one repeated `row`."""
    if "grammar" in case:
        return case["grammar"]
    elements = case.get("elements") or (
        "{ name = File, type = Sequence, references = [\n"
        "  { name = Rows, referenced-element = Row, min-occurs = 0, max-occurs = unlimited } ] }\n"
        f'${{record}} {{ name = Row, regular-expression = "", mapping.message = Row\n{case["row"]} }}'
    )
    return (
        f"format {{ name = T, target-namespace = T, start-element = File, elements = [\n{elements}\n] }}\n"
        + (CASES / "shorthands.conf").read_text(encoding="utf-8")
    )


def reader_in_batches(grammar):
    """The reader that a further record step gets, made to look like the one that writes JSON."""
    namespace = {}
    exec(parse_format(grammar, "test.conf").batch_reader_source(), namespace)

    def read_records(read, write):
        batches = list(namespace["read_batches"](read))
        write(b"".join(map(bytes_of, batches)))
        return sum(map(size_of, batches))

    return read_records


def reader_for(grammar, **options):
    return compile_reader(reader_source(parse_format(grammar, "test.conf").grammar, **options))


def outcome(reader, data, read_size=None):
    """The records as text, or "error: " and the reason."""
    source, written = io.BytesIO(data), []
    try:
        count = reader(
            lambda size: source.read(min(size, read_size()) if read_size else size), written.append
        )
    except Park as error:
        return f"error: {error}"
    records = b"".join(written).decode()
    assert count == records.count("\n")
    return records
