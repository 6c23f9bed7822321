"""Holds records of one shape as the cells that were read, so that a writer need not have them built."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from json.encoder import encode_basestring
from typing import Any

from dcnios.sidecar.types.exact_json import encode_scalar

Shape = Any
"""A shape is the type of a cell, or a tuple that has each key of an object with its shape.

A cell of the type `str`, `int` or `Decimal` is the text of its value. One of the type `object` is the value.
"""
Records = list[tuple[str, Any]]

_NEEDS_NO_ESCAPE = bytes(set(range(32, 256)) - set(b'"\\'))


class LazyBatch(Sequence[tuple[str, Any]]):
    """Only a codec that `takes_lazy_batches` gets this. Everything else gets its `records`."""

    origin: Callable[[int], Any]
    """This is as in a LocatedBatch."""

    def __init__(self, shape: Shape, cells: list[Any], count: int, build: Callable[[], Records]) -> None:
        """The shape starts at the message type. `cells` has those of `count` records, one after another."""
        self.cells = cells
        self._shape = shape
        self._count = count
        self._build = build

    @cached_property
    def records(self) -> Records:
        return self._build()

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        return self.records[index]

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        return iter(self.records)

    def field_names(self) -> list[str] | None:
        """Return the name of each cell of a record, or None unless they are the fields of its only branch."""
        fields = without_levels(self._shape, 2) or ()
        is_flat = fields and not any(type(inner) is tuple for _, inner in fields)
        return [name for name, _ in fields] if is_flat else None

    def printed(self, levels: int) -> str | None:
        """Return a line of JSON for each record, without this many outer levels."""
        if not (shape := without_levels(self._shape, levels)):
            return None
        start, pieces, types = _template(shape)
        parts = pieces * self._count
        parts[::2] = self.cells
        columns = [slice(2 * place, None, len(pieces)) for place, each in enumerate(types) if each is object]
        for column in columns:
            parts[column] = map(encode_scalar, parts[column])
        if columns or needs_escape("".join(self.cells)):
            for column in (slice(2 * n, None, len(pieces)) for n, each in enumerate(types) if each is str):
                if needs_escape("".join(texts := parts[column])):
                    parts[column] = [encode_basestring(text)[1:-1] for text in texts]
        parts[0], parts[-1] = start + parts[0], parts[-1].removesuffix(start)
        return "".join(parts)


def needs_escape(text: str) -> bool:
    """Return whether the text must be changed to stand in a JSON string."""
    return bool(text.encode("latin-1", "ignore").translate(None, _NEEDS_NO_ESCAPE))


def without_levels(shape: Shape, levels: int) -> Shape | None:
    """Return the shape of the object inside this many levels, or None unless each has only one key."""
    for _ in range(levels):
        shape = shape[0][1] if type(shape) is tuple and len(shape) == 1 else None
    return shape if type(shape) is tuple else None


@lru_cache(32)
def _template(shape: Shape) -> tuple[str, list[str], list[type]]:
    """Return the text before the first cell, a gap for each cell with the text after it, and their types."""
    types: list[type] = []

    def line(shape: Shape) -> str:
        if type(shape) is tuple:
            return "{" + ",".join(f"{encode_basestring(key)}:{line(inner)}" for key, inner in shape) + "}"
        types.append(shape)
        return '"\0"' if shape is str else "\0"

    start, *between = f"{line(shape)}\n".split("\0")
    between[-1] += start
    return start, [piece for text in between for piece in ("", text)], types
