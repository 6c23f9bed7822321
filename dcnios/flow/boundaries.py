"""A called workflow is a group around its steps. Each of that group's ports counts as a step too."""

from collections.abc import Sequence

from dcnios.flow.components import Node, empty_group
from dcnios.flow.group import StepGroup
from dcnios.flow.target import Json

BOUNDARY = "Port"
"""The kind of such a step."""
INPUT, OUTPUT, FAILURES = "input", "output", "error"


def inside(within: Sequence[str], name: str) -> str:
    """`within` are the names of the calls around it, outermost first."""
    return f"{within[-1]}/{name}" if within else name


def is_entrance(port: str) -> bool:
    return port.endswith(f"/{INPUT}")


class BoundaryPort(StepGroup):
    """Its contents are the one port, which `Definition` places in the call's group."""

    def close(self) -> None:
        """It has no ports of its own, and cannot fail."""

    def contents(self) -> Json:
        call, _, name = self.name.rpartition("/")
        port = Node(call, name, "Input" if is_entrance(self.name) else "Output")
        return {**empty_group(call, self.name), port.section: [port.on_canvas(self.target, (0, 0))]}
