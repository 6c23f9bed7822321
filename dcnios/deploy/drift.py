"""How a group in NiFi differs from its definition, in what we manage."""

from collections.abc import Iterator, Mapping
from typing import Any

from dcnios.flow import program
from dcnios.flow.components import nested
from dcnios.flow.definition import Group
from dcnios.flow.group import SELECT, SET_ASIDE
from dcnios.nifi.client import Json

_MANAGED = {
    "processors": (
        "schedulingStrategy",
        "schedulingPeriod",
        "concurrentlySchedulableTaskCount",
        "executionNode",
        "autoTerminatedRelationships",
    ),
    "controllerServices": (),
    "inputPorts": (),
    "outputPorts": (),
    "connections": (
        "destination",
        "selectedRelationships",
        "backPressureObjectThreshold",
        "flowFileExpiration",
        "loadBalanceStrategy",
    ),
}


def drift(group: Group, live: Json) -> Iterator[str]:
    wanted = group.contents
    # NiFi migrates an older export as it sees fit: it rewrites values, and may add services.
    is_export = group.mark.kind == "generic"
    for section, keys in _MANAGED.items():
        if is_export and section == "controllerServices":
            continue
        ours, theirs = by_identifier(wanted, section), by_identifier(live, section)
        yield from (f"{_name(theirs[key])} was added" for key in theirs.keys() - ours.keys())
        for identifier, component in ours.items():
            if identifier not in theirs:
                yield f"{_name(component)} was removed"
            elif component.get("name") not in (SELECT, SET_ASIDE):  # `failures` adjusts these.
                compared = {**component, "properties": {}} if is_export else component
                changed = _changes(compared, theirs[identifier], keys)
                yield from (f"{key} of {_name(component)} was changed" for key in changed)


def by_identifier(contents: Json, section: str) -> dict[str, Json]:
    return {each["identifier"]: each for group in nested(contents) for each in group[section]}


def _changes(wanted: Json, live: Json, keys: tuple[str, ...]) -> Iterator[str]:
    yield from (key for key in keys if key in wanted and _essence(wanted[key]) != _essence(live.get(key)))
    properties: Mapping[str, str | None] = live.get("properties", {})
    for name, value in wanted.get("properties", {}).items():
        # A property that is not there under our name is one that NiFi has renamed.
        compared = name in properties and not name.startswith(program.PACKED)
        if compared and _essence(value) != _essence(properties[name]):
            yield f"'{name}'"


def _essence(value: Any) -> Any:
    if isinstance(value, dict):
        return value["id"]
    if isinstance(value, list):
        return sorted(value) or None
    return value.lower() if value in ("True", "False") else value or None


def _name(component: Json) -> str:
    if "source" in component:
        return f"the connection from {component['source'].get('name')}"
    return str(component["name"])
