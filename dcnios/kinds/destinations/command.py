import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from dcnios.flow.group import StepGroup
from dcnios.flow.text import Secret, short_hash
from dcnios.kinds.arguments import CommandField
from dcnios.nodes import Items, Node
from dcnios.sidecar.results import NONE
from dcnios.workflow.fields import Field, Flag, NifiPath, Number, Table
from dcnios.workflow.model import Kind, Objection, Role, Settings
from dcnios.workflow.reading import Reading

_CHOOSES_CODE = re.compile(r"PATH|(BASH_)?ENV|(DY)?LD_\w+|PYTHONPATH|NODE_OPTIONS|PERL5(OPT|LIB)|RUBYOPT")


@dataclass(frozen=True)
class _Codes(Number):
    def read(self, node: Node, reading: Reading) -> tuple[int, ...]:
        if not (nodes := node.items if isinstance(node, Items) else (node,)):
            raise ValueError("Expected at least one exit code.")
        return tuple(int(self.parse(each, reading)) for each in nodes)

    def schema(self) -> dict[str, Any]:
        return {"anyOf": [super().schema(), {"type": "array", "items": super().schema()}]}


def _variable_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise ValueError("A variable's name has letters, digits and _, and does not start with a digit.")
    return name


class Command(Kind):
    """Runs a program on NiFi's host for each message, with the message on stdin and without a shell.

    An exit code that is not a success is a failure, and its reason has the end of stderr. Either way the
    code is in `attr.exit_code`. See [tasks](tasks.md#command).
    """

    role = Role.DESTINATION
    name = "Command"
    fields = (
        CommandField("command", "A list of the program and its arguments.", required=True, per_message=True),
        Table(
            "env",
            "Environment variables with their values.",
            Field("", "", secret=True, per_message=True),
            _variable_name,
        ),
        NifiPath("cwd", "The folder to run in. Default: this file's with `endpoint: local`, else `/`."),
        Number("timeout", "Seconds until the program is ended, which is a failure.", minimum=1, default=3600),
        _Codes("success_codes", "The exit codes that count as success. Default: 0 alone.", maximum=255),
        Flag("output", "Passes stdout on in place of the message.", default=False),
        Flag("wait", "With `false`, the message goes on as soon as the program has started.", default=True),
    )
    components: ClassVar = {"Run command": "Run command"}
    example = """name: check
command: [/srv/bin/check, --, "${attr:filename}"]
env: {API_TOKEN: "${env:CHECK_TOKEN}"}
success_codes: [0, 1]"""

    def settled(self, settings: Settings) -> Kind:
        return _CommandWithOutput() if settings["output"] else self

    def describe(self, settings: Settings) -> str:
        return f"Runs {settings['command'].items[0]} with each message."

    def check(self, settings: Settings) -> Iterator[Objection]:
        for key in ("output", "success_codes"):
            if settings[key] and not settings["wait"]:
                yield Objection(key, f"With 'wait: false' nothing comes back. Leave out that, or '{key}'.")
        for name, secret in (settings["env"] or {}).items():
            if secret.value.lookups and _CHOOSES_CODE.fullmatch(name):
                yield Objection(
                    "env", f"{secret.value.lookups[0]} in {name} would let a message choose what runs."
                )

    def outcome(self, settings: Settings, given: Mapping[str, str]) -> tuple[dict[str, str], str | None]:
        codes = list(map(str, settings["success_codes"] or (0,))) if settings["wait"] else [NONE]
        code = given.get("exit_code", codes[0])
        return {"exit_code": code}, None if code in codes else f"It exited with code {code}."

    def build(self, settings: Settings, group: StepGroup) -> None:
        around, command = group.surroundings, settings["command"]
        own = {
            **{key: settings[key] for key in ("timeout", "output", "wait")},
            "command": [item.for_sidecar() for item in command.items],
            "cwd": settings["cwd"] or command.folder,
            "makes_cwd": not settings["cwd"],
            "success_codes": settings["success_codes"] or (0,),
            "label": short_hash(f"{around.workflow} {around.element}"),
            "pass_on": around.passes_on,
        }
        variables = {name: secret.value.for_sidecar() for name, secret in (settings["env"] or {}).items()}
        secrets = {"env": Secret(json.dumps(variables))}
        group.gives_result("exit_code")
        group.sidecar("Run command", "run_command", own, secrets=secrets, singly=True)


class _CommandWithOutput(Command):
    def gives_records(self, gets_records: bool) -> bool:
        return False


KIND = Command()
