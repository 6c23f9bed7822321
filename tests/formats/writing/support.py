import io

from dcnios.formats.write.writer import writer_source
from dcnios.sidecar.verdicts import Park


def writer_for(grammar, **options):
    return module_for(grammar, **options)["write_records"]


def module_for(grammar, **options):
    namespace = {}
    exec(writer_source(grammar, **options), namespace)
    return namespace


def written(writer, records, each=False, read_size=None):
    """The bytes, or the reason as text."""
    source, pieces = io.BytesIO(records), []
    try:
        count = writer(lambda size: source.read(min(size, read_size or size)), pieces.append, each)
    except Park as error:
        return str(error)
    assert count == len([line for line in records.split(b"\n") if line.strip()])
    return b"".join(pieces)
