"""This module reads a flow definition that a user downloaded from NiFi.

The values of its variables and parameters are written into its properties. NiFi 2 has no variables, and a
parameter context is shared by name across a whole NiFi. With the values in place, an export works on every
version, and two copies of it share nothing.
"""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from dcnios.flow.components import nested
from dcnios.flow.target import Json
from dcnios.flow.text import argument, expression

SECRET_NAME = re.compile(
    r"(?i)passw|pwd|secret|token|credential|auth(?!or\b)|cookie|(api|access|private).?key"
)
LARGEST_MB = 16
DEEPEST = 30

SECTIONS = (
    "processors",
    "inputPorts",
    "outputPorts",
    "funnels",
    "connections",
    "controllerServices",
    "labels",
)
_NOT_A_FLOW = (
    "This is not a flow definition. In NiFi, right-click a process group and download its definition."
)
_TOKEN = re.compile(
    r"""\$\$|\#\#
    | \$\{\s*(?P<quote>['"]?)(?P<variable>[\w. -]+?)(?P=quote)\s*(?P<next>[:}])
    | (?P<subject>\$\{\s*)?\#\{'?(?P<parameter>[\w. -]+)'?\}
    | \$\{ | \\["'\\] | [}'"]""",
    re.VERBOSE | re.DOTALL,
)


def substitute(
    text: str, variables: Mapping[str, str], parameters: Mapping[str, str]
) -> tuple[str, set[str]]:
    """Return the text with the values in place, and the names that were used."""
    used: set[str] = set()
    inside: list[str] = []  # This holds the open expressions, and the open quotes in them.

    def as_part(value: str) -> str:
        if not inside:
            return value
        if inside[-1] == "{":
            return f"${{literal({argument(value)})}}"
        return re.sub(rf"[\\{inside[-1]}]", r"\\\g<0>", value)

    def replace(found: re.Match[str]) -> str:
        token, variable, parameter = found[0], found["variable"], found["parameter"]
        if variable in variables and found["next"] == "}":
            used.add(variable)
            return as_part(variables[variable])
        if token.startswith("${") and found["next"] != "}":
            inside.append("{")
        if variable in variables:
            used.add(variable)
            return f"${{literal({argument(variables[variable])}):"
        if parameter in parameters:
            used.add(parameter)
            value = parameters[parameter]
            return f"${{literal({argument(value)})" if found["subject"] else as_part(value)
        if inside and (inside[-1], token) in (("{", "}"), ("'", "'"), ('"', '"')):
            inside.pop()
        elif inside and inside[-1] == "{" and token in ("'", '"'):
            inside.append(token)
        return token

    return _TOKEN.sub(replace, text), used


@dataclass(frozen=True)
class ExportProperty:
    """This is a property that has a value, with its variables and parameters filled in."""

    component: Json
    name: str
    value: str
    uses: set[str]


@dataclass(frozen=True)
class Export:
    contents: Json
    contexts: Mapping[str, Json]
    external_services: Json

    @classmethod
    def parse(cls, content: bytes) -> "Export":
        """Read an export. Raise a ValueError if it is not a valid one."""
        if len(content) > LARGEST_MB << 20:
            raise ValueError(f"A flow definition may have up to {LARGEST_MB} MB.")
        try:
            snapshot = json.loads(content)
            _check_group(snapshot["flowContents"], 0)
            others = (snapshot.get(key) or {} for key in ("parameterContexts", "externalControllerServices"))
            export = cls(snapshot["flowContents"], *map(dict, others))
            list(export.settings({}))
            export.sensitive_parameters()
        except json.JSONDecodeError as error:
            raise ValueError(f"Not valid JSON at line {error.lineno}: {error.msg}. {_NOT_A_FLOW}") from None
        except (KeyError, TypeError, AttributeError, RecursionError, UnicodeDecodeError):
            raise ValueError(_NOT_A_FLOW) from None
        for section, direction in (("inputPorts", "input"), ("outputPorts", "output")):
            if len(export.ports(section)) > 1:
                raise ValueError(
                    f"This flow has more than one {direction} port, and an element has one at most."
                )
        return export

    def ports(self, section: str) -> list[Json]:
        return [port for port in self.contents[section] if not port.get("allowRemoteAccess")]

    def components(self, *sections: str) -> list[Json]:
        return [each for group in nested(self.contents) for section in sections for each in group[section]]

    def sensitive_parameters(self) -> set[str]:
        parameters = (each for context in self.contexts.values() for each in context["parameters"])
        return {each["name"] for each in parameters if each.get("sensitive")}

    def settings(self, given: Mapping[str, str]) -> Iterator[ExportProperty]:
        """Yield every property. The `given` values replace the export's own."""
        return self._settings(self.contents, {}, given)

    def _settings(
        self, group: Json, inherited: Mapping[str, str], given: Mapping[str, str]
    ) -> Iterator[ExportProperty]:
        variables = {
            **inherited,
            **{name: value or "" for name, value in (group.get("variables") or {}).items()},
        }
        parameters = self._parameters(group.get("parameterContextName"))
        # In a flow with parameters, ${name} beside #{name} is an attribute.
        known = {**variables, **{k: v for k, v in given.items() if k in variables or k not in parameters}}
        for component in (*group["processors"], *group["controllerServices"]):
            for name, text in component["properties"].items():
                if text is not None:
                    value, uses = substitute(text, _variables_for(name, known), {**parameters, **given})
                    yield ExportProperty(component, name, value, uses)
        for child in group["processGroups"]:
            yield from self._settings(child, variables, given)

    def _parameters(self, context: str | None) -> dict[str, str]:
        found: dict[str, str] = {}
        names, seen = [context], set()
        while names:
            if (name := names.pop(0)) in self.contexts and name not in seen:
                seen.add(name)
                own = self.contexts[str(name)]
                found = {**{each["name"]: each.get("value") or "" for each in own["parameters"]}, **found}
                names[:0] = own.get("inheritedParameterContexts") or []
        return found


def _variables_for(property_name: str, variables: Mapping[str, str]) -> dict[str, str]:
    """A script's ${…} is its own language's, and a secret is never an expression."""
    if property_name == "Script Body":
        return {}
    all_secret = SECRET_NAME.search(property_name)
    return {k: expression(v) if all_secret or SECRET_NAME.search(k) else v for k, v in variables.items()}


def _check_group(group: Json, depth: int) -> None:
    """Fill in what older exports leave out. Raise a KeyError or TypeError if a required part is missing."""
    if depth > DEEPEST:
        raise ValueError(f"A flow's groups may nest up to {DEEPEST} levels deep.")
    _require_text(group, "identifier")
    for section in (*SECTIONS, "processGroups", "remoteProcessGroups"):
        group[section] = list(group.get(section) or [])
        for each in group[section]:
            _require_text(each, "identifier")
    for each in (*group["processors"], *group["controllerServices"]):
        _require_text(each, "name", "type")
        _require_text(each["bundle"], "artifact", "version")
        each["properties"] = dict(each.get("properties") or {})
        each["propertyDescriptors"] = {k: dict(v) for k, v in (each.get("propertyDescriptors") or {}).items()}
    for each in group["connections"]:
        _require_text(each["source"], "id")
        _require_text(each["destination"], "id")
    for child in group["processGroups"]:
        _check_group(child, depth + 1)


def _require_text(component: Any, *keys: str) -> None:
    if not all(isinstance(component[key], str) for key in keys):
        raise TypeError
