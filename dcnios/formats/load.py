"""From a file to a format that can be compiled and run."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dcnios.errors import InvalidFile, Problem
from dcnios.formats import grammar_types
from dcnios.formats.checks import find_errors, find_warnings
from dcnios.formats.dictionary import Declaration, Member
from dcnios.formats.elements import read_grammar
from dcnios.formats.files import read_text
from dcnios.formats.format import Format, Use
from dcnios.formats.generate.reader import reader_code
from dcnios.formats.grammar import Grammar
from dcnios.formats.structure import Structure
from dcnios.formats.syntax import parse_document
from dcnios.sidecar.codecs.base import Codec
from dcnios.sidecar.codecs.grammar import GrammarCodec

Reader = Callable[[Callable[[int], bytes], Callable[[bytes], object]], int]
Writer = Callable[[Callable[[int], bytes], Callable[[bytes], object], bool], int]


@dataclass(frozen=True)
class GrammarFormat(Format):
    grammar: Grammar
    warnings: tuple[Problem, ...] = ()
    _fingerprint: str = ""

    def codec(self, use: Use) -> Codec:
        if use != "write":
            return GrammarCodec(reader_code(self.grammar, as_json=use == "read_json"))
        from dcnios.formats.write.adapter import writer_code

        return GrammarCodec(writer_code(self.grammar))

    def fingerprint(self) -> str:
        return self._fingerprint

    def reader_source(self) -> str:
        return reader_code(self.grammar, as_json=True).source + "\nread_records = read_json"

    def writer_source(self) -> str:
        from dcnios.formats.write.writer import writer_source

        return writer_source(self.grammar)

    def declarations(self) -> list[Declaration]:
        return grammar_types.declarations(Structure(self.grammar))

    def named_types(self) -> list[Member]:
        return grammar_types.named_types(Structure(self.grammar))


def load_format(path: Path, shown_as: str | None = None) -> Format:
    """Raises InvalidFile with every problem. `shown_as` is the file's name in messages."""
    file = shown_as or str(path)
    text = read_text(path, file)
    if path.suffix.lower() in (".yaml", ".yml"):
        from dcnios.formats.others.yaml_file import yaml_format

        return yaml_format(text, file, path.parent)
    if path.suffix.lower() in (".asn", ".asn1"):
        from dcnios.formats.others.asn1.format import asn1_format

        return asn1_format({file: text})
    return parse_format(text, file)


def parse_format(text: str, file: str) -> GrammarFormat:
    problems: list[Problem] = []
    document = parse_document(text, file)
    grammar = read_grammar(document, problems)
    if grammar:
        problems += find_errors(grammar)
    if not grammar:
        raise InvalidFile(problems)
    warnings = sorted(set(find_warnings(Structure(grammar))))
    if problems:
        raise InvalidFile([*problems, *(warnings if grammar.start.element in grammar.elements else ())])
    return GrammarFormat(grammar, tuple(warnings), document.fingerprint())


def compile_reader(source: str) -> Reader:
    """Runs generated source in this process, as the sidecar does in its own."""
    namespace: dict[str, Any] = {}
    exec(compile(source, "<generated reader>", "exec"), namespace)
    reader: Reader = namespace["read_records"]
    return reader


def compile_writer(source: str) -> Writer:
    namespace: dict[str, Any] = {}
    exec(compile(source, "<generated writer>", "exec"), namespace)
    writer: Writer = namespace["write_records"]
    return writer
