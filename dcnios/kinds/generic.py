"""The generic kind, which deploys a NiFi flow that is written in YAML, or that NiFi exported."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from dcnios.config.nodes import Node
from dcnios.errors import suggestion
from dcnios.flow.components import Node as FlowNode
from dcnios.flow.custom import options, overrides
from dcnios.flow.custom.export import Export
from dcnios.flow.custom.export_files import LARGEST_MB
from dcnios.flow.custom.group import FlowGroup
from dcnios.flow.custom.model import Extension, Flow, GroupPath, Processor, Property, Service
from dcnios.flow.custom.parking import drop_names, with_drops
from dcnios.flow.custom.ports import ports_of
from dcnios.flow.custom.secrets import HOLDS_SECRET, SECRET_NAME
from dcnios.flow.custom.variables import Filled, filled
from dcnios.flow.group import IN, OUT, StepGroup
from dcnios.flow.schedule import MisfiringCron, nifi_cron
from dcnios.flow.target import component_types
from dcnios.kinds.shared.tls import SSL_CONTEXT, add_stores, check_stores
from dcnios.workflow import setting
from dcnios.workflow.fields import Field, Table
from dcnios.workflow.fitting import CustomKind, named_services
from dcnios.workflow.flow_file import FlowReader, ServiceTable
from dcnios.workflow.macros import Reported
from dcnios.workflow.model import DestinationKind, Diagnostic, Kind, Role, SourceKind, Step, Trait
from dcnios.workflow.nifi_text import NifiText, PropertyTable
from dcnios.workflow.reading import LoadContext
from dcnios.workflow.setting import OptionalSetting, Setting, Settings


@dataclass(frozen=True)
class FlowFile:
    """This holds a flow as its file has it."""

    flow: Flow
    export: Export | None = None
    further: Sequence[Path] = ()
    """These files hold its groups."""


@dataclass(frozen=True)
class _FlowFileField(Field):
    names_file = True

    def parse(self, node: Node, reading: LoadContext) -> FlowFile:
        written = os.path.expanduser(reading.text(node))
        if written.lower().endswith((".yaml", ".yml")):
            reader = FlowReader(reading)
            if flow := reader.read_file(node, Path(written).stem):
                return FlowFile(flow, None, reader.files[1:])
            raise Reported
        # The original looks in the working directory.
        path = reading.own_file(node)
        if not os.path.exists(path) and os.path.isfile(written):
            path = Path(written)
        export = Export.read(path)
        return FlowFile(export.flow, export)

    def further_files(self, file: Path, value: FlowFile) -> dict[str, Path]:
        return {os.path.relpath(each, file.resolve().parent): each for each in value.further}


@dataclass(frozen=True)
class _Variable(Field):
    def parse(self, node: Node, reading: LoadContext) -> Property:
        text = reading.fixed_text(node)
        return Property(str(text), fillings=text.fillings)


def _by_component(doc: str, secret: bool) -> Setting[overrides.Overrides]:
    return Setting(Table("", doc, PropertyTable("", "", NifiText("", "", secret=secret)), default={}))


class GenericSettings(Settings):
    file = OptionalSetting[FlowFile](
        _FlowFileField(
            "",
            "A flow in YAML, or an export: a JSON definition, a Registry snapshot or an XML template, "
            f"of up to {LARGEST_MB} MB.",
        )
    ).required()
    variables = setting.table(
        "Values for an export's variables and parameters.", OptionalSetting[Property](_Variable("", ""))
    )
    not_secret = setting.names(
        "Variables that are not secret, although their names suggest it. NiFi may show them."
    )
    properties = _by_component("Properties to override, under the name of their processor or service.", False)
    secrets = _by_component(
        "Sensitive properties, under the name of their processor or service. An export never holds them.",
        True,
    )
    services = Setting[tuple[Service, ...]](
        ServiceTable("", "Services to add, or to use in place of the flow's own or outside ones.", default=())
    )
    drop = setting.names("Failures to discard and not park, as RELATIONSHIP or PROCESSOR/RELATIONSHIP.")
    ssl_context = SSL_CONTEXT

    @cached_property
    def filled(self) -> Filled:
        export = self.file.export
        return filled(export, self.variables or {}) if export else Filled(self.file.flow, [], [], [])

    @cached_property
    def flow(self) -> Flow:
        """Return the flow with all that the element changes in it."""
        flow = overrides.with_services(self.filled.flow, self.services)
        flow = overrides.with_properties(overrides.with_properties(flow, self.properties), self.secrets)
        return with_drops(flow, self.drop or ())


class Generic(CustomKind[GenericSettings]):
    """Deploys a flow of NiFi's own processors, which is written in YAML or exported from NiFi.

    [NiFi flows](guides/nifi-flows.md) describes both. The flow's ports decide its role. With an output port
    it can send, with an input port it can receive, and with neither it is a whole flow.

    If it has an output port, its `alterations` run after it. Otherwise they run before it. The port `failure`
    is its error link, and further ports are named links. A failure that the flow auto-terminates is parked,
    unless `drop` lists it.

    `variables` sets an export's variables and parameters. Their values are written into the properties, so a
    1.x export runs on 2.x, two copies share nothing, and an attribute no longer overrides a variable of its
    name. NiFi's own `${…}` keeps its meaning.

    A value in a sensitive property is kept secret. A value is also treated as a secret if its variable or
    header has a name like `password`, `token` or `Authorization`. NiFi can hide such a value only in a
    dynamic property of InvokeHTTP, ExecuteScript, ExecuteStreamCommand or PutEmail. Anywhere else, the file
    is refused.

    `ssl_context` configures the flow's first SSL context service, or adds one for every component that can
    use it.
    """

    role = Role.EITHER
    name = "generic"
    flat = ("generic",)
    traits = Trait.IMPORTED
    is_serial = True
    group_type = FlowGroup
    components: ClassVar = {}
    example = """name: sign
