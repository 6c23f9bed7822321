"""The keys that name a script, and the branches that it adds."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

from dcnios.compiler.dictionary import Branches, Declaration, Dictionary, Member, RecordType, Simple
from dcnios.compiler.mapping.script import MOST_KILOBYTES, compile_script, read_script
from dcnios.config.nodes import Node
from dcnios.flow.text import short_hash
from dcnios.kinds.shared.record_steps import ARRIVING, RecordStep, Stage
from dcnios.workflow.fields import Choice, Field, OwnFile, Table
from dcnios.workflow.model import CompileContext, Requirement, Settings
from dcnios.workflow.reading import LoadContext


@dataclass(frozen=True)
class PythonFile(OwnFile):
    def parse(self, node: Node, reading: LoadContext) -> Any:
        path = Path(super().parse(node, reading))
        return read_script(path, reading.shown_file(node), reading.report)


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


class Script(RecordStep):
    """Passes each record to the function `process` of a Python file, and sends on what that gives.

    The file is carried into the flow. An input is all or nothing, and a failure names the script's line and
    the record. See [scripts](scripts.md).
    """

    name = "Script"
    fields = (
        PythonFile("file", f"The script: Python 3.9, of up to {MOST_KILOBYTES} KB.", required=True),
        Table("settings", "Names with text, which the script reads in `context.settings`."),
        Table("secrets", "The same for `context.secrets`.", Field("", "", required=True, secret=True)),
        AddedBranches(
            "adds",
            "The branches that the script adds, as `TYPE.BRANCH`, each with its fields and their types, "
            "or with `{}` for any.",
            default=(),
        ),
    )
    components: ClassVar = {"Script": "Script"}
    example = """action: Script
file: risk.py
settings: {limit: 10000}
adds:
  Detail.RISK: {SHARE: Decimal, LARGE: Boolean}"""

    def describe(self, settings: Settings) -> str:
        return f"Passes each record through {settings['file'].name}."

    def declarations(self, settings: Settings) -> Iterable[Declaration]:
        return tuple(settings["adds"])

    def packages(self, settings: Settings) -> Iterable[Requirement]:
        return (Requirement(module, module) for module in settings["file"].imports)

    def compiled(self, settings: Settings, setting: CompileContext) -> Settings:
        setting.require_records()
        for added in settings["adds"]:
            if added.type.members and setting.dictionary.find(added.path) not in (None, added.type):
                message = "A format or another step gives this branch other fields. Choose another name."
                setting.report(added.position, ".".join(added.path), message)
        label, secrets = setting.step.name, settings["secrets"] or {}
        stored = {name: f"script_{short_hash(repr((label, name)))}" for name in secrets}
        known = _met_with(settings, setting.dictionary)
        step = compile_script(label, settings["file"], settings["settings"] or {}, stored, known)
        return {**settings, "transform": step, "stored": {stored[name]: secrets[name] for name in secrets}}

    def effect(self, settings: Settings) -> str:
        return repr((settings["file"].text, settings["settings"], [each.path for each in settings["adds"]]))

    def made_types(self, settings: Settings) -> Iterable[str]:
        return filter(None, settings["transform"].messages)

    def stage(self, settings: Settings) -> Stage:
        return Stage(settings["transform"], settings["stored"], can_empty=True)


def _met_with(settings: Settings, dictionary: Dictionary) -> Dictionary:
    """Only the types that come to the script or that it names, so that no other format restarts it."""
    if (arriving := settings.get(ARRIVING)) is None:
        return dictionary
    added = {each.path[0] for each in settings["adds"]}
    text = " ".join([settings["file"].text, *(settings["settings"] or {}).values()])
    types = (m for m in dictionary.messages.members if m.name in {*arriving, *added} or m.name in text)
    return replace(dictionary, messages=Branches(tuple(types)))


KIND = Script()
