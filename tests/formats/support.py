"""Helpers shared by the grammar tests."""

import io
from pathlib import Path
from unittest import mock

import yaml

from dcnios.compiler.grammar.reader import reader_code
from dcnios.compiler.load import parse_format
from dcnios.sidecar.codecs.base import write_records
from dcnios.sidecar.codecs.grammar.scanner import Scanner
from dcnios.sidecar.host.messages import Park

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


def reader_in_batches(grammar, **options):
    """Return the reader that a further record step gets, made to look like the one that writes JSON."""
    code = reader_code(parse_format(grammar, "test.conf").grammar, False, **options)
    return lambda read, write: write_records(code.load().read(read), write)


def reader_for(grammar, **options):
    return reader_code(parse_format(grammar, "test.conf").grammar, True, **options).load().read_json


def field_by_field(reader):
    """Return the same reader with its horizon held back, so that no record's pattern is trusted."""

    def held_back(scanner):
        settle(scanner)
        scanner.horizon = 0
        return False

    settle = Scanner.settle
    return mock.patch.object(Scanner, "settle", held_back)(lambda read, write: reader(read, write))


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
