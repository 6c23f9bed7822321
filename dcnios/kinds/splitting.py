"""Where NiFi's SplitText cuts a message."""

import re
from collections.abc import Iterator

from dcnios.workflow.parcels import Span


def split_lines(content: Span, lines: int) -> Iterator[Span]:
    start = 0
    for number, end in enumerate(_line_ends(content), 1):
        if number % lines == 0:
            yield content.part(start, end)
            start = end
    if start < content.size:
        yield content.part(start, content.size)


def _line_ends(content: Span) -> Iterator[int]:
    offset = 0
    for chunk in content:
        following = content.read(offset + len(chunk), 1)
        ends = (found.end() for found in re.finditer(rb"\r\n?|\n", chunk + following))
        yield from (offset + end for end in ends if end <= len(chunk))
        offset += len(chunk)
