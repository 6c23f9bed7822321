"""Turns rows of cells into records, with as little work for each row as can be."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache, partial, reduce
from operator import iadd
from typing import Any, cast

from dcnios.sidecar.codecs.base import Batch, Origin
from dcnios.sidecar.codecs.lazy_batch import LazyBatch, Shape
from dcnios.sidecar.codecs.table.options import MESSAGE

_MOST_IN_DISPLAY = 15


def text_batch(
    branch: str, names: tuple[str, ...], rows: Sequence[Sequence[str]], origin: Callable[[int], Origin]
) -> Batch:
    """Return a LazyBatch of rows that hold only text."""
    build = partial(record_builder(branch, names), rows)
    batch = LazyBatch(_shape(branch, names), reduce(iadd, rows, []), len(rows), build)
    batch.origin = origin
    return cast(Batch, batch)


@lru_cache(16)
def _shape(branch: str, names: tuple[str, ...]) -> Shape:
    return ((MESSAGE, ((branch, tuple((name, str) for name in names)),)),)


@lru_cache(16)
def record_builder(branch: str, names: tuple[str, ...]) -> Any:
    """Return a function that makes records of rows. A short dict display is twice as quick as `zip`."""
    if len(names) > _MOST_IN_DISPLAY:
        return lambda rows: [(MESSAGE, {branch: dict(zip(names, row))}) for row in rows]
    fields = ", ".join(f"{name!a}: c{index}" for index, name in enumerate(names))
    cells = "".join(f"c{index}," for index in range(len(names)))
    return eval(f"lambda rows: [({MESSAGE!a}, {{{branch!a}: {{{fields}}}}}) for {cells} in rows]", {})
