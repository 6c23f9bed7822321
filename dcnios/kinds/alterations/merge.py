from collections.abc import Iterator
from itertools import chain, islice
from typing import ClassVar

from dcnios.flow.components import QUEUE_LIMIT
from dcnios.flow.group import StepGroup
from dcnios.workflow.fields import Number
from dcnios.workflow.model import Content, Kind, Role, Settings
from dcnios.workflow.parcels import Parcel, Result, fresh_attributes


class Merge(Kind):
    """Joins messages into one, in the order they came.

    It sends when it has `maxMessages`, or when the first has waited `windowSeconds`. One newline stands
    between two messages, and none is added at the end. Records already end in one, and get no other.
    Attributes that all the messages share are kept.
    """

    role = Role.ALTERATION
    name = "Merge"
    regroups = True
    can_fail = False
    is_serial = True
    fields = (
        Number("maxMessages", "The most messages to join.", minimum=1, maximum=100_000, default=10_000),
        Number("windowSeconds", "The longest that a message waits.", minimum=1, default=60),
    )
    components: ClassVar = {"MergeContent": "MergeContent"}
    example = "{action: Merge, maxMessages: 10, windowSeconds: 7}"

    def describe(self, settings: Settings) -> str:
        return (
            f"Joins up to {settings['maxMessages']} messages, waiting {settings['windowSeconds']} s at most."
        )

    def effect(self, settings: Settings) -> str:
        return ""

    def imitate(self, settings: Settings, parcels: Iterator[Parcel], gets: Content) -> Iterator[Result]:
        separator = b"" if gets is Content.RECORDS else b"\n"
        while joined := list(islice(parcels, settings["maxMessages"])):
            first, *others = joined
            shared = set(first.attributes.items()).intersection(*(each.attributes.items() for each in others))
            rest = chain.from_iterable(chain([separator], each.content) for each in others)
            # NiFi names what it joins of several files by a number.
            yield Result({**fresh_attributes(None), **dict(shared)}, chain(first.content, rest))

    def build(self, settings: Settings, group: StepGroup) -> None:
        group.add(
            "alterations/merge",
            messages=settings["maxMessages"],
            window=f"{settings['windowSeconds']} sec",
            separator=None if group.surroundings.gets_records else "\n",
            # The messages being joined still count as queued.
            queue=max(QUEUE_LIMIT, 2 * settings["maxMessages"]),
        )
        group.add("parts/stamp")


KIND = Merge()
