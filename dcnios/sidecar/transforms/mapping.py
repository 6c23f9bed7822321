"""Runs the code that a Map was compiled to, and has the helpers that this code calls."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from dcnios.sidecar.codecs.base import Batch, Record
from dcnios.sidecar.expressions.conversions import as_type, described
from dcnios.sidecar.host.code import Code
from dcnios.sidecar.host.messages import Park
from dcnios.sidecar.transforms.base import Context, Transform
from dcnios.sidecar.transforms.formula import MissingFields, OpenField, record_failure


@dataclass(frozen=True)
class MapTransform(Transform):
    label: str
    open_fields: dict[str, tuple[OpenField, ...]]
    """These are the fields that each scenario's `when` reads, by the scenario's label."""
    _code: Code

    def run(self, batches: Iterator[Batch], context: Context) -> Iterator[Batch]:
        reached: set[str] = set()
        missing = [
            MissingFields(f"{self.label}, {key}", own, reached) for key, own in self.open_fields.items()
        ]

        def watched() -> Iterator[Batch]:
            for batch in batches:
                yield batch
                for fields in missing:
                    fields.look_in(batch)

        yield from self._code.load().run(watched(), context.attributes, context.counts, reached, self._fail)
        for fields in missing:
            context.problems.extend(fields.problems(context.attributes))

    def _fail(self, step: str, error: ValueError, place: int | str, record: Record | None = None) -> NoReturn:
        """The place is a record's number, or else `start` or `end`."""
        if record and isinstance(place, int):
            raise record_failure(f"{self.label}, {step}", record, place, str(error)) from None
        raise Park(f"{self.label}, {step}, at the {place} of the input: {error}") from None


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
