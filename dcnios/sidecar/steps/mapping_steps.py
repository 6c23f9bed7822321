"""The steps of a mapping. Each works on one record, and most on columns too, with the same result."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from dcnios.sidecar.expressions.values import as_type, csv_cell, follow, recorded
from dcnios.sidecar.records.columns import Column, Path
from dcnios.sidecar.steps.batches import Record
from dcnios.sidecar.steps.conditions import selected_fields
from dcnios.sidecar.steps.formulas import Fields, Formula, NotByColumns, column_of
from dcnios.sidecar.steps.target import Target


class StepFailed(Exception):
    pass


class Work(NamedTuple):
    """What steps read and change for one record. `roots` is as a Formula takes it."""

    roots: dict[str, Any]
    target: Target
    created: list[Record]


class Table(NamedTuple):
    """The same for many."""

    source: Fields
    target: Fields
    attributes: dict[str, str]
    size: int

    def values(self, formula: Formula) -> list[Any]:
        return formula.of_columns({"source": self.source, "target": self.target}, self.attributes, self.size)

    def put(self, path: Sequence[object], column: Column) -> None:
        names = tuple(step for step in path if isinstance(step, str))
        overlaps = (each != names and each[: len(names)] == names[: len(each)] for each in self.target)
        if len(names) < len(path) or any(overlaps):
            raise NotByColumns
        self.target[names] = column


class Step:
    label: str

    def apply(self, work: Work) -> None:
        raise NotImplementedError

    def apply_to_columns(self, table: Table) -> None:
        raise NotByColumns


def apply_all(steps: Sequence[Step], work: Work) -> None:
    for step in steps:
        try:
            step.apply(work)
        except ValueError as error:
            raise StepFailed(step.label, error) from None


class Assign(Step):
    def __init__(self, label: str, path: Sequence[str | Formula], value: Formula, kind: str) -> None:
        self.label = label
        self._path = path
        self._value = value
        self._kind = kind

    def apply(self, work: Work) -> None:
        value = recorded(self._value.of(work.roots), self._kind)
        work.target.put(
            [each if isinstance(each, str) else each.of(work.roots) for each in self._path], value
        )

    def apply_to_columns(self, table: Table) -> None:
        if self._value.is_constant:
            sort, cells = column_of([self._value.of({})], self._kind)
            table.put(self._path, Column(sort, [cells[0]] * table.size))
        else:
            table.put(self._path, column_of(table.values(self._value), self._kind))


class Copy(Step):
    """Leaves the value as it is spelt, so a time keeps its nanoseconds."""

    def __init__(self, label: str, path: Path, root: str, origin: Path) -> None:
        self.label = label
        self._path = path
        self._root = root
        self._origin = origin

    def apply(self, work: Work) -> None:
        work.target.put(self._path, follow(work.roots[self._root], self._origin))

    def apply_to_columns(self, table: Table) -> None:
        fields, depth = table.target if self._root == "target" else table.source, len(self._origin)
        found = {path[depth:]: column for path, column in fields.items() if path[:depth] == self._origin}
        if not found or (
            () not in found and any(each[: len(self._path)] == self._path for each in table.target)
        ):
            raise NotByColumns
        for below, column in found.items():
            table.put((*self._path, *below), column)


class CopyColumn(Copy):
    """From a CSV file's row, which must have the column."""

    def apply(self, work: Work) -> None:
        row = follow(work.roots[self._root], self._origin[:-1])
        work.target.put(self._path, csv_cell(row, self._origin[-1]))


class If(Step):
    def __init__(
        self, label: str, condition: Formula, then: Sequence[Step], otherwise: Sequence[Step]
    ) -> None:
        self.label = label
        self._condition = condition
        self._branches = {True: then, False: otherwise}

    def apply(self, work: Work) -> None:
        apply_all(self._branches[self._condition.of(work.roots)], work)

    def apply_to_columns(self, table: Table) -> None:
        met = table.values(self._condition)
        parts = {}
        for verdict in set(met):
            parts[verdict] = part = divided(table, [each is verdict for each in met])
            for step in self._branches[verdict]:
                step.apply_to_columns(part)
        table.target.clear()
        table.target.update(interleaved({verdict: part.target for verdict, part in parts.items()}, met))


class For(Step):
    def __init__(
        self, label: str, names: tuple[str, str | None], items: Formula, steps: Sequence[Step]
    ) -> None:
        self.label = label
        self._item, self._index = names
        self._items = items
        self._steps = steps

    def apply(self, work: Work) -> None:
        # A copy, since the steps may add to the array.
        for index, item in enumerate(list(as_type(self._items.of(work.roots), "Array", "in") or ())):
            work.roots[self._item] = item
            if self._index:
                work.roots[self._index] = index
            apply_all(self._steps, work)


class Create(Step):
    def __init__(self, label: str, message: str, steps: Sequence[Step]) -> None:
        self.label = label
        self._message = message
        self._steps = steps

    def apply(self, work: Work) -> None:
        target = Target({})
        work.created.append((self._message, target.body))
        apply_all(self._steps, Work({**work.roots, "target": target.body}, target, work.created))


class Check(Step):
    def __init__(self, label: str, condition: Formula, error: str) -> None:
        self.label = label
        self._condition = condition
        self._error = error

    def apply(self, work: Work) -> None:
        if not self._condition.of(work.roots):
            raise ValueError(": ".join(filter(None, (self._error, self._condition.operands_in(work.roots)))))

    def apply_to_columns(self, table: Table) -> None:
        if not all(table.values(self._condition)):
            raise NotByColumns


def divided(table: Table, chosen: list[bool]) -> Table:
    source, target = (selected_fields(fields, chosen) for fields in (table.source, table.target))
    return Table(source, target, table.attributes, chosen.count(True))


def interleaved(parts: dict[Any, Fields], order: Sequence[Any]) -> Fields:
    """`order` says from which part each record comes. The parts must have one shape."""
    first, *others = parts.values()
    if not others:
        return first
    if len({tuple((path, column.sort) for path, column in part.items()) for part in parts.values()}) > 1:
        raise NotByColumns
    merged = {}
    for path, column in first.items():
        cells = {key: iter(part[path].cells) for key, part in parts.items()}
        merged[path] = Column(column.sort, list(map(next, map(cells.__getitem__, order))))
    return merged
