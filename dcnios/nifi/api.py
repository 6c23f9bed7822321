"""This module makes our calls to NiFi, and takes care of revisions and asynchronous requests.

It also finds out whether all nodes of a cluster take part. NiFi answers for the connected nodes alone, and
accepts changes without the others, but does not say so.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from dcnios.nifi.client import (
    Client,
    Json,
    NifiError,
    NodeMissing,
    NotFound,
    Refused,
    StaleRevision,
    Unreachable,
    polls,
)

REMEDY = "Bring it back, or remove it from the cluster in NiFi's UI."

LISTED = 100
"""NiFi shows at most this many of a queue's messages."""
STALE_TRIES = 5
REQUEST_SECONDS = 600


@dataclass(frozen=True)
class Cluster:
    nodes: int = 0
    """This is 0 for a NiFi that is no cluster."""
    missing: tuple[str, ...] = ()
    """This has a phrase for each node that is not connected."""

    @property
    def absence(self) -> str:
        """Return a sentence about the missing nodes, or '' if there are none."""
        return f"The cluster is not whole: {'; '.join(self.missing)}." if self.missing else ""

    def require_whole(self) -> None:
        if self.missing:
            raise NodeMissing(
                f"{self.absence} Nothing is changed without a node, which may hold messages. {REMEDY}"
            )


def read_cluster(client: Client) -> Cluster:
    summary = client.get("/flow/cluster/summary")["clusterSummary"]
    if not summary.get("clustered"):
        return Cluster()
    if not summary.get("connectedToCluster"):
        raise NodeMissing(
            f"The node at {client.access.url} is not connected to its cluster. Use one that is."
        )
    total = summary["totalNodeCount"]
    absent = total - summary["connectedNodeCount"]
    return Cluster(total, _missing(client, absent) if absent else ())


def connected_nodes(client: Client) -> list[str]:
    """Return their addresses, as bulletins give them."""
    return sorted(each["address"] for each in client.get("/flow/cluster/search-results", q="")["nodeResults"])


def address_of(node: Json) -> str:
    return f"{node['address']}:{node['apiPort']}"


def _missing(client: Client, absent: int) -> tuple[str, ...]:
    try:
        nodes = client.get("/controller/cluster")["cluster"]["nodes"]
    except NifiError as error:
        if error.status != 403:
            raise
        return (f"a node other than {', '.join(connected_nodes(client))} is not connected",) * absent
    away = (node for node in nodes if node["status"] != "CONNECTED")
    return tuple(sorted(f"node {address_of(node)} is {node['status'].lower()}" for node in away))


