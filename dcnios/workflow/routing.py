"""The step that decides for an element's connections that have a `when`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from dcnios.flow.group import StepGroup, way, way_to
from dcnios.flow.links import ERROR_ROUTE
from dcnios.formats.expressions.syntax import Name, Written
from dcnios.formats.steps.conditions import routing_source
from dcnios.workflow.elements import ElementReader
from dcnios.workflow.model import Connection, Content, Element, Kind, Role, Setting, Settings, Step

ROUTES = "dcnios.routes"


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
        settings = {"conditions": conditions, "rest_goes_elsewhere": len(own) > len(conditions)}
        return Step(name, kind, settings, position=position)

    return [replace(e, route=route(e.name, False), error_route=route(e.name, True)) for e in reader.elements]


def check_subject(conditions: Sequence[Written], setting: Setting) -> None:
    """A condition must read the sort of message that comes."""
    for condition in conditions:
        if condition.reads("message") and setting.gets is Content.OTHER:
            advice = "Put a Parse before it, or read plain JSON as event.PATH."
            setting.report(condition.position, condition.key, f"No records come here. {advice}")
        elif condition.reads("event") and (
            setting.gets is Content.RECORDS or any(each.reads("message") for each in conditions)
        ):
            message = "Records come here, not plain JSON. Read them as message.TYPE.BRANCH.FIELD."
            setting.report(condition.position, condition.key, message)


class _Route(Kind):
    role = Role.ALTERATION
    name = "Route"
    components: ClassVar = {"Route": "Route"}

    def describe(self, settings: Settings) -> str:
        return " ".join(f"To {name} when {when.text}." for name, when in settings["conditions"].items())

    def effect(self, settings: Settings) -> str:
        return ""

    def compiled(self, settings: Settings, setting: Setting) -> Settings:
        ways = {way(way_to(target)): when for target, when in settings["conditions"].items()}
        otherwise = [name for name, when in ways.items() if when.tree == Name(("otherwise",))]
        conditions = {name: when for name, when in ways.items() if name not in otherwise}
        if not conditions:
            message = "There is no other condition on this element's connections. Leave 'when' out."
            setting.report(setting.step.position, "when", message)
        check_subject(list(conditions.values()), setting)
        labels = {way(way_to(target)): f"the connection to {target}" for target in settings["conditions"]}
        rest = otherwise or ([] if settings["rest_goes_elsewhere"] else None)
        source = routing_source(conditions, labels, rest, setting.dictionary, setting.report)
        return {**settings, "source": source, "filters": rest == []}

    def build(self, settings: Settings, group: StepGroup) -> None:
        ports = list(map(way_to, settings["conditions"]))
        generated = {ROUTES: settings["source"]}
        own = {"routes": ROUTES, "of_failures": self.name == ERROR_ROUTE}
        group.results_on_error.clear()  # What meets no condition still has its task's result.
        group.sidecar("Route", "route", own, generated, filters=settings["filters"], ways=ports)


class _ErrorRoute(_Route):
    name = ERROR_ROUTE
