"""The Write alteration, which writes records in a format."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import ClassVar

from dcnios.compiler.declared_types import declared_branches
from dcnios.compiler.format import CodecFormat
from dcnios.errors import InvalidFile
from dcnios.flow.text import Lookup, Text
from dcnios.kinds.shared.record_steps import RecordStep, WriteSettings
from dcnios.kinds.shared.target_names import refuse_replacing_parts
from dcnios.sidecar.codecs.schema import SchemaCodec
from dcnios.sidecar.codecs.suffixes import BY_MIME_TYPE
from dcnios.workflow.model import CompileContext, Diagnostic, Requirement, Step
from dcnios.workflow.partitioning import Documents, found_in
from dcnios.workflow.setting import Settings


class Write(RecordStep[WriteSettings]):
    """Writes a message's records in a format: the reverse of `Parse`.

    The records must come in an order that the grammar allows. A value that would not read back is a failure,
    and the reason gives the record and field. An input is all or nothing, with `each` too: if one record is
    bad, none goes on. See [writing](reference/formats/grammar.md#writing).

    If a destination after it has a `${msg:…}` macro, it writes
    [a document for each value](guides/workflow-file.md#a-message-for-each-value). It sets `mime.type`,
    and [the ending of `filename`](reference/formats/index.md#written-files).
    """

    name = "Write"
    closes_pass = True
    components: ClassVar = {"Write": "Write"}
    example = "{action: Write, format: bank_in}"

    def describe(self, settings: WriteSettings) -> str:
        what = "each record as a document of its own" if settings.each else "each message's records"
        return f"Writes {what}. It takes the types {', '.join(settings.format.message_types())}."

    def check(self, settings: WriteSettings) -> Iterator[Diagnostic]:
        try:
            if settings.format:  # Else its own mistakes are reported.
                settings.format.codec("write")
        except InvalidFile as invalid:
            for problem in invalid.problems:
                yield Diagnostic("format", f"{problem.position}: {problem.message}")

    def packages(self, settings: WriteSettings) -> Iterable[Requirement]:
        format = settings.format
        needs_none = isinstance(format, CodecFormat) and not format.only_codec.writing_needs_packages
        return () if needs_none else super().packages(settings)

    def compiled(self, settings: WriteSettings, context: CompileContext) -> WriteSettings:
        try:
            codec = settings.format.codec("write")
        except InvalidFile:  # `check` has reported it.
            return settings
        if isinstance(codec, SchemaCodec) and isinstance(settings.format, CodecFormat):
            typed = codec.in_workflow(declared_branches(context.dictionary))
            settings = settings.replace(format=replace(settings.format, only_codec=typed))
        names = (text for step in context.downstream(context.step) for text in found_in(step.settings, Text))
        suffix = "" if any(map(_adds_suffix, names)) else BY_MIME_TYPE.get(codec.mime_type, "")
        return settings.replace(suffix=suffix)

    def effect(self, settings: WriteSettings) -> str:
        lookups = [(each.key, each.default) for each in settings.partition_by]
        return f"{settings.each} {lookups} {settings.format.fingerprint}"

    def partitioned(self, settings: WriteSettings, lookups: Sequence[Lookup]) -> WriteSettings | None:
        return settings.replace(partition_by=lookups)

    def steps(self, own: Step, alterations: Sequence[Step]) -> Sequence[Step]:
        documents = Step(f"Documents of {own.name}", _SingleRecords(), Settings())
        return (own, documents) if own.settings.each else (own,)


def _adds_suffix(name: Text) -> bool:
    """Return whether a text is like `${attr:filename}.csv`, in which the user has chosen the ending."""
    return any(
        isinstance(part, Lookup) and part.attribute == "filename" and str(following).startswith(".")
        for part, following in pairwise(name.parts)
    )


class _SingleRecords(Documents):
    def compiled(self, settings: Settings, context: CompileContext) -> Settings:
        refuse_replacing_parts(context, are_single_records=True)
        return settings


KIND = Write()
