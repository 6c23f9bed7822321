import io
from unittest import mock

from dcnios.compiler.grammar.writer import writer_code
from dcnios.sidecar.codecs.grammar.document import OutputDocument
from dcnios.sidecar.codecs.records import read_records
from dcnios.sidecar.host.messages import Park


def writer_for(grammar):
    return writer_code(grammar).load()


def written(writer, records, how="json", read_size=None):
    """Return the bytes, or the reason as text. With "doubting", all the output is read back."""
    source, pieces = io.BytesIO(records), []

    def read(size):
        return source.read(min(size, read_size or size))

    try:
        if how == "each":
            return b"".join(writer.write_each(read_records(read)))
        if how == "doubting":
            with mock.patch.object(
                OutputDocument, "in_doubt", property(lambda _: True, lambda *_: None), create=True
            ):
                count = writer.write(read_records(read), pieces.append)
        elif how == "values":
            count = writer.write(read_records(read), pieces.append)
        else:
            count = writer.write_json(read, pieces.append)
    except Park as error:
        return str(error)
    assert count == len([line for line in records.split(b"\n") if line.strip()])
    return b"".join(pieces)
