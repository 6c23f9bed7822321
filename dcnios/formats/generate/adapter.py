"""Gives a generated reader the functions that a codec calls."""

from dcnios.formats.generate.batch_sink import BatchSink
from dcnios.formats.generate.reader import reader_source
from dcnios.formats.grammar import Grammar
from dcnios.sidecar.code import Code

READ = """
import io as _io
from dcnios.sidecar.codecs.records import read_records as _records
from dcnios.sidecar.steps.batches import bytes_of as _bytes_of
def read(read):
    for batch in read_batches(read):
        yield from _records(_io.BytesIO(_bytes_of(batch)).read)
"""
READ_JSON = "\nread_json = read_records\n"


def reader_code(grammar: Grammar, as_json: bool) -> Code:
    return Code(
        reader_source(grammar) + READ_JSON if as_json else reader_source(grammar, sink=BatchSink) + READ
    )
