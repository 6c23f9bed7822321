"""A queue of messages in an unnamed file, so that memory stays flat."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping

from dcnios.sidecar import wire
from dcnios.workflow.parcels import Parcel, Span, frames


class Spool:
    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115 - until `close`
        self.messages = 0

    def add(self, attributes: Mapping[str, str], content: Iterable[bytes]) -> Span:
        """Gives the content back in a form that can be read again."""
        self.file.write(wire.header(dict(attributes), 0))
        start = self.file.tell()
        self.file.writelines(content)
        self.file.flush()
        added = Span(self.file.fileno(), start, self.file.tell() - start)
        os.pwrite(added.descriptor, added.size.to_bytes(wire.LENGTH_SIZE, "big"), start - wire.LENGTH_SIZE)
        self.messages += 1
        return added

    def __iter__(self) -> Iterator[Parcel]:
        descriptor = self.file.fileno()
        return frames(Span(descriptor, 0, os.fstat(descriptor).st_size))

    def close(self) -> None:
        self.file.close()
