"""This module puts the groups and links of a workflow together into one NiFi flow definition."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from dcnios.flow import appearance, bundler, components, layout, marks
from dcnios.flow.components import Edge, Node
from dcnios.flow.links import (
    ROUTE_KINDS,
    Link,
    QueueLimit,
    carries_failures,
    innermost,
    is_entrance,
    is_port,
    port_node,
)
from dcnios.flow.marks import StepMark, WorkflowMark
from dcnios.flow.target import Json
from dcnios.flow.text import short_hash

Level = tuple[str, ...]
"""A level names the workflow calls around a step or link, outermost first."""


def calls_of(marks: Mapping[str, StepMark]) -> dict[str, Level]:
    """Return the level of each call. A call comes before those within it."""
    return {
        call: tuple(mark.within[:depth]) for mark in marks.values() for depth, call in enumerate(mark.within)
    }


def level_of(link: Link, source: StepMark) -> Level:
    leaves_its_call = is_port(source) and not is_entrance(link.source)
    return tuple(source.within[:-1] if leaves_its_call else source.within)


class Arrangement:
    def __init__(
        self, marks: Mapping[str, StepMark], links: Sequence[Link], captions: Mapping[str, appearance.Label]
    ) -> None:
        self.corners: dict[str, layout.Point] = {}
        """These are the top left corners of steps and calls."""
        self.bends: dict[Link, Sequence[layout.Point]] = {}

        def box(name: str, level: Level) -> str:
            return [*marks[name].within, name][len(level)]

        width, height = layout.GROUP
        boxes: dict[Level, dict[str, layout.Size]] = defaultdict(dict)
        for name, mark in marks.items():
            for depth, call in enumerate(mark.within):
                boxes[tuple(mark.within[:depth])][call] = layout.GROUP
            boxes[tuple(mark.within)][name] = (
                layout.PORT if is_port(mark) else (width, max(height, captions[name].size[1]))
            )
        drawn: dict[Level, list[Link]] = defaultdict(list)
        for link in links:
            drawn[level_of(link, marks[link.source])].append(link)
        for level, sizes in boxes.items():
            edges = [(box(k.source, level), box(k.target, level)) for k in drawn[level]]
            margins = dict.fromkeys(sizes.keys() & captions.keys(), appearance.CAPTION_MARGIN)
            found = layout.lay_out(sizes, edges, margins=margins)
            self.corners |= found.corners
            self.bends |= zip(drawn[level], found.bends, strict=True)


CONTEXT_DESCRIPTION = "The secrets of a DCNiOS workflow. Change them in its file."

# NiFi has no colours for connections, but a character can bring its own.
_ERROR_LABEL = "🟥 ON ERROR 🟥"


@dataclass(frozen=True)
class Group:
    name: str
    description: str
    mark: StepMark
    contents: Json
    secrets: Mapping[str, str] = field(repr=False)
    missing: frozenset[str]
    """It needs these bundles, and the NiFi lacks them."""
    uses_sidecar: bool
    external_services: Json
    """It refers to these services outside the workflow, which NiFi finds by name."""
    aliases: Mapping[str, str] = field(default_factory=dict)
    """Its contents have these identifiers of NiFi's in place of our own."""

    @property
    def comments(self) -> str:
        return marks.comment(self.description, self.mark)

    @property
    def caption(self) -> appearance.Label:
        role, kind = self.mark.role, self.mark.kind
        return appearance.caption(self.name, role, kind, self.description, kind in ROUTE_KINDS)


