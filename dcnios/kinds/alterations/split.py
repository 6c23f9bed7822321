"""Defines the Split alteration, and cuts a message for `test` where NiFi's SplitText would."""

import re
import uuid
from collections.abc import Iterator
from typing import ClassVar

from dcnios.flow.group import StepGroup
from dcnios.kinds.shared.neighbours import has_header, last_writers, next_readers
from dcnios.kinds.shared.target_names import refuse_replacing_parts
from dcnios.sidecar.codecs.json import LINES_MIME_TYPE
from dcnios.sidecar.codecs.lines import LinesCodec
from dcnios.workflow import setting
from dcnios.workflow.messages import Result, SimulatedMessage, Span
from dcnios.workflow.model import AlterationKind, CompileContext, Content, Trait
from dcnios.workflow.setting import Settings

_PARTS_AT_ONCE = 1000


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


class SplitSettings(Settings):
    size = setting.integer("The most records in a message.", minimum=1, maximum=1_000_000).default(1)


class Split(AlterationKind[SplitSettings]):
    """Splits a message into single records, or into batches of `size`. Their order is kept.

    Each record keeps its newline. Other text is split into lines in the same way, and an empty message gives
    none. The steps after `Split` handle each batch separately, so one may fail while the others go on.

    To save memory, it splits in two stages. For a million batches, NiFi holds about 2,000 in memory at a
    time.

    Cutting a document into lines would damage it. So `Split` goes before `Write`, unless that writes `json`
    or `lines`, and after the `Parse` of a CSV or binary format. A destination with `on_collision: overwrite`
    must give each part a name of its own.
    """

    name = "Split"
    traits = Trait.SPLITS
    regroups = True
    components: ClassVar = {"Split": "Split"}
    example = "{action: Split, size: 500}"

    def describe(self, settings: SplitSettings) -> str:
        size = settings.size
        return "Sends records singly." if size == 1 else f"Sends records in batches of {size}."

    def compiled(self, settings: SplitSettings, context: CompileContext) -> SplitSettings:
        position = context.step.position
        for writer, codec in last_writers(context):
            if codec.mime_type != LINES_MIME_TYPE and not isinstance(codec, LinesCodec):
                advice = "Put Split before that Write, which then writes a whole document for each batch."
                message = f"This would cut the documents of '{writer.name}' at every newline. {advice}"
                context.report(position, self.name, message)
        for reader, codec in next_readers(context):
            if codec.is_binary or not codec.can_be_joined or has_header(codec):
                message = f"'{reader.name}' needs whole documents, not lines. Put Split after that Parse."
                context.report(position, self.name, message)
        refuse_replacing_parts(context, are_single_records=settings.size == 1)
        return settings

    def simulate(
        self, settings: SplitSettings, messages: Iterator[SimulatedMessage], gets: Content
    ) -> Iterator[Result]:
        for attributes, content in messages:
            for part in split_lines(content, settings.size):
                yield Result({**attributes, "uuid": str(uuid.uuid4())}, part)

    def build(self, settings: SplitSettings, group: StepGroup) -> None:
        group.add("alterations/split", size=settings.size, coarse=settings.size * _PARTS_AT_ONCE)


KIND = Split()
