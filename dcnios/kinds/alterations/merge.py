from collections.abc import Iterator, Sequence
from typing import ClassVar

from dcnios.flow.components import QUEUE_LIMIT
from dcnios.flow.group import StepGroup
from dcnios.sidecar.transforms.documents import BINARY, HEADER, MERGE_KEY
from dcnios.workflow.fields import Number
from dcnios.workflow.messages import Result, SimulatedMessage, fresh_attributes
from dcnios.workflow.model import Content, Kind, Role, Settings

# These mark a joint until it is tidied. They are long enough never to occur in data.
_END, _START = "5be1c07d3a9f4e62end", "8d24f6a1c9e7b035start"


class Merge(Kind):
    """Joins messages into one, in the order they came.

    It sends when it has `maxMessages`, or when the first has waited `windowSeconds`. A newline is put between
    two messages unless the first ends in one, and none is added at the end. A line may have 32 MB.
    Attributes that all the messages share are kept.

    After `Write`, a CSV header is kept only once, and binary documents are joined with nothing between them.
    Messages with other columns, or other `${msg:…}` values, are joined apart.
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

    def imitate(
        self, settings: Settings, parcels: Iterator[SimulatedMessage], gets: Content
    ) -> Iterator[Result]:
        bins: dict[str | None, list[SimulatedMessage]] = {}
        for parcel in parcels:
            key = parcel.attributes.get(MERGE_KEY) or None
            bins.setdefault(key, []).append(parcel)
            if len(bins[key]) == settings["maxMessages"]:
                yield _merged(bins.pop(key))
        yield from map(_merged, bins.values())

    def build(self, settings: Settings, group: StepGroup) -> None:
        is_binary, has_joints = f"{BINARY}:equals('true')", not group.surroundings.gets_records
        group.add(
            "alterations/merge",
            messages=settings["maxMessages"],
            window=f"{settings['windowSeconds']} sec",
            key=MERGE_KEY,
            separator=f"${{{is_binary}:ifElse('', '{_END}\\n{_START}')}}" if has_joints else None,
            # The messages being joined still count as queued.
            queue=max(QUEUE_LIMIT, 2 * settings["maxMessages"]),
        )
        if has_joints:
            pattern = rf"^(?:{_START}(?:${{{HEADER}}})?)?{_END}\n|^{_START}(?:${{{HEADER}}})?|{_END}(?=\n)"
            group.add("alterations/merge-joints", is_binary=f"${{{is_binary}}}", pattern=pattern)
        group.add("parts/stamp")


def _merged(parcels: Sequence[SimulatedMessage]) -> Result:
    first, *others = parcels
    shared = dict(set(first.attributes.items()).intersection(*(each.attributes.items() for each in others)))
    header = shared.get(HEADER, "").encode("latin-1")

    def pieces() -> Iterator[bytes]:
        yield from (last := first.content)
        for _, content in others:
            if last.size and shared.get(BINARY) != "true" and last.read(last.size - 1, 1) not in b"\r\n":
                yield b"\n"
            repeated = len(header) if content.read(0, len(header)) == header else 0
            yield from (last := content.part(repeated, content.size))

    # NiFi names what it joins of several files by a number.
    return Result({**fresh_attributes(None), **shared}, pieces())


KIND = Merge()
