"""The `Processor` source, alteration and destination share this: one of NiFi's processors as a step."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

from dcnios.errors import Problem
from dcnios.flow.catalog import NifiType, short_name
from dcnios.flow.custom import options
from dcnios.flow.custom.checks import FlowCheck, unknown_relationships
from dcnios.flow.custom.fitting import fitted, listed_type, nifi_type, relationships_of
from dcnios.flow.custom.model import SUCCESS, Flow, Processor, Property, Service
from dcnios.flow.custom.relationships import Fate, fates
from dcnios.flow.custom.single import ProcessorGroup, Wiring
from dcnios.flow.group import ERROR, IN, OUT, StepGroup
from dcnios.flow.target import Target
from dcnios.workflow.fields import Field
from dcnios.workflow.fitting import CustomKind, named_services
from dcnios.workflow.flow_file import PROCESSOR_FIELDS, processor_of
from dcnios.workflow.model import Diagnostic, Kind, Role, Step, Trait
from dcnios.workflow.setting import Derived, Settings

# The element's own keys do the work of the others.
_KEYS = (
    *("type", "properties", "secrets", "drop", "park", "every", "cron", "node", "bundle"),
    *("rules", "copy_per_rule", "annotation", "run_millis", "yield", "bulletins"),
)
_MERGING = re.compile("Merge(Content|Record)")


class ProcessorSettings(Settings):
    services = Derived[Sequence[Service]](())
    """These are the ones under `services` that its properties name."""
    relationships = Derived[list[str] | None](None)
    nifi_type = Derived[NifiType | None](None)
    """These two are known once NiFi has been asked."""
    without_secrets = Derived[str]("")


ProcessorSettings.fields = tuple(next(each for each in PROCESSOR_FIELDS if each.name == key) for key in _KEYS)


def type_name(settings: ProcessorSettings) -> str:
    """Return the short name of the processor's type, in NiFi's own spelling where that is known."""
    listed = listed_type(Processor("", str(settings["type"] or "")), Target())
    return listed.name if listed else short_name(str(settings["type"] or ""))


def is_sender(type_name: str) -> bool:
    """Return whether a type delivers messages, which only Apache's names tell."""
    return bool(re.match("Put|Publish|Send", type_name))


