"""Small messages through the step `Encode`, built with EncodeContent and with each host of the sidecar."""

import time
from dataclasses import replace
from itertools import islice
from pathlib import Path

from benchmarks import data
from benchmarks.canvas import PYTHON, ROUNDS, Canvas, timed, wait_for
from benchmarks.measure import Cost, median
from dcnios.deploy.connect import read_target
from dcnios.flow.group import IN, OUT, StepContext, StepGroup
from dcnios.flow.target import Json, Target, component_types
from dcnios.kinds.alterations.encode import KIND as ENCODE
from dcnios.kinds.alterations.encode import CodingSettings
from dcnios.local.instance import LocalNifi
from dcnios.nifi.api import runnables

_MOST_MESSAGES = 20_000  # NiFi swaps a longer queue to disk.
_WARM_UP_ROUNDS = 3
_LONGEST_PAUSE = 0.2
_NATIVE = "EncodeContent"
_LEFT_OUT = {
    _NATIVE: (),
    "ExecuteScript": (_NATIVE,),
    "ExecuteStreamCommand": (_NATIVE, "ExecuteScript"),
}


def compare_hosts(local: LocalNifi, folder: Path, rows: int) -> dict[str, tuple[Cost, Cost]]:
    """Medians of turns taken alternately."""
    count = min(rows, _MOST_MESSAGES)
    messages = [line.rstrip("\n").encode() for line in islice(data.statement(count), count)]
    canvas = Canvas(local, "small messages")
    target = read_target(canvas.api, PYTHON)
    lanes = {
        name: _Lane(local, canvas, folder / name, _without(target, left_out), count)
        for name, left_out in _LEFT_OUT.items()
        if name == "ExecuteStreamCommand" or target.has(name)
    }
    canvas.start(canvas.group, *(end for lane in lanes.values() for end in (lane.take, lane.collect)))
    rounds = [
        {name: lane.turn(messages) for name, lane in lanes.items()} for _ in range(_WARM_UP_ROUNDS + ROUNDS)
    ]
    costs = {name: median([each[name] for each in rounds[_WARM_UP_ROUNDS:]]) for name in lanes}
    native = costs.pop(_NATIVE)
    return {f"{count:,} messages, {name}": (cost, native) for name, cost in costs.items()}


def _without(target: Target, types: tuple[str, ...]) -> Target:
    classes = {component_types()[name].java_class for name in types}
    return replace(target, bundles={k: v for k, v in (target.bundles or {}).items() if k not in classes})


class _Lane:
    """A file is split into a queue in front of the step, and what the step makes is joined into a file."""

    def __init__(self, local: LocalNifi, canvas: Canvas, folder: Path, target: Target, count: int) -> None:
        self._local, self._api, self._folder = local, canvas.api, folder
        self._count = count
        (folder / "in").mkdir(parents=True)
        step = self._upload(canvas, folder.name, target)
        parts = runnables(self._api.canvas(step))
        ports = {each["component"]["name"]: {"id": each["id"], "groupId": step} for each in parts}
        self._entrance = {**ports[IN], "type": "INPUT_PORT"}
        self.take = canvas.processor("GetFile", {"Input Directory": str(folder / "in")})
        split = canvas.processor("SplitText", {"Line Split Count": "1"}, "original", "failure")
        sizes = {f"{bound} Number of Entries": str(count) for bound in ("Minimum", "Maximum")}
        joining = {**sizes, "Delimiter Strategy": "Text", "Demarcator File": "\n"}
        self.collect = canvas.processor("MergeContent", joining, "original", "failure")
        put = canvas.processor("PutFile", {"Directory": str(folder / "out")}, "success", "failure")
        canvas.connect(self.take, split)
        self._before = canvas.connect(split, self._entrance, "splits")
        self._after = canvas.connect({**ports[OUT], "type": "OUTPUT_PORT"}, self.collect, "")
        self._api.update(f"/connections/{self._after}", {"backPressureObjectThreshold": 0})
        canvas.connect(self.collect, put, "merged")
        canvas.start(step, self._entrance)

    def turn(self, messages: list[bytes]) -> Cost:
        """From opening the step's input port until the last message has left by its output port."""
        entrance, collect = f"/input-ports/{self._entrance['id']}", f"/processors/{self.collect['id']}"
        (self._folder / "in" / str(time.time_ns())).write_bytes(b"\n".join(messages))
        self._api.set_run_status(f"/processors/{self.take['id']}", "RUN_ONCE")
        wait_for(lambda: self._queued(self._before) == self._count)
        began = time.perf_counter()
        cost = timed(
            self._local, lambda: self._api.set_run_status(entrance, "RUNNING"), lambda: self._has_ended(began)
        )
        self._api.set_run_status(entrance, "STOPPED")
        self._api.set_run_status(collect, "RUNNING")
        wait_for(lambda: any((self._folder / "out").glob("[!.]*")))
        self._api.set_run_status(collect, "STOPPED")
        (joined,) = (self._folder / "out").glob("[!.]*")
        if joined.read_bytes().split(b"\n") != [message.hex().upper().encode() for message in messages]:
            raise SystemExit(f"Under {self._folder.name}, the messages or their order are wrong.")
        joined.unlink()
        return cost

    def _has_ended(self, began: float) -> bool:
        """Answering takes NiFi's time from the step, so it is asked seldom until the end is near."""
        done = self._queued(self._after)
        time_left = (time.perf_counter() - began) * (self._count - done) / max(done, 1)
        time.sleep(min(time_left / 3, _LONGEST_PAUSE))
        return done == self._count

    def _upload(self, canvas: Canvas, name: str, target: Target) -> str:
        around = StepContext(
            workflow=name,
            element=name,
            takes_input=True,
            passes_on=True,
            has_error_link=False,
            attempts=None,
            gets_records=False,
        )
        step = StepGroup(name, target, around)
        ENCODE.build(CodingSettings().replace(encoding="hex"), step)
        step.close()
        snapshot: Json = {"flowContents": step.contents(), "flowEncodingVersion": "1.0"}
        return self._api.upload(canvas.group, name, {"x": 0, "y": 0}, snapshot)

    def _queued(self, connection: str) -> int:
        status = self._api.client.get(f"/flow/connections/{connection}/status")["connectionStatus"]
        return int(status["aggregateSnapshot"]["flowFilesQueued"])
