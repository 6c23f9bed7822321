"""Runs a test, and says how what happened differs from what it expects."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import islice, zip_longest
from pathlib import Path
from typing import Literal, NamedTuple

from dcnios.errors import count
from dcnios.rehearsal.cases import Case
from dcnios.rehearsal.difference import difference, excerpt
from dcnios.rehearsal.hosting import Untestable
from dcnios.rehearsal.run import Failure, Run, chunks_of
from dcnios.rehearsal.spool import Spool
from dcnios.workflow.model import Workflow
from dcnios.workflow.parcels import Parcel, fresh_attributes
from dcnios.workflow.testing_keys import Sample

_MOST_SHOWN = 3


class Verdict(NamedTuple):
    case: Case
    status: Literal["passed", "failed", "untestable"]
    problems: list[str]
    seconds: float


def judge(workflow: Workflow, case: Case) -> Verdict:
    started = time.monotonic()
    with closing(Run(workflow, case.lookups, case.outcomes)) as run:
        for sample in case.inputs:
            file = sample.content if isinstance(sample.content, Path) else None
            run.enter(str(sample.element), fresh_attributes(file) | sample.attributes, _content(sample))
        try:
            run.finish()
        except Untestable as obstacle:
            return Verdict(case, "untestable", [str(obstacle)], time.monotonic() - started)
        problems = list(_failures(case, run.failures))
        for name in dict.fromkeys([*case.expected, *run.delivered]):
            problems += _deliveries(name, case.expected.get(name), run.delivered[name])
    return Verdict(case, "failed" if problems else "passed", problems, time.monotonic() - started)


def _content(sample: Sample) -> Iterator[bytes]:
    if isinstance(sample.content, bytes):
        yield sample.content
    else:
        with sample.content.open("rb") as file:
            yield from chunks_of(file)


def _failures(case: Case, failures: Sequence[Failure]) -> Iterator[str]:
    """One that an error link carries shows at that link's destination, so the test need not name it."""
    for element, parts in case.failures.items():
        reasons = [failure.reason for failure in failures if failure.element == element]
        for part in parts:
            if not any(part in reason for reason in reasons):
                instead = f"it failed with: {reasons[0]}" if reasons else "nothing failed there."
                yield f"{element}: expected a failure with '{part}', but {instead}"
    unexpected = [
        f"{failure.step} failed: {failure.reason}"
        for failure in failures
        if not failure.takes_link
        and not any(part in failure.reason for part in case.failures.get(failure.element, ()))
    ]
    yield from unexpected[:_MOST_SHOWN]
    if len(unexpected) > _MOST_SHOWN:
        yield f"... and {count(len(unexpected) - _MOST_SHOWN, 'further failure')}."


def _deliveries(name: str, samples: Sequence[Sample] | None, got: Spool) -> Iterator[str]:
    if samples is None:
        yield f"{name} got {count(got.messages, 'message')}, and the test does not mention it under 'expect'."
    elif len(samples) != got.messages:
        yield f"{name}: expected {count(len(samples), 'message')}, got {got.messages}."
    with closing(Spool()) as expected:
        for sample in samples or ():
            expected.add(sample.attributes, _content(sample))
        yield from islice(_mismatches(name, expected, got), _MOST_SHOWN)


def _mismatches(name: str, expected: Iterable[Parcel], got: Iterable[Parcel]) -> Iterator[str]:
    for number, (ours, theirs) in enumerate(zip_longest(expected, got), 1):
        label = f"{name}, message {number}"
        if ours is None:
            yield f"{label} is not expected:\n+ {excerpt(theirs.content)}"
        elif theirs is None:
            yield f"{label} is missing:\n- {excerpt(ours.content)}"
        else:
            if lines := difference(ours.content, theirs.content):
                yield f"{label} " + "\n".join(lines)
            yield from _attributes(label, ours.attributes, theirs.attributes)


def _attributes(label: str, expected: Mapping[str, str], got: Mapping[str, str]) -> Iterator[str]:
    for name, value in expected.items():
        if got.get(name) != value:
            found = repr(got[name]) if name in got else "none"
            yield f"{label}: expected the attribute {name} to be {value!r}, got {found}."
