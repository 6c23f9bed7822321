"""This module adds the step that routes an element's messages when its connections have a `when`."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import ClassVar

from dcnios.compiler.expressions.syntax import Name, Written
from dcnios.flow.group import StepGroup, way, way_to
from dcnios.flow.links import ERROR_ROUTE
from dcnios.sidecar.transforms import route as route_job
from dcnios.sidecar.transforms.route import Routes
from dcnios.workflow.elements import ElementReader
from dcnios.workflow.model import AlterationKind, CompileContext, Connection, Content, Element, Step
from dcnios.workflow.setting import Derived, Settings

_OTHERWISE = Name(("otherwise",))


class _RouteSettings(Settings):
    conditions = Derived[dict[str, Written]]()
    rest_goes_elsewhere = Derived[bool]()
    routes = Derived[Routes]()


def with_routes(reader: ElementReader, connections: Sequence[Connection]) -> list[Element]:
    def route(element: str, on_error: bool) -> Step | None:
        own = [each for each in connections if (each.source, each.on_error) == (element, on_error)]
        conditions = {each.target: each.when for each in own if each.when}
        if not conditions:
            return None
        kind = _ErrorRoute() if on_error else _Route()
        name = f"{kind.name} of {element}"
        position = next(iter(conditions.values())).position
        reader.claim(name, position)
        settings = _RouteSettings().replace(
            conditions=conditions, rest_goes_elsewhere=len(own) > len(conditions)
        )
        return Step(name, kind, settings, position=position)

    return [replace(e, route=route(e.name, False), error_route=route(e.name, True)) for e in reader.elements]


def check_subject(conditions: Sequence[Written], context: CompileContext) -> None:
    """A condition must read the sort of message that comes."""
    for condition in conditions:
        if condition.reads_records and context.gets is Content.OTHER:
            advice = "Put a Parse before it, or read plain JSON as event.PATH."
            context.report(condition.position, condition.key, f"No records come here. {advice}")
        elif condition.reads("event") and (
            context.gets is Content.RECORDS or any(each.reads_records for each in conditions)
        ):
            message = "Records come here, not plain JSON. Read them as record.FIELD."
            context.report(condition.position, condition.key, message)


def subject_of(conditions: Collection[Written]) -> str:
    """Return what the conditions judge: records, a JSON document or attributes alone."""
    if any(each.reads_records for each in conditions):
        return "message"
    return "event" if any(each.reads("event") for each in conditions) else "attr"


def add_routes(group: StepGroup, name: str, routes: Routes, ways: Sequence[str] = ()) -> None:
    can_report = any(condition.open_fields for condition in routes.conditions.values())
    group.sidecar(
        name, route_job, {"routes": routes}, notices=can_report, filters=routes.rest == (), ways=ways
    )


class _Route(AlterationKind[_RouteSettings]):
    name = "Route"
    components: ClassVar = {"Route": "Route"}

    def describe(self, settings: _RouteSettings) -> str:
        return "\n".join(
            f"To {name} otherwise." if when.tree == _OTHERWISE else f"To {name} when {when.text}."
            for name, when in settings.conditions.items()
        )

    def effect(self, settings: _RouteSettings) -> str:
        return ""

    def compiled(self, settings: _RouteSettings, context: CompileContext) -> _RouteSettings:
        from dcnios.compiler.mapping.program import compile_condition

        ways = {way(way_to(target)): when for target, when in settings.conditions.items()}
        otherwise = tuple(name for name, when in ways.items() if when.tree == _OTHERWISE)
        conditions = {name: when for name, when in ways.items() if name not in otherwise}
        if not conditions:
            message = "There is no other condition on this element's connections. Leave 'when' out."
            context.report(context.step.position, "when", message)
        check_subject(list(conditions.values()), context)
        labels = {way(way_to(target)): f"the connection to {target}" for target in settings.conditions}
        compiled = {
            name: compile_condition(when, labels[name], context.dictionary, context.report)
            for name, when in conditions.items()
        }
        rest = otherwise or (() if settings.rest_goes_elsewhere else None)
        routes = Routes(compiled, rest, subject_of(conditions.values()), self.name == ERROR_ROUTE)
        return settings.replace(routes=routes)

    def build(self, settings: _RouteSettings, group: StepGroup) -> None:
        group.results_on_error.clear()  # What meets no condition still has its task's result.
        add_routes(group, "Route", settings.routes, list(map(way_to, settings.conditions)))


class _ErrorRoute(_Route):
    name = ERROR_ROUTE
