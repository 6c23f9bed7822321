"""Follows a page of the manual as a reader would: saves its files, types its commands and checks the answers.

A block is a file if the paragraph before it says "save this as `NAME`". A `console` block has commands after
`$ `, each with a part of what it prints, in which `…` stands for any text. A command must succeed, unless
the next one is `echo $?`.
"""

import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from dcnios.nifi.client import polls
from tests.support.project import ROOT

_BLOCK = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$")
_FENCE = re.compile(r"```|~~~")
_FILE_NAME = re.compile(r"[Ss]ave\s+(?:this|it)\s+as\s+`([^`]+)`:\s*\Z")
_COMMAND = re.compile(r"(?s)((?:[^\n]*\\\n)*[^\n]*)\n(.*)")
_ONLY_LOOKS = re.compile(r"(cat|ls|dcnios-cli (audit|status|failures list))\b[^>]*")
"""A reader repeats these until a running flow has done its work."""


class File(NamedTuple):
    name: str
    text: str


class Command(NamedTuple):
    line: str
    shown: str

    def fits(self, printed):
        return re.search(".*".join(map(re.escape, re.split("…\n?", self.shown.rstrip()))), printed, re.DOTALL)


class Unused(NamedTuple):
    """This block is neither saved nor run."""

    text: str


def read(page):
    return (ROOT / "docs" / page).read_text("utf-8")


def blocks(page, language):
    return [text for found, text in _BLOCK.findall(read(page)) if found == language]


def steps(text):
    *parts, end = _BLOCK.split(text)
    for prose, language, block in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        # An indented block, or one with another fence, is not understood, and so must not go unnoticed.
        yield from map(Unused, _FENCE.findall(prose))
        if named := _FILE_NAME.search(prose):
            yield File(named[1], block)
        elif language == "console" and block.startswith("$ "):
            yield from (Command(*_COMMAND.match(each).groups()) for each in re.split(r"(?m)^\$ ", block)[1:])
        else:
            yield Unused(block)
    yield from map(Unused, _FENCE.findall(end))


@contextmanager
def _shell(folder, variables):
    """Yield a function that types a line, and returns its exit status and all that it printed."""
    environment = {
        **os.environ,
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "PYTHONPATH": str(ROOT),
        **variables,
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(
        ["timeout", "900", "bash"], cwd=folder, env=environment, text=True, start_new_session=True, **pipes
    ) as shell:

        def enter(line):
            # The last subshell restores `$?` for the next line.
            shell.stdin.write(f"{{ {line}\n}} </dev/null; last=$?; printf '\\0%s\\n' $last; (exit $last)\n")
            shell.stdin.flush()
            printed = ""
            while "\0" not in printed:
                printed += (more := shell.stdout.readline())
                assert more, f"The shell ended at: {line}\n{printed}"
            printed, _, status = printed.rpartition("\0")
            return int(status), printed

        try:
            yield enter
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)


def follow(page, folder, own_values=None, before=None, **variables):
    """Do all that the page shows, in a folder.

    `own_values` replaces text on the page, where a reader would put in an address or a login. `before` has a
    function for the start of a command, which does what the page asks of the reader in words.
    """
    text, before = read(page), dict(before or {})
    for shown, own in (own_values or {}).items():
        text = text.replace(shown, own)
    todo = [step for step in steps(text) if not isinstance(step, Unused)]
    with _shell(folder, variables) as enter:
        for step, following in zip_longest(todo, todo[1:]):
            if isinstance(step, File):
                Path(enter("pwd")[1].rstrip("\n"), step.name).write_text(step.text, encoding="utf-8")
                continue
            for start in [start for start in before if step.line.startswith(start)]:
                before.pop(start)()
            may_fail = following is not None and following[0] == "echo $?"
            for _ in polls(60):
                status, printed = enter(step.line)
                is_right = (may_fail or not status) and step.fits(printed)
                if is_right or not _ONLY_LOOKS.fullmatch(step.line):
                    break
            assert is_right, f"$ {step.line}\n{printed}(exit status {status}) The page shows:\n{step.shown}"
    assert not before, f"{page} has no such command"
