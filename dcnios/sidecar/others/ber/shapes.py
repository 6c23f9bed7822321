"""A module's types as the CLI hands them over: a table in which they refer to each other by index."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from dcnios.sidecar.others.exact_json import Misfit

Ranges = Sequence[tuple["int | None", "int | None"]]


class Component(NamedTuple):
    name: str
    shape: int
    optional: bool
    default: str | None
    """As JSON."""


class Shape(NamedTuple):
    """`kind` is an ASN.1 type, or EXPLICIT for a tag around another. Only a CHOICE has several `tags`.

    `detail` is the components, the inner shape, or an enumeration's numbers by name.
    Each of `limits` bounds an integer, or the size of anything else.
    """

    kind: str
    tags: tuple[int, ...]
    detail: Any
    limits: Sequence[Ranges]


def check_limits(shape: Shape, value: Any) -> None:
    for ranges in shape.limits:
        if shape.kind == "INTEGER":
            noun, measure = "an integer", int(value)
        elif shape.kind == "OCTET STRING":
            noun, measure = "a size", len(value.rstrip("=")) * 3 // 4
        else:
            noun, measure = "a size", len(value)
        if not any(
            (low is None or low <= measure) and (top is None or measure <= top) for low, top in ranges
        ):
            raise Misfit(
                f"expected {noun} in ({' | '.join(_show(*each) for each in ranges)}), found {measure}"
            )


def _show(low: int | None, top: int | None) -> str:
    return str(low) if low == top else f"{'MIN' if low is None else low}..{'MAX' if top is None else top}"
