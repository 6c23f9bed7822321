"""This module finds a workflow's parts and its history in the downloaded flow. It does no I/O.

Each recorded deployment is an empty group, whose comment holds the definition.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from dcnios.errors import DcniosError, suggestion
from dcnios.flow import appearance, marks, tables
from dcnios.flow.group import IN, OUT
from dcnios.flow.links import Link, around, port_node
from dcnios.flow.marks import CallMark, DeploymentMark, HistoryMark, StepMark
from dcnios.flow.stored import stored_marks
from dcnios.nifi.client import Json

KEPT = 10
KEPT_TABLE_PARTS = 300
"""NiFi holds these in memory, so fewer deployments are kept if their tables are large and differ."""

DRY_RUN = "A copy that `--drop-data` has NiFi validate first. The next change removes it."


class Recorded(NamedTuple):
    id: str
    mark: DeploymentMark


@dataclass(frozen=True)
class History:
    id: str | None = None
    """This is None until something has been recorded."""
    mark: HistoryMark = field(default_factory=HistoryMark)
    recorded: Sequence[Recorded] = ()
    """The oldest comes first."""

    @property
    def by_tag(self) -> dict[str, DeploymentMark]:
        return {each.mark.tag: each.mark for each in self.recorded}

    @property
    def trail(self) -> list[str]:
        return [tag for tag in self.mark.trail if tag in self.by_tag]

    @property
    def active(self) -> DeploymentMark | None:
        return self.by_tag.get(self.mark.trail[-1]) if self.mark.trail else None

    def require(self, tag: str) -> DeploymentMark:
        if tag not in self.by_tag:
            raise DcniosError(f"No deployment has the tag '{tag}'.{suggestion(tag, self.by_tag)}")
        return self.by_tag[tag]

    def trail_after(self, tag: str) -> list[str]:
        return [*(each for each in self.trail if each != tag), tag]

    def surplus(self, new: DeploymentMark | None, trail: Sequence[str]) -> list[Recorded]:
        """Return the oldest deployments, to be removed. The active one and the one before it always stay.

        Further tags of a recorded flow are counted apart, so that undoing edits pushes no other flow out.
        """
        every = [*(each.mark for each in self.recorded), *filter(None, [new])]
        firsts = {each.digest: each.tag for each in reversed(every)}.values()
        removable = [each for each in self.recorded if each.mark.tag not in trail[-2:]]
        flows = [each for each in removable if each.mark.tag in firsts][: max(0, len(firsts) - KEPT)]
        repeats = [each for each in removable if each.mark.tag not in firsts]
        oldest = [*flows, *repeats[: max(0, len(every) - len(firsts) - KEPT)]]
        others, count = [*oldest, *(each for each in removable if each not in oldest)], len(oldest)
        needed = _table_parts([new, *(self.by_tag.get(tag) for tag in trail[-2:])])
        allowed = max(KEPT_TABLE_PARTS, len(needed))
        while len(needed | _table_parts(each.mark for each in others[count:])) > allowed:
            count += 1
        return others[:count]


def _table_parts(deployments: Iterable[DeploymentMark | None]) -> set[str]:
    return {name for each in deployments if each for name in each.secrets if tables.is_part(name)}


def history_in(group: Json) -> History | None:
    """Return the history that this group holds, or None for any other group."""
    if not (mark := marks.read(HistoryMark, group.get("comments"))):
        return None
    found = ((each, marks.read(DeploymentMark, each.get("comments"))) for each in group["processGroups"])
    recorded = [Recorded(each["instanceIdentifier"], noted) for each, noted in found if noted]
    return History(group["instanceIdentifier"], mark, sorted(recorded, key=lambda each: each.mark.number))


class LiveCall(NamedTuple):
    id: str
    contents: Json
    has_foreign_components: bool


class WorkflowParts:
    def __init__(self, workflow: Json) -> None:
        self.steps: dict[str, tuple[Json, StepMark]] = {}
        self.calls: dict[str, LiveCall] = {}
        self.connections: list[Json] = []
        self.foreign_components: list[str] = []
        self.dry_runs: list[str] = []
        self.captions: dict[str, Json] = {}
        self.history = next(filter(None, map(history_in, workflow["processGroups"])), History())
        self._group_names: dict[str, str] = {}
        self._port_names: dict[str, str] = {}
        self._sort(workflow)

    def wiring(self) -> tuple[dict[Link, Json], list[tuple[Link, Json]]]:
        """Return our links, and the foreign connections to our steps. An end that is not ours is ''."""
        links: dict[Link, Json] = {}
        foreign = []
        for each in self.connections:
            (source, out, start), (target, into, end) = (
                self._end(each["source"], OUT),
                self._end(each["destination"], IN),
            )
            link, connection = Link(source, out, target, into), {**each, "source": start, "destination": end}
            if source and target and link not in links:
                links[link] = connection
            elif source or target:
                foreign.append((link, connection))
        return links, foreign

    def _end(self, reference: Json, own_port: str) -> tuple[str, str, Json]:
        """Return the step and the port at one end.

        A call's port that was added alone has an identifier from NiFi.
        """
        if name := self._port_names.get(reference["id"]):
            return name, own_port, {**reference, "id": port_node(name).identifier}
        return self._group_names.get(reference["groupId"], ""), reference.get("name") or "", reference

    def _sort(self, holder: Json) -> None:
        self.connections += holder["connections"]
        self.foreign_components += [processor["name"] for processor in holder["processors"]]
        for label in holder["labels"]:
            if step := (label.get("style") or {}).get(appearance.OWNER):
                self.captions.setdefault(step, label)
        for port in (*holder["inputPorts"], *holder["outputPorts"]):
            if (mark := marks.step_mark(port.get("comments"))) and mark.name not in self.steps:
                self._port_names[port["identifier"]] = mark.name
                shown = {key: port[key] for key in ("comments", "position")}
                contents = {**around(mark.name, port), "instanceIdentifier": holder["instanceIdentifier"]}
                self.steps[mark.name] = ({**contents, **shown}, mark)
        # A copy that was pasted in NiFi has the original's mark, and no connections.
        ends = {each[end]["groupId"] for each in holder["connections"] for end in ("source", "destination")}
        marked_first = sorted(
            holder["processGroups"], key=lambda each: not marks.step_mark(each.get("comments"))
        )
        for group in sorted(marked_first, key=lambda each: each["identifier"] not in ends):
            if group["instanceIdentifier"] == self.history.id:
                continue
            mark = marks.step_mark(group.get("comments")) or self._erased_mark(group)
            if mark and (name := mark.name or group["name"]) not in self.steps:
                self.steps[name], self._group_names[group["identifier"]] = (group, mark), name
            elif (call := marks.read(CallMark, group.get("comments"))) and call.name not in self.calls:
                self._sort_call(call.name, group)
            elif marks.description(group.get("comments") or "") == DRY_RUN:
                self.dry_runs.append(group["instanceIdentifier"])
            else:
                self.foreign_components.append(group["name"])

    def _erased_mark(self, group: Json) -> StepMark | None:
        """Recover the mark of a step whose comment was overwritten.

        A second copy of the step would take its messages.
        """
        if not self.history.active or not group["processors"]:
            return None
        known = stored_marks(self.history.active.stored)
        return next((known[p["identifier"]] for p in group["processors"] if p["identifier"] in known), None)

    def _sort_call(self, name: str, group: Json) -> None:
        foreign_before = len(self.foreign_components)
        self.calls[name] = LiveCall(group["instanceIdentifier"], group, False)
        self._sort(group)
        self.calls[name] = self.calls[name]._replace(
            has_foreign_components=len(self.foreign_components) > foreign_before
        )
