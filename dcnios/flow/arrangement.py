"""Where a workflow's boxes and links lie: in which group, and where in it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from dcnios.flow import layout
from dcnios.flow.boundaries import is_entrance, is_port
from dcnios.flow.links import Link
from dcnios.flow.marks import StepMark

Level = tuple[str, ...]
"""The calls around something, outermost first."""


def calls_of(marks: Mapping[str, StepMark]) -> dict[str, Level]:
    """Each before those within it."""
    return {
        call: tuple(mark.within[:depth]) for mark in marks.values() for depth, call in enumerate(mark.within)
    }


def level_of(link: Link, source: StepMark) -> Level:
    leaves_its_call = is_port(source) and not is_entrance(link.source)
    return tuple(source.within[:-1] if leaves_its_call else source.within)


class Arrangement:
    def __init__(self, marks: Mapping[str, StepMark], links: Sequence[Link]) -> None:
        self.corners: dict[str, layout.Point] = {}
        """Of steps and calls."""
        self.bends: dict[Link, Sequence[layout.Point]] = {}

        def box(name: str, level: Level) -> str:
            return [*marks[name].within, name][len(level)]

        boxes: dict[Level, dict[str, layout.Size]] = defaultdict(dict)
        for name, mark in marks.items():
            for depth, call in enumerate(mark.within):
                boxes[tuple(mark.within[:depth])][call] = layout.GROUP
            boxes[tuple(mark.within)][name] = layout.PORT if is_port(mark) else layout.GROUP
        drawn: dict[Level, list[Link]] = defaultdict(list)
        for link in links:
            drawn[level_of(link, marks[link.source])].append(link)
        for level, sizes in boxes.items():
            found = layout.lay_out(
                sizes, [(box(k.source, level), box(k.target, level)) for k in drawn[level]]
            )
            self.corners |= found.corners
            self.bends |= zip(drawn[level], found.bends, strict=True)
