"""Defines the Script alteration, which passes records through a user's Python file."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

from dcnios.compiler.dictionary import (
    UNKNOWN,
    Branch,
    Branches,
    Declaration,
    Dictionary,
    Member,
    RecordType,
    Simple,
)
from dcnios.compiler.imports import MOST_KILOBYTES
from dcnios.compiler.mapping.script import ScriptFile, compile_script, read_script
from dcnios.config.nodes import Node
from dcnios.flow.text import Secret, short_hash
from dcnios.kinds.shared.neighbours import needs_types
from dcnios.kinds.shared.record_steps import RecordSettings, RecordStep, Stage
from dcnios.kinds.shared.requirements import ImportName
from dcnios.sidecar.transforms.script import ScriptTransform
from dcnios.workflow import setting
from dcnios.workflow.fields import Choice, Field, OwnFile, Table
from dcnios.workflow.model import CompileContext, Requirement
from dcnios.workflow.reading import LoadContext
from dcnios.workflow.setting import Derived, OptionalSetting


@dataclass(frozen=True)
class PythonFile(OwnFile):
    def parse(self, node: Node, reading: LoadContext) -> Any:
        path = Path(super().parse(node, reading))
        script = read_script(path, reading.shown_file(node), reading.report)
        if script and reading.inventory:
            for module in script.modules.values():
                reading.inventory.add_file(path.parent, module.file, node.position)
        return script

    def further_files(self, file: Path, value: ScriptFile) -> dict[str, Path]:
        return {module.file: file.parent / module.file for module in value.modules.values()}


@dataclass(frozen=True)
class AddedBranches(Table):
    each: Field = Table("adds", "", Choice("", "", tuple(Simple)))  # noqa: RUF009 - it is frozen

    def parse(self, node: Node, reading: LoadContext) -> Any:
        declared = []
        for key, value in reading.pairs(node, self.name):
            with reading.at(key, key.text):
                if len(path := tuple(key.text.split("."))) != 2 or not all(path):
                    raise ValueError("Expected a message type and a branch, like Detail.RISK or '*.RISK'.")
                fields = self.each.read(value, reading)
                members = tuple(Member(name, Simple(kind)) for name, kind in fields.items())
                branch = RecordType(members, others=None if members else Simple.ANY)
                declared.append(Declaration(path, branch, key.position))
        return tuple(declared)


class ScriptSettings(RecordSettings):
    file = OptionalSetting[ScriptFile](
        PythonFile("", f"The script: Python 3.9, of up to {MOST_KILOBYTES} KB.")
    ).required()
    settings = setting.table(
        "Names with text, which the script reads in `context.settings`.", setting.text("")
    )
    secrets = setting.table(
        "Names with secret text, which the script reads in `context.secrets`.",
        setting.secret("").changed(required=True),
    )
    adds = OptionalSetting[tuple[Declaration, ...]](
        AddedBranches(
            "",
            "The branches that the script adds, as `TYPE.BRANCH`, each with its fields and their types, "
            "or with `{}` for any.",
        )
    ).default(())
    transform = Derived[ScriptTransform]()
    stored = Derived[Mapping[str, Secret]]()
    """These are the secrets under the sidecar's names for them."""


class Script(RecordStep[ScriptSettings]):
    """Passes each record to the function `process` of a Python file, and sends on its results.

    `apply` copies the file into the flow, with the files beside it that it imports. An input is all or
    nothing, and a failure names the script's line and the record. See [scripts](guides/scripts.md).
    """

    name = "Script"
    components: ClassVar = {"Script": "Script"}
    example = """action: Script
file: risk.py
settings: {limit: 10000}
adds:
  Detail.RISK: {SHARE: Decimal, LARGE: Boolean}"""

    def describe(self, settings: ScriptSettings) -> str:
        return f"Passes each record through {settings.file.name}."

    def declarations(self, settings: ScriptSettings) -> Iterable[Declaration]:
        return settings.adds

    def packages(self, settings: ScriptSettings) -> Iterable[Requirement]:
        return (ImportName(module, module) for module in settings.file.imports)

    def compiled(self, settings: ScriptSettings, context: CompileContext) -> ScriptSettings:
        context.require_records()
        for added in settings.adds:
            has_fields = isinstance(added.type, RecordType) and added.type.members
            if has_fields and context.dictionary.find(added.path) not in (None, added.type):
                message = "A format or another step gives this branch other fields. Choose another name."
                context.report(added.position, ".".join(added.path), message)
        label, secrets = context.step.name, settings.secrets or {}
        stored = {name: f"script_{short_hash(repr((label, name)))}" for name in secrets}
        known = _relevant_types(settings, context.dictionary)
        transform = compile_script(label, settings.file, settings.settings or {}, stored, known)
        transform = replace(transform, notes_types=needs_types(context))
        return settings.replace(transform=transform, stored={stored[name]: secrets[name] for name in secrets})

    def effect(self, settings: ScriptSettings) -> str:
        return repr((*settings.file.texts, settings.settings, [each.path for each in settings.adds]))

    def branches_given(self, settings: ScriptSettings, dictionary: Dictionary) -> Sequence[Branch]:
        return (*super().branches_given(settings, dictionary), UNKNOWN)

    def made_types(self, settings: ScriptSettings) -> Iterable[str]:
        return filter(None, settings.transform.messages)

    def stage(self, settings: ScriptSettings) -> Stage:
        return Stage(settings.transform, settings.stored, can_empty=True)


def _relevant_types(settings: ScriptSettings, dictionary: Dictionary) -> Dictionary:
    """Keep only the types that come to the script or that it names, so that no other format restarts it."""
    if settings.arriving is None:
        return dictionary
    given = {*settings.arriving, *(each.path[0] for each in settings.adds)}
    text = " ".join([*settings.file.texts, *(settings.settings or {}).values()])
    types = (each for each in dictionary.messages.members if each.name in given or each.name in text)
    return replace(dictionary, messages=Branches(tuple(types)))


KIND = Script()
