"""`format parse` imports only what its format needs, so that it starts quickly."""

from tests.cli.test_imports import imports_of


def test_parsing_with_a_grammar_imports_no_other_format_no_writer_and_no_workflow():
    imported = imports_of("format", "parse", "examples/bank/bank-in.conf", "examples/bank/statement.txt")
    assert "hocon" in imported
    ours = ("compiler.asn1", "compiler.grammar.writer", "kinds", "workflow")
    assert not imported & {"yaml", "hashlib", "asn1tools", *(f"dcnios.{name}" for name in ours)}
