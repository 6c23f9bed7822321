"""A group that exists for a moment, to ask each NiFi host about its Python. It never holds a message."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from dcnios.deploy import finding
from dcnios.errors import DcniosError
from dcnios.flow import marks, program
from dcnios.flow.graph import Graph
from dcnios.flow.marks import ProbeMark
from dcnios.flow.target import Target
from dcnios.flow.text import Expression
from dcnios.nifi.api import Nifi
from dcnios.nifi.client import Json
from dcnios.nifi.cluster import connected_nodes
from dcnios.nifi.waiting import polls
from dcnios.sidecar.probe import ANSWER, NEEDS

ANSWER_SECONDS = 60

_NAME = "dcnios doctor"
_LATE_SECONDS = 2
"""NiFi reads stderr in a thread of its own, which may end after the processor."""
_ABANDONED_SECONDS = 600
# Any Python gets through this far, and one that is too old for the rest says its version.
_START = (
    "import json,sys;"
    f"sys.version_info<(3,9) and sys.exit('{ANSWER}'+json.dumps(dict(version=sys.version.split()[0])));"
    f"{program.START}"
)


class Probe(NamedTuple):
    nifi: Nifi
    processor: str
    queue: str

    def answers(self) -> dict[str, Json | str]:
        """By node, which is "" outside a cluster. Text is what came in place of an answer."""
        client, path = self.nifi.client, f"/processors/{self.processor}"
        nodes = connected_nodes(client) if self.nifi.cluster().nodes else [""]
        for _ in polls(ANSWER_SECONDS):
            if (now := client.get(path)["component"])["validationStatus"] != "VALIDATING":
                break
        if now["validationStatus"] != "VALID":
            raise DcniosError(f"NiFi cannot run a program: {'; '.join(now.get('validationErrors') or ())}")
        self.nifi.set_run_status(path, "RUN_ONCE")
        said: dict[str, Json | str] = {}
        last_at_work = 0.0
        for spent in polls(ANSWER_SECONDS):
            last_at_work = last_at_work if _is_at_rest(self.nifi, path) else spent
            for bulletin in (
                each for each in self.nifi.bulletins() if each.get("sourceId") == self.processor
            ):
                address, text = bulletin.get("nodeAddress") or "", bulletin["message"].partition("] ")[2]
                # NiFi makes one bulletin of those that are the same on all nodes.
                for node in [address] if address in nodes else nodes:
                    if not isinstance(said.get(node), dict):
                        said[node] = (
                            json.loads(text.removeprefix(ANSWER)) if text.startswith(ANSWER) else text
                        )
            if (
                all(isinstance(said.get(node), dict) for node in nodes)
                or spent > last_at_work + _LATE_SECONDS
            ):
                break
        return {node: said.get(node, "It gave no answer.") for node in nodes}


@contextmanager
def probing(nifi: Nifi, target: Target, needs: Sequence[str] | None) -> Iterator[Probe]:
    """Without `needs`, it has only a queue, and so takes no right to run programs."""
    _remove_abandoned(nifi)
    graph = Graph(_NAME, target)
    graph.add("parts/empty-queue")
    if needs is not None:
        environment = {"DCNIOS_LOADER": program.encoded("probe"), NEEDS: json.dumps(needs)}
        arguments = Expression(f"-c|{_START}|${{nifi.properties.file.path}}")
        graph.add("parts/probe", python=target.python, arguments=arguments, environment=environment)
    root = finding.read_root(nifi)
    comments = marks.comment("`dcnios-cli doctor` is at work, and removes this.", ProbeMark(time.time()))
    group = nifi.add_group(root.id, {**graph.contents(), "comments": comments, "position": root.free_spot})
    try:
        flow = nifi.canvas(group)["flow"]
        asking = (each["id"] for each in flow["processors"] if each["component"]["name"] == "Ask Python")
        yield Probe(nifi, next(asking, ""), flow["connections"][0]["id"])
    finally:
        _remove(nifi, group)


def _remove_abandoned(nifi: Nifi) -> None:
    for entity in nifi.canvas("root")["flow"]["processGroups"]:
        mark = marks.read(ProbeMark, entity.get("component", {}).get("comments"))
        if mark and time.time() - mark.made > _ABANDONED_SECONDS:
            _remove(nifi, entity["id"])


def _remove(nifi: Nifi, group: str) -> None:
    for path in (f"/processors/{each['id']}" for each in nifi.canvas(group)["flow"]["processors"]):
        if not any(_is_at_rest(nifi, path) for _ in polls(5)):
            nifi.set_run_status(path, "STOPPED")
            nifi.client.delete(f"{path}/threads")
    nifi.remove(f"/process-groups/{group}")


def _is_at_rest(nifi: Nifi, path: str) -> bool:
    now = nifi.client.get(path)
    return (
        now["component"]["state"] == "STOPPED" and not now["status"]["aggregateSnapshot"]["activeThreadCount"]
    )
