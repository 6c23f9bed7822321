"""This module defines the Workflow element, and the steps for a called file's input, output and failures."""

from collections.abc import Iterator
from typing import ClassVar, NamedTuple

from dcnios.errors import Position
from dcnios.flow.group import StepGroup
from dcnios.flow.links import BOUNDARY, BoundaryPort
from dcnios.workflow.fields import Field, Raw, Table
from dcnios.workflow.messages import Result, SimulatedMessage, unchanged
from dcnios.workflow.model import AlterationKind, Content, Kind, Role
from dcnios.workflow.setting import Settings


class _Passed(Raw):
    def schema(self) -> dict[str, object]:
        return Table("", "", Field("", "")).schema()


class Subworkflow(Kind):
    """Runs another workflow file as a part of this one.

    In that file, connections come from `input` and lead to `output`. Its failures take this element's error
    link, unless the file has one for them. Of the keys for every element, it takes `name` and `extends`. See
    [projects](guides/projects.md#calling-a-workflow).
    """

    role = Role.EITHER
    name = "Workflow"
    flat = ("Workflow", "Workflows")
    fields = (
        Raw("file", "The workflow file.", required=True),
        _Passed("parameters", "Values for that file's parameters."),
    )
    components: ClassVar = {}
    example = "{name: notify, file: notify.yaml, parameters: {to: ops@example.org}}"

    def describe(self, settings: Settings) -> str:
        raise NotImplementedError("A call has no step of its own.")

    def build(self, settings: Settings, group: StepGroup) -> None:
        raise NotImplementedError("A call has no step of its own.")


class Called(NamedTuple):
    path: tuple[str, ...]
    """These are the names of the calls around it, and then its own."""
    position: Position

    @property
    def name(self) -> str:
        return self.path[-1]


class Plumbing(AlterationKind[Settings]):
    """This is a step that the user has not written."""

    can_fail = False
    components: ClassVar = {}

    def effect(self, settings: Settings) -> str:
        return ""


class Boundary(Plumbing):
    name = BOUNDARY
    group_type = BoundaryPort

    def describe(self, settings: Settings) -> str:
        return "A way into, or out of, this workflow."

    def build(self, settings: Settings, group: StepGroup) -> None:
        """The group is all there is to it."""

    def simulate(
        self, settings: Settings, messages: Iterator[SimulatedMessage], gets: Content
    ) -> Iterator[Result]:
        return unchanged(messages)


class SubworkflowEnd(Plumbing):
    name = "End"
    can_send = False

    def describe(self, settings: Settings) -> str:
        return "Delivered messages end here, since the calling file takes this workflow's output nowhere."

    def build(self, settings: Settings, group: StepGroup) -> None:
        group.add("parts/end")

    def simulate(
        self, settings: Settings, messages: Iterator[SimulatedMessage], gets: Content
    ) -> Iterator[Result]:
        return iter(())
