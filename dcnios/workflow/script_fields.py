"""The keys that name a script, and the branches that it adds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dcnios.formats.dictionary import Declaration, Member, Record, Simple
from dcnios.formats.steps.script_file import read_script
from dcnios.nodes import Node
from dcnios.workflow.fields import Choice, Field, OwnFile, Table
from dcnios.workflow.reading import Reading


@dataclass(frozen=True)
class PythonFile(OwnFile):
    def parse(self, node: Node, reading: Reading) -> Any:
        path = Path(super().parse(node, reading))
        return read_script(path, reading.shown_file(node), reading.report)


@dataclass(frozen=True)
class AddedBranches(Table):
    each: Field = Table("adds", "", Choice("", "", tuple(Simple)))  # noqa: RUF009 - it is frozen

    def parse(self, node: Node, reading: Reading) -> Any:
        declared = []
        for key, value in reading.pairs(node, self.name):
            with reading.at(key, key.text):
                if len(path := tuple(key.text.split("."))) != 2 or not all(path):
                    raise ValueError("Expected a message type and a branch, like Detail.RISK or '*.RISK'.")
                fields = self.each.read(value, reading)
                members = tuple(Member(name, Simple(kind)) for name, kind in fields.items())
                branch = Record(members, others=None if members else Simple.ANY)
                declared.append(Declaration(path, branch, key.position))
        return tuple(declared)
