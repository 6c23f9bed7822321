"""Gives a generated writer the functions that a codec calls."""

from dcnios.formats.grammar import Grammar
from dcnios.formats.others.tabled import WRITE
from dcnios.formats.write.writer import writer_source
from dcnios.sidecar.code import Code


def writer_code(grammar: Grammar) -> Code:
    return Code(writer_source(grammar) + WRITE)
