"""The Aggregate alteration, which gives a record of totals for each group of an input."""

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

from dcnios.compiler.dictionary import Branch, Declaration, Dictionary, RecordType, Simple
from dcnios.compiler.expressions.syntax import Name, Written
from dcnios.compiler.mapping.aggregates import compile_aggregate
from dcnios.errors import Position
from dcnios.kinds.shared.record_keys import RecordKeys
from dcnios.kinds.shared.record_steps import RecordSettings, RecordStep, Stage
from dcnios.sidecar.transforms.aggregate import BRANCH, MESSAGE, AggregateTransform
from dcnios.workflow import setting
from dcnios.workflow.model import CompileContext, Diagnostic
from dcnios.workflow.setting import Derived, OptionalSetting


class AggregateSettings(RecordSettings):
    by = OptionalSetting[Mapping[str, Written]](
        RecordKeys("", "What to group by: a field, a list of fields, or a mapping from names to expressions.")
    ).default({})
    totals = setting.table(
        "An expression for each total: `count()`, or `count`, `sum`, `min`, `max` or `mean` of a value.",
        setting.expression(""),
    ).default({})
    transform = Derived[AggregateTransform]()
    given = Derived[Branch]()


class Aggregate(RecordStep[AggregateSettings]):
    """Groups an input's records, and makes one record for each group, with its keys and exact totals.

    Without `by`, the input is one group. After `Merge`, an input is a window of time. See
    [records](guides/records.md).
    """

    name = "Aggregate"
    components: ClassVar = {"Aggregate": "Aggregate"}
    example = """action: Aggregate
by: DATE
totals: {payments: count(), deposited: sum(record.DEPOSITS)}"""

    def describe(self, settings: AggregateSettings) -> str:
        groups = f"each {', '.join(settings.by)}" if settings.by else "each input"
        return f"Gives {', '.join(settings.totals) or 'a record'} for {groups}."

    def check(self, settings: AggregateSettings) -> Iterator[Diagnostic]:
        if not (settings.by or settings.totals):
            yield Diagnostic("totals", "Give 'totals', 'by', or both.")
        for name, key in settings.by.items():
            if name in settings.totals:
                yield Diagnostic("totals", f"'{name}' is under 'by' too. Give the total another name.")
            elif name == key.text and not (isinstance(key.tree, Name) and key.tree.path[-1] == name):
                yield Diagnostic("by", f"Give this a name, as in 'by: {{NAME: {key.text}}}'.")

    def declarations(self, settings: AggregateSettings) -> Iterator[Declaration]:
        yield Declaration((MESSAGE, BRANCH), RecordType((), others=Simple.ANY), Position(self.name))

    def compiled(self, settings: AggregateSettings, context: CompileContext) -> AggregateSettings:
        context.require_records()
        transform, given = compile_aggregate(
            settings.by, settings.totals, context.step.name, context.dictionary, context.report
        )
        return settings.replace(transform=transform, given=given)

    def branches_given(self, settings: AggregateSettings, dictionary: Dictionary) -> Sequence[Branch]:
        return (settings.given,)

    def effect(self, settings: AggregateSettings) -> str:
        return repr((settings.by, settings.totals))

    def made_types(self, settings: AggregateSettings) -> list[str]:
        return [MESSAGE]

    def stage(self, settings: AggregateSettings) -> Stage:
        return Stage(settings.transform, can_empty=True)

    def can_empty(self, settings: AggregateSettings) -> bool:
        return True


KIND = Aggregate()
