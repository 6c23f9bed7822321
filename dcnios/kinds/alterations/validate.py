"""The Validate alteration, which checks records or JSON messages against a JSON Schema."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from dcnios.compiler.json_schema import SchemaFiles
from dcnios.config.nodes import Node
from dcnios.errors import suggestion
from dcnios.flow.group import StepGroup
from dcnios.kinds.shared.record_steps import RecordSettings, RecordStep, Stage
from dcnios.kinds.shared.rejecting import RejectSettings, limit_of
from dcnios.sidecar.transforms import validate
from dcnios.sidecar.transforms.json_schema import REQUIREMENT
from dcnios.workflow import setting
from dcnios.workflow.fields import OwnFile
from dcnios.workflow.model import CompileContext, Content, Requirement, Step
from dcnios.workflow.reading import LoadContext
from dcnios.workflow.setting import Derived, OptionalSetting


@dataclass(frozen=True)
class _SchemaFile(OwnFile):
    def parse(self, node: Node, reading: LoadContext) -> Any:
        files = SchemaFiles(Path(super().parse(node, reading)))
        for name in files.others if reading.inventory else ():
            assert reading.inventory
            reading.inventory.add_file(files.path.parent, name, node.position)
        return files

    def further_files(self, file: Path, value: SchemaFiles) -> dict[str, Path]:
        return value.others


class ValidateSettings(RecordSettings, RejectSettings):
    schema = OptionalSetting[SchemaFiles](
        _SchemaFile("", "The JSON Schema. It travels in the flow, with the files that it refers to.")
    ).required()
    message = setting.text("The type of the records that it checks. Others pass. Default: all.").never_empty()
    branch = setting.text("The branch that it checks, if a record has several.")
    label = Derived[str]("")
    gets_records = Derived[bool](True)


class Validate(RecordStep[ValidateSettings]):
    """Checks each record's fields against a JSON Schema, and changes nothing.

    Without a `Parse` before it, it checks a message that is one JSON document, or JSON lines. Numbers are
    compared exactly, and no `$ref` is fetched. See [bad records](guides/bad-records.md).
    """

    name = "Validate"
    components: ClassVar = {"Validate": "Validate"}
    example = "{action: Validate, schema: order.schema.json, on_error: reject}"

    def describe(self, settings: ValidateSettings) -> str:
        return f"Checks against {settings.schema.path.name}."

    def packages(self, settings: ValidateSettings) -> Iterable[Requirement]:
        return [Requirement(REQUIREMENT, REQUIREMENT)]

    def gives_records(self, gets_records: bool) -> bool:
        return gets_records

    def joined(self, own: Step, following: Step) -> None:
        """Open no pass, since it is not known yet whether records come."""

    def compiled(self, settings: ValidateSettings, context: CompileContext) -> ValidateSettings:
        if settings.message or settings.branch:
            context.require_records()
        types = settings.arriving or [each.name for each in context.dictionary.messages.members]
        if settings.message and settings.message not in types:
            message = (
                f"No record of the type {settings.message} comes here.{suggestion(settings.message, types)}"
            )
            context.report(context.step.position, "message", message)
        gets_records = context.gets is Content.RECORDS or bool(settings.message or settings.branch)
        return settings.replace(label=context.step.name, gets_records=gets_records)

    def effect(self, settings: ValidateSettings) -> str:
        return repr((settings.schema.schema, settings.message, settings.branch))

    def can_empty(self, settings: ValidateSettings) -> bool:
        return self.can_reject(settings)

    def stage(self, settings: ValidateSettings) -> Stage:
        schema = settings.schema.schema
        return Stage(validate.ValidateTransform(settings.label, schema, settings.message, settings.branch))

    def build(self, settings: ValidateSettings, group: StepGroup) -> None:
        if settings.gets_records:
            super().build(settings, group)
            return
        limit = limit_of(settings, settings.label)
        job = {
            "name": group.name,
            "schema": settings.schema.schema,
            "limit": limit,
            "is_error_linked": bool(limit) and group.surroundings.is_error_linked,
        }
        group.sidecar(self.name, validate, job, filters=bool(limit), rejects=bool(limit))


KIND = Validate()
