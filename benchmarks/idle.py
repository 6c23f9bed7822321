"""Measures what idle File sources cost, how long a dropped file waits, and how fast small files pass."""

import os
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import yaml

from benchmarks.canvas import PYTHON, Canvas, cli, cpu_seconds, timed, wait_for
from benchmarks.in_nifi import CONVERSIONS, start_native
from benchmarks.measure import Cost, median, records, require_equal
from dcnios.deploy.connect import read_target
from dcnios.local.instance import LocalNifi
from dcnios.nifi.api import Nifi
from dcnios.nifi.client import Client

SMALL_FILES = 10_000

_STABLE_SECONDS = 1
_SETTLE_SECONDS, _IDLE_SECONDS = 40, 30
"""An idle sidecar has ended by then. A watcher's processor runs once in the time that is measured."""
_DROPS, _STATUS_TURNS = 4, 3
_FILES_TO_WARM_UP = 3000
_ROWS = b"id,name\nA1,Ada\nB2,Bo\n"


def host_of(local: LocalNifi) -> str:
    target = read_target(Nifi(Client(local.access())), PYTHON)
    return "ExecuteScript" if target.has("ExecuteScript") else "ExecuteStreamCommand"


@contextmanager
def running(local: LocalNifi, folder: Path, elements: int, stable_seconds: int) -> Iterator[list[Path]]:
    """Run pairs of elements that turn CSV files into JSON files. Yield each pair's folder."""
    names = [f"pair{number}" for number in range(elements // 2)]
    steps = [{"action": "Parse", "format": "csv"}, {"action": "Write", "format": "json"}]
    parsing = {"stable_seconds": stable_seconds, "alterations": steps}
    nifi = {
        "endpoint": "local",
        "python": PYTHON,
        "Source": {"File": [{"name": f"{name} in", "input": f"{name}/in", **parsing} for name in names]},
        "Destination": {"File": [{"name": f"{name} out", "output": f"{name}/out"} for name in names]},
        "connection": [{"from": f"{name} in", "to": f"{name} out"} for name in names],
    }
    for name in names:
        (folder / name / "in").mkdir(parents=True)
    (folder / "workflow.yaml").write_text(yaml.safe_dump({"nifi": nifi}))
    cli(local, folder, "apply", "--start")
    try:
        yield [folder / name for name in names]
    finally:
        cli(local, folder, "delete", "--drop-data")


def report_idle(local: LocalNifi, folder: Path, elements: int) -> Iterator[str]:
    nifi = psutil.Process(local.pid)
    with running(local, folder, elements, _STABLE_SECONDS) as pairs:
        _use(pairs)
        yield f"{_python_memory(nifi)} after one file for each source"
        time.sleep(_SETTLE_SECONDS)
        cpu, written = cpu_seconds(nifi), _written(nifi)
        time.sleep(_IDLE_SECONDS)
        cpu, written = cpu_seconds(nifi) - cpu, _written(nifi) - written
        queued = Nifi(Client(local.access())).status("root")["flowFilesQueued"]
        yield (
            f"{cpu / _IDLE_SECONDS:.1%} of a core, {written / _IDLE_SECONDS / 1000:.1f} KB written a second, "
            f"{queued} queued, {_python_memory(nifi)}"
        )


def report_delays(local: LocalNifi, folder: Path, elements: int) -> Iterator[str]:
    """Time `status` and a dropped file. Under ExecuteScript, a second file finds its sidecars running."""
    with running(local, folder, elements, _STABLE_SECONDS) as pairs:
        _use(pairs[:_DROPS])  # Java has then compiled what a file passes through.
        took = [_status_seconds(local, folder) for _ in range(_STATUS_TURNS + 1)]
        yield f"status takes {statistics.median(took[1:]):.2f} s, and {took[0]:.2f} s the first time"
        for name in ("first", "second"):
            waits = [_wait(pair, f"{name}.csv") for pair in pairs[-_DROPS:]]
            usual, longest = statistics.median(waits), max(waits)
            yield f"a source's {name} file waits {usual:.2f} s past stable_seconds, at most {longest:.2f} s"


def _use(pairs: list[Path]) -> None:
    """Pass one file through each pair, since a source watches its filed files for a day."""
    for pair in pairs:
        (pair / "in" / "early.csv").write_bytes(_ROWS)
    wait_for(lambda: all(map(_outputs, pairs)))
    time.sleep(1)


def _status_seconds(local: LocalNifi, folder: Path) -> float:
    began = time.perf_counter()
    cli(local, folder, "status")
    return time.perf_counter() - began


def compare_small_files(local: LocalNifi, folder: Path, count: int, rounds: int) -> dict[str, Cost]:
    """Return medians of turns taken alternately, after a short one each to warm up."""
    native = folder / "native"
    (native / "in").mkdir(parents=True)
    canvas = Canvas(local, "small files")
    take = start_native(canvas, native, CONVERSIONS["quoted CSV to JSON"])
    canvas.api.set_run_status(f"/processors/{take}", "RUNNING")
    with running(local, folder, 2, 0) as (ours,):
        counts = [min(count, _FILES_TO_WARM_UP), *[count] * rounds]
        turns = [_pass_files(local, side, each) for each in counts for side in (ours, native)][2:]
        for name in _outputs(native):
            require_equal(records(ours / "out" / name), records(native / "out" / name), "ConvertRecord")
    canvas.remove()
    return {"DCNiOS": median(turns[::2]), "ConvertRecord": median(turns[1::2])}


def _pass_files(local: LocalNifi, side: Path, count: int) -> Cost:
    """Time the files from their arrival, all at once, until the last is in the output folder."""
    for name in _outputs(side):
        (side / "out" / name).unlink()
    (side / "next").mkdir()
    for number in range(count):
        (side / "next" / f"{number}.csv").write_bytes(_ROWS)
    os.sync()

    def has_ended() -> bool:
        time.sleep(0.1)  # Listing a long folder takes processor time from NiFi.
        return len(_outputs(side)) == count

    def arrive() -> None:
        with suppress(FileNotFoundError):
            (side / "in" / "done").rename(side / f"done {time.time_ns()}")
        (side / "next").rename(side / "in")

    cost = timed(local, arrive, has_ended)
    wait_for(lambda: not Nifi(Client(local.access())).status("root")["flowFilesQueued"])
    return cost


def _wait(pair: Path, name: str) -> float:
    (pair / "in" / name).write_bytes(_ROWS)
    began = time.perf_counter()
    wait_for((pair / "out" / name).exists)
    return time.perf_counter() - began - _STABLE_SECONDS


def _outputs(side: Path) -> list[str]:
    with suppress(FileNotFoundError):
        return [name for name in os.listdir(side / "out") if not name.startswith(".")]
    return []


def _python_memory(nifi: psutil.Process) -> str:
    sizes = []
    for child in nifi.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            # A child that Java has only just forked still has Java's memory.
            sizes += [child.memory_info().rss] if child.exe() == PYTHON else []
    return f"{sum(sizes) / 1e6:.0f} MB in {len(sizes)} Python processes"


def _written(nifi: psutil.Process) -> int:
    """Return the bytes that NiFi and its sidecars have sent to a disk. Only Linux counts them."""
    total = 0
    for process in (nifi, *nifi.children(recursive=True)):
        with suppress(psutil.NoSuchProcess, AttributeError):
            total += process.io_counters().write_bytes
    return total