class ProcessorKind(CustomKind[ProcessorSettings]):
    name = "Processor"
    traits = Trait.MERGES
    group_type = ProcessorGroup
    components: ClassVar = {}

    def settled(self, settings: ProcessorSettings) -> Kind:
        own = {"components": {type_name(settings): self.canvas_name(settings)}, **self.overrides(settings)}
        kind: Kind = type(type(self).__name__, (type(self),), own)()
        return kind

    def canvas_name(self, settings: ProcessorSettings) -> str:
        return type_name(settings)

    def overrides(self, settings: ProcessorSettings) -> Mapping[str, object]:
        """Return the class attributes that depend on the processor's type."""
        return {}

    def defaults(self, settings: ProcessorSettings) -> Mapping[str, object]:
        """Return the processor's settings, where the file gives none."""
        # A processor penalizes what fails, and that would only keep it from being parked for a while.
        return {"penaltyDuration": "0 sec"}

    def default_properties(self, settings: ProcessorSettings) -> Mapping[str, str]:
        """Return the properties that replace NiFi's defaults, where the file gives none."""
        return {}

    def describe(self, settings: ProcessorSettings) -> str:
        return f"Runs NiFi's {type_name(settings)}."

    def check(self, settings: ProcessorSettings) -> Iterator[Diagnostic]:
        for one, other in (("cron", options.PERIOD.key), ("rules", options.ANNOTATION.key)):
            if settings[one] and settings[other]:
                yield Diagnostic(one, f"Give '{one}' or '{other}', not both.")
        processor = self._processor(settings)
        for name in sorted({*processor.drop} & {*processor.park}):
            yield Diagnostic("park", f"'{name}' is under 'drop' too.")
        if settings["node"] == "PRIMARY" and self.role is not Role.SOURCE:
            yield Diagnostic("node", "Only a source has this key. Give 'node' under 'components'.")

    def secret_keys(self, settings: ProcessorSettings) -> set[str]:
        return {
            f"properties.{name}"
            for name, each in self._processor(settings).properties.items()
            if each.is_secret
        }

    def outward_fields(self) -> Sequence[Field]:
        return self.fields

    def only_delivers(self, settings: ProcessorSettings) -> bool:
        return is_sender(type_name(settings))

    def links(self, settings: ProcessorSettings) -> Collection[str] | None:
        return settings.relationships

    def with_services(self, settings: ProcessorSettings, services: Sequence[Service]) -> ProcessorSettings:
        return settings.replace(services=named_services([self._processor(settings)], services))

    def nifi_flow(self, settings: ProcessorSettings) -> Flow:
        return Flow("", processors=(self._processor(settings),), services=tuple(settings.services))

    def fitted(self, settings: ProcessorSettings, target: Target) -> ProcessorSettings:
        flow = self.nifi_flow(settings)
        known = fitted(flow, target)
        # Only now is it known which properties name a service, and which only have such a text.
        used = {each.key for each in named_services(known.processors, known.services)}
        shown = [
            (each.type, sorted((name, p.value) for name, p in each.properties.items() if _is_shown(p)))
            for _, each in known.extensions()
            if each is known.processors[0] or each.key in used
        ]
        return settings.replace(
            services=[each for each in settings.services if each.key in used],
            relationships=relationships_of(flow.processors[0], flow, target),
            nifi_type=nifi_type(flow.processors[0], flow, target),
            without_secrets=repr((shown, flow.processors[0].settings.get(options.ANNOTATION.nifi_name))),
        )

    def check_fit(self, step: Step, target: Target, links: Collection[str]) -> Iterator[Problem]:
        settings: ProcessorSettings = step.settings
        place, kind = step.position, settings.nifi_type
        flow = self.nifi_flow(settings)
        processor = replace(flow.processors[0], key=type_name(settings), position=place)
        yield from FlowCheck(
            replace(flow, processors=(processor,)), target, place, step.services
        ).components()
        if not kind or settings.relationships is None:
            return
        if kind.needs_input and self.role is Role.SOURCE:
            yield Problem(
                place, "type", f"{kind.name} needs messages. Make it an alteration or a destination."
            )
        elif not kind.takes_input and self.role is not Role.SOURCE:
            yield Problem(place, "type", f"{kind.name} takes no messages. Put it under 'Source'.")
        else:
            yield from _check_relationships(processor, settings.relationships, links)

    def build(self, settings: ProcessorSettings, group: StepGroup) -> None:
        assert isinstance(group, ProcessorGroup)
        processor, around = self._processor(settings), group.surroundings
        # Without NiFi, as for `render`, the usual relationships stand in for the real ones.
        usual = (SUCCESS, *["failure"] * around.takes_input, *around.links, *processor.drop, *processor.park)
        known = settings.relationships if settings.relationships is not None else list(dict.fromkeys(usual))
        is_followed = around.is_followed or (around.passes_on and not around.links)
        found = fates(known, around.links, processor.drop, processor.park, is_followed)
        usual_way = found.get("Original") is Fate.ENDS and found.get("Response") is Fate.GOES_ON
        if usual_way and _answers_in_attribute(processor):
            found |= {"Original": Fate.GOES_ON, "Response": Fate.ENDS}
        merges = bool(_MERGING.fullmatch(type_name(settings)))
        is_serial = bool(settings.nifi_type and settings.nifi_type.is_serial)
        group.add_wired(processor, settings.services, Wiring(found, merges, is_serial))

    def _processor(self, settings: ProcessorSettings) -> Processor:
        processor = processor_of(self.canvas_name(settings), settings, parameters_are_text=True)
        given = {options.PERIOD.nifi_name: settings["every"], "executionNode": settings["node"]}
        own = {name: value for name, value in given.items() if value}
        written = {name.casefold() for name in processor.properties}
        defaults = self.default_properties(settings).items()
        properties = {name: Property(value) for name, value in defaults if name.casefold() not in written}
        return replace(
            processor,
            settings={**self.defaults(settings), **own, **processor.settings},
            properties={**properties, **processor.properties},
        )


def _answers_in_attribute(processor: Processor) -> bool:
    """Return whether an InvokeHTTP puts the answer into the request, and so makes no `Response`."""
    given = {name.casefold(): each.value for name, each in processor.properties.items()}
    always = given.get("response generation required") or given.get("always output response") or ""
    attribute = given.get("response body attribute name") or given.get("put response body in attribute")
    return bool(attribute) and always.casefold() != "true"


def _is_shown(given: Property) -> bool:
    """Return whether the file gives this value, and it is no secret."""
    return bool(given.position.line) and not given.is_secret


def _check_relationships(processor: Processor, known: list[str], links: Collection[str]) -> Iterator[Problem]:
    owner, place = processor.key, processor.position
    named = [each for each in links if each not in (OUT, ERROR)]
    for key, names in (("drop", processor.drop), ("park", processor.park)):
        yield from unknown_relationships(names, known, owner, place, key)
        for name in (name for name in names if name in named):
            yield Problem(place, key, f"A connection has the link '{name}' too.")
    if IN in named:
        yield Problem(place, "link", f"A link cannot be named '{IN}'. Give the relationship another name.")
    is_followed = OUT in links
    found = fates(known, named, processor.drop, processor.park, is_followed)
    left = [name for name, fate in found.items() if fate is Fate.OPEN]
    for name in left:
        advice = f"Add a connection with 'link: {name}', or list it under 'drop' or 'park'."
        yield Problem(place, owner, f"Its relationship '{name}' goes nowhere. {advice}")
    if is_followed and not left and Fate.GOES_ON not in found.values():
        message = "It has no relationship left for the main output, so what follows would get nothing."
        yield Problem(place, owner, message)