class Nifi:
    def __init__(self, client: Client) -> None:
        self.client = client

    def version(self) -> tuple[int, ...]:
        about = self.client.get("/flow/about").get("about", {})
        found = re.match(r"(\d+)\.(\d+)\.(\d+)", about.get("version") or "")
        if not found:
            raise NifiError(f"{self.client.access.url} does not say which NiFi version it is.")
        return tuple(map(int, found.groups()))

    def cluster(self) -> Cluster:
        return read_cluster(self.client)

    def component_types(self) -> list[Json]:
        """Return the types of processors and services, those of the newest bundle last."""
        services = self.client.get("/flow/controller-service-types")["controllerServiceTypes"]
        types = [*self.client.get("/flow/processor-types")["processorTypes"]]
        types += [{**each, "isService": True} for each in services]
        return sorted(types, key=lambda each: list(map(int, re.findall(r"\d+", each["bundle"]["version"]))))

    def bundles(self) -> dict[str, Json]:
        """Return the newest bundle of each processor and service class."""
        return {entry["type"]: entry["bundle"] for entry in self.component_types()}

    def canvas(self, group: str) -> Json:
        """Return what lies directly in a group, with revisions."""
        canvas: Json = self.client.get(f"/flow/process-groups/{group}")["processGroupFlow"]
        return canvas

    def status(self, group: str) -> Json:
        status = self.client.get(f"/flow/process-groups/{group}/status", recursive="true")
        snapshot: Json = status["processGroupStatus"]["aggregateSnapshot"]
        return snapshot

    def download(self, group: str) -> Json:
        contents: Json = self.client.get(f"/process-groups/{group}/download")["flowContents"]
        return contents

    def services(self, group: str, around: bool = False) -> list[Json]:
        """Return the services of the group and its children, or with `around` those of its parents too."""
        query = {"includeAncestorGroups": json.dumps(around), "includeDescendantGroups": "true"}
        found = self.client.get(f"/flow/process-groups/{group}/controller-services", **query)
        return list(found["controllerServices"])

    def configured(self, group: str) -> dict[str, Json]:
        """Return the processors and services of the group and its children, by id."""
        listed = self.client.get(f"/process-groups/{group}/processors", includeDescendantGroups="true")
        return {each["id"]: each["component"] for each in (*listed["processors"], *self.services(group))}

    def variables(self, group: str) -> dict[str, str]:
        """Return the variables that a group of NiFi 1 sees. NiFi lists the nearest one of each name."""
        found = self.client.get(f"/process-groups/{group}/variable-registry", includeAncestorGroups="true")
        listed = (each["variable"] for each in found["variableRegistry"].get("variables") or ())
        return {each["name"]: each["value"] for each in listed}

    def set_variables(self, group: str, variables: Mapping[str, str]) -> None:
        """Add variables to a group of NiFi 1. What uses them must be stopped."""
        listed = [{"variable": {"name": name, "value": value}} for name, value in variables.items()]

        def submit(entity: Json) -> Json:
            registry = {"processGroupId": group, "variables": listed}
            body = {"processGroupRevision": self.client.revision(entity), "variableRegistry": registry}
            return self.client.post(path, body)

        path = f"/process-groups/{group}/variable-registry/update-requests"
        request = self._with_entity(f"/process-groups/{group}", submit)["request"]
        self._finish(f"{path}/{request['requestId']}", "request", "complete")

    def move_group(self, group: str, parent: str, new_parent: str) -> None:
        """Move a group with its queues and its state. No connection may lead to it or from it."""

        def move(entity: Json) -> Json:
            chosen = {"parentGroupId": parent, "processGroups": {group: self.client.revision(entity)}}
            own = self.client.post("/snippets", {"snippet": chosen})["snippet"]["id"]
            return self.client.put(f"/snippets/{own}", {"snippet": {"id": own, "parentGroupId": new_parent}})

        self._with_entity(f"/process-groups/{group}", move)

    def bulletins(self) -> list[Json]:
        """Return the bulletins, oldest first."""
        board = self.client.get("/flow/bulletin-board", limit=1000)["bulletinBoard"]["bulletins"]
        found = [entry["bulletin"] for entry in board if entry.get("bulletin")]
        # A cluster gives them by time, and each of its nodes numbers its own.
        return found if any(b.get("nodeAddress") for b in found) else sorted(found, key=lambda b: b["id"])

    def tasks(self, processor: str) -> dict[str, int]:
        """Return how often the processor has run in the last five minutes, by node as in `counters`."""
        found = self.client.get(f"/flow/processors/{processor}/status", nodewise="true")["processorStatus"]
        return {node: each["taskCount"] for node, each in _by_node(found, "statusSnapshot").items()}

    def counters(self) -> dict[str, list[Json]]:
        """Return the counters by the address of each node. Outside a cluster, the only address is ''."""
        found = self.client.get("/counters", nodewise="true")["counters"]
        return {node: each.get("counters") or [] for node, each in _by_node(found, "snapshot").items()}

    def thread_limit(self) -> int | None:
        """Return the size of each node's thread pool, or None if this user may not read it."""
        try:
            return int(self.client.get("/controller/config")["component"]["maxTimerDrivenThreadCount"])
        except NifiError as error:
            if error.status != 403:
                raise
            return None

    def raise_thread_limit(self, least: int) -> None:
        def put(entity: Json) -> Json:
            if entity["component"]["maxTimerDrivenThreadCount"] >= least:
                return entity
            body = {
                "revision": self.client.revision(entity),
                "component": {"maxTimerDrivenThreadCount": least},
            }
            return self.client.put("/controller/config", body)

        self._with_entity("/controller/config", put)

    def uptime_seconds(self) -> float | None:
        """Return how long ago NiFi started, or None if this user may not read that."""
        try:
            found = self.client.get("/system-diagnostics")["systemDiagnostics"]["aggregateSnapshot"]
        except NifiError as error:
            if error.status != 403:
                raise
            return None
        hours, minutes, seconds = map(float, found["uptime"].split(":"))
        return (hours * 60 + minutes) * 60 + seconds

    def busy_threads(self) -> int:
        """Return how many threads are at work on all nodes together."""
        return int(self.client.get("/flow/status")["controllerStatus"]["activeThreadCount"])

    def parameter_contexts(self) -> list[Json]:
        contexts = self.client.get("/flow/parameter-contexts")["parameterContexts"]
        return [entity["component"] for entity in contexts if entity.get("component")]

    def create(self, path: str, component: Json) -> Json:
        created: Json = self.client.post(path, {"revision": self.client.revision({}), "component": component})
        return dict(created["component"])

    def upload(self, parent: str, name: str, position: Json, snapshot: Json) -> str:
        form = {"groupName": name, "positionX": position["x"], "positionY": position["y"]}
        # Without a charset, NiFi would read a name that is not ASCII in its own way.
        parts = {key: (None, str(value), "text/plain; charset=utf-8") for key, value in form.items()}
        parts["clientId"] = (None, self.client.client_id, "text/plain")
        files = {**parts, "file": ("flow.json", json.dumps(snapshot), "application/json")}
        with _as_refusal():
            return str(self.client.post(f"/process-groups/{parent}/process-groups/upload", files=files)["id"])

    def add_group(self, parent: str, group: Json) -> str:
        """Add a group that has no parameters. NiFi's usual way to create a group drops its comments."""
        snapshot = {"flowContents": group, "parameterContexts": {}, "externalControllerServices": {}}
        return self.upload(parent, group["name"], group["position"], snapshot)

    def replace(self, group: str, snapshot: Json) -> None:
        """Make a group match a definition. Components that keep their identifier keep queues and state."""

        def submit(entity: Json) -> Json:
            body = {"processGroupRevision": self.client.revision(entity), "versionedFlowSnapshot": snapshot}
            return self.client.post(f"/process-groups/{group}/replace-requests", body)

        with _as_refusal():
            request = self._with_entity(f"/process-groups/{group}", submit)["request"]
            self._finish(f"/process-groups/replace-requests/{request['requestId']}", "request", "complete")

    def update(self, path: str, changes: Json) -> None:
        def put(entity: Json) -> Json:
            component = {"id": entity["id"], **changes}
            body = {"id": entity["id"], "revision": self.client.revision(entity), "component": component}
            return self.client.put(path, body)

        self._with_entity(path, put)

    def set_run_status(self, path: str, state: str) -> None:
        def put(entity: Json) -> Json:
            return self.client.put(
                f"{path}/run-status", {"revision": self.client.revision(entity), "state": state}
            )

        self._with_entity(path, put)

    def enable(self, processor: str) -> None:
        path = f"/processors/{processor}"
        self.set_run_status(path, "STOPPED")
        # Any update has it validated at once, rather than within five seconds.
        self.update(path, {"config": {"comments": ""}})

    def schedule(self, group: str, state: str, choose: Callable[[Json], bool]) -> None:
        """Start or stop, in one request, the processors and ports of a group that `choose` picks."""

        def put(canvas: Json) -> Json:
            chosen = [entity for entity in runnables(canvas["processGroupFlow"]) if choose(entity)]
            revisions = {entity["id"]: self.client.revision(entity) for entity in chosen}
            body = {"id": group, "state": state, "components": revisions}
            return self.client.put(f"/flow/process-groups/{group}", body) if chosen else {}

        self._with_entity(f"/flow/process-groups/{group}", put)

    def switch_services(self, group: str, state: str) -> None:
        """Enable or disable a group's services, which NiFi orders by their dependencies."""
        self.client.put(f"/flow/process-groups/{group}/controller-services", {"id": group, "state": state})

    def remove(self, path: str) -> None:
        with suppress(NotFound):
            self._with_entity(path, lambda entity: self.client.delete(path, **self.client.revision(entity)))

    def set_parameters(
        self,
        context: str,
        secrets: Mapping[str, str],
        removed: Iterable[str] = (),
        plain: Mapping[str, str] = {},
    ) -> None:
        """Add or remove parameters. No component may use them, so that nothing restarts."""
        parameters: list[Json] = [{"name": name} for name in removed]
        parameters += [{"name": name, "value": value, "sensitive": False} for name, value in plain.items()]
        parameters += [{"name": name, "value": value, "sensitive": True} for name, value in secrets.items()]
        self.update(f"/parameter-contexts/{context}", {"parameters": [{"parameter": p} for p in parameters]})

    def list_queue(self, connection: str) -> list[Json]:
        """Return the queue's first `LISTED` messages."""
        path = f"/flowfile-queues/{connection}/listing-requests"
        request = self.client.post(path)["listingRequest"]
        return list(
            self._finish(f"{path}/{request['id']}", "listingRequest", "finished")["flowFileSummaries"]
        )

    def empty_queue(self, connection: str) -> None:
        path = f"/flowfile-queues/{connection}/drop-requests"
        self._finish(f"{path}/{self.client.post(path)['dropRequest']['id']}", "dropRequest", "finished")

    def attributes(self, connection: str, summary: Json) -> dict[str, str]:
        path, node = _flowfile(connection, summary)
        return dict(self.client.get(path, **node)["flowFile"]["attributes"])

    def content(self, connection: str, summary: Json) -> Iterator[bytes]:
        path, node = _flowfile(connection, summary)
        if summary["size"]:
            yield from self.client.blocks(f"{path}/content", **node)

    def _with_entity(self, path: str, write: Callable[[Json], Json]) -> Json:
        for _ in range(STALE_TRIES - 1):
            with suppress(StaleRevision):
                return write(self.client.get(path))
        return write(self.client.get(path))

    def _finish(self, path: str, key: str, done: str) -> Json:
        for _ in polls(REQUEST_SECONDS):
            try:
                request: Json = self.client.get(path)[key]
            except NotFound:
                raise Unreachable("NiFi no longer knows the update that it was running.") from None
            if request[done]:
                with suppress(NotFound):
                    self.client.delete(path)
                if request.get("failureReason"):
                    raise NifiError(f"NiFi could not make the change: {request['failureReason']}")
                return request
        raise Unreachable(f"NiFi has not finished a change after {REQUEST_SECONDS} seconds.")


