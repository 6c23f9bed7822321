import os
from typing import Any, ClassVar

from dcnios.flow.group import StepGroup
from dcnios.flow.text import Lookup, Text
from dcnios.kinds.shared.target_names import NamesTargets
from dcnios.kinds.sources.file import FileSource, takes_again
from dcnios.workflow.fields import Choice, Field, NifiPath
from dcnios.workflow.model import Role, Settings, Step


def _inside_output(name: Text) -> Text:
    steps = "".join(part if isinstance(part, str) else "x" for part in name.parts).split("/")
    if not steps[0] or ".." in steps or steps[-1] in ("", "."):
        raise ValueError("Expected the name of a file inside the output folder.")
    return name


class FileDestination(NamesTargets):
    """Writes each message to a file.

    The file is written under a hidden name and appears whole. Missing folders are created. A full disk or a
    folder that cannot be written is retried. A value from a message that holds `/` is a failure; only
    `${attr:path}` may name subfolders.
    """

    role = Role.DESTINATION
    name = "File"
    fields = (
        NifiPath("output", "The folder to write to.", required=True),
        Field(
            "filename",
            "The file's name, which may include subfolders.",
            per_message=True,
            default=Text((Lookup("attr", "filename"),)),
            check=_inside_output,
        ),
        Choice(
            "on_collision",
            "What to do if that name is taken. `keep_both` numbers the new file: `a_1.csv`.",
            ("keep_both", "overwrite", "fail"),
            default="keep_both",
        ),
    )
    components: ClassVar = {"Write file": "Write file", "PutFile": "Write file"}
    example = '{name: ledger, output: /srv/bank/out, filename: "${date:yyyy-MM-dd}/${attr:filename}.jsonl"}'

    def describe(self, settings: Settings) -> str:
        return f"Writes each message to {settings['output']}/{settings['filename']}."

    def feeds(self, settings: Settings, source: Step) -> bool:
        return type(source.kind) is FileSource and is_taken_again(settings, source)

    def target_name(self, settings: Settings) -> Text | None:
        name: Text | None = settings["filename"]
        return name

    def build(self, settings: Settings, group: StepGroup) -> None:
        group.sidecar("Write file", "write_file", writing_settings(settings, group))


def is_taken_again(settings: Settings, source: Step) -> bool:
    if None in (settings["output"], source.settings["input"]):  # `test` may lack them.
        return False
    start = settings["filename"].parts[0]
    folder = os.path.join(settings["output"], os.path.dirname(start) if isinstance(start, str) else "")
    return takes_again(source.settings, os.path.normpath(folder), settings["filename"])


def writing_settings(settings: Settings, group: StepGroup) -> dict[str, Any]:
    return {
        **{key: settings[key] for key in ("output", "on_collision")},
        "filename": settings["filename"].for_sidecar(),
        "pass_on": group.surroundings.passes_on,
        "element": group.surroundings.element,
    }


KIND = FileDestination()
