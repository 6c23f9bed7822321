"""A whole workflow as NiFi should hold it."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from dcnios.flow import components, layout, marks, program
from dcnios.flow.components import Edge, Node
from dcnios.flow.group import ERROR
from dcnios.flow.marks import StepMark, WorkflowMark
from dcnios.flow.outline import connection_label
from dcnios.flow.target import Json
from dcnios.flow.text import short_hash

CONTEXT_DESCRIPTION = "The secrets of a DCNiOS workflow. Change them in its file."


class Link(NamedTuple):
    """A connection between the ports of two groups."""

    source: str
    source_port: str
    target: str
    target_port: str

    def __str__(self) -> str:
        return connection_label(self.source, self.target, self.source_port == ERROR)

    @property
    def label(self) -> str:
        return "on error" if self.source_port == ERROR else ""


@dataclass(frozen=True)
class Group:
    name: str
    description: str
    mark: StepMark
    contents: Json
    secrets: Mapping[str, str] = field(repr=False)
    missing: frozenset[str]
    """The bundles that it needs and the NiFi lacks."""
    uses_sidecar: bool
    external_services: Json
    """Those of NiFi's own that it refers to, which NiFi finds by name."""

    @property
    def comments(self) -> str:
        return marks.comment(self.description, self.mark)


@dataclass(frozen=True)
class Definition:
    title: str
    description: str
    mark: WorkflowMark
    groups: Mapping[str, Group]
    links: Sequence[Link]

    @property
    def comments(self) -> str:
        return marks.comment(self.description, self.mark)

    @property
    def secrets(self) -> dict[str, str]:
        return {name: value for group in self.groups.values() for name, value in group.secrets.items()}

    @property
    def digest(self) -> str:
        return short_hash(
            repr(([group.comments for group in self.groups.values()], sorted(map(tuple, self.links))))
        )

    @cached_property
    def _layout(self) -> layout.Layout:
        boxes = dict.fromkeys(self.groups, layout.GROUP)
        return layout.lay_out(boxes, [(link.source, link.target) for link in self.links])

    def position(self, group: str) -> Json:
        return components.point(self._layout.corners[group])

    def bends(self, link: Link) -> list[Json]:
        return [components.point(bend) for bend in self._layout.bends[self.links.index(link)]]

    def snapshot(self) -> Json:
        """The flow definition that NiFi takes as an upload. It names the secrets, and holds none."""
        top = components.empty_group("", self.title)
        top |= {"comments": self.comments, "parameterContextName": self.mark.context}
        top["processGroups"] = [self._contents(group) for group in self.groups.values()]
        top["connections"] = [
            self._connection(*pair) for pair in zip(self.links, self._layout.bends, strict=True)
        ]
        return self._snapshot(top, self.secrets)

    def snapshot_of(self, name: str, applied: bool = True) -> Json:
        group = self.groups[name]
        if not applied:
            group = replace(group, mark=replace(group.mark, digest=""))
        return self._snapshot(self._contents(group), group.secrets)

    def _contents(self, group: Group) -> Json:
        return {
            **self._with_context(group.contents),
            "groupIdentifier": components.identifier(""),
            "comments": group.comments,
            "position": self.position(group.name),
        }

    def _with_context(self, group: Json) -> Json:
        children = [self._with_context(child) for child in group["processGroups"]]
        return {**group, "processGroups": children, "parameterContextName": self.mark.context}

    def _connection(self, link: Link, bends: Sequence[layout.Point]) -> Json:
        ends = Node(link.source, link.source_port, "Output"), Node(link.target, link.target_port, "Input")
        edge = Edge(link.source, [""], link.target, name=link.label)
        references = (ends[0].reference(), ends[1].reference())
        return components.connection(edge, components.identifier(*link), "", references, list(bends))

    def _snapshot(self, contents: Json, secrets: Iterable[str]) -> Json:
        context = {
            "name": self.mark.context,
            "description": CONTEXT_DESCRIPTION,
            "componentType": "PARAMETER_CONTEXT",
            "inheritedParameterContexts": [],
            "parameters": [{"name": name, "description": "", "sensitive": True} for name in secrets],
        }
        return {
            "flowContents": contents,
            "parameterContexts": {self.mark.context: context},
            "externalControllerServices": {
                key: service
                for group in self.groups.values()
                for key, service in group.external_services.items()
            },
            "flowEncodingVersion": "1.0",
        }


def digest(contents: Json) -> str:
    def essence(value: object) -> object:
        if isinstance(value, dict):
            # An upgrade of NiFi moves the bundles by itself.
            kept = (key for key in value if key != "bundle" and not key.startswith(program.PACKED))
            return {key: essence(value[key]) for key in kept}
        return [essence(item) for item in value] if isinstance(value, list) else value

    return short_hash(json.dumps(essence(contents), sort_keys=True))
