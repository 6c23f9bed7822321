"""Times whole processes, and compares what they wrote."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from itertools import zip_longest
from pathlib import Path
from typing import IO


@dataclass(frozen=True)
class Cost:
    """What was not measured is 0."""

    seconds: float
    cpu_seconds: float = 0
    megabytes: float = 0


def median(costs: list[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*map(astuple, costs), strict=True)))


def python(*arguments: object, output: Path) -> Cost:
    with output.open("wb") as stdout:
        began = time.perf_counter()
        return ended(subprocess.Popen([sys.executable, *map(str, arguments)], stdout=stdout), began)


def python_piped(*arguments: object) -> tuple[Cost, int]:
    """With the number of lines that it printed."""
    began = time.perf_counter()
    with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE) as process:
        lines = count_lines(process.stdout)
        return ended(process, began), lines


def count_lines(file: IO[bytes]) -> int:
    return sum(chunk.count(b"\n") for chunk in iter(lambda: file.read(1 << 16), b""))


def ended(process: subprocess.Popen, began: float) -> Cost:
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - began
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"Failed: {process.args}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(seconds, usage.ru_utime + usage.ru_stime, peak_bytes / 1e6)


def records(path: Path) -> Iterator[object]:
    """Amounts here have under 15 digits, so two are the same float only if they are the same number."""
    with path.open(encoding="utf-8") as lines:
        while batch := lines.readlines(1 << 16):
            yield from json.loads(f"[{','.join(batch)}]")


def require_equal(ours: Iterator[object], theirs: Iterator[object]) -> None:
    for number, (one, other) in enumerate(zip_longest(ours, theirs), 1):
        if one != other:
            raise SystemExit(f"The outputs differ at record {number}:\n{one}\n{other}")