@dataclass(frozen=True)
class Definition:
    title: str
    description: str
    mark: WorkflowMark
    groups: Mapping[str, Group]
    links: Sequence[Link]
    limits: Mapping[Link, QueueLimit] = field(default_factory=dict)
    """The other links have the usual limits."""

    @property
    def comments(self) -> str:
        return marks.comment(self.description, self.mark)

    @property
    def secrets(self) -> dict[str, str]:
        return {name: value for group in self.groups.values() for name, value in group.secrets.items()}

    @property
    def digest(self) -> str:
        comments = [group.comments for group in self.groups.values()]
        return short_hash(repr((comments, sorted((*k, *self.limits.get(k, ())) for k in self.links))))

    @cached_property
    def calls(self) -> dict[str, Level]:
        return calls_of(self._marks)

    @cached_property
    def _marks(self) -> dict[str, StepMark]:
        return {name: group.mark for name, group in self.groups.items()}

    @cached_property
    def captions(self) -> dict[str, appearance.Label]:
        """Return the label beside each step's group."""
        return {name: group.caption for name, group in self.groups.items() if not is_port(group.mark)}

    @cached_property
    def _arrangement(self) -> Arrangement:
        return Arrangement(self._marks, self.links, self.captions)

    def position(self, group: str) -> Json:
        """Return the position of a step or a call."""
        return components.point(self._arrangement.corners[group])

    def bends(self, link: Link) -> list[Json]:
        return list(map(components.point, self._arrangement.bends[link]))

    def label(self, link: Link) -> str:
        return _ERROR_LABEL if carries_failures(link, self._marks[link.source]) else ""

    def link_settings(self, link: Link) -> Json:
        return components.link_settings() | self.limits.get(link, QueueLimit()).settings()

    def holder(self, link: Link) -> str:
        """Name the call in whose group the link lies, if there is one."""
        return innermost(level_of(link, self._marks[link.source]))

    def snapshot(self) -> Json:
        """Return the flow definition to upload. It names the secrets, and holds none."""
        top = components.empty_group("", self.title)
        top |= {"comments": self.comments, "parameterContextName": self.mark.context}
        holders = {"": top}
        for call, within in self.calls.items():
            holders[call] = self._placed(
                components.empty_group(call, call), call, call_comments(call), within
            )
            holders[innermost(within)]["processGroups"].append(holders[call])
        for name, group in self.groups.items():
            holder = holders[innermost(group.mark.within)]
            if is_port(group.mark):
                section = port_node(name).section
                port = self._placed(group.contents[section][0], name, group.comments, group.mark.within)
                holder[section].append(port)
            else:
                holder["processGroups"].append(self._contents(group))
                caption = self.captions[name].beside(self.position(name))
                holder["labels"].append(components.label(caption, name, innermost(group.mark.within)))
        for link in self.links:
            holders[self.holder(link)]["connections"].append(self._connection(link))
        return self._snapshot(top, self.secrets)

    def snapshot_of(self, name: str, applied: bool = True) -> Json:
        group = self.groups[name]
        if not applied:
            group = replace(group, mark=replace(group.mark, digest=""))
        return self._snapshot(self._contents(group), group.secrets)

    def _contents(self, group: Group) -> Json:
        return self._placed(self._with_context(group.contents), group.name, group.comments, group.mark.within)

    def _placed(self, component: Json, name: str, comments: str, within: Sequence[str]) -> Json:
        place = {"groupIdentifier": components.identifier(innermost(within)), "position": self.position(name)}
        return {**component, **place, "comments": comments}

    def _with_context(self, group: Json) -> Json:
        children = [self._with_context(child) for child in group["processGroups"]]
        return {**group, "processGroups": children, "parameterContextName": self.mark.context}

    def _connection(self, link: Link) -> Json:
        def end(step: str, port: str, direction: str) -> Json:
            return (
                port_node(step) if is_port(self._marks[step]) else Node(step, port, direction)
            ).reference()

        ends = end(link.source, link.source_port, "Output"), end(link.target, link.target_port, "Input")
        edge = Edge(link.source, [""], link.target, name=self.label(link))
        bends = list(self._arrangement.bends[link])
        connection = components.connection(edge, components.identifier(*link), self.holder(link), ends, bends)
        return connection | self.link_settings(link)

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


def call_comments(call: str) -> str:
    return marks.comment("A workflow file that is called from here.", marks.CallMark(call))


def digest(contents: Json) -> str:
    def stable_part(value: object) -> object:
        if isinstance(value, dict):
            # An upgrade of NiFi moves the bundles by itself.
            kept = (key for key in value if key != "bundle" and not key.startswith(bundler.PACKED))
            return {key: stable_part(value[key]) for key in kept}
        return [stable_part(item) for item in value] if isinstance(value, list) else value

    return short_hash(json.dumps(stable_part(contents), sort_keys=True))
