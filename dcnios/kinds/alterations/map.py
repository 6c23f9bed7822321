"""The Map alteration, and the reading of its scenarios and their steps."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from dcnios.compiler.dictionary import Branch, Dictionary
from dcnios.compiler.expressions.syntax import Name, Written
from dcnios.compiler.mapping.assignments import (
    Assign,
    Check,
    CreateStatement,
    For,
    If,
    Scenario,
    Step,
    Word,
    branches_mapped,
)
from dcnios.compiler.mapping.fields import FieldChanges, compile_fields
from dcnios.compiler.mapping.loop import LoopPart, loop_of
from dcnios.compiler.mapping.scenarios import compile_map
from dcnios.config.nodes import Node, Pairs, Scalar, fold
from dcnios.kinds.shared.record_steps import RecordSettings, RecordStep, Stage
from dcnios.kinds.shared.rejecting import RejectSettings
from dcnios.workflow import setting
from dcnios.workflow.fields import (
    Choice,
    ExpressionField,
    Field,
    Flag,
    Sections,
    Values,
    read_fields,
    with_macros,
    written,
)
from dcnios.workflow.model import CompileContext, Diagnostic
from dcnios.workflow.reading import LoadContext
from dcnios.workflow.setting import Derived, OptionalSetting

_ASSIGNMENT = re.compile(r"""((?:[^"':]|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')*):=(.*)""", re.DOTALL)
_FORMS = "A step is 'target.… := …', or has one of the keys if, for, create and check."


@dataclass(frozen=True)
class _Steps(Field):
    empty_is_absent = False

    def parse(self, node: Node, reading: LoadContext) -> tuple[Step, ...]:
        steps = []
        for item in reading.items(node, self.name):
            with reading.at(item, self.name):
                steps.append(
                    _assignment(item, reading) if isinstance(item, Scalar) else _compound(item, reading)
                )
        return tuple(steps)

    def schema(self) -> dict[str, Any]:
        return {"type": ["array", "null"], "items": {"type": ["string", "object"]}}


_STEPS = _Steps("steps", "What to do, in order.", default=(), aliases=("then",))
_KEYS = {
    "if": (ExpressionField("if", "The condition.", required=True), _STEPS, _Steps("else", "", default=())),
    "for": (
        Field("for", "A name for each item.", required=True),
        ExpressionField("in", "The array.", required=True),
        Field("index", ""),
        _STEPS,
    ),
    "create": (Field("create", "The message type.", required=True), _STEPS),
    "check": (ExpressionField("check", "The condition.", required=True), Field("error", "")),
}


def _assignment(node: Scalar, reading: LoadContext) -> Assign:
    if not (sides := _ASSIGNMENT.fullmatch(with_macros(node, reading))):
        raise ValueError(_FORMS)
    target, value = (written(side.strip(), node, "steps") for side in sides.groups())
    return Assign(target, value)


def _compound(node: Node, reading: LoadContext) -> Step:
    keys = [fold(key.text) for key, _ in (*node.pairs, *node.inherited)] if isinstance(node, Pairs) else []
    form = next((key for key in keys if key in _KEYS), None)
    if not form:
        raise ValueError(
            "Put this whole step in quotes, since it holds ': '." if ":=" in "".join(keys) else _FORMS
        )
    values = read_fields(node, _KEYS[form], reading, f"A step with '{form}'")
    word = Word(values[form], values.where(form))
    if form == "if":
        return If(values["if"], values["steps"], values["else"])
    if form == "for":
        return For(word, _word(values, "index"), values["in"], values["steps"])
    return (
        CreateStatement(word, values["steps"])
        if form == "create"
        else Check(values["check"], values["error"])
    )


def _word(values: Values, key: str) -> Word | None:
    return Word(values[key], values.where(key)) if values[key] else None


@dataclass(frozen=True)
class Scenarios(Sections):
    fields: tuple[Field, ...] = (
        Field("name", "Its name in a failure's reason, in place of its number."),
        Field(
            "message",
            "The type of the records that it takes. With `at`, the type that it makes.",
            never_empty=True,
        ),
        Choice("at", "Runs once per input, before or after its records.", ("start", "end")),
        ExpressionField("when", "A condition that the record must also meet."),
        Flag("forward", "Whether the unchanged record is passed on too.", default=False),
        Flag(
            "update", "Whether `target` starts as the record. It then goes on once, changed.", default=False
        ),
        _STEPS,
    )

    def parse(self, node: Node, reading: LoadContext) -> Any:
        scenarios: list[Scenario] = []
        for values in super().parse(node, reading):
            if not values.mentions("message") and not values.mentions("at"):
                reading.report(values.position, "message", "A scenario needs this key, or 'at'.")
            for flag in ("forward", "update"):
                if values["at"] and values[flag]:
                    reading.report(values.where(flag), flag, "With 'at', there is no record to pass on.")
            if values["name"] and any(each.name == values["name"] for each in scenarios):
                reading.report(values.where("name"), "name", "Another scenario has this name.")
            own = {**values, "message": _word(values, "message")}
            scenarios.append(Scenario(**own, position=values.position))
        return tuple(scenarios)


class MapSettings(RecordSettings, RejectSettings):
    changes = setting.table("An expression for each field to set.", setting.expression("")).named("fields")
    keep = setting.names("Of the other fields, keeps only these, in this order. Default: all.")
    drop = setting.names("The fields to leave out.").default(())
    scenarios = OptionalSetting[tuple[Scenario, ...]](
        Scenarios(
            "",
            "Rules that reshape records, in place of `fields`, `keep` and `drop`. They are tried in order.",
        )
    )
    part = Derived[LoopPart]()
    given = Derived[Sequence[Branch]](())


class Map(RecordStep[MapSettings]):
    """Sets and removes the fields of each record, or reshapes it by the first scenario that matches it.

    A record that no scenario matches passes unchanged. A failure names the field or step, and the record. An
    input is all or nothing, unless `on_error` is `reject`. See [records](guides/records.md#map).
    """

    name = "Map"
    components: ClassVar = {"Map": "Map"}
    example = """action: Map
fields:
  DESCRIPTION: strToUpper(record.DESCRIPTION)"""

    def check(self, settings: MapSettings) -> Iterator[Diagnostic]:
        yield from super().check(settings)
        has_changes = bool(settings.changes or settings.keep or settings.drop)
        if has_changes and settings.scenarios is not None:
            yield Diagnostic("scenarios", "Give 'scenarios', or 'fields', 'keep' and 'drop'. Use two Maps.")
        elif not has_changes and settings.scenarios is None:
            yield Diagnostic("fields", "Give 'fields', 'keep', 'drop' or 'scenarios'.")
        elif settings.keep is not None and settings.drop:
            yield Diagnostic("drop", "Give 'keep' or 'drop', not both.")
        for name in (name for name in settings.drop if name in (settings.changes or ())):
            yield Diagnostic("drop", f"'{name}' is under 'fields' too. Keep one of them.")

    def describe(self, settings: MapSettings) -> str:
        if settings.scenarios is None:
            parts = {"Sets": settings.changes, "Keeps only": settings.keep, "Drops": settings.drop}
            return " ".join(f"{verb} {', '.join(names)}." for verb, names in parts.items() if names)
        types = dict.fromkeys(each.message.text for each in settings.scenarios if each.message)
        return f"Maps records of the types {', '.join(types)}." if types else "Checks each input's records."

    def compiled(self, settings: MapSettings, context: CompileContext) -> MapSettings:
        context.require_records()
        name, dictionary = context.step.name, context.dictionary
        traces = settings.is_traced or self.can_reject(settings)
        if settings.scenarios is None:
            place = Written("", Name(("null",)), context.step.position, "keep" if settings.keep else "drop")
            changes = FieldChanges(settings.changes or {}, settings.keep, settings.drop, place)
            step, given = compile_fields(changes, name, dictionary, context.report, traces)
            return settings.replace(part=step, given=given)
        step = compile_map(settings.scenarios, name, dictionary, context.report, traces)
        return settings.replace(part=step)

    def branches_given(self, settings: MapSettings, dictionary: Dictionary) -> Sequence[Branch]:
        if settings.scenarios is None:
            return settings.given
        return branches_mapped(settings.scenarios, dictionary)

    def effect(self, settings: MapSettings) -> str:
        if settings.scenarios is None:
            return repr((settings.changes, settings.keep, settings.drop))
        return repr(settings.scenarios)

    def made_types(self, settings: MapSettings) -> Iterable[str]:
        for scenario in settings.scenarios or ():
            yield from scenario.created_types
            if scenario.at and scenario.message:
                yield scenario.message.text

    def stage(self, settings: MapSettings) -> Stage:
        part, can_empty = settings.part, not all(map(_always_gives, settings.scenarios or ()))
        return Stage(loop_of([part]), can_empty=can_empty, can_report=bool(part.step.open_fields), part=part)


def _always_gives(scenario: Scenario) -> bool:
    makes_one = any(isinstance(step, Assign | CreateStatement) for step in scenario.steps)
    return bool(scenario.at or scenario.forwards or scenario.update or makes_one)


KIND = Map()
