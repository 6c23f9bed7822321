"""Whole commands: `apply` against a nipyapi script, and a large workflow against a small one."""

import json
import uuid
from collections.abc import Iterator
from copy import deepcopy
from itertools import pairwise
from pathlib import Path

import yaml

from benchmarks.catalog import BANK, HERE
from benchmarks.measure import Cost, median, python, require_equal
from dcnios.deploy.connect import read_target
from dcnios.deploy.discovery import read_deployed_state
from dcnios.deploy.history import history_in
from dcnios.deploy.plan.proposal import Proposal
from dcnios.flow.components import nested
from dcnios.flow.target import Json
from dcnios.kinds import all_kinds
from dcnios.nifi.api import Nifi
from dcnios.nifi.client import Access, Client
from dcnios.workflow.load import LoadRequest, load_workflow

ELEMENTS = 20
PROCESSORS = 300
_COMMANDS = {"first apply": "apply", "apply with no change": "apply", "plan": "plan", "delete": "delete"}
_SECTIONS = (
    "processors",
    "inputPorts",
    "outputPorts",
    "funnels",
    "connections",
    "controllerServices",
    "labels",
)
# Identifiers differ in any two flows, and `zIndex` is the order of drawing.
_INCIDENTAL = ("identifier", "instanceIdentifier", "groupIdentifier", "id", "groupId", "zIndex")


