"""This module places boxes in rows along the data's path, so that no box or label covers another.

A connection gets a slot of its own in every row that it passes. Its label sits in one of them.
Boxes may be given lanes, which are columns that share their rows.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from itertools import pairwise

Point = tuple[float, float]
Size = tuple[int, int]

GROUP = (384, 176)
PROCESSOR = (352, 128)
PORT = (240, 48)
FUNNEL = (48, 48)
LABEL = (240, 88)

_PASSAGE = (16, 0)
_GAP_X, _GAP_Y = 40, 32
_LOOP_WIDTH = LABEL[0] + _GAP_X
_LOOP_RISE = 16
_LANE_GAP = 80


@dataclass(frozen=True)
class Layout:
    corners: Mapping[str, Point]
    bends: Sequence[Sequence[Point]]
    """Each edge has its bends, starting at its source. Its label belongs on the first."""
    lanes: Mapping[int, tuple[Point, Size]]
    """Each lane's contents fill the rectangle that has this corner and size."""


def lay_out(
    boxes: Mapping[str, Size],
    edges: Sequence[tuple[str, str]],
    label: Size = LABEL,
    lanes: Mapping[str, int] = {},
    margins: Mapping[str, int] = {},
) -> Layout:
    """`margins` keep this much room free to the right of a box. The first box's lane is the main one."""
    backward = _closing_loops(boxes, edges)
    downward = {
        i: edge[::-1] if i in backward else edge for i, edge in enumerate(edges) if edge[0] != edge[1]
    }
    row: dict[Hashable, int] = dict(_rows(boxes, list(downward.values())).items())
    size: dict[Hashable, Size] = dict(boxes.items())
    loops: Counter[Hashable] = Counter(source for source, target in edges if source == target)
    lane: dict[Hashable, int] = {name: lanes.get(name, 0) for name in boxes}
    main = next(iter(lane.values()), 0)
    margin: Counter[Hashable] = Counter({name: _LOOP_WIDTH * count for name, count in loops.items()})
    margin.update(margins)

    paths: dict[int, list[Hashable]] = {}
    above: dict[Hashable, list[Hashable]] = defaultdict(list)
    for index in sorted(downward, key=backward.__contains__):
        top, bottom = downward[index]
        slots: list[Hashable] = [(index, number) for number in range(row[top] + 1, row[bottom])]
        row.update({slot: number for number, slot in enumerate(slots, row[top] + 1)})
        paths[index] = slots[::-1] if index in backward else slots
        size.update({**dict.fromkeys(slots, _PASSAGE), paths[index][0]: label})
        lane.update(dict.fromkeys(slots, lane[top] if lane[bottom] == main else lane[bottom]))
        for upper, lower in pairwise([top, *slots, bottom]):
            if (index not in backward or lower != bottom) and lane[upper] == lane[lower]:
                above[lower].append(upper)

    rows: dict[int, list[Hashable]] = defaultdict(list)
    for item in size:
        rows[row[item]].append(item)
    centre: dict[Hashable, Point] = {}
    y = 0
    for number in sorted(rows):
        height = max(size[item][1] for item in rows[number])
        if any(loops[item] for item in rows[number]):
            height = max(height, LABEL[1] + 2 * _LOOP_RISE)
        # Put each item under its leftmost parent, so that the main path runs straight down.
        preferred = {
            item: min((centre[upper][0] for upper in above[item]), default=0.0) for item in rows[number]
        }
        free: dict[int, float] = defaultdict(lambda: float("-inf"))
        for item in sorted(rows[number], key=preferred.__getitem__):
            x = max(preferred[item], free[lane[item]] + size[item][0] / 2)
            centre[item] = (x, y + height / 2)
            free[lane[item]] = x + size[item][0] / 2 + _GAP_X + margin[item]
        y += height + _GAP_Y
    rectangles = _side_by_side(centre, size, margin, lane)

    drawn: Counter[str] = Counter()

    def loop(name: str) -> list[Point]:
        drawn[name] += 1
        x = centre[name][0] + (boxes[name][0] - LABEL[0]) / 2 + _LOOP_WIDTH * drawn[name]
        return [(x, centre[name][1] - _LOOP_RISE), (x, centre[name][1] + _LOOP_RISE)]

    return Layout(
        {name: (centre[name][0] - w / 2, centre[name][1] - h / 2) for name, (w, h) in boxes.items()},
        [
            [centre[slot] for slot in paths[i]] if i in paths else loop(edge[0])
            for i, edge in enumerate(edges)
        ],
        rectangles,
    )


def _side_by_side(
    centre: dict[Hashable, Point],
    size: Mapping[Hashable, Size],
    margin: Mapping[Hashable, int],
    lane: Mapping[Hashable, int],
) -> dict[int, tuple[Point, Size]]:
    """Move each lane to the right of the one before it, and return their rectangles."""
    rectangles: dict[int, tuple[Point, Size]] = {}
    free = None
    for number in sorted(set(lane.values())):
        own = [item for item in centre if lane[item] == number]
        left, top = (min(centre[item][axis] - size[item][axis] / 2 for item in own) for axis in (0, 1))
        right = max(centre[item][0] + size[item][0] / 2 + margin[item] for item in own)
        bottom = max(centre[item][1] + size[item][1] / 2 for item in own)
        shift: float = 0 if free is None else free - left
        centre.update({item: (centre[item][0] + shift, centre[item][1]) for item in own})
        rectangles[number] = ((left + shift, top), (int(right - left), int(bottom - top)))
        free = right + shift + _LANE_GAP
    return rectangles


def _closing_loops(boxes: Mapping[str, Size], edges: Sequence[tuple[str, str]]) -> set[int]:
    """Return the edges that lead back to where a depth-first walk has come from."""
    leaving = defaultdict(list)
    for index, (source, target) in enumerate(edges):
        leaving[source].append((index, target))
    backward, seen = set(), set()
    for start in boxes:
        trail = {} if start in seen else {start: iter(leaving[start])}
        seen.add(start)
        while trail:
            step = next(trail[next(reversed(trail))], None)
            if step is None:
                trail.popitem()
            elif step[1] in trail:
                backward.add(step[0])
            elif step[1] not in seen:
                seen.add(step[1])
                trail[step[1]] = iter(leaving[step[1]])
    return backward


def _rows(boxes: Mapping[str, Size], edges: Sequence[tuple[str, str]]) -> dict[str, int]:
    """Boxes take the even rows, which leaves the odd ones to labels."""
    sources: dict[str, list[str]] = {name: [] for name in boxes}
    targets: dict[str, list[str]] = defaultdict(list)
    for source, target in edges:
        sources[target].append(source)
        targets[source].append(target)
    row: dict[str, int] = {}
    for name in TopologicalSorter(sources).static_order():
        row[name] = max((row[source] + 2 for source in sources[name]), default=0)
    for name in boxes:
        if not sources[name]:
            row[name] = min((row[target] - 2 for target in targets[name]), default=0)
    return row
