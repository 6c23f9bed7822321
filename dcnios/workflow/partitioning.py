"""Adds the steps that give each value of a ${msg:…} macro a message of its own.

Records are split just before the destination that has the macro. If a Write comes first, it splits them,
because its documents no longer have the fields.
"""

from collections.abc import Iterator
from typing import ClassVar

from dcnios.flow.group import StepGroup
from dcnios.workflow.model import Content, Kind, Role, Settings
from dcnios.workflow.parcels import Parcel, Result, frames

# Records of these built-in branches may have any message type.
_FREE_BRANCHES = ("CSV", "JSON")


class Documents(Kind):
    """Documents leave a step packed in one message, so that a source can still tell how its input ended."""

    role = Role.ALTERATION
    name = "Documents"
    regroups = True
    can_fail = False
    components: ClassVar = {}

    def describe(self, settings: Settings) -> str:
        return "Sends each document that the step before it packed as a message of its own."

    def imitate(self, settings: Settings, parcels: Iterator[Parcel], gets: Content) -> Iterator[Result]:
        for attributes, content in parcels:
            for bundle in frames(content):
                for document in frames(bundle.content):
                    yield Result({**attributes, **document.attributes}, document.content)

    def build(self, settings: Settings, group: StepGroup) -> None:
        group.add("alterations/unpack-documents")
