"""What a picture of a workflow shows, in whichever form."""

from collections.abc import Mapping
from dataclasses import dataclass

from dcnios.flow.boundaries import FAILURES, inside
from dcnios.kinds.passes import members
from dcnios.workflow.build import title
from dcnios.workflow.calls import Plumbing
from dcnios.workflow.model import Connection, Element, Role, Workflow


@dataclass(frozen=True)
class Box:
    name: str
    details: tuple[str, ...]
    """Its kind, its alterations and its counts. A call's port has none."""
    within: tuple[str, ...]


@dataclass(frozen=True)
class Arrow:
    source: str
    target: str
    on_error: bool
    condition: str

    @property
    def label(self) -> str:
        when = self.condition if self.condition in ("", "otherwise") else f"when {self.condition}"
        return ", ".join(filter(None, ["on error" * self.on_error, when]))


@dataclass(frozen=True)
class Picture:
    title: str
    boxes: tuple[Box, ...]
    arrows: tuple[Arrow, ...]


def picture_of(workflow: Workflow, counts: Mapping[str, str]) -> Picture:
    boxes = (Box(each.name, _details(each, counts), each.within) for each in workflow.elements)
    ports = (each for each in workflow.elements if isinstance(each.kind, Plumbing))
    error_ports = {each.name for each in ports if each.name == inside(each.within, FAILURES)}

    def arrow(each: Connection) -> Arrow:
        condition = " ".join(each.when.text.split()) if each.when else ""
        return Arrow(each.source, each.target, each.on_error or each.source in error_ports, condition)

    arrows = sorted(map(arrow, workflow.connections), key=lambda each: each.on_error)
    return Picture(title(workflow.identity), tuple(boxes), tuple(arrows))


def _details(element: Element, counts: Mapping[str, str]) -> tuple[str, ...]:
    if isinstance(element.kind, Plumbing):
        return ()
    # Steps that the user has not written, such as a File source's Archive, have no place in the file.
    steps = (each for step in element.steps for each in members(step) if each.position.file)
    alterations = ", ".join(step.kind.name for step in steps if step.kind.role is Role.ALTERATION)
    kind = f"{element.kind.name} {element.kind.role.lower()}"
    return tuple(filter(None, (kind, alterations, counts.get(element.name))))
