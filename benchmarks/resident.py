"""A step's sidecar as ExecuteScript hosts it: one process that is given batches through a pipe."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.measure import Cost, ended
from dcnios.sidecar import wire


def deployed_properties(workflow: Path, step: str) -> dict[str, str]:
    """From a process of its own, since a child's peak memory starts at the size of this one."""
    rendered = subprocess.check_output([sys.executable, "-m", "dcnios", "render", "-f", workflow])
    [group] = (each for each in json.loads(rendered)["flowContents"]["processGroups"] if each["name"] == step)
    [properties] = (each["properties"] for each in group["processors"] if "DCNIOS_JOB" in each["properties"])
    return properties


def through_sidecar(properties: dict[str, str], source: Path, output: Path) -> Cost:
    """From the message's first byte to the result's last, once an empty batch has shown that it runs."""
    command = [sys.executable, *properties["DCNIOS_COMMAND"].split("\n")[1:]]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    process = subprocess.Popen(command, env={**os.environ, **properties}, **pipes)
    _close_batch(process, output)
    began = time.perf_counter()
    process.stdin.write(wire.header({}, source.stat().st_size))
    with source.open("rb") as content:
        shutil.copyfileobj(content, process.stdin, wire.CHUNK)
    _close_batch(process, output)
    seconds = time.perf_counter() - began
    process.stdin.close()
    return Cost(seconds, megabytes=ended(process, began).megabytes)


def _close_batch(process: subprocess.Popen, output: Path) -> None:
    process.stdin.write(wire.header({wire.OUTPUT: wire.CLOSE}, 0))
    process.stdin.flush()
    with output.open("wb") as results:
        while (frame := wire.read_header(process.stdout.read))[0][wire.OUTPUT] != wire.CLOSE:
            for left in range(frame[1], 0, -wire.CHUNK):
                results.write(process.stdout.read(min(left, wire.CHUNK)))
