"""The generic kind, which deploys a flow definition that was downloaded from NiFi."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from dcnios.config.nodes import Node
from dcnios.errors import suggestion
from dcnios.flow.export import LARGEST_MB, SECRET_NAME, Export
from dcnios.flow.group import StepGroup
from dcnios.flow.imported import ImportedGroup, is_hidden, secrets_in, ssl_service
from dcnios.flow.schedule import MisfiringCron, nifi_cron
from dcnios.kinds.shared.tls import SSL_CONTEXT, add_stores, check_stores
from dcnios.workflow import setting
from dcnios.workflow.fields import Field
from dcnios.workflow.model import DestinationKind, Diagnostic, Kind, Role, SourceKind, Step, Trait
from dcnios.workflow.reading import LoadContext
from dcnios.workflow.setting import OptionalSetting, Settings


@dataclass(frozen=True)
class _FlowFile(Field):
    names_file = True

    def parse(self, node: Node, reading: LoadContext) -> Export:
        written = os.path.expanduser(reading.text(node))
        # The original looks in the working directory.
        path = reading.own_file(node)
        if not os.path.exists(path) and os.path.isfile(written):
            path = Path(written)
        try:
            with open(path, "rb") as file:
                return Export.parse(file.read((LARGEST_MB << 20) + 1))
        except OSError as error:
            raise ValueError(f"Cannot read {os.path.normpath(path)}: {error.strerror}.") from None


class GenericSettings(Settings):
    file = OptionalSetting[Export](
        _FlowFile(
            "",
            f"A JSON flow definition of up to {LARGEST_MB} MB, with at most one input and one output port.",
        )
    ).required()
    variables = setting.table("Values for the flow's variables and parameters.", setting.text(""))
    not_secret = setting.names("Variables that are named like secrets but are none, so NiFi may show them.")
    ssl_context = SSL_CONTEXT


class Generic(Kind[GenericSettings]):
    """Deploys a flow definition that you downloaded from NiFi.

    Its ports decide what it is. With an output port it can send, with an input port it can receive, and with
    neither it is a whole flow. `alterations` follow it if it has an output port, and precede it otherwise.
    Its failures are not parked: they go where the flow sends them.

    `variables` sets its variables and parameters. Their values are written into the properties, so a 1.x
    export runs on 2.x, two copies share nothing, and an attribute no longer overrides a variable of its name.
    Here alone, NiFi's own `${…}` keeps its meaning.

    A value is kept secret in a sensitive property. So is one whose variable or header is named like a secret
    (`password`, `token`, `Authorization` and so on), in a dynamic property of InvokeHTTP, ExecuteScript,
    ExecuteStreamCommand or PutEmail; anywhere else NiFi cannot hide it, so the file is refused.

    `ssl_context` configures the flow's first SSL context service, or adds one for every component that can
    use it.
    """

    role = Role.EITHER
    name = "generic"
    flat = ("generic",)
    traits = Trait.IMPORTED
    can_fail = False
    is_serial = True
    group_type = ImportedGroup
    components: ClassVar = {}
    example = """name: sign
file: sign.json
variables: {signature: " -- Ada"}"""

    def settled(self, settings: GenericSettings) -> Kind:
        export = settings.file
        if not export:
            return self
        base = DestinationKind if export.ports("inputPorts") else SourceKind
        own = {
            "role": base.role,
            "can_send": bool(export.ports("outputPorts")),
            "components": {each["name"]: each["name"] for each in export.components("processors")},
        }
        kind: Kind = type("Generic", (Generic, base), own)()
        return kind

    def describe(self, settings: GenericSettings) -> str:
        return f"The flow '{settings.file.contents.get('name')}', from a flow definition file."

    def check(self, settings: GenericSettings) -> Iterator[Diagnostic]:
        export, given = settings.file, settings.variables or {}
        used: set[str] = set()
        for each in export.settings(given):
            used |= each.uses
            exposed = [name for name in secrets_in(each) if name not in (settings.not_secret or ())]
            if exposed and not is_hidden(each):
                yield Diagnostic(
                    "variables",
                    f"NiFi cannot hide '{exposed[0]}' in '{each.name}' of {each.component['name']}. "
                    "Use it in a sensitive property, or list it under 'not_secret' if anyone may see it.",
                )
        yield from _misfiring_schedules(export)
        for name in sorted(given.keys() - used):
            yield Diagnostic(
                "variables", f"The flow does not use '{name}'.{suggestion(name, used)}", "warning"
            )
        for name in sorted(export.sensitive_parameters() & used - given.keys()):
            yield Diagnostic("variables", f"An export holds no secrets. Give '{name}' under 'variables'.")
        # An export's own service keeps its file names, and lacks only the passwords.
        if settings.ssl_context and not ssl_service(export):
            yield from check_stores(settings.ssl_context)

    def secret_keys(self, settings: GenericSettings) -> set[str]:
        if not settings.file:  # `pack` may lack the file.
            return set()
        found = settings.file.settings(settings.variables or {})
        names = (name for each in found for name in (each.uses if is_hidden(each) else secrets_in(each)))
        unused = filter(SECRET_NAME.search, settings.variables or ())
        return {f"variables.{name}" for name in (*names, *unused, *settings.file.sensitive_parameters())}

    def steps(self, own: Step, alterations: Sequence[Step]) -> Sequence[Step]:
        return (own, *alterations) if self.can_send else (*alterations, own)

    def gives_records(self, gets_records: bool) -> bool:
        return False

    def build(self, settings: GenericSettings, group: StepGroup) -> None:
        assert isinstance(group, ImportedGroup)
        group.adopt(settings.file, settings.variables or {})
        if settings.ssl_context:
            add_stores(settings.ssl_context, group)
            group.use_stores(group.services["TLS"])


def _misfiring_schedules(export: Export) -> Iterator[Diagnostic]:
    for processor in export.components("processors"):
        if (
            processor.get("schedulingStrategy") == "CRON_DRIVEN"
            and processor.get("scheduledState") != "DISABLED"
        ):
            try:
                nifi_cron(str(processor.get("schedulingPeriod")))
            except MisfiringCron as error:
                yield Diagnostic("file", f"The schedule of {processor['name']}: {error}")
            except ValueError:
                continue  # NiFi reads more forms than we do, and refuses the rest itself.


KIND = Generic()
