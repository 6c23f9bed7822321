"""Defines the Filter alteration, which judges either records or whole messages."""

from typing import ClassVar

from dcnios.compiler.expressions.syntax import names_in
from dcnios.compiler.mapping.loop import LoopPart, compile_filter, loop_of
from dcnios.compiler.mapping.program import compile_condition
from dcnios.flow.group import OUT, StepGroup
from dcnios.kinds.shared.record_steps import RecordSettings, RecordStep, Stage
from dcnios.sidecar.transforms import formula
from dcnios.sidecar.transforms.route import Routes
from dcnios.workflow import setting
from dcnios.workflow.model import AlterationKind, CompileContext, Kind
from dcnios.workflow.routing import add_routes, check_subject, subject_of
from dcnios.workflow.setting import Derived


class FilterSettings(RecordSettings):
    where = setting.expression("The condition.").required()
    condition = Derived[formula.Condition]()
    part = Derived[LoopPart]()


class Filter(RecordStep[FilterSettings]):
    """Keeps what meets a condition, and leaves out the rest, which `status` counts.

    What it filters depends on what the condition reads:

    - `record.…` or `message.…`: each record. A test of one type's field is false for every other type.
    - `event.…`: a whole message that is plain JSON. Its bytes do not change.
    - Only `attr.…`: any whole message. Its bytes do not change.

    If no record of a message is left, nothing is passed on. See [records](guides/records.md).
    """

    name = "Filter"
    components: ClassVar = {"Filter": "Filter"}
    example = """action: Filter
where: record.DEPOSITS > 0"""

    def settled(self, settings: FilterSettings) -> Kind:
        return self if not settings.where or settings.where.reads_records else _MessageFilter()

    def describe(self, settings: FilterSettings) -> str:
        return f"Keeps the records where {settings.where.text}."

    def compiled(self, settings: FilterSettings, context: CompileContext) -> FilterSettings:
        check_subject([settings.where], context)
        _check_types(settings, context)
        part = compile_filter(settings.where, context.step.name, context.dictionary, context.report)
        return settings.replace(part=part)

    def effect(self, settings: FilterSettings) -> str:
        return repr(settings.where.tree)

    def stage(self, settings: FilterSettings) -> Stage:
        part = settings.part
        return Stage(loop_of([part]), can_empty=True, can_report=bool(part.step.open_fields), part=part)


def _check_types(settings: FilterSettings, context: CompileContext) -> None:
    """Refuse a test of a type that never comes, because it would leave every record out."""
    where, arriving = settings.where, settings.arriving
    named = {name.path[1] for name in names_in(where.tree) if name.path[0] == "message" and name.path[1:]}
    known = {each.name for each in context.dictionary.messages.members}
    if arriving and named and named <= known - arriving:
        wanted, coming = (", ".join(sorted(types)) for types in (named, arriving))
        context.report(
            where.position, where.key, f"No record of the type {wanted} comes here, only {coming}."
        )


class _MessageFilter(AlterationKind[FilterSettings]):
    """This Filter reads no records, so it keeps or drops a message as it is."""

    name = Filter.name
    is_record_step = True
    components = Filter.components

    def describe(self, settings: FilterSettings) -> str:
        return f"Keeps the messages where {settings.where.text}."

    def compiled(self, settings: FilterSettings, context: CompileContext) -> FilterSettings:
        check_subject([settings.where], context)
        condition = compile_condition(settings.where, context.step.name, context.dictionary, context.report)
        return settings.replace(condition=condition)

    def effect(self, settings: FilterSettings) -> str:
        return repr(settings.where.tree)

    def can_empty(self, settings: FilterSettings) -> bool:
        return True

    def build(self, settings: FilterSettings, group: StepGroup) -> None:
        routes = Routes({OUT: settings.condition}, (), subject_of([settings.where]))
        add_routes(group, "Filter", routes)


KIND = Filter()
