"""This module gives the canvas its lanes, colours and labels. None of them changes what a flow does."""

import textwrap
from enum import Enum
from typing import NamedTuple

from dcnios.flow.layout import GROUP, Point, Size
from dcnios.flow.target import Json

OWNER = "dcnios-step"
"""A label has no comment for a mark. So this key of its style names the step that it describes."""

_FONT_SIZE, _LINE_HEIGHT, _PADDING = 16, 20, 24
_CAPTION_WIDTH, _CAPTION_GAP = 400, 8
_LETTERS_IN_LINE, _LINES_IN_SENTENCE = 44, 8
CAPTION_MARGIN = _CAPTION_GAP + _CAPTION_WIDTH

_GREEN, _BLUE, _VIOLET, _YELLOW, _RED, _GREY = (
    *("#d5f0d5", "#d9ebfb", "#e8ddf7"),
    *("#fdf3c8", "#fbe3e0", "#ececec"),
)
_ROLE_COLOURS = {"Source": _GREEN, "Destination": _VIOLET}


class Lane(NamedTuple):
    """A lane is a column of a step's group. Lanes stand from left to right by their number."""

    number: int
    title: str
    colour: str


PATH = Lane(1, "The data's path", _BLUE)
REPORTS = Lane(0, "Counts and health reports", _GREY)
FAILURES = Lane(2, "Failures: retrying and parking", _RED)


class Purpose(Enum):
    """What a processor is there for decides its lane and its colour."""

    WORK = (PATH, "#1a73c9")
    PLUMBING = (PATH, "#b8c2cc")
    REPORTING = (REPORTS, "#b8c2cc")
    FAILING = (FAILURES, "#d9776c")

    def __init__(self, lane: Lane, colour: str) -> None:
        self.lane, self.colour = lane, colour


_TEMPLATES = {
    Purpose.REPORTING: ("parts/count", "hosts/notices"),
    Purpose.FAILING: (
        *("parts/explain", "parts/retry", "parts/parking", "parts/hand-over", "parts/return"),
        "parts/copy-failure",
        *("ordering/again", "ordering/pack-retries"),
    ),
    Purpose.PLUMBING: (
        *("hosts/", "ordering/", "position/", "sources/file-"),
        *("parts/poll", "parts/stamp", "parts/sort-attempts", "parts/end"),
    ),
}
_JOB = "{name}"


def purpose_of(template: str, processor: str) -> Purpose:
    """Return the purpose of a template's processor. Of a host's processors, only the job does work."""
    if processor == _JOB and template in ("hosts/command", "hosts/script"):
        return Purpose.WORK
    return next((key for key, names in _TEMPLATES.items() if template.startswith(names)), Purpose.WORK)


class Label(NamedTuple):
    text: str
    colour: str
    size: Size
    owner: str = ""

    def at(self, corner: Point) -> Json:
        """Return the label as both a flow definition and the REST API spell it."""
        style = {"background-color": self.colour, "font-size": f"{_FONT_SIZE}px"}
        return {
            "label": self.text,
            "position": {"x": float(corner[0]), "y": float(corner[1])},
            "width": float(self.size[0]),
            "height": float(self.size[1]),
            "style": style | ({OWNER: self.owner} if self.owner else {}),
        }

    def beside(self, group: Json) -> Json:
        """Return the label to the right of a group that has this position."""
        inset = max(GROUP[1] - self.size[1], 0) // 2  # Connections meet a group near its corners.
        return self.at((group["x"] + GROUP[0] + _CAPTION_GAP, group["y"] + inset))


def backdrop(lane: Lane, corner: Point, size: Size) -> Json:
    """Return the label behind a lane whose contents fill this rectangle."""
    above = _PADDING + _LINE_HEIGHT
    whole = (max(size[0], GROUP[0] - 2 * _PADDING) + 2 * _PADDING, size[1] + above + _PADDING)
    return Label(lane.title, lane.colour, whole).at((corner[0] - _PADDING, corner[1] - above))


def caption(step: str, role: str, kind: str, description: str, is_route: bool) -> Label:
    """Return the label that says what a step does."""
    lines = [f"{kind} {role.lower()}"] if role in _ROLE_COLOURS else []
    for sentence in description.splitlines():
        lines += textwrap.wrap(
            sentence, _LETTERS_IN_LINE, max_lines=_LINES_IN_SENTENCE, placeholder=" …", break_on_hyphens=False
        )
    size = (_CAPTION_WIDTH, len(lines) * _LINE_HEIGHT + _PADDING)
    return Label("\n".join(lines), _YELLOW if is_route else _ROLE_COLOURS.get(role, _BLUE), size, step)
