from typing import ClassVar

from dcnios.compiler.expressions.syntax import names_in
from dcnios.compiler.mapping.program import compile_condition
from dcnios.flow.group import OUT, StepGroup
from dcnios.kinds.shared.record_steps import ARRIVING, RecordStep, Stage
from dcnios.sidecar.transforms import formula
from dcnios.sidecar.transforms.route import Routes
from dcnios.workflow.fields import ExpressionField
from dcnios.workflow.model import CompileContext, Kind, Role, Settings
from dcnios.workflow.routing import add_routes, check_subject, subject_of


class Filter(RecordStep):
    """Keeps what meets a condition, and leaves out the rest, which `status` counts.

    A condition on `message.…` judges each record, and a test of one type's field is false for every other
    type. One on `event.…` judges a message that is plain JSON, and one on `attr.…` alone any message; both
    leave its bytes as they are. If nothing is left of a message, nothing goes on. See [records](records.md).
    """

    name = "Filter"
    fields = (ExpressionField("where", "The condition.", required=True),)
    components: ClassVar = {"Filter": "Filter"}
    example = """action: Filter
where: message.Detail.BT_IN.DEPOSITS > 0"""

    def settled(self, settings: Settings) -> Kind:
        return self if not settings["where"] or settings["where"].reads("message") else _MessageFilter()

    def describe(self, settings: Settings) -> str:
        return f"Keeps the records where {settings['where'].text}."

    def compiled(self, settings: Settings, setting: CompileContext) -> Settings:
        check_subject([settings["where"]], setting)
        _check_types(settings, setting)
        return _with_condition(settings, setting)

    def effect(self, settings: Settings) -> str:
        return repr(settings["where"].tree)

    def stage(self, settings: Settings) -> Stage:
        condition = settings["condition"]
        return Stage(
            formula.FilterTransform(condition), can_empty=True, can_report=bool(condition.open_fields)
        )


def _with_condition(settings: Settings, setting: CompileContext) -> Settings:
    condition = compile_condition(settings["where"], setting.step.name, setting.dictionary, setting.report)
    return {**settings, "condition": condition}


def _check_types(settings: Settings, setting: CompileContext) -> None:
    """A test of a type that never comes is false, and would leave every record out."""
    where, arriving = settings["where"], settings.get(ARRIVING)
    named = {name.path[1] for name in names_in(where.tree) if name.path[0] == "message" and name.path[1:]}
    known = {each.name for each in setting.dictionary.messages.members}
    if arriving and named and named <= known - arriving:
        wanted, coming = (", ".join(sorted(types)) for types in (named, arriving))
        setting.report(
            where.position, where.key, f"No record of the type {wanted} comes here, only {coming}."
        )


class _MessageFilter(Kind):
    role = Role.ALTERATION
    name = Filter.name
    is_record_step = True
    components = Filter.components

    def describe(self, settings: Settings) -> str:
        return f"Keeps the messages where {settings['where'].text}."

    def compiled(self, settings: Settings, setting: CompileContext) -> Settings:
        check_subject([settings["where"]], setting)
        return _with_condition(settings, setting)

    def effect(self, settings: Settings) -> str:
        return repr(settings["where"].tree)

    def can_empty(self, settings: Settings) -> bool:
        return True

    def build(self, settings: Settings, group: StepGroup) -> None:
        routes = Routes({OUT: settings["condition"]}, (), subject_of([settings["where"]]))
        add_routes(group, "Filter", routes)


KIND = Filter()
