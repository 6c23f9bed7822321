"""File to records in one private NiFi: the bank workflow against GetFile, ConvertRecord and PutFile."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import yaml

from benchmarks.canvas import PYTHON, ROUNDS, Canvas, processors, timed, wait_for
from benchmarks.measure import Cost, median, records, require_equal
from benchmarks.offline import BANK
from dcnios.local.instance import LocalNifi
from dcnios.nifi.api import Nifi

_AMOUNT = {"type": "bytes", "logicalType": "decimal", "precision": 18, "scale": 2}
_FIELDS = {
    "RECORD_TYPE": "string",
    "DATE": {"type": "int", "logicalType": "date"},
    "DESCRIPTION": "string",
    **dict.fromkeys(("DEPOSITS", "WITHDRAWALS", "BALANCE"), _AMOUNT),
}
_SCHEMA = {"type": "record", "name": "Detail", "fields": [{"name": k, "type": v} for k, v in _FIELDS.items()]}
_READER = {
    "schema-access-strategy": "schema-text-property",
    "schema-text": json.dumps(_SCHEMA),
    "Value Separator": ";",
    "Date Format": "dd-MMM-yyyy",
}
_WRITER = {"output-grouping": "output-oneline", "Date Format": "yyyy-MM-dd"}


def compare_in_nifi(local: LocalNifi, folder: Path, statement: Path) -> dict[str, tuple[Cost, Cost]]:
    """Medians of turns taken alternately, after one each to warm up."""
    ours, theirs, rows = folder / "dcnios", folder / "native", folder / "rows"
    for side in (ours, theirs):
        (side / "in").mkdir(parents=True)
    # CSVReader knows one kind of row, so it is spared the header and the trailer.
    with statement.open("rb") as lines, rows.open("wb") as details:
        details.writelines(line for line in lines if line.startswith(b"D"))
    canvas = Canvas(local, "native")
    api = canvas.api
    _start_workflow(ours, local)
    poll = next(each["id"] for _, each in processors(api.status("root")) if each["name"] == "Poll")
    api.set_run_status(f"/processors/{poll}", "STOPPED")
    take = _start_native(canvas, theirs)
    sides = ((statement, ours, poll, "Parse of statements"), (rows, theirs, take, "ConvertRecord"))
    turns = [_turn(local, api, *side) for _ in range(ROUNDS + 1) for side in sides][2:]
    require_equal(_details(next((ours / "out").glob("[!.]*"))), records(next((theirs / "out").glob("[!.]*"))))
    return {
        title: (median([turn[index] for turn in turns[::2]]), median([turn[index] for turn in turns[1::2]]))
        for index, title in enumerate(("nifi, folder to folder", "nifi, the converting step"))
    }


def _start_workflow(folder: Path, local: LocalNifi) -> None:
    workflow = yaml.safe_load(BANK.with_name("workflow.yaml").read_text())
    workflow["parameters"]["root"] = str(folder)
    workflow["formats"]["bank_in"] = str(BANK)
    workflow["nifi"]["Source"]["File"][0]["stable_seconds"] = 0
    workflow["nifi"]["python"] = PYTHON
    file = folder / "workflow.yaml"
    file.write_text(yaml.safe_dump(workflow))
    subprocess.run(
        [sys.executable, "-m", "dcnios", "apply", "--start", "-f", file],
        env={**os.environ, "DCNIOS_HOME": str(local.home.root)},
        stdout=sys.stderr,
        check=True,
    )


def _start_native(canvas: Canvas, folder: Path) -> str:
    """Returns the id of GetFile, which is left stopped."""
    reader = canvas.service("csv.CSVReader", _READER)
    writer = canvas.service("json.JsonRecordSetWriter", _WRITER)
    take = canvas.processor("GetFile", {"Input Directory": str(folder / "in")})
    convert = canvas.processor("ConvertRecord", {"Record Reader": reader, "Record Writer": writer}, "failure")
    put = canvas.processor("PutFile", {"Directory": str(folder / "out")}, "success", "failure")
    canvas.connect(take, convert)
    canvas.connect(convert, put)
    canvas.start(canvas.group, take)
    return str(take["id"])


def _turn(local: LocalNifi, api: Nifi, source: Path, folder: Path, poll: str, step: str) -> tuple[Cost, Cost]:
    """From one poll of the input folder until the output appears, and NiFi's own timing of one step."""
    for old in (folder / "out").glob("[!.]*"):
        old.unlink()
    # GetFile passes over a name that it has just had.
    shutil.copyfile(source, folder / "in" / str(time.time_ns()))
    # Neither side may pay for writing out what the other left in the cache.
    os.sync()
    step_before = _task_seconds(api, step)
    whole = timed(
        local,
        lambda: api.set_run_status(f"/processors/{poll}", "RUN_ONCE"),
        lambda: any((folder / "out").glob("[!.]*")),
    )
    wait_for(lambda: not api.status("root")["flowFilesQueued"])
    return whole, Cost(_task_seconds(api, step) - step_before)


def _task_seconds(api: Nifi, step: str) -> float:
    """Over the last five minutes, of the processor with this name or of all in the group with it."""
    own = (each for group, each in processors(api.status("root")) if step in (group, each["name"]))
    return float(sum(each["tasksDurationNanos"] for each in own) / 1e9)


def _details(path: Path) -> Iterator[object]:
    """Shaped like NiFi's records, which are flat and have no time of day."""
    record: Any
    for record in islice(records(path), 1, None):
        if "Detail" in record:
            fields = record["Detail"]["BT_IN"]
            yield fields | {"DATE": fields["DATE"].removesuffix("T00:00:00Z")}
