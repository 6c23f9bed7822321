"""The File destination, which writes each message to a file."""

import os
from typing import Any, ClassVar

from dcnios.flow.group import StepGroup
from dcnios.flow.text import Lookup, Text
from dcnios.kinds.shared.target_names import NamesTargets
from dcnios.kinds.sources.file import FileSource, FolderSettings, takes_again
from dcnios.workflow import setting
from dcnios.workflow.model import Step
from dcnios.workflow.setting import Settings


def _inside_output(name: Text) -> Text:
    steps = "".join(part if isinstance(part, str) else "x" for part in name.parts).split("/")
    if not steps[0] or ".." in steps or steps[-1] in ("", "."):
        raise ValueError("Expected the name of a file inside the output folder.")
    return name


class OutputSettings(Settings):
    output = setting.nifi_path("The folder to write to.").required()
    filename = (
        setting.per_message("The file's name, which may include subfolders.")
        .check(_inside_output)
        .default(Text((Lookup("attr", "filename"),)))
    )
    on_collision = setting.choice(
        "What to do if that name is taken. `keep_both` numbers the new file: `a_1.csv`.",
        ("keep_both", "overwrite", "fail"),
    ).default("keep_both")


class FileDestination(NamesTargets[OutputSettings]):
    """Writes each message to a file.

    The file is written under a hidden name and appears whole. Missing folders are created. A full disk or a
    folder that cannot be written is retried. If a macro in `filename` gives a value with a `/`, the message
    fails. Only `${attr:path}` may name subfolders.
    """

    name = "File"
    components: ClassVar = {"Write file": "Write file", "PutFile": "Write file"}
    example = '{name: ledger, output: /srv/bank/out, filename: "${date:yyyy-MM-dd}/${attr:filename}.jsonl"}'

    def describe(self, settings: OutputSettings) -> str:
        return f"Writes each message to {settings.output}/{settings.filename}."

    def feeds(self, settings: OutputSettings, source: Step) -> bool:
        return type(source.kind) is FileSource and is_taken_again(settings, source.settings)

    def target_name(self, settings: OutputSettings) -> Text | None:
        return settings.filename

    def build(self, settings: OutputSettings, group: StepGroup) -> None:
        from dcnios.sidecar.connectors.files import write_file

        group.sidecar("Write file", write_file, writing_settings(settings, group), is_quick=True)


def is_taken_again(settings: OutputSettings, source: FolderSettings) -> bool:
    if not (settings.output and source.input):  # `test` may lack them.
        return False
    start = settings.filename.parts[0]
    folder = os.path.join(settings.output, os.path.dirname(start) if isinstance(start, str) else "")
    return takes_again(source, os.path.normpath(folder), settings.filename)


def writing_settings(settings: OutputSettings, group: StepGroup) -> dict[str, Any]:
    return {
        "output": settings.output,
        "on_collision": settings.on_collision,
        "filename": settings.filename.for_sidecar(),
        "pass_on": group.surroundings.passes_on,
        "element": group.surroundings.element,
    }


KIND = FileDestination()
