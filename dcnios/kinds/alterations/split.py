"""Where NiFi's SplitText cuts a message."""

import re
from collections.abc import Iterator
from typing import ClassVar

from dcnios.flow.group import StepGroup
from dcnios.workflow.fields import Number
from dcnios.workflow.messages import Result, SimulatedMessage, Span
from dcnios.workflow.model import Content, Kind, Role, Settings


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


_PARTS_AT_ONCE = 1000


class Split(Kind):
    """Sends a message's records on singly, or in batches of `size`, in their order.

    Each record keeps its newline. Other text is split into lines in the same way, and an empty message gives
    none. The steps after `Split` judge each batch alone, so one may fail while the others go on. A message
    is split in two stages, so NiFi holds a thousandth of its batches in memory, and a thousand more.
    """

    role = Role.ALTERATION
    name = "Split"
    regroups = True
    fields = (Number("size", "The most records in a message.", minimum=1, maximum=1_000_000, default=1),)
    components: ClassVar = {"Split": "Split"}
    example = "{action: Split, size: 500}"

    def describe(self, settings: Settings) -> str:
        size = settings["size"]
        return "Sends records singly." if size == 1 else f"Sends records in batches of {size}."

    def imitate(
        self, settings: Settings, parcels: Iterator[SimulatedMessage], gets: Content
    ) -> Iterator[Result]:
        for attributes, content in parcels:
            yield from (Result(attributes, part) for part in split_lines(content, settings["size"]))

    def build(self, settings: Settings, group: StepGroup) -> None:
        group.add("alterations/split", size=settings["size"], coarse=settings["size"] * _PARTS_AT_ONCE)


KIND = Split()
