"""Runs the loop that adjacent Filter and Map steps were compiled to, and has the helpers that it calls."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, NamedTuple

from dcnios.sidecar.codecs.base import Batch, FieldTypes
from dcnios.sidecar.expressions.conversions import as_type, described
from dcnios.sidecar.host.code import Code
from dcnios.sidecar.host.messages import Park
from dcnios.sidecar.transforms.base import Context, RecordFault, Transform
from dcnios.sidecar.transforms.formula import MissingFields, OpenField
from dcnios.sidecar.transforms.tracing import traced_as

Path = tuple[str, ...]


class LoopStep(NamedTuple):
    label: str
    open_fields: dict[str, tuple[OpenField, ...]]
    """These are the fields that each of the step's conditions reads, by the condition's label."""
    checks_of_totals: tuple[str, ...] = ()
    """These scenarios judge the whole input, so their failures are never those of one record."""
    copies: dict[str, str | None] | None = None
    """These fields are named, each with the one that it copies, if any. With None, any field may change."""
    keeps_others: bool = True
    is_filter: bool = False
    moves: tuple[tuple[Path, Path | None], ...] = ()
    """These branches and fields are set, each from the branch or field that it is a plain copy of, if any."""


@dataclass(frozen=True)
class LoopTransform(Transform):
    steps: tuple[LoopStep, ...]
    _code: Code

    def field_types(self, types: FieldTypes) -> FieldTypes:
        return reduce(_types_after, self.steps, types)

    def run(self, batches: Iterator[Batch], context: Context) -> Iterator[Batch]:
        # For each step, the code notes which open fields it has reached, and the records that it has taken.
        watches: list[tuple[set[str], Batch]] = [(set(), []) for _ in self.steps]
        missing = [
            (MissingFields(label, fields, reached), taken)
            for step, (reached, taken) in zip(self.steps, watches)
            for label, fields in step.open_fields.items()
        ]
        batch: Batch = []
        # The code notes in `starts` how long its results are before each record. `done` records came earlier.
        starts: list[int] = []
        done = 0

        def watched() -> Iterator[Batch]:
            nonlocal batch, done
            for batch in batches:
                yield batch
                done = 0
                starts.clear()
                for fields, taken in missing:
                    fields.look_in(taken)
                for _, taken in watches:
                    taken.clear()

        def fail(index: int, part: str, error: ValueError, place: int | str, record: Any = None) -> None:
            """The index is a step's. The place is a record's number in that step, or `start` or `end`."""
            step = self.steps[index]
            label = f"{step.label}, {part}" if part else step.label
            if not isinstance(place, int):
                raise Park(f"{label}, at the {place} of the input: {error}") from None
            fault = RecordFault(label, record, place, str(error))
            if step.is_filter or part.startswith(tuple(f"{each}, " for each in step.checks_of_totals)):
                raise fault from None
            context.reject(fault, batch, done + len(starts) - 1)

        own = (context.attributes, context.counts, watches, fail, context.rejected, starts)
        for given in self._code.load().run(watched(), *own):
            yield traced_as(given, batch, partial(_index_of_source, starts.copy(), done)) if starts else given
            done += len(starts)
            starts.clear()
        for fields, _ in missing:
            context.problems.extend(fields.problems(context.attributes))


def _types_after(types: FieldTypes, step: LoopStep) -> FieldTypes:
    kept = _types_kept(types, step)
    for (branch, name), declared in _types_moved(types, step.moves).items():
        if declared:
            kept.setdefault(branch, {})[name] = declared
    return kept


def _types_moved(types: FieldTypes, moves: Sequence[tuple[Path, Path | None]]) -> dict[Path, Any]:
    """Return the type of each field that is set. It is None unless all steps that set the field agree."""
    found: dict[Path, Any] = {}
    for target, source in moves:
        declared = _type_at(types, source) if source else None
        fields = (
            {target: declared} if target[1:] else {(*target, n): e for n, e in _members(declared).items()}
        )
        found |= {path: each if found.get(path, each) == each else None for path, each in fields.items()}
    return found


def _type_at(types: FieldTypes, path: Path) -> Any:
    """The branch `*` stands for whichever has the field."""
    for branch, members in types.items():
        found: Any = ("Record", members, "Any") if path[0] in (branch, "*") else None
        for name in path[1:]:
            found = _members(found).get(name)
        if found:
            return found
    return None


def _members(declared: Any) -> dict[str, Any]:
    return declared[1] if declared and declared[0] == "Record" else {}


def _types_kept(types: FieldTypes, step: LoopStep) -> FieldTypes:
    if (copies := step.copies) is None:
        return {}
    return {
        branch: {name: each for name, each in members.items() if step.keeps_others and name not in copies}
        | {name: members[old] for name, old in copies.items() if old and old in members}
        for branch, members in types.items()
    }


def _index_of_source(starts: list[int], done: int, index: int) -> int:
    return done + bisect_right(starts, index) - 1


def failed_check(error: str, operands: dict[str, Any]) -> ValueError:
    values = ", ".join(f"{name} is {described(value)}" for name, value in operands.items())
    return ValueError(f"{error}: {values}" if values else error)


def copy_branch(value: Any) -> dict[str, Any]:
    """Return a branch that may be changed, to stand in place of this value."""
    if type(value) is dict:
        return value.copy()
    if value is not None:
        raise ValueError(f"{described(value)} is in the way, and has no fields")
    return {}


def put(owner: Any, path: Sequence[Any], value: Any, copies: dict[int, object]) -> None:
    """Set a value at a branch's name and further names or indexes.

    An index one past the end adds an item. What lies on the way may be shared with another record.
    It is copied once, and noted in `copies`.
    """
    key = path[0]
    for step in path[1:]:
        inner = owner.get(key) if type(owner) is dict else owner[key]
        if id(inner) not in copies:
            is_array = type(inner) is list or (inner is None and type(step) is not str)
            inner = owner[key] = list(inner or ()) if is_array else copy_branch(inner)
            copies[id(inner)] = inner
        owner = inner
        key = step if type(step) is str and type(owner) is dict else _key(owner, step)
    owner[key] = value


def _key(owner: Any, step: Any) -> Any:
    if type(owner) is dict:
        return as_type(step, "String", "a member's name")
    index = step if type(step) is int else as_type(step, "Long", "an index")
    if not 0 <= index <= len(owner):
        raise ValueError(f"item {index} cannot be set in an array of {len(owner)}")
    if index == len(owner):
        owner.append(None)
    return index