class Deploying:
    """Each figure is the median of turns taken alternately, after one each to warm NiFi up."""

    def __init__(self, access: Access, folder: Path, rounds: int) -> None:
        self._api = Nifi(Client(access))
        self._login = {key: getattr(access, key) for key in ("certificate", "key", "ca_file")}
        self._folder = folder
        self._rounds = rounds
        self._name = f"benchmark-{uuid.uuid4().hex[:8]}"

    def against_nipyapi(self) -> tuple[Cost, Cost]:
        file = self.workflow(ELEMENTS)
        ours, theirs = zip(*[self._both(file) for _ in range(self._rounds + 1)][1:], strict=True)
        return median(list(ours)), median(list(theirs))

    def scale(self) -> dict[str, tuple[Cost, Cost]]:
        files = [self.workflow(ELEMENTS), self.workflow(ELEMENTS * 10)]
        turns = [self._life(file) for _ in range(self._rounds + 1) for file in files][2:]
        return {
            title: (
                median([turn[title] for turn in turns[::2]]),
                median([turn[title] for turn in turns[1::2]]),
            )
            for title in _COMMANDS
        }

    def flow_plan(self) -> tuple[Cost, Cost]:
        """Compare `plan` for our elements and for a YAML flow, while both are deployed."""
        files = [self.workflow(ELEMENTS), self._flow(PROCESSORS)]
        try:
            for file in files:
                self._dcnios("apply", file)
            turns = [self._dcnios("plan", file) for _ in range(self._rounds + 1) for file in files][2:]
        finally:
            for file in files:
                self._dcnios("delete", file)
        return median(turns[::2]), median(turns[1::2])

    def _flow(self, size: int) -> Path:
        """Write a chain of processors of several types, two fifths of which park their failures."""
        sorts = [
            {"type": "ReplaceText", "properties": {"Replacement Value": "${filename}"}},
            {"type": "UpdateAttribute", "properties": {"step": "${uuid}"}},
            {"type": "AttributesToJSON"},
            {"type": "LogAttribute"},
            {"type": "UpdateAttribute", "properties": {"seen": "true"}},
        ]
        processors = {f"step {number}": deepcopy(sorts[number % len(sorts)]) for number in range(size)}
        processors["step 0"] = {"type": "GenerateFlowFile", "every": "1 hour"}
        processors[f"step {size - 1}"] = {"type": "LogAttribute", "drop": ["success"]}
        connections = [{"from": source, "to": target} for source, target in pairwise(processors)]
        flow, file = self._folder / "chain.yaml", self._folder / f"{size} processors.yaml"
        flow.write_text(yaml.safe_dump({"processors": processors, "connections": connections}))
        login = {"endpoint": self._api.client.access.url, **self._login}
        nifi = {**login, "generic": [{"name": "chain", "file": str(flow)}]}
        file.write_text(yaml.safe_dump({"name": f"{self._name}-flow", "nifi": nifi}))
        return file

    def workflow(self, elements: int) -> Path:
        """Pairs of a source and a destination: parsed files to a folder, and files to a URL with a secret."""
        sources, folders, urls, connections = [], [], [], []
        for number in range(elements // 2):
            source, destination = f"source {number}", f"destination {number}"
            sources.append({"name": source, "input": str(self._folder / source)})
            connections.append({"from": source, "to": destination})
            if number % 2:
                headers = {"X-Key": f"secret {number}"}
                urls.append({"name": destination, "url": f"http://127.0.0.1:1/{number}", "headers": headers})
            else:
                sources[-1]["alterations"] = [{"action": "Parse", "format": "bank"}]
                folders.append({"name": destination, "output": str(self._folder / destination)})
        nifi = {
            "endpoint": self._api.client.access.url,
            **self._login,
            "Source": {"File": sources},
            "Destination": {"File": folders, "HTTP": urls},
            "connection": connections,
        }
        file = self._folder / f"{elements} elements.yaml"
        file.write_text(yaml.safe_dump({"name": self._name, "formats": {"bank": str(BANK)}, "nifi": nifi}))
        return file

    def _life(self, file: Path) -> dict[str, Cost]:
        return {title: self._dcnios(command, file) for title, command in _COMMANDS.items()}

    def _both(self, file: Path) -> tuple[Cost, Cost]:
        """Each side starts with neither flow on the canvas."""
        ours = self._dcnios("apply", file)
        try:
            job, applied = self._job(file), self._deployed()
        finally:
            self._dcnios("delete", file)
        try:
            theirs = python(HERE / "peers/build_flow.py", job, output=self._folder / "printed")
            require_equal(_components(applied), _components(self._deployed()), "nipyapi")
        finally:
            self._remove_theirs()
        return ours, theirs

    def _job(self, file: Path) -> Path:
        """The script is handed the finished design, with only the properties that `apply` sets."""
        workflow = load_workflow(LoadRequest(file, None, {}), all_kinds())
        deployed = read_deployed_state(self._api, workflow.identity)
        wanted = Proposal(workflow, read_target(self._api, workflow.python), deployed).wanted
        flow = {**wanted.snapshot()["flowContents"], "comments": "", "position": deployed.root.free_spot}
        job = {"url": self._api.client.access.url, **self._login, "secrets": wanted.secrets, "flow": flow}
        path = self._folder / "flow.json"
        path.write_text(json.dumps(job))
        return path

    def _groups(self) -> list[str]:
        groups = self._api.canvas("root")["flow"]["processGroups"]
        return [each["id"] for each in groups if each["component"]["name"] == self._name]

    def _deployed(self) -> Json:
        (group,) = self._groups()
        return self._api.download(group)

    def _remove_theirs(self) -> None:
        for group in self._groups():
            self._api.remove(f"/process-groups/{group}")
        for context in self._api.parameter_contexts():
            if context["name"] == self._name:
                self._api.remove(f"/parameter-contexts/{context['id']}")

    def _dcnios(self, command: str, file: Path) -> Cost:
        return python("-m", "dcnios", command, "-f", file, output=self._folder / "printed")


def _components(flow: Json) -> Iterator[str]:
    """All that NiFi holds of each component, in a fixed order. Only `apply` keeps a history."""
    steps = [group for group in flow["processGroups"] if not history_in(group)]
    groups = list(nested({**flow, "processGroups": steps}))
    names = {group["identifier"]: group["name"] for group in groups}

    def essence(value: object) -> object:
        if isinstance(value, dict):
            kept = {
                key: essence(each) for key, each in value.items() if key not in _INCIDENTAL and each != ""
            }
            return kept | ({"group": names[value["groupId"]]} if "groupId" in value else {})
        return sorted(value) if isinstance(value, list) and all(isinstance(v, str) for v in value) else value

    found = [(group["name"], essence(each)) for group in groups for part in _SECTIONS for each in group[part]]
    return iter(sorted(json.dumps(each, sort_keys=True) for each in [*names.values(), *found]))
