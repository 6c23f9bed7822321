"""This module describes the components of a group, and writes their JSON for a flow definition."""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from dcnios.flow import health, layout
from dcnios.flow.appearance import Purpose
from dcnios.flow.layout import Point
from dcnios.flow.target import Json, Target, component_types

QUEUE_LIMIT = 10_000
QUEUE_BYTES = "1 GB"

_NAMESPACE = uuid.UUID("6f1d3c0a-52b4-4b0e-9a57-dc4105000001")
_CONNECTORS = {
    "Input": ("inputPorts", "INPUT_PORT", layout.PORT),
    "Output": ("outputPorts", "OUTPUT_PORT", layout.PORT),
    "Funnel": ("funnels", "FUNNEL", layout.FUNNEL),
}
# These do so little per message that committing each one alone would cost more than the work.
_BATCHED = {"RouteOnAttribute", "UpdateAttribute", "RetryFlowFile", "ModifyBytes", "ExtractText"}


@cache
def identifier(*names: str) -> str:
    return str(uuid.uuid5(_NAMESPACE, "\0".join(names)))


@dataclass
class Node:
    """A node is a processor, port, funnel or controller service."""

    group: str
    name: str
    type: str
    properties: dict[str, str] = field(default_factory=dict)
    descriptors: dict[str, Json] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    ended: list[str] = field(default_factory=list)
    """NiFi auto-terminates these relationships."""
    purpose: Purpose = Purpose.WORK

    @property
    def identifier(self) -> str:
        return identifier(self.group, self.type, self.name)

    @property
    def is_processor(self) -> bool:
        return self.type not in _CONNECTORS

    @property
    def section(self) -> str:
        return "processors" if self.is_processor else _CONNECTORS[self.type][0]

    @property
    def size(self) -> layout.Size:
        return layout.PROCESSOR if self.is_processor else _CONNECTORS[self.type][2]

    def reference(self) -> Json:
        kind = "PROCESSOR" if self.is_processor else _CONNECTORS[self.type][1]
        return {"id": self.identifier, "type": kind, "groupId": identifier(self.group), "name": self.name}

    def on_canvas(self, target: Target, corner: Point) -> Json:
        kind = self.reference()["type"]
        common = {**self._common(kind), "position": point(corner)}
        if self.type == "Funnel":
            return common
        common |= {"concurrentlySchedulableTaskCount": 1, "scheduledState": "ENABLED"}
        if not self.is_processor:
            return {**common, "type": kind, "allowRemoteAccess": False}
        return {
            **common,
            **self._extension(target),
            "style": {"background-color": self.purpose.colour},
            "schedulingPeriod": "0 sec",
            "schedulingStrategy": "TIMER_DRIVEN",
            "executionNode": "ALL",
            "penaltyDuration": "30 sec",
            "yieldDuration": "1 sec",
            "runDurationMillis": 25 if self.type in _BATCHED else 0,
            "autoTerminatedRelationships": sorted(self.ended),
            "retryCount": 10,
            "retriedRelationships": [],
            "backoffMechanism": "YIELD_PROCESSOR",
            "maxBackoffPeriod": "30 sec",
            **self.settings,
        }

    def as_service(self, target: Target) -> Json:
        return {**self._common("CONTROLLER_SERVICE"), **self._extension(target), "scheduledState": "DISABLED"}

    def _common(self, kind: str) -> Json:
        return {
            "identifier": self.identifier,
            "groupIdentifier": identifier(self.group),
            "name": self.name,
            "comments": "",
            "componentType": kind,
        }

    def _extension(self, target: Target) -> Json:
        return {
            "type": component_types()[self.type].java_class,
            "bundle": target.bundle(self.type),
            "properties": self.properties,
            "propertyDescriptors": self.descriptors,
            "bulletinLevel": "WARN",
        }


@dataclass
class Edge:
    source: str
    relationships: list[str]
    target: str = ""
    """It is empty until the next processor is added."""
    ordinal: int = 0
    queue: int | None = None
    """Back pressure starts at this many messages. With 0, it never does."""
    name: str = ""
    load_balancing: str = "DO_NOT_LOAD_BALANCE"
    expiry_seconds: int | None = None
    """In a queue of health reports, this replaces the usual expiry."""
    queue_bytes: int | None = None
    """Back pressure starts at this many bytes, if it is set."""


def queue_identifier(source: Node, edge: Edge) -> str:
    """Identify a queue by its source alone, so that it survives a change of what follows it."""
    return identifier(source.identifier, *edge.relationships, str(edge.ordinal))


def queue_settings(limit: int | None = None) -> Json:
    return {
        "backPressureObjectThreshold": QUEUE_LIMIT if limit is None else limit,
        "backPressureDataSizeThreshold": "0 B" if limit == 0 else QUEUE_BYTES,
        "flowFileExpiration": "0 sec",
        "prioritizers": ["org.apache.nifi.prioritizer.FirstInFirstOutPrioritizer"],
    }


def link_settings() -> Json:
    return {**queue_settings(), "loadBalanceStrategy": Edge.load_balancing}


def _report_settings(edge: Edge) -> Json:
    if edge.name not in health.EXPIRY_SECONDS:
        return {}
    return {
        "flowFileExpiration": f"{edge.expiry_seconds or health.EXPIRY_SECONDS[edge.name]} sec",
        "prioritizers": ["org.apache.nifi.prioritizer.NewestFlowFileFirstPrioritizer"],
    }


def connection(edge: Edge, key: str, group: str, ends: tuple[Json, Json], bends: list[Point]) -> Json:
    return {
        "identifier": key,
        "groupIdentifier": identifier(group),
        "componentType": "CONNECTION",
        "name": edge.name,
        "source": ends[0],
        "destination": ends[1],
        "selectedRelationships": edge.relationships,
        **queue_settings(edge.queue),
        **({"backPressureDataSizeThreshold": f"{edge.queue_bytes} B"} if edge.queue_bytes else {}),
        **_report_settings(edge),
        "loadBalanceStrategy": edge.load_balancing,
        "loadBalanceCompression": "DO_NOT_COMPRESS",
        "bends": [point(bend) for bend in bends],
        "labelIndex": 0,
        "zIndex": 0,
    }


def label(content: Json, key: str, group: str) -> Json:
    own = {"identifier": identifier(group, "Label", key), "groupIdentifier": identifier(group)}
    return {**own, "componentType": "LABEL", "zIndex": 0, **content}


def empty_group(key: str, name: str) -> Json:
    sections = ("processors", "inputPorts", "outputPorts", "funnels", "connections", "controllerServices")
    return {
        "identifier": identifier(key),
        "name": name,
        "componentType": "PROCESS_GROUP",
        **{section: [] for section in (*sections, "processGroups", "remoteProcessGroups", "labels")},
        "variables": {},
        "flowFileConcurrency": "UNBOUNDED",
        "flowFileOutboundPolicy": "STREAM_WHEN_AVAILABLE",
        "defaultFlowFileExpiration": "0 sec",
        "defaultBackPressureObjectThreshold": QUEUE_LIMIT,
        "defaultBackPressureDataSizeThreshold": QUEUE_BYTES,
    }


def point(place: Point) -> Json:
    return {"x": float(place[0]), "y": float(place[1])}


def nested(group: Json) -> Iterator[Json]:
    """Yield a group's definition, and those of all groups below it."""
    yield group
    for child in group["processGroups"]:
        yield from nested(child)
