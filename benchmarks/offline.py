"""Runs the record jobs as whole processes: DCNiOS, a script, Benthos and DuckDB in turn."""

import importlib.util
import json
import shutil
import sqlite3
import subprocess
import sys
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path

import yaml

from benchmarks import data
from benchmarks.catalog import CALLS, EXAMPLES, HERE, JOBS
from benchmarks.measure import Cost, median, python, require_equal, run
from dcnios.sidecar.host import wire

OURS = "DCNiOS"
PEERS = {
    "Benthos": shutil.which("benthos") or shutil.which("bento"),
    "DuckDB": importlib.util.find_spec("duckdb"),
}
_TABLE = (
    "orders (id INTEGER PRIMARY KEY, day TEXT, account TEXT, customer TEXT, status TEXT, qty INT, price REAL)"
)

Runner = Callable[[Path], Cost]
"""It does a job, and leaves the output at the given path."""


class Offline:
    """Jobs run in the current folder, which this fills with their inputs."""

    def __init__(self) -> None:
        shutil.copytree(HERE / "jobs", ".", dirs_exist_ok=True)
        shutil.copy(CALLS.with_suffix(".asn"), ".")
        _save(Path("customers.csv"), data.customers())
        _new_database()
        _split_workflow()

    def compare(self, name: str, rows: int, rounds: int) -> dict[str, Cost]:
        """Return the median cost of each tool over turns taken alternately, once their outputs agree."""
        source = self.input(name, rows)
        runners = {OURS: _ours(name, source), **_peers(name, source)}
        turns = [{tool: runner(Path(tool)) for tool, runner in runners.items()} for _ in range(rounds)]
        for peer in runners.keys() - {OURS}:
            require_equal(JOBS[name].output(Path(OURS)), JOBS[name].output(Path(peer)), peer)
        source.unlink()
        return {tool: median([turn[tool] for turn in turns]) for tool in runners}

    def scale(self, name: str, rows: int) -> dict[str, Cost]:
        costs = {}
        for title, times in (("the input", 1), ("ten times it", 10)):
            source = self.input(name, rows * times)
            costs[title] = _ours(name, source)(Path(OURS))
            source.unlink()
        return costs

    def input(self, name: str, rows: int) -> Path:
        job, generated, path = JOBS[name], Path("generated"), Path(f"{name}-{rows}").absolute()
        _save(generated if job.prepare else path, job.generate(rows))
        if job.prepare:
            python("-m", "dcnios", *job.prepare, generated, output=path)
        return path


def _split_workflow() -> None:
    """Give each job a file of its own, so that none pays for loading the others."""
    whole = yaml.safe_load(Path("workflow.yaml").read_text(encoding="utf-8"))
    for kind, elements in whole["nifi"]["Destination"].items():
        for each in elements:
            nifi = {**whole["nifi"], "Destination": {kind: [each]}}
            nifi["connection"] = [{"from": "never", "to": each["name"]}]
            used = {step.get("format") for step in each.get("alterations", ())}
            formats = {name: file for name, file in whole["formats"].items() if name in used}
            own = {"parameters": {"examples": str(EXAMPLES)}, "formats": formats, "nifi": nifi}
            Path(f"{each['name']}.yaml").write_text(yaml.safe_dump(own), encoding="utf-8")


def _ours(name: str, source: Path) -> Runner:
    if command := JOBS[name].command:
        return lambda output: python("-m", "dcnios", *command, source, output=output)
    # No command loads a table, so this starts the deployed sidecar as ExecuteStreamCommand does.
    printed = subprocess.check_output([sys.executable, HERE / "deployed.py", f"{name}.yaml", name])
    environment, batch = json.loads(printed), Path("batch")
    with batch.open("wb") as frames, source.open("rb") as content:
        frames.write(wire.header({}, source.stat().st_size))
        shutil.copyfileobj(content, frames)
    arguments = [sys.executable, *environment["DCNIOS_COMMAND"].split("\n")[1:], 1]
    return _loading(lambda output: run(arguments, output, environment, batch))


def _peers(name: str, source: Path) -> dict[str, Runner]:
    def script(output: Path) -> Cost:
        return python(HERE / "peers/scripts.py", JOBS[name].script, source, output=output)

    runners = {"script": script if JOBS[name].command else _loading(script)}
    for peer, runner in (("Benthos", _benthos), ("DuckDB", _duckdb)):
        recipes = yaml.safe_load((HERE / f"peers/{peer.lower()}.yaml").read_text(encoding="utf-8"))
        if PEERS[peer] and name in recipes:
            runners[peer] = runner(recipes[name], source)
    return runners


def _benthos(recipe: dict[str, object], source: Path) -> Runner:
    """Batches and rare garbage collection nearly halve its time."""
    file = {"file": {"paths": [str(source)], "scanner": recipe["scanner"]}}
    config = {
        "http": {"enabled": False},
        "logger": {"level": "error"},
        "input": {"broker": {"inputs": [file], "batching": {"count": 1000, "period": "50ms"}}},
        "pipeline": {
            "threads": 1,
            "processors": [{"mapping": recipe["mapping"]}, {"archive": {"format": "lines"}}],
        },
        "output": {"stdout": {}},
    }
    Path("benthos.yaml").write_text(yaml.safe_dump(config), encoding="utf-8")
    tuning = {"GOGC": "800", "GOMAXPROCS": "1"}
    return lambda output: run([PEERS["Benthos"], "-c", "benthos.yaml"], output, tuning)


def _duckdb(recipe: dict[str, str], source: Path) -> Runner:
    query = recipe["query"].replace("$input", f"'{source.name}'")
    # After two seconds, DuckDB would draw a progress bar into the output.
    options = "SET threads = 1; SET enable_progress_bar = false"
    copy = f"{options}; COPY ({query}) TO '/dev/stdout' ({recipe.get('options', 'FORMAT json')})"
    return lambda output: python("-c", "import duckdb, sys; duckdb.sql(sys.argv[1])", copy, output=output)


def _loading(runner: Runner) -> Runner:
    """Start with an empty table, and make its rows the output."""

    def load(output: Path) -> Cost:
        _new_database()
        cost = runner(output)
        with closing(sqlite3.connect("orders.db")) as database:
            _save(output, (f"{row}\n" for row in database.execute("SELECT * FROM orders ORDER BY id")))
        return cost

    return load


def _new_database() -> None:
    Path("orders.db").unlink(missing_ok=True)
    with closing(sqlite3.connect("orders.db")) as database:
        database.execute(f"CREATE TABLE {_TABLE}")


def _save(path: Path, lines: Iterable[str | bytes]) -> None:
    with path.open("wb") as file:
        file.writelines(line.encode() if isinstance(line, str) else line for line in lines)
