"""Reads a command, and refuses one in which a value from a message would be run rather than read."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from dcnios.config.nodes import Items, Node
from dcnios.flow.group import StepGroup
from dcnios.flow.text import Lookup, Secret, Text, short_hash
from dcnios.sidecar.host.messages import NONE
from dcnios.workflow.fields import Field, Flag, NifiPath, Number, Table
from dcnios.workflow.macros import embedded, kept_inside
from dcnios.workflow.model import DestinationKind, Diagnostic, Kind, Settings
from dcnios.workflow.reading import LoadContext

_LAUNCHER = re.compile("env|sudo|doas|nice|ionice|nohup|setsid|timeout|flock|xargs|busybox")
_INTERPRETER = re.compile(r"(ba|da|z|k|a)?sh|(python|pypy|perl|ruby|php|lua)[\d.]*|node|Rscript|[gm]?awk|sed")
_HANDS_ALL_TO_A_SHELL = ("ssh", "su")
_TAKES_A_VALUE = re.compile(r"[-+][a-z]*o|-[OWXIFv]")
_TAKES_CODE = re.compile(r"-[A-Za-z]*[ceE]|--(eval|expression)")
_SETTING = re.compile(r"-|\w+=|[\d.]+[smhd]?$")
_WORD = re.compile(r"[\w.,:+=@/-]*")
_APART = "Pass it as a further item or under 'env', and let the program read it there."


class CommandLine(NamedTuple):
    items: tuple[Text, ...]
    folder: str
    """Where it runs, unless `cwd` says otherwise."""


@dataclass(frozen=True)
class CommandField(Field):
    def parse(self, node: Node, reading: LoadContext) -> CommandLine:
        if not isinstance(node, Items) or not node.items:
            raise ValueError("Expected a list such as [gzip, -c]. No shell splits a line into words here.")
        program, *arguments = map(reading.per_message_text, node.items)
        if program.lookups:
            raise ValueError(
                f"{program.lookups[0]} would let a message choose the program. Name a fixed one."
            )
        if not str(program):
            raise ValueError("The first item, which names the program, is empty.")
        if "/" in str(program):
            program = Text((NifiPath("", "").parse(node.items[0], reading),))
        items = (program, *arguments)
        _refuse_chosen_options(arguments)
        if chosen := [lookup for item in _run_as_code(items) for lookup in _from_message(item)]:
            raise ValueError(f"{chosen[0]} would be run as a program in this place. {_APART}")
        _refuse_misread_fillings(items)
        if reading.is_local:  # So that `pack` can tell of a script that the program is given.
            for item in arguments:
                reading.nifi_path(node, str(item))
        return CommandLine(items, reading.nifi_path(node, ".") if reading.is_local else "/")

    def schema(self) -> dict[str, Any]:
        return {"type": "array", "minItems": 1, "items": super().schema()}


def _from_message(item: Text) -> list[Lookup]:
    return [lookup for lookup in item.lookups if lookup.source != "date"]


def _refuse_chosen_options(arguments: Sequence[Text]) -> None:
    for item in arguments:
        if str(item) == "--":
            return
        if item.parts[:1] in (("-",), ("--",)) and (chosen := _from_message(Text(item.parts[:2]))):
            raise ValueError(f"{chosen[0]} would let a message choose an option. Write --name={chosen[0]}.")


def _refuse_misread_fillings(items: Sequence[Text]) -> None:
    takes_options = True
    for item in items[1:]:
        kept_inside(item)
        takes_options &= str(item) != "--" or bool(item.fillings)
        for each in item.fillings if takes_options and str(item).startswith("-") else ():
            if each.source == "value" and each.start == 0 < each.end:
                advice = "Put the item '--' before it, or pass it under 'env'."
                raise ValueError(
                    f"{each} starts with '-', which the program could take for an option. {advice}"
                )
    for each, value in (found for item in _run_as_code(items) for found in embedded(item)):
        # At an item's start it may be the folder of a script.
        if not _WORD.fullmatch(value if each.start else value.replace(" ", "")):
            raise ValueError(
                f"{each} holds characters that would be run as a program in this place. {_APART}"
            )


def _run_as_code(items: Sequence[Text]) -> Sequence[Text]:
    """The items that a well-known program would run. What any other does with its arguments is its own."""
    name, rest = os.path.basename(str(items[0])), items[1:]
    if name in _HANDS_ALL_TO_A_SHELL:
        return rest
    if _INTERPRETER.fullmatch(name):
        return _scripts(rest)
    if not _LAUNCHER.fullmatch(name):
        return ()
    launched = [item for item in rest if not _SETTING.match(str(item))][:1]
    for place, item in enumerate(rest):
        inner = os.path.basename(str(item))
        if _INTERPRETER.fullmatch(inner) or inner in _HANDS_ALL_TO_A_SHELL:
            return [*launched, *_run_as_code(rest[place:])]
    return launched


def _scripts(arguments: Sequence[Text]) -> list[Text]:
    """An interpreter's script is its first argument that is no option, nor the value of one."""
    found = []
    for place, item in enumerate(arguments):
        before, after = str(arguments[place - 1]) if place else "", arguments[place + 1 : place + 2]
        if str(item).startswith(("-", "+")):
            found += [item] if _TAKES_CODE.match(str(item)) else []
        elif not _TAKES_A_VALUE.fullmatch(before):
            found.append(item)
            # sed and perl take a script in several pieces.
            if not any(str(each) == before == "-e" for each in after):
                break
    return found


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


class Command(DestinationKind):
    """Runs a program on NiFi's host for each message, with the message on stdin and without a shell.

    An exit code that is not a success is a failure, and its reason has the end of stderr. Either way the
    code is in `attr.exit_code`. See [tasks](tasks.md#command).
    """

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

    def check(self, settings: Settings) -> Iterator[Diagnostic]:
        for key in ("output", "success_codes"):
            if settings[key] and not settings["wait"]:
                yield Diagnostic(key, f"With 'wait: false' nothing comes back. Leave out that, or '{key}'.")
        for name, secret in (settings["env"] or {}).items():
            if secret.value.lookups and _CHOOSES_CODE.fullmatch(name):
                yield Diagnostic(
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
