"""Defines the Merge alteration, and decides which messages it must keep apart."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

from dcnios.compiler.expressions.syntax import Written, names_in
from dcnios.compiler.mapping.script import ScriptFile
from dcnios.compiler.mapping.script_attributes import attributes_read
from dcnios.flow.components import QUEUE_LIMIT
from dcnios.flow.custom.model import Property
from dcnios.flow.group import StepGroup
from dcnios.flow.text import Lookup, NifiExpression, value_of
from dcnios.kinds.shared.neighbours import has_header, last_writers, needs_types, next_readers
from dcnios.kinds.shared.target_names import NamesTargets
from dcnios.sidecar.codecs.base import BATCH_LENGTH, Codec
from dcnios.sidecar.transforms import field_types, merge_key
from dcnios.sidecar.transforms.documents import BINARY, HEADER, MERGE_KEY
from dcnios.sidecar.transforms.partitions import reader_of
from dcnios.workflow import setting
from dcnios.workflow.messages import Result, SimulatedMessage, fresh_attributes
from dcnios.workflow.model import AlterationKind, CompileContext, Content, Step, Trait
from dcnios.workflow.partitioning import found_in
from dcnios.workflow.setting import Derived, Settings

# These mark a joint until it is tidied. They are long enough never to occur in data.
_END, _START = "5be1c07d3a9f4e62end", "8d24f6a1c9e7b035start"
_BIN = "dcnios.merge_bin"
# NiFi names a merged message after this attribute of its first part.
_KEPT_NAME = "segment.original.filename"
_NEW_NAME = "${now():toNumber():append(${nextInt():mod(1000000):padLeft(6, '0')})}"
_GIVEN_ANEW = ("uuid", "dcnios.input", "merge.")
# NiFi's expressions read these like attributes, but they describe the message as it is by then.
_NOT_ATTRIBUTES = {
    "fileSize",
    "entryDate",
    "lineageStartDate",
    "lastQueueDate",
    "queueDateIndex",
    "flowFileId",
}
_subjects = re.compile(r"""\$\{\s*(['"]?)(\w[\w. -]*?)\1\s*[:}]""").findall


class MergeSettings(Settings):
    max_messages = (
        setting.integer("The most messages to join.", minimum=1, maximum=100_000)
        .default(10_000)
        .named("maxMessages")
    )
    window_seconds = (
        setting.integer("The most seconds that a message waits.", minimum=1)
        .default(60)
        .named("windowSeconds")
    )
    attributes = Derived[Sequence[str]](())
    """Messages that differ in one of these are joined apart."""
    job = Derived[dict[str, Any] | None](None)
    """These are the settings of the sidecar's job, if the content decides what is joined."""
    is_binary = Derived[bool](False)
    """A later Parse reads a binary format."""


class Merge(AlterationKind[MergeSettings]):
    """Joins messages into one, in the order they came.

    It sends when it has `maxMessages`, or when the first has waited `windowSeconds`. A newline is put between
    two messages unless the first ends in one, and none is added at the end. A line may have 32 MB. Attributes
    that all the messages share are kept. A message that joins several inputs gets a number as its `filename`.

    Messages are joined apart if they differ in an attribute that a later macro, expression, script or NiFi
    property names, except for `uuid`, `${attr:filename}` and `${filename}`. A later script must spell out
    the name of each attribute that it reads. Also joined apart are documents that `Write` made for other
    `${msg:…}` values, records that lack such a value, and records that go from Parquet or Avro files with
    different columns to such a file.

    After `Write` or before `Parse`, joined CSV files keep their header only once. Binary documents are joined
    with nothing between them. Parquet, Avro, Excel, XML and JSON arrays cannot be joined: put `Merge` between
    `Parse` and `Write`, where it joins their records.
    """

    name = "Merge"
    traits = Trait.MERGES
    regroups = True
    can_fail = False
    is_serial = True
    components: ClassVar = {"MergeContent": "MergeContent"}
    example = "{action: Merge, maxMessages: 10, windowSeconds: 7}"

    def describe(self, settings: MergeSettings) -> str:
        return f"Joins up to {settings.max_messages} messages, waiting {settings.window_seconds} s at most."

    def effect(self, settings: MergeSettings) -> str:
        return ""

    def compiled(self, settings: MergeSettings, context: CompileContext) -> MergeSettings:
        later = list(context.downstream(context.step))
        readers = next_readers(context)
        _refuse_whole_documents(context, readers)
        macros = dict.fromkeys(each for step in later for each in found_in(step.settings, Lookup))
        job = {
            "reader": next((codec for _, codec in readers if has_header(codec)), None),
            "fields": [each.for_sidecar() for each in macros if each.source == "msg"],
        }
        attributes = {name for step in later for name in _attributes_read(step)}
        attributes |= {field_types.ATTRIBUTE} if needs_types(context) else set()
        _refuse_unknown_attributes(context, later)
        return settings.replace(
            attributes=sorted(attributes),
            job=job if any(job.values()) else None,
            is_binary=any(codec.is_binary for _, codec in readers),
        )

    def simulate(
        self, settings: MergeSettings, messages: Iterator[SimulatedMessage], gets: Content
    ) -> Iterator[Result]:
        bins: dict[tuple[str, ...], list[SimulatedMessage]] = {}
        for message in (_with_notes(each, settings.job) for each in messages):
            key = tuple(message.attributes.get(name, "") for name in (MERGE_KEY, *settings.attributes))
            bins.setdefault(key, []).append(message)
            if len(bins[key]) == settings.max_messages:
                yield _merged(bins.pop(key), settings.is_binary)
        yield from (_merged(each, settings.is_binary) for each in bins.values())

    def build(self, settings: MergeSettings, group: StepGroup) -> None:
        is_binary = f"{BINARY}:equals('true')"
        has_joints = not group.surroundings.gets_records and not settings.is_binary
        if settings.job:
            group.sidecar("Read content", merge_key, settings.job)
        if settings.attributes:
            group.add("alterations/merge-bin", attributes=_bin_attributes(settings.attributes))
        group.add(
            "alterations/merge",
            messages=settings.max_messages,
            window=f"{settings.window_seconds} sec",
            key=_BIN if settings.attributes else MERGE_KEY,
            separator=f"${{{is_binary}:ifElse('', '{_END}\\n{_START}')}}" if has_joints else None,
            # The messages being joined still count as queued.
            queue=max(QUEUE_LIMIT, 2 * settings.max_messages),
        )
        if has_joints:
            pattern = rf"^(?:{_START}(?:${{{HEADER}}})?)?{_END}\n|^{_START}(?:${{{HEADER}}})?|{_END}(?=\n)"
            group.add("alterations/merge-joints", is_binary=f"${{{is_binary}}}", pattern=pattern)
        is_one_input = f"merge.count:equals(1):or(${{{_KEPT_NAME}:notNull()}})"
        filename = NifiExpression(f"${{{is_one_input}:ifElse(${{filename}}, {_NEW_NAME})}}")
        group.add("alterations/merge-stamp", filename=filename)


def _refuse_whole_documents(context: CompileContext, readers: Sequence[tuple[Step, Codec]]) -> None:
    for neighbours, place in ((last_writers(context), "before that Write"), (readers, "after that Parse")):
        for step, codec in neighbours:
            if not codec.can_be_joined:
                message = f"Two documents of '{step.name}' in a row are not a valid file. Put Merge {place}."
                context.report(context.step.position, context.step.kind.name, message)


def _refuse_unknown_attributes(context: CompileContext, later: Sequence[Step]) -> None:
    for script in (each for step in later for each in found_in(step.settings, ScriptFile)):
        if None in attributes_read(script):
            message = (
                f"Merge cannot tell which attributes {script.name} reads, so it could join messages that "
                'differ in one. Spell out each name, as in context.attributes["path"], or put Merge after '
                "that Script."
            )
            context.report(context.step.position, context.step.kind.name, message)


def _attributes_read(step: Step) -> set[str]:
    """Return the attributes that a step reads, and that it would miss if Merge dropped them."""
    name = step.kind.target_name(step.settings) if isinstance(step.kind, NamesTargets) else None
    macros = {each.key for each in found_in((step.settings, name), Lookup) if each.source == "attr"}
    paths = (each.path for written in found_in(step.settings, Written) for each in names_in(written.tree))
    in_expressions = {".".join(path[1:]) for path in paths if path[0] == "attr" and path[1:]}
    in_scripts = {
        name for each in found_in(step.settings, ScriptFile) for name in attributes_read(each) if name
    }
    properties = (each.value for each in found_in(step.settings, Property) if not each.is_secret)
    in_properties = {name for text in properties for _, name in _subjects(text)} - _NOT_ATTRIBUTES
    read = ((macros | in_properties) - {"filename"}) | in_expressions | in_scripts
    return {each for each in read if not each.startswith(_GIVEN_ANEW)}


def _bin_attributes(names: Sequence[str]) -> dict[str, NifiExpression]:
    values = (f"${{{value_of(Lookup('attr', name))}:urlEncode()}}" for name in (MERGE_KEY, *names))
    kept_name = {_KEPT_NAME: NifiExpression("${filename}")} if "filename" in names else {}
    return {_BIN: NifiExpression("/".join(values)), **kept_name}


def _with_notes(message: SimulatedMessage, job: dict[str, Any] | None) -> SimulatedMessage:
    if not job:
        return message
    attributes, content = message
    noted = merge_key.merge_attributes(
        attributes, content.read(0, BATCH_LENGTH), reader_of(iter(content)), job
    )
    return SimulatedMessage({**attributes, **noted}, content)


def _merged(messages: Sequence[SimulatedMessage], is_binary: bool) -> Result:
    first, *others = messages
    shared = dict(set(first.attributes.items()).intersection(*(each.attributes.items() for each in others)))
    header = shared.get(HEADER, "").encode("latin-1")
    adds_newlines = not is_binary and shared.get(BINARY) != "true"

    def pieces() -> Iterator[bytes]:
        yield from (last := first.content)
        for _, content in others:
            if adds_newlines and last.size and last.read(last.size - 1, 1) not in b"\r\n":
                yield b"\n"
            repeated = len(header) if content.read(0, len(header)) == header else 0
            yield from (last := content.part(repeated, content.size))

    return Result({**fresh_attributes(None), **shared}, pieces())


KIND = Merge()
