"""Runs the command line in a fork of a process that has imported it already, which saves most of its time."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from itertools import count
from pathlib import Path

from dcnios.cli import main as entry
from dcnios.nifi.client import Client

CUT_OFF = 137

_FORKS = multiprocessing.get_context("forkserver")
_COMMAND_MODULES = {f"dcnios.cli.{str(target).partition(':')[0]}" for target in entry.COMMANDS.values()}
_FORKS.set_forkserver_preload(["pytest", __name__, *sorted(_COMMAND_MODULES), "tests.support.warm"])


def start_forked(arguments, cut_before_write=None):
    """Returns a function that waits for the end. The process dies, as if killed, before that write."""
    folder = tempfile.TemporaryDirectory()
    process = _FORKS.Process(target=_run, args=(arguments, folder.name, dict(os.environ), cut_before_write))
    process.start()

    def finish():
        process.join()
        with folder:
            printed = (Path(folder.name, name).read_text(encoding="utf-8") for name in ("1", "2"))
            return subprocess.CompletedProcess(arguments, process.exitcode, *printed)

    return finish


def _run(arguments, folder, environment, cut_before_write):
    os.environ.clear()
    os.environ.update(environment)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for descriptor in (1, 2):
        os.dup2(os.open(Path(folder, str(descriptor)), os.O_WRONLY | os.O_CREAT), descriptor)
    writes, send = count(1), Client._send

    def sending(client, method, *others, **options):
        if method != "GET" and next(writes) == cut_before_write:
            os._exit(CUT_OFF)
        return send(client, method, *others, **options)

    Client._send = sending
    sys.argv = ["dcnios-cli", *arguments]
    entry.main()
