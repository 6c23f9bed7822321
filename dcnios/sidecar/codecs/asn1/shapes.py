"""Describes a module's types as a table, in which they refer to each other by index."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from dcnios.sidecar.types.exact_json import ValidationError

Ranges = Sequence[tuple["int | None", "int | None"]]


class Component(NamedTuple):
    name: str
    shape: int
    optional: bool
    default: object


class Shape(NamedTuple):
    """`kind` is an ASN.1 type, or EXPLICIT for a tag around another. Only a CHOICE has several `tags`.

    `detail` is the components, the inner shape, or an enumeration's numbers by name.
    Each of `limits` bounds an integer, or the size of anything else.
    """

    kind: str
    tags: tuple[int, ...]
    detail: Any
    limits: Sequence[Ranges]


def limited(shape: Shape) -> Callable[[Any], Any]:
    """Return a function that passes a value on if it is within the shape's limits."""
    noun = "an integer" if shape.kind == "INTEGER" else "a size"
    measures: dict[str, Callable[[Any], int]] = {"INTEGER": int, "OCTET STRING": _size_of_base64}
    measure_of = measures.get(shape.kind, len)

    def check(value: Any) -> Any:
        measure = measure_of(value)
        for ranges in shape.limits:
            for low, top in ranges:
                if (low is None or low <= measure) and (top is None or measure <= top):
                    break
            else:
                allowed = " | ".join(_show(*each) for each in ranges)
                raise ValidationError(f"expected {noun} in ({allowed}), found {measure}")
        return value

    return check


def _size_of_base64(text: str) -> int:
    return len(text.rstrip("=")) * 3 // 4


def _show(low: int | None, top: int | None) -> str:
    return str(low) if low == top else f"{'MIN' if low is None else low}..{'MAX' if top is None else top}"
