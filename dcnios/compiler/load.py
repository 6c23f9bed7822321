"""Loads a format file: a grammar, an ASN.1 module, or a YAML file."""

from dataclasses import dataclass, field
from pathlib import Path

from dcnios.compiler.format import Format, Use, read_text
from dcnios.compiler.grammar.checks import find_errors, find_warnings
from dcnios.compiler.grammar.elements import read_grammar
from dcnios.compiler.grammar.model import Grammar
from dcnios.compiler.grammar.reader import reader_code
from dcnios.compiler.grammar.record_types import declarations, named_types
from dcnios.compiler.grammar.structure import Structure
from dcnios.config.hocon import parse_document
from dcnios.errors import InvalidFile, Problem
from dcnios.sidecar.codecs.base import Codec
from dcnios.sidecar.codecs.grammar.codec import GrammarCodec


@dataclass(frozen=True)
class GrammarFormat(Format):
    grammar: Grammar
    _codecs: dict[Use, Codec] = field(default_factory=dict, init=False, repr=False, compare=False)

    def codec(self, use: Use) -> Codec:
        if use not in self._codecs:
            self._codecs[use] = self._generated(use)
        return self._codecs[use]

    def _generated(self, use: Use) -> Codec:
        if use != "write":
            return GrammarCodec(reader_code(self.grammar, as_json=use == "read_json"), self.grammar.is_binary)
        from dcnios.compiler.grammar.writer import writer_code

        mime_type = Codec.mime_type if self.grammar.is_bytewise else "text/plain"
        return GrammarCodec(writer_code(self.grammar), self.grammar.is_binary, mime_type)


def load_format(path: Path, shown_as: str | None = None) -> Format:
    """Return a file's format, or raise InvalidFile. `shown_as` is the file's name in messages."""
    file = shown_as or str(path)
    text = read_text(path, file)
    if path.suffix.lower() in (".yaml", ".yml"):
        from dcnios.compiler.format_file import yaml_format

        return yaml_format(text, file, path.parent)
    if path.suffix.lower() in (".asn", ".asn1"):
        from dcnios.compiler.asn1.format import asn1_format

        return asn1_format({file: text})
    return parse_format(text, file)


def parse_format(text: str, file: str) -> GrammarFormat:
    problems: list[Problem] = []
    document = parse_document(text, file)
    grammar = read_grammar(document, problems)
    if not grammar:
        raise InvalidFile(problems)
    problems += find_errors(grammar)
    structure = Structure(grammar)
    warnings = tuple(sorted(set(find_warnings(structure))))
    if problems:
        raise InvalidFile([*problems, *(warnings if grammar.start.element in grammar.elements else ())])
    branches, types = tuple(declarations(structure)), tuple(named_types(structure))
    return GrammarFormat(document.fingerprint(), branches, types, grammar, warnings=warnings)
