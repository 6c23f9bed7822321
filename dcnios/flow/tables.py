"""This module carries a large lookup table in the flow, as sensitive parameters.

NiFi never sends such a parameter back, so reading a deployment stays quick, and the history only names it.
"""

import base64
import zlib
from collections.abc import Mapping

from dcnios.flow import bundler
from dcnios.flow.graph import Graph
from dcnios.flow.target import Target
from dcnios.flow.text import Secret
from dcnios.sidecar.host.table_store import PREFIX

PART_SIZE = 100_000  # Linux refuses a variable of 128 KiB.
_PARTS_AT_ONCE = 9  # A whole environment holds 1 MB on macOS. Bridge.groovy has this number too.


def parts_of(content: bytes, digest: str) -> dict[str, Secret]:
    text = base64.b64encode(zlib.compress(content)).decode()
    starts = range(0, len(text), PART_SIZE)
    names = (f"{PREFIX}{digest}_{number + 1:04}_{len(starts):04}" for number in range(len(starts)))
    return {name: Secret(text[at : at + PART_SIZE]) for name, at in zip(names, starts, strict=True)}


def is_part(parameter: str) -> bool:
    return parameter.startswith(PREFIX)


def without_parts(secrets: Mapping[str, Secret]) -> tuple[dict[str, Secret], dict[str, Secret]]:
    """Return a job's own secrets, and the parts of its tables."""
    parts = {name: each for name, each in secrets.items() if is_part(name)}
    return {name: each for name, each in secrets.items() if name not in parts}, parts


def for_bridge(parts: Mapping[str, Secret], target: Target) -> dict[str, str | Secret]:
    """Return the properties with which ExecuteScript stores the tables before it starts a sidecar."""
    is_needed = parts and target.has("ExecuteScript")
    return {**parts, "STORE_PROGRAM": bundler.encoded("table_store")} if is_needed else {}


def add_stores(graph: Graph, sidecar: str, parts: Mapping[str, Secret]) -> None:
    """Without ExecuteScript, put processors that store the tables in front of the sidecar."""
    names = [] if graph.target.has("ExecuteScript") else sorted(parts)
    for number, start in enumerate(range(0, len(names), _PARTS_AT_ONCE), 1):
        way_in = next(e for e in graph.edges if e.target == sidecar and e.relationships != ["unmatched"])
        way_in.target = f"Store tables {number} for {sidecar}"
        own = {name: parts[name] for name in names[start : start + _PARTS_AT_ONCE]}
        graph.add_aside(
            "hosts/table",
            name=way_in.target,
            following=sidecar,
            python=graph.target.python,
            start=bundler.START,
            environment={"DCNIOS_LOADER": bundler.encoded("table_store"), **own},
        )
