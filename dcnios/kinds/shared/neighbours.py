"""Answers questions about the steps before and after a step, for those that join or split messages."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from dcnios.compiler.format import Use
from dcnios.compiler.mapping.script import ScriptFile
from dcnios.errors import InvalidFile
from dcnios.kinds.shared.joined import members
from dcnios.kinds.shared.record_steps import FormatSettings, RecordStep
from dcnios.sidecar.codecs.base import Codec
from dcnios.sidecar.codecs.schema import DecimalCodec
from dcnios.workflow.model import AlterationKind, CompileContext, Content, Step
from dcnios.workflow.partitioning import found_in


def next_readers(context: CompileContext) -> list[tuple[Step, Codec]]:
    """Return each Parse that is the first to read this step's messages, with its codec."""
    steps = _nearest_changes(context, context.downstream)
    return [each for step in steps if _opens(step) for each in _with_codec(members(step)[0], "read")]


def last_writers(context: CompileContext) -> list[tuple[Step, Codec]]:
    """Return each Write whose documents this step gets, with its codec."""
    steps = _nearest_changes(context, context.upstream)
    return [each for step in steps if _closes(step) for each in _with_codec(members(step)[-1], "write")]


def needs_types(context: CompileContext) -> bool:
    """Return whether a later step needs the types that only a Parquet or Avro file or a script can tell."""
    if context.gets is Content.OTHER:
        return False
    earlier = [context.step, *context.before, *context.upstream(context.step)]
    later = [*context.after, *context.downstream(context.step)]
    is_stated = _has_typed_columns((members(step)[0] for step in earlier if _opens(step)), "read")
    is_written = _has_typed_columns((members(step)[-1] for step in later if _closes(step)), "write")
    return (is_written or _has_script(later)) if is_stated else (is_written and _has_script(earlier))


def _has_typed_columns(steps: Iterable[Step], use: Use) -> bool:
    codecs = (codec for step in steps for _, codec in _with_codec(step, use))
    return any(any(found_in(codec, DecimalCodec)) for codec in codecs)  # type: ignore[type-abstract]


def _has_script(steps: Iterable[Step]) -> bool:
    return any(any(found_in(step.settings, ScriptFile)) for step in steps)


def has_header(codec: Codec) -> bool:
    return bool(codec.header(b"name\n"))


def _nearest_changes(context: CompileContext, walk: Callable[[Step], Iterable[Step]]) -> list[Step]:
    """Return the first steps in one direction that may change the format of a message."""
    if context.gets is Content.RECORDS:
        return []
    changes = list(filter(_may_change_format, walk(context.step)))
    hidden = {each.name for step in changes for each in walk(step)}
    return [step for step in changes if step.name not in hidden]


def _may_change_format(step: Step) -> bool:
    kind = step.kind
    if not isinstance(kind, AlterationKind):
        return True
    if kind.is_record_step:
        return _opens(step) or _closes(step)
    return not kind.regroups and bool(kind.effect(step.settings))


def _opens(step: Step) -> bool:
    first = members(step)[0].kind
    return isinstance(first, RecordStep) and first.opens_pass


def _closes(step: Step) -> bool:
    last = members(step)[-1].kind
    return isinstance(last, RecordStep) and last.closes_pass


def _with_codec(step: Step, use: Use) -> Iterator[tuple[Step, Codec]]:
    assert isinstance(step.settings, FormatSettings)
    with suppress(InvalidFile):  # The step reports that itself.
        yield step, step.settings.format.codec(use)