@contextmanager
def _as_refusal() -> Iterator[None]:
    try:
        yield
    except NifiError as error:
        if isinstance(error, Unreachable | StaleRevision | NodeMissing) or error.status not in (
            0,
            400,
            409,
            500,
        ):
            raise
        raise Refused(str(error), error.status) from None


def runnables(canvas: Json) -> list[Json]:
    flow = canvas["flow"]
    return [*flow["processors"], *flow["inputPorts"], *flow["outputPorts"]]


def snapshots(status: Json, sort: str) -> list[Any]:
    """Return the entries of one sort, such as 'processor', in a group's status."""
    key = "portStatusSnapshot" if sort.endswith("Port") else f"{sort}StatusSnapshot"
    return [entry[key] for entry in status.get(f"{sort}StatusSnapshots") or []]


def bulletin_key(bulletin: Json) -> tuple[int, str | None]:
    """Return what identifies a bulletin. Each node of a cluster numbers its own."""
    return bulletin["id"], bulletin.get("nodeAddress")


def bulletin_text(bulletin: Json) -> str:
    """Return the message without the processor's class and id."""
    return re.sub(r"^\w+\[id=[\w-]+\] ", "", bulletin["message"]).strip()


def _by_node(status: Json, key: str) -> dict[str, Json]:
    nodes = {address_of(node): node[key] for node in status.get("nodeSnapshots") or []}
    return nodes or {"": status["aggregateSnapshot"]}


def _flowfile(connection: str, summary: Json) -> tuple[str, Json]:
    node = {"clusterNodeId": summary["clusterNodeId"]} if summary.get("clusterNodeId") else {}
    return f"/flowfile-queues/{connection}/flowfiles/{summary['uuid']}", node
