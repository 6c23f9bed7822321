from collections.abc import Iterator
from typing import ClassVar

from dcnios.flow.group import StepGroup
from dcnios.kinds.splitting import split_lines
from dcnios.workflow.fields import Number
from dcnios.workflow.model import Content, Kind, Role, Settings
from dcnios.workflow.parcels import Parcel, Result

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

    def imitate(self, settings: Settings, parcels: Iterator[Parcel], gets: Content) -> Iterator[Result]:
        for attributes, content in parcels:
            yield from (Result(attributes, part) for part in split_lines(content, settings["size"]))

    def build(self, settings: Settings, group: StepGroup) -> None:
        group.add("alterations/split", size=settings["size"], coarse=settings["size"] * _PARTS_AT_ONCE)


KIND = Split()
