"""`--help`, against that of nipyapi's command line."""

import compileall
import os
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import dcnios
from benchmarks.measure import Cost, median

ROUNDS = 15


def compile_as_installed() -> None:
    """pip compiles what it installs, nipyapi included, but not a checkout."""
    compileall.compile_dir(Path(dcnios.__file__).parent, quiet=1)


def compare_help(folder: Path) -> tuple[Cost, Cost]:
    """Medians of turns taken alternately, after one each to warm up."""
    commands = (("-m", "dcnios"), (Path(sysconfig.get_path("scripts"), "nipyapi"),))
    # With a profile, nipyapi would log in first.
    environment = {"HOME": str(folder), "PATH": os.environ["PATH"]}
    turns = [_help(command, environment) for _ in range(ROUNDS + 1) for command in commands][2:]
    return median(turns[::2]), median(turns[1::2])


def _help(command: tuple[object, ...], environment: dict[str, str]) -> Cost:
    """nipyapi prints its help to stderr."""
    began = time.perf_counter()
    done = subprocess.run(
        [sys.executable, *map(str, command), "--help"], capture_output=True, env=environment
    )
    seconds = time.perf_counter() - began
    if done.returncode:
        raise SystemExit(f"Failed: {done.args}. Is the `dev` extra installed?")
    return Cost(seconds)
