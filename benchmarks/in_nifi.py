"""File to records in one private NiFi: the bank workflow against GetFile, ConvertRecord and PutFile."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import psutil
import yaml

from benchmarks.measure import Cost, median, records, require_equal
from benchmarks.offline import BANK
from dcnios.local.instance import LocalNifi
from dcnios.nifi.api import Nifi, snapshots
from dcnios.nifi.client import Client
from dcnios.nifi.waiting import polls

ROUNDS = 5
PATIENCE_SECONDS = 600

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


def compare_in_nifi(folder: Path, statement: Path, extensions: Path | None) -> dict[str, tuple[Cost, Cost]]:
    """Medians of turns taken alternately, after one each to warm up."""
    ours, theirs, rows = folder / "dcnios", folder / "native", folder / "rows"
    for side in (ours, theirs):
        (side / "in").mkdir(parents=True)
    # CSVReader knows one kind of row, so it is spared the header and the trailer.
    with statement.open("rb") as lines, rows.open("wb") as details:
        details.writelines(line for line in lines if line.startswith(b"D"))
    local = LocalNifi(folder / "home")
    try:
        api = Nifi(Client(local.up(extensions=[extensions] if extensions else [])))
        if failures := local.add_bundles(["nifi-record-serialization-services-nar"]):
            raise SystemExit("\n".join(failures.values()))
        _start_workflow(ours, local)
        _start_native(api, theirs)
        nifi = psutil.Process(local.pid)
        sides = ((statement, ours, "Parse of statements"), (rows, theirs, "ConvertRecord"))
        turns = [_turn(api, nifi, *side) for _ in range(ROUNDS + 1) for side in sides][2:]
    finally:
        local.down()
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
    file = folder / "workflow.yaml"
    file.write_text(yaml.safe_dump(workflow))
    subprocess.run(
        [sys.executable, "-m", "dcnios", "apply", "--start", "-f", file],
        env={**os.environ, "DCNIOS_HOME": str(local.home.root)},
        stdout=sys.stderr,
        check=True,
    )


def _start_native(api: Nifi, folder: Path) -> None:
    bundles = api.bundles()
    group = api.create("/process-groups/root/process-groups", {"name": "native"})["id"]

    def create(sort: str, name: str, **component: Any) -> str:
        java_class = f"org.apache.nifi.{name}"
        component |= {"type": java_class, "bundle": bundles[java_class]}
        return str(api.create(f"/process-groups/{group}/{sort}", component)["id"])

    def processor(name: str, properties: dict[str, str], *ends: str) -> dict[str, str]:
        config = {"properties": properties, "schedulingPeriod": "0 sec", "autoTerminatedRelationships": ends}
        identifier = create("processors", f"processors.standard.{name}", config=config)
        return {"id": identifier, "groupId": group, "type": "PROCESSOR"}

    reader = create("controller-services", "csv.CSVReader", properties=_READER)
    writer = create("controller-services", "json.JsonRecordSetWriter", properties=_WRITER)
    take = processor("GetFile", {"Input Directory": str(folder / "in"), "Polling Interval": "100 ms"})
    convert = processor("ConvertRecord", {"Record Reader": reader, "Record Writer": writer}, "failure")
    put = processor("PutFile", {"Directory": str(folder / "out")}, "success", "failure")
    for source, destination in ((take, convert), (convert, put)):
        link = {"source": source, "destination": destination, "selectedRelationships": ["success"]}
        api.create(f"/process-groups/{group}/connections", link)
    api.switch_services(group, "ENABLED")
    for _ in polls(60):
        components = [entity["component"] for entity in api.canvas(group)["flow"]["processors"]]
        if all(component["validationStatus"] == "VALID" for component in components):
            api.schedule(group, "RUNNING", lambda _: True)
            return
    raise SystemExit(f"NiFi refuses the flow: {[each.get('validationErrors') for each in components]}")


def _turn(api: Nifi, nifi: psutil.Process, source: Path, folder: Path, step: str) -> tuple[Cost, Cost]:
    """From the moment that the input appears until the output does, and NiFi's own timing of one step."""
    step_before = _task_seconds(api.status("root"), step)
    for old in (folder / "out").glob("[!.]*"):
        old.unlink()
    draft = shutil.copyfile(source, folder / "draft")
    began, cpu_before = time.perf_counter(), _cpu_seconds(nifi)
    draft.rename(folder / "in" / str(time.time_ns()))
    while not any((folder / "out").glob("[!.]*")):
        if time.perf_counter() - began > PATIENCE_SECONDS:
            raise SystemExit(f"Nothing arrived in {folder.name}/out.")
        time.sleep(0.02)
    whole = Cost(time.perf_counter() - began, _cpu_seconds(nifi) - cpu_before)
    return whole, Cost(_task_seconds(api.status("root"), step) - step_before)


def _task_seconds(group: Any, step: str) -> float:
    """Over the last five minutes, of the processor with this name or of all in the group with it."""
    own = (each for each in snapshots(group, "processor") if step in (group["name"], each["name"]))
    inner = (_task_seconds(child, step) for child in snapshots(group, "processGroup"))
    return float(sum(each["tasksDurationNanos"] for each in own) / 1e9 + sum(inner))


def _cpu_seconds(nifi: psutil.Process) -> float:
    """Of NiFi and its sidecars, running or ended."""
    total = 0.0
    for process in (nifi, *nifi.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def _details(path: Path) -> Iterator[object]:
    """Shaped like NiFi's records, which are flat and have no time of day."""
    record: Any
    for record in islice(records(path), 1, None):
        if "Detail" in record:
            fields = record["Detail"]["BT_IN"]
            yield fields | {"DATE": fields["DATE"].removesuffix("T00:00:00Z")}
