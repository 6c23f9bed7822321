"""The Command destination, which runs a program for each message."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from dcnios.config.nodes import Items, Node
from dcnios.flow.group import StepGroup
from dcnios.flow.text import Secret, short_hash
from dcnios.kinds.shared.command_files import LARGEST_KB, CarriedFile, FileList
from dcnios.kinds.shared.command_line import CommandField, CommandLine, Program
from dcnios.kinds.shared.http import text_of
from dcnios.sidecar.host.messages import NONE
from dcnios.sidecar.host.probe import PROGRAM
from dcnios.workflow import setting
from dcnios.workflow.fields import Number
from dcnios.workflow.model import DestinationKind, Diagnostic, Kind
from dcnios.workflow.reading import LoadContext
from dcnios.workflow.setting import OptionalSetting, Settings

_INTERPRETER = re.compile(rb"#! *(?:\S*/env +(?:-S +)?)?([!-~]+)")
_CHOOSES_CODE = re.compile(r"PATH|(BASH_)?ENV|(DY)?LD_\w+|PYTHONPATH|NODE_OPTIONS|PERL5(OPT|LIB)|RUBYOPT")


@dataclass(frozen=True)
class _Codes(Number):
    def read(self, node: Node, reading: LoadContext) -> tuple[int, ...]:
        if not (nodes := node.items if isinstance(node, Items) else (node,)):
            raise ValueError("Expected at least one exit code.")
        return tuple(int(self.parse(each, reading)) for each in nodes)

    def schema(self) -> dict[str, Any]:
        return {"anyOf": [super().schema(), {"type": "array", "items": super().schema()}]}


def _variable_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise ValueError("A variable's name has letters, digits and _, and does not start with a digit.")
    return name


class CommandSettings(Settings):
    command = OptionalSetting[CommandLine](
        CommandField("", "A list of the program and its arguments.", per_message=True)
    ).required()
    files = OptionalSetting[Mapping[str, CarriedFile]](
        FileList(
            "",
            "[Files and folders](guides/tasks.md#files-for-a-program) beside this file that join the flow, "
            f"up to {LARGEST_KB} KB in all.",
        )
    )
    env = setting.table(
        "Environment variables with their values.",
        setting.secret("", per_message=True),
        check_key=_variable_name,
    )
    cwd = setting.nifi_path(
        "The folder to run in. Default: the folder with the copies of `files`. Without `files`, "
        "it is the workflow's folder on the private NiFi, and `/` on any other."
    )
    timeout = setting.integer(
        "After this many seconds, the program is stopped and the message fails.", minimum=1
    ).default(3600)
    success_codes = OptionalSetting[tuple[int, ...]](
        _Codes("", "The exit codes that count as success. Default: 0 alone.", maximum=255)
    )
    output = setting.flag("Passes stdout on in place of the message.").default(False)
    wait = setting.flag("With `false`, the message goes on as soon as the program has started.").default(True)


class Command(DestinationKind[CommandSettings]):
    """Runs a program on NiFi's host for each message, with the message on stdin and without a shell.

    The message fails unless the exit code is one of `success_codes`. The reason then has the end of stderr.
    The code is always in `attr.exit_code`. See [tasks](guides/tasks.md).
    """

    name = "Command"
    components: ClassVar = {"Run command": "Run command"}
    example = """name: check
command: [/srv/bin/check, --, "${attr:filename}"]
env: {API_TOKEN: "${env:CHECK_TOKEN}"}
success_codes: [0, 1]"""

    def settled(self, settings: CommandSettings) -> Kind:
        return _CommandWithOutput() if settings.output else self

    def describe(self, settings: CommandSettings) -> str:
        return f"Runs {settings.command.items[0]} with each message."

    def check(self, settings: CommandSettings) -> Iterator[Diagnostic]:
        for key, value in (("output", settings.output), ("success_codes", settings.success_codes)):
            if value and not settings.wait:
                yield Diagnostic(
                    key, f"With 'wait: false' the program gives no result. Remove that key, or '{key}'."
                )
        for name, secret in (settings.env or {}).items():
            if (lookups := text_of(secret).lookups) and _CHOOSES_CODE.fullmatch(name):
                yield Diagnostic("env", f"{lookups[0]} in {name} would let a message choose what runs.")
        yield from _unlisted_files(settings)

    def packages(self, settings: CommandSettings) -> Iterator[Program]:
        if not settings.command:  # `doctor --requirements` does without a missing variable.
            return
        program = str(settings.command.items[0])
        if carried := (settings.files or {}).get(settings.command.file_items.get(0, "")):
            program = found[1].decode() if (found := _INTERPRETER.match(carried.content)) else ""
        if program and ("/" in program or "PATH" not in (settings.env or {})):
            yield Program(PROGRAM + program, program)

    def outcome(
        self, settings: CommandSettings, given: Mapping[str, str]
    ) -> tuple[dict[str, str], str | None]:
        codes = list(map(str, settings.success_codes or (0,))) if settings.wait else [NONE]
        code = given.get("exit_code", codes[0])
        return {"exit_code": code}, None if code in codes else f"It exited with code {code}."

    def build(self, settings: CommandSettings, group: StepGroup) -> None:
        from dcnios.sidecar.connectors import run_command

        around, command = group.surroundings, settings.command
        own: dict[str, Any] = {
            "timeout": settings.timeout,
            "output": settings.output,
            "wait": settings.wait,
            "command": [item.for_sidecar() for item in command.items],
            "cwd": settings.cwd or command.folder,
            "makes_cwd": not settings.cwd,
            "success_codes": settings.success_codes or (0,),
            "label": short_hash(f"{around.workflow} {around.element}"),
            "pass_on": around.passes_on,
        }
        if files := settings.files:
            contents = {name: each.content for name, each in files.items()}
            own |= {
                "cwd": settings.cwd,
                "files": contents,
                "files_digest": short_hash(f"{own['label']} {contents}"),
                "file_items": [[place, name] for place, name in command.file_items.items() if name in files],
            }
        variables = {name: text_of(secret).for_sidecar() for name, secret in (settings.env or {}).items()}
        secrets = {"env": Secret(json.dumps(variables))}
        group.gives_result("exit_code")
        group.sidecar("Run command", run_command, own, secrets=secrets, singly=True)


def _unlisted_files(settings: CommandSettings) -> Iterator[Diagnostic]:
    """Report the project's files that the command names, and would not find where it runs."""
    command = settings.command
    if command.sees_project and (settings.cwd or not settings.files):
        return
    for name in (each for each in command.project_files if each not in (settings.files or {})):
        if not settings.cwd or command.file_items.get(0) == name:
            advice = "List it under 'files'. If you mean a file on NiFi's host, give its full path or 'cwd'."
            yield Diagnostic("command", f"The command would not find this project's {name}. {advice}")
        else:
            advice = "To use this project's file, list it under 'files'. Else give its full path."
            yield Diagnostic(
                "command", f"{name} must be in {settings.cwd} on NiFi's host. {advice}", "warning"
            )


class _CommandWithOutput(Command):
    def gives_records(self, gets_records: bool) -> bool:
        return False


KIND = Command()
