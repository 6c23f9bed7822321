"""The Map step: chooses a scenario for each record, and gives what comes of it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

from dcnios.sidecar.records.columns import Columns
from dcnios.sidecar.steps.batches import BATCH_RECORDS, Batch, Record, excerpt, records_of
from dcnios.sidecar.steps.context import FILTERED, Context
from dcnios.sidecar.steps.formulas import Fields, Formula, NotByColumns
from dcnios.sidecar.steps.mapping_steps import Step, StepFailed, Table, Work, apply_all, divided, interleaved
from dcnios.sidecar.steps.target import Target
from dcnios.sidecar.steps.totals import Total, Totals
from dcnios.sidecar.verdicts import Park


class Scenario(NamedTuple):
    label: str
    at: str | None
    """`start` or `end` of the input, or None for each record of the type."""
    message: str
    when: Formula | None
    forward: bool
    update: bool
    steps: Sequence[Step]


class Mapping:
    def __init__(self, label: str, scenarios: Sequence[Scenario], totals: Sequence[Total]) -> None:
        self.label = label
        self.scenarios = scenarios
        self.totals = totals
        self.by_type: dict[str, list[Scenario]] = {}
        for scenario in scenarios:
            if not scenario.at:
                self.by_type.setdefault(scenario.message, []).append(scenario)

    def run(self, batches: Iterator[Batch], context: Context) -> Iterator[Batch]:
        run = _Run(self, context)
        yield from filter(None, [run.at("start")])
        yield from chain.from_iterable(map(run.mapped, batches))
        yield from filter(None, [run.at("end")])


class _Run:
    def __init__(self, mapping: Mapping, context: Context) -> None:
        self._mapping = mapping
        self._context = context
        self._totals = Totals(mapping.totals, context.attributes)
        self._seen = 0

    def at(self, moment: str) -> list[Record]:
        given: list[Record] = []
        for scenario in self._mapping.scenarios:
            try:
                if scenario.at == moment and (made := self._applied(scenario, {})) is not None:
                    given += self._counted(made)
            except StepFailed as failure:
                step, cause = failure.args
                raise Park(f"{self._mapping.label}, {step}, at the {moment} of the input: {cause}") from None
        return given

    def mapped(self, batch: Batch) -> Iterator[Batch]:
        if isinstance(batch, Columns):
            try:
                columns = self._of_columns(batch)
            except (ValueError, NotByColumns):
                pass
            else:
                yield from filter(None, [columns])
                return
        given: list[Record] = []
        for record in records_of(batch):
            given += self._of_record(record)
            if len(given) >= 4 * BATCH_RECORDS:
                yield given
                given = []
        yield from filter(None, [given])

    def _of_record(self, record: Record) -> list[Record]:
        self._seen += 1
        try:
            self._counted([record], is_output=False)
            for scenario in self._mapping.by_type.get(record[0], ()):
                if (made := self._applied(scenario, record[1])) is not None:
                    self._context.counts[FILTERED] += not made
                    return self._counted(made)
            return self._counted([record])
        except StepFailed as failure:
            step, cause = failure.args
            raise Park(
                f"{self._mapping.label}, {step}, record {self._seen}: {cause}\n  {excerpt(record)}"
            ) from None

    def _applied(self, scenario: Scenario, source: dict[str, Any]) -> list[Record] | None:
        """None if the scenario does not match."""
        roots = {"source": source, "attr": self._context.attributes, "total": self._totals.values}
        try:
            if scenario.when and not scenario.when.of(roots):
                return None
        except ValueError as error:
            raise StepFailed(f"{scenario.label}, when", error) from None
        target = Target(source if scenario.update else {})
        roots["target"] = target.body
        work = Work(roots, target, [])
        apply_all(scenario.steps, work)
        bodies = [source] if scenario.forward and not scenario.update else []
        if scenario.update or target.is_assigned:
            bodies.append(target.body)
        return [(scenario.message, body) for body in bodies] + work.created

    def _counted(self, records: list[Record], is_output: bool = True) -> list[Record]:
        try:
            for record in records if self._mapping.totals else ():
                self._totals.add(record, is_output)
        except ValueError as error:
            raise StepFailed("sum", error) from None
        return records

    def _of_columns(self, batch: Columns) -> Columns | None:
        """Changes nothing if it raises."""
        table = Table(batch.fields, {}, self._context.attributes, batch.size)
        fields = _fields_of(self._mapping.by_type.get(batch.message, []), table)
        given = Columns(batch.message, fields, batch.size) if fields else None
        self._totals.add_columns(batch, given)
        self._seen += batch.size
        self._context.counts[FILTERED] += 0 if given else batch.size
        return given


def _fields_of(scenarios: Sequence[Scenario], table: Table) -> Fields:
    """Empty if every record is left out."""
    if not scenarios:
        return table.source
    scenario = scenarios[0]
    met = table.values(scenario.when) if scenario.when else [True]
    if not any(met):
        return _fields_of(scenarios[1:], table)
    if not all(met):
        own = _fields_of([scenario._replace(when=None)], divided(table, met))
        rest = _fields_of(scenarios[1:], divided(table, [not each for each in met]))
        return interleaved({True: own, False: rest}, met)
    table = table._replace(target=dict(table.source) if scenario.update else {})
    for step in scenario.steps:
        step.apply_to_columns(table)
    if scenario.forward and not scenario.update:
        if table.target:
            raise NotByColumns
        return table.source
    return table.target
