"""This module builds the group of a step from a user's own flow definition."""

import copy
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from dcnios.flow import group as names
from dcnios.flow.components import Node, identifier, nested
from dcnios.flow.export import SECRET_NAME, SECTIONS, Export, ExportProperty
from dcnios.flow.group import IN, OUT, StepGroup
from dcnios.flow.schedule import Schedule, nifi_cron
from dcnios.flow.target import Json

_SECRET_OPTION = re.compile(r"--\S*(passw|token|secret)", re.IGNORECASE)
_HIDE_DYNAMIC_PROPERTIES = ("InvokeHTTP", "ExecuteStreamCommand", "ExecuteScript", "PutEmail")
_OUR_NAMES = {
    *(names.PARKED, names.SET_ASIDE, names.PUT_BACK, names.RETRYING, names.POLLS),
    *(names.CHECKED, names.FAILED, names.TAKE, names.SELECT),
}


def secrets_in(setting: ExportProperty) -> list[str]:
    """Return the variables in a property that look secret, by their name or by their use."""
    is_header = setting.component["type"].endswith("InvokeHTTP") and " " not in setting.name
    all_secret = (is_header and SECRET_NAME.search(setting.name)) or _SECRET_OPTION.search(setting.value)
    return sorted(name for name in setting.uses if all_secret or SECRET_NAME.search(name))


def is_hidden(setting: ExportProperty) -> bool:
    descriptor = setting.component["propertyDescriptors"].get(setting.name, {})
    # Older exports do not say which properties are dynamic; those that can hold a secret have no space.
    is_dynamic = descriptor.get("dynamic", " " not in setting.name)
    can_hide = is_dynamic and setting.component["type"].endswith(_HIDE_DYNAMIC_PROPERTIES)
    return bool(descriptor.get("sensitive") or (can_hide and secrets_in(setting)))


def ssl_service(export: Export) -> Json | None:
    services = export.components("controllerServices")
    return next((each for each in services if each["type"].endswith("SSLContextService")), None)


class ImportedGroup(StepGroup):
    _export: Export

    def adopt(self, export: Export, variables: Mapping[str, str]) -> None:
        self._export = replace(export, contents=copy.deepcopy(export.contents))
        self.external_services = export.external_services
        for setting in list(self._export.settings(variables)):
            self._write(setting)
        for component in self._export.components("processors", "controllerServices"):
            self._fit_to_target(component)
        for component in self._export.components("processors", "connections"):
            if str(component.get("name")) in _OUR_NAMES:
                component["name"] += " (own)"
        for port in self._export.components("inputPorts", "outputPorts"):
            port["scheduledState"] = "ENABLED"

    def use_stores(self, service: Node) -> None:
        """Configure the flow's own SSL context service or, if it has none, add this one."""
        ours = {**service.as_service(self.target), "groupIdentifier": self._export.contents["identifier"]}
        if theirs := ssl_service(self._export):
            # The original wrote empty values, which NiFi does not take for unset.
            kept = {name: value for name, value in theirs["properties"].items() if value}
            theirs["properties"] = kept | ours["properties"]
            theirs["propertyDescriptors"] |= ours["propertyDescriptors"]
            return
        for component in self._export.components("processors", "controllerServices"):
            for name, descriptor in component["propertyDescriptors"].items():
                if descriptor.get("identifiesControllerService") and re.match("(?i)ssl.context", name):
                    component["properties"][name] = ours["identifier"]
        self._export.contents["controllerServices"].append(ours)

    def close(self) -> None:
        """Add nothing, since an imported flow handles its own failures."""

    def schedule(self, name: str, schedule: Schedule) -> None:
        connections = self._export.components("connections")
        for processor in (each for each in self._export.components("processors") if each["name"] == name):
            processor.update(schedule.timing())
            own = processor["identifier"]
            incoming = [
                each for each in connections if each["destination"]["id"] == own != each["source"]["id"]
            ]
            if schedule.node and not incoming:
                processor["executionNode"] = schedule.node
            for connection in incoming if schedule.node else []:
                connection["loadBalanceStrategy"] = schedule.load_balancing()

    def missing_bundles(self) -> frozenset[str]:
        known = self.target.bundles
        extensions = self._export.components("processors", "controllerServices")
        return frozenset(
            each["bundle"]["artifact"] for each in extensions if known and each["type"] not in known
        )

    def contents(self) -> Json:
        top = self._export.contents
        own = [*nested(top), *self._export.components(*SECTIONS, "remoteProcessGroups")]
        # Identifiers derive from the element's name, so that two copies can stand in one workflow.
        renamed = {each["identifier"]: identifier(self.name, each["identifier"]) for each in own}
        renamed[top["identifier"]] = identifier(self.name)
        for section, name, direction in (("inputPorts", IN, "Input"), ("outputPorts", OUT, "Output")):
            for port in self._export.ports(section):
                port["name"] = name
                renamed[port["identifier"]] = Node(self.name, name, direction).identifier
        contents: Json = _rewritten(top, renamed)
        for group in nested(contents):
            group["variables"] = {}
        return {**contents, "name": self.name}

    def _write(self, setting: ExportProperty) -> None:
        component, name = setting.component, setting.name
        component["properties"][name] = setting.value
        if setting.value and is_hidden(setting):
            parameter = self._parameter(
                f"{component['name']} {name} {component['identifier'][:8]}", setting.value
            )
            component["properties"][name] = f"#{{{parameter}}}"
            described = component["propertyDescriptors"].get(name, {"name": name, "displayName": name})
            component["propertyDescriptors"][name] = {**described, "sensitive": True}

    def _fit_to_target(self, component: Json) -> None:
        from_1x = component["bundle"]["version"].startswith("1.")
        component["bundle"] = (self.target.bundles or {}).get(component["type"], component["bundle"])
        is_service = "schedulingStrategy" not in component
        if is_service or component.get("scheduledState") != "DISABLED":
            component["scheduledState"] = "DISABLED" if is_service else "ENABLED"
        strategy = component.get("schedulingStrategy")
        if strategy == "PRIMARY_NODE_ONLY":
            component["executionNode"] = "PRIMARY"
        if strategy in ("PRIMARY_NODE_ONLY", "EVENT_DRIVEN"):
            component["schedulingStrategy"] = "TIMER_DRIVEN"
            component["concurrentlySchedulableTaskCount"] = (
                component.get("concurrentlySchedulableTaskCount") or 1
            )
        if strategy == "CRON_DRIVEN" and from_1x:
            with suppress(ValueError):  # NiFi will say what it makes of it.
                component["schedulingPeriod"] = nifi_cron(str(component.get("schedulingPeriod")))


def _rewritten(value: Any, renamed: Mapping[str, str]) -> Any:
    """Replace identifiers, and drop what ties a flow to the NiFi or registry that it came from."""
    if isinstance(value, dict):
        dropped = ("instanceIdentifier", "versionedFlowCoordinates", "parameterContextName")
        return {key: _rewritten(item, renamed) for key, item in value.items() if key not in dropped}
    if isinstance(value, list):
        return [_rewritten(item, renamed) for item in value]
    return renamed.get(value, value) if isinstance(value, str) else value
