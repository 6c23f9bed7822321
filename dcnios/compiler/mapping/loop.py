"""Joins the statements of adjacent Filter and Map steps into one loop over an input's records.

A step's statements read `record`, and keep the label of what they do in `step`. A Map's set `result`, and put
any further records in `given`. To leave a record out, they add to `filtered` and continue.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from dcnios.compiler.dictionary import Dictionary
from dcnios.compiler.expressions.syntax import Written
from dcnios.compiler.mapping.program import Block, Report, StepCompiler, condition_block
from dcnios.compiler.module import constant, indent
from dcnios.sidecar.codecs.base import BATCH_RECORDS
from dcnios.sidecar.host.code import Code
from dcnios.sidecar.transforms.base import FILTERED
from dcnios.sidecar.transforms.mapping import LoopStep, LoopTransform

LEAVE_OUT = "filtered += 1; continue"
_FLUSH = ("    yield given", "    given, counted = [], 0")


@dataclass(frozen=True)
class LoopPart:
    """This is one step's share of a loop."""

    step: LoopStep
    definitions: str
    """This source has the imports and constants that the statements need."""
    each: Sequence[str]
    start: Sequence[str] = ()
    end: Sequence[str] = ()
    totals: Sequence[tuple[str, str]] = ()
    """Each has a variable and its first value."""
    of_output: Sequence[str] = ()
    """These statements add the new records in `given` to the totals."""
    gives_several: bool = False
    traces: bool = False
    """The loop notes which results came of which record, and undoes a rejected record's work."""

    @property
    def is_plain(self) -> bool:
        """Return whether a record gives at most one, whatever the other records are."""
        return not (self.start or self.end or self.totals or self.gives_several)


def compile_filter(where: Written, label: str, dictionary: Dictionary, report: Report) -> LoopPart:
    program = StepCompiler(dictionary, report, label)
    body, fields = condition_block(program, where, f"if not {{}}: {LEAVE_OUT}")
    step = LoopStep(label, {label: fields} if fields else {}, copies={}, is_filter=True)
    return LoopPart(step, program.module.source(), body.lines)


def can_follow(parts: Sequence[LoopPart], part: LoopPart, rejects: bool) -> bool:
    """Return whether a step that rejects no records can join a loop. `rejects` says if the first one does.

    A loop has one judge of bad records. And after another Map's fault, a total would only show its effects.
    """
    has_map = not all(each.step.is_filter for each in parts)
    return parts[-1].is_plain and (part.step.is_filter or not has_map or (part.is_plain and not rejects))


def loop_of(parts: Sequence[LoopPart]) -> LoopTransform:
    """Only the last part need not be plain."""
    last, index, traces = parts[-1], len(parts) - 1, any(each.traces for each in parts)
    numbers = " = ".join(f"number{n}" for n in range(len(parts)))
    function = Block(["given = []", f"{numbers} = counted = filtered = 0"])
    function.add(*(f"{name} = {value}" for name, value in last.totals))
    function.attempt(last.start, f"fail({index}, step, error, 'start')")
    function.add(*("if given:", *_FLUSH) * traces)
    with function.under("for batch in batches:") as batch:
        with batch.under("for record in batch:") as loop:
            loop.add(*["starts.append(len(given))"] * traces)
            for place, part in enumerate(parts):
                _add_part(loop, part, place, place == index)
            if last.gives_several:  # Only then can a batch grow without bound.
                loop.add(f"if len(given) > {4 * BATCH_RECORDS}:", *_FLUSH)
        batch.add("if given:", *_FLUSH)
    function.attempt(last.end, f"fail({index}, step, error, 'end')")
    function.add(f"if filtered: counts[{constant(FILTERED)}] += filtered", "if given: yield given")
    header = "def run(batches, attr, counts, watches, fail, rejected, starts):"
    source = "\n".join([*(each.definitions for each in parts), header, *indent(function.lines), ""])
    return LoopTransform(tuple(each.step for each in parts), Code(source))


def _add_part(loop: Block, part: LoopPart, place: int, is_last: bool) -> None:
    loop.add(f"number{place} += 1")
    if part.step.open_fields:
        loop.add(f"reached, taken = watches[{place}]", "taken.append(record)")
    undo = ""
    if part.traces and not part.is_plain:
        state = ", ".join(["counted", *(name for name, _ in part.totals)])
        loop.add("kept = len(given)", f"saved = {state}")
        undo = f"; del given[kept:]; {state} = saved"
    if part.step.is_filter:
        step, ending = "''", ["given.append(record)"] * is_last
    elif is_last:
        step, ending = "step", [f"{'if result: ' * part.gives_several}given.append(result)", *part.of_output]
    else:
        step, ending = "step", ["record = result"]
    failure = f"fail({place}, {step}, error, number{place}, record){undo}; continue"
    loop.attempt(["message, source = record", *part.each, *ending], failure)
