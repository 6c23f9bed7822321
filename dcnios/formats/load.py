"""From a grammar file to a format that can be compiled and run."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dcnios.errors import InvalidFile, Position, Problem
from dcnios.formats.checks import find_errors, find_warnings
from dcnios.formats.elements import read_grammar
from dcnios.formats.generate.reader import reader_source
from dcnios.formats.grammar import Grammar
from dcnios.formats.structure import Structure
from dcnios.formats.syntax import parse_document

Reader = Callable[[Callable[[int], bytes], Callable[[bytes], object]], int]
Writer = Callable[[Callable[[int], bytes], Callable[[bytes], object], bool], int]


@dataclass(frozen=True)
class Format:
    grammar: Grammar
    warnings: tuple[Problem, ...]

    def reader_source(self) -> str:
        """A module for CPython 3.9+ that defines `read_records(read, write) -> int`."""
        return reader_source(self.grammar)

    def writer_source(self) -> str:
        """The same for `write_records(read, write, each=False) -> int`. May raise InvalidFile."""
        return str(importlib.import_module("dcnios.formats.write.writer").writer_source(self.grammar))

    def message_types(self) -> list[str]:
        structure = Structure(self.grammar)
        mappings = filter(None, map(structure.mapping, structure.references))
        return list(dict.fromkeys(mapping.message for mapping in mappings))


def load_format(path: Path, shown_as: str | None = None) -> Format:
    """Raises InvalidFile with every problem. `shown_as` is the file's name in messages."""
    file = shown_as or str(path)
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InvalidFile([Problem(Position(file), "", f"Cannot read it: {error.strerror}.")]) from None
    except UnicodeDecodeError as error:
        position = Position(file, error.object.count(b"\n", 0, error.start) + 1)
        raise InvalidFile(
            [Problem(position, "", "This is not UTF-8 text. Save the file as UTF-8.")]
        ) from None
    return parse_format(text, file)


def parse_format(text: str, file: str) -> Format:
    problems: list[Problem] = []
    grammar = read_grammar(parse_document(text, file), problems)
    if grammar:
        problems += find_errors(grammar)
    if problems or not grammar:
        raise InvalidFile(problems)
    return Format(grammar, tuple(sorted(set(find_warnings(Structure(grammar))))))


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