file: sign.json
variables: {signature: " -- Ada"}"""

    def settled(self, settings: GenericSettings) -> Kind:
        if not settings.file:
            return self
        flow, ports = with_drops(settings.file.flow, settings.drop or ()), ports_of(settings.file.flow)
        processors = [each for _, each in flow.extensions() if isinstance(each, Processor)]
        base = DestinationKind if ports.takes_input else SourceKind
        own = {
            "role": base.role,
            "can_send": bool(ports.main_output),
            # Only NiFi knows the failures that a YAML flow does not mention.
            "can_fail": bool(ports.failures) or any(each.park or not each.origin for each in processors),
            "components": {each.name: each.name for each in processors},
        }
        kind: Kind = type("Generic", (Generic, base), own)()
        return kind

    def links(self, settings: GenericSettings) -> Collection[str]:
        ports = ports_of(settings.file.flow) if settings.file else None
        return _named(OUT, ports.main_output, ports.named_outputs) if ports else ()

    def entrances(self, settings: GenericSettings) -> Collection[str]:
        ports = ports_of(settings.file.flow) if settings.file else None
        return _named(IN, ports.main_input, ports.named_inputs) if ports else ()

    def nifi_flow(self, settings: GenericSettings) -> Flow:
        return settings.flow

    def with_services(self, settings: GenericSettings, services: Sequence[Service]) -> GenericSettings:
        extensions = [each for _, each in settings.flow.extensions()]
        # The file's service also takes the place of one that an export expects outside.
        own = {e.key for e in extensions if isinstance(e, Service) and not (e.existing and e.origin)}
        shared = named_services(extensions, [each for each in services if each.key not in own])
        return settings.replace(services=(*settings.services, *shared)) if shared else settings

    def describe(self, settings: GenericSettings) -> str:
        flow = settings.file.flow
        if settings.file.export:
            return f"The flow '{flow.name}', from a flow definition file."
        return str(flow.settings.get(options.DESCRIPTION.nifi_name) or f"The flow '{flow.name}'.")

    def check(self, settings: GenericSettings) -> Iterator[Diagnostic]:
        export = settings.file.export
        yield from (Diagnostic("file", gap, "warning") for gap in (export.gaps if export else ()))
        yield from _check_variables(settings)
        yield from _misfiring_schedules(settings.file.flow)
        yield from _check_drops(settings)
        # An export's own service keeps its file names, and lacks only the passwords.
        if settings.ssl_context and not _ssl_service(settings.file.flow):
            yield from check_stores(settings.ssl_context)
        if wrong := list(_wrong_names(settings)):
            yield from wrong
            return
        stores = _ssl_service(settings.flow) if settings.ssl_context else None
        for component, name in overrides.lacking_secrets(settings.flow):
            if not stores or overrides.Names(settings.flow).find(component)[1] is not stores:
                yield Diagnostic(
                    "secrets",
                    f"An export holds no secrets, so '{name}' of {component} is empty. Give it like this, or "
                    f"as '' if there is none: secrets: {{{component}: {{{name}: '${{env:NAME}}'}}}}",
                )

    def secret_keys(self, settings: GenericSettings) -> set[str]:
        if not settings.file:  # `pack` may lack the file.
            return set()
        scopes = settings.file.export.scopes.values() if settings.file.export else ()
        sensitive = (name for scope in scopes for name, value in scope.parameters.items() if value is None)
        unused = filter(SECRET_NAME.search, settings.variables or ())
        keys = {f"variables.{name}" for name in (*settings.filled.secret_names(), *unused, *sensitive)}
        for service in settings.services:
            for name, each in service.properties.items():
                if each.is_secret or HOLDS_SECRET.search(name):
                    keys |= {f"services.{service.key}.{table}.{name}" for table in ("properties", "secrets")}
        names = overrides.Names(overrides.with_services(settings.file.flow, settings.services))
        for component, properties in () if any(_wrong_names(settings)) else settings.properties.items():
            own = names.find(component)[1]
            keys |= {f"properties.{component}.{n}" for n in properties if overrides.is_sensitive(own, n)}
        return keys

    def steps(self, own: Step, alterations: Sequence[Step]) -> Sequence[Step]:
        return (own, *alterations) if self.can_send else (*alterations, own)

    def gives_records(self, gets_records: bool) -> bool:
        return False

    def build(self, settings: GenericSettings, group: StepGroup) -> None:
        assert isinstance(group, FlowGroup)
        flow = settings.flow
        if settings.ssl_context:
            add_stores(settings.ssl_context, group)
            flow = _with_stores(flow, group.services.pop("TLS"), group)
        group.add_flow(flow, settings.drop or ())


def _named(main_name: str, main: str | None, named: Sequence[str]) -> tuple[str, ...]:
    return (main_name, *named) if main and named else tuple(named)


def _check_variables(settings: GenericSettings) -> Iterator[Diagnostic]:
    found = settings.filled
    for use in found.uses:
        exposed = [name for name in use.secrets if name not in (settings.not_secret or ())]
        if exposed and not use.is_hidden:
            yield Diagnostic(
                "variables",
                f"NiFi cannot hide '{exposed[0]}' in '{use.property_name}' of {use.extension.name}. "
                "Use it in a sensitive property, or list it under 'not_secret' if anyone may see it.",
            )
    for name in sorted((settings.variables or {}).keys() - found.used):
        yield Diagnostic(
            "variables", f"The flow does not use '{name}'.{suggestion(name, found.used)}", "warning"
        )
    for name in found.unset:
        yield Diagnostic("variables", f"An export holds no secrets. Give '{name}' under 'variables'.")
    for name in found.ambiguous:
        advice = "Set that property under 'properties' or 'secrets' instead, where it stays text."
        yield Diagnostic("variables", f"'{name}' gets '${{' from outside, which NiFi might run. {advice}")


def _wrong_names(settings: GenericSettings) -> Iterator[Diagnostic]:
    names = overrides.Names(overrides.with_services(settings.file.flow, settings.services))
    for key, given in (("properties", settings.properties), ("secrets", settings.secrets)):
        for name in given:
            try:
                names.find(name)
            except ValueError as error:
                yield Diagnostic(key, str(error))


def _check_drops(settings: GenericSettings) -> Iterator[Diagnostic]:
    known = [
        name
        for path, each in settings.file.flow.extensions()
        if isinstance(each, Processor)
        for relationship in each.park or (() if each.origin else ("failure",))
        for name in drop_names(path, each, relationship)
    ]
    for name in settings.drop or ():
        if name.lower() not in map(str.lower, known):
            yield Diagnostic("drop", f"The flow parks no relationship '{name}'.{suggestion(name, known)}")


def _misfiring_schedules(flow: Flow) -> Iterator[Diagnostic]:
    for _, each in flow.extensions():
        if (
            each.settings.get(options.STRATEGY) == options.CRON
            and options.ENABLED.nifi_name not in each.settings
        ):
            try:
                nifi_cron(each.settings[options.PERIOD.nifi_name])
            except MisfiringCron as error:
                yield Diagnostic("file", f"The schedule of {each.name}: {error}")
            except ValueError:
                continue  # NiFi reads more forms than we do, and refuses the rest itself.


def _ssl_service(flow: Flow) -> Extension | None:
    return next((each for _, each in flow.extensions() if each.type.endswith("SSLContextService")), None)


def _with_stores(flow: Flow, stores: FlowNode, group: StepGroup) -> Flow:
    """Configure the flow's own SSL context service or add one. The secrets are hidden already."""
    ours = {name: Property(value, is_service=False) for name, value in stores.properties.items()}
    theirs = _ssl_service(flow)

    def changed(_: GroupPath, extension: Extension) -> Extension:
        if extension is theirs:
            # The original wrote empty values, which NiFi does not take for unset.
            kept = {name: each for name, each in extension.properties.items() if each.value}
            descriptors = {**extension.descriptors, **stores.descriptors}
            return replace(extension, properties=kept | ours, descriptors=descriptors)
        takers = (
            name for name, each in extension.descriptors.items() if each.get("identifiesControllerService")
        )
        added = {
            name: Property(stores.name) for name in takers if not theirs and re.match("(?i)ssl.context", name)
        }
        return replace(extension, properties={**extension.properties, **added})

    flow = flow.with_extensions(changed)
    own = Service(
        stores.name, component_types()[stores.type].java_class, ours, descriptors=stores.descriptors
    )
    own = replace(own, bundle=group.target.bundle(stores.type))
    return flow if theirs else replace(flow, services=(*flow.services, own))


KIND = Generic()
