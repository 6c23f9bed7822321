"""Takes JSON lines off the input, a block at a time."""

from __future__ import annotations

import codecs
from collections.abc import Callable, Iterator

from dcnios.sidecar.verdicts import Park

MAX_LINE_BYTES = 1 << 24
_READ_SIZE = 1 << 17


def blocks_of_lines(read: Callable[[int], bytes]) -> Iterator[bytes]:
    """Each block ends with a newline."""
    rest = bytearray()
    mark = codecs.BOM_UTF8
    while chunk := read(_READ_SIZE):
        end = chunk.rfind(b"\n") + 1
        if end:
            yield (bytes(rest) + chunk[:end]).removeprefix(mark)
            rest.clear()
            mark = b""
        rest += chunk[end:]
        if len(rest) > MAX_LINE_BYTES:
            raise Park(
                f"expected records of at most {MAX_LINE_BYTES >> 20} MB, one a line, found a longer line"
            )
    if rest:
        yield bytes(rest).removeprefix(mark) + b"\n"
