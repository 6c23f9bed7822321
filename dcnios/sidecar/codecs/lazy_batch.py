"""Holds records of one shape as a list of cells, which can be printed with no work for each record.

A reader can give its cells in this form, so that a writer need not have the records built.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from functools import cached_property, lru_cache, reduce
from json.encoder import encode_basestring
from operator import iadd, itemgetter
from typing import Any

from dcnios.sidecar.types.exact_json import MAX_NESTING, encode_scalar, number_text, to_text

Shape = Any
"""A shape is the type of a cell, or a tuple that has each key of an object with its shape.

A cell of the type `str`, `int` or `Decimal` is the text of its value. One of the type `object` is the value.
"""
Records = list[tuple[str, Any]]

_FEWEST_TO_PRINT = 12
_NEEDS_NO_ESCAPE = bytes(set(range(32, 256)) - set(b'"\\'))


class LazyBatch(Sequence[tuple[str, Any]]):
    """Only a codec that `takes_lazy_batches` gets this. Everything else gets its `records`."""

    origin: Callable[[int], Any]
    """This is as in a LocatedBatch."""

    def __init__(self, shape: Shape, cells: list[Any], count: int, build: Callable[[], Records]) -> None:
        """The shape starts at the message type. `cells` has those of `count` records, one after another."""
        self.cells = cells
        self.shape = shape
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
        fields = without_levels(self.shape, 2) or ()
        is_flat = fields and not any(type(inner) is tuple for _, inner in fields)
        return [name for name, _ in fields] if is_flat else None

    def printed(self, levels: int) -> str | None:
        """Return a line of JSON for each record, without this many outer levels."""
        if not (shape := without_levels(self.shape, levels)):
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


def print_records(records: Records | LazyBatch, levels: int) -> str | None:
    """Return a line of JSON for each record, without this many outer levels, which must have one key each.

    Records that differ in shape, or are few, give None. The `json` module is then as quick.
    """
    if isinstance(records, LazyBatch):
        return records.printed(levels)
    batch = as_cells(records) if len(records) >= _FEWEST_TO_PRINT else None
    return batch.printed(levels) if batch else None


def as_cells(records: Records) -> LazyBatch | None:
    """Return None unless the records have the same keys in the same order, and no array."""
    pairs: list[Any] = reduce(iadd, records, [])
    if pairs[::2].count(pairs[0]) < len(records) or not (found := _flattened(pairs[1::2], 1)):
        return None
    shape, cells = ((pairs[0], found[0]),), found[1]
    _, _, types = _template(shape)
    for place, each in enumerate(types):
        column = slice(place, None, len(types))
        if each is int:
            cells[column] = map(repr, cells[column])
        elif each is Decimal:
            texts = list(map(to_text, cells[column]))
            cells[column] = map(number_text, cells[column]) if "E" in "".join(texts) else texts
    return LazyBatch(shape, cells, len(records), lambda: records)


def _flattened(values: list[Any], depth: int) -> tuple[Shape, list[Any]] | None:
    """Return the shape that some values share, and the scalars in them, one value's after another's."""
    types = set(map(type, values))
    if types.isdisjoint((dict, list)):
        return types.pop() if len(types) == 1 and types < {str, int, Decimal} else object, values
    if types != {dict} or depth == MAX_NESTING or not (keys := list(values[0])):
        return None
    if len(keys) == 1:
        try:
            members = list(map(itemgetter(keys[0]), values))
        except KeyError:
            return None
        found = sum(map(len, values)) == len(values) and _flattened(members, depth + 1)
        return (((keys[0], found[0]),), found[1]) if found else None
    if reduce(iadd, values, []) != keys * len(values):
        return None
    members = reduce(iadd, map(dict.values, values), [])
    shapes, columns = [], []
    for place, key in enumerate(keys):
        if not (found := _flattened(members[place :: len(keys)], depth + 1)):
            return None
        shapes.append((key, found[0]))
        width = len(found[1]) // len(values)
        columns += [found[1][n::width] for n in range(width)] if width > 1 else [found[1]]
    if any(type(shape) is tuple for _, shape in shapes):
        members = [None] * (len(columns) * len(values))
        for place, column in enumerate(columns):
            members[place :: len(columns)] = column
    return tuple(shapes), members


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
