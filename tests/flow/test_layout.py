"""The canvas layout."""

import random
from itertools import combinations

from dcnios.flow.layout import FUNNEL, GROUP, LABEL, PORT, PROCESSOR, lay_out


def overlap(one, other):
    (corner, size), (other_corner, other_size) = one, other
    return all(
        corner[axis] < other_corner[axis] + other_size[axis]
        and other_corner[axis] < corner[axis] + size[axis]
        for axis in (0, 1)
    )


def test_a_chain_runs_straight_down():
    corners = lay_out(dict.fromkeys("cab", GROUP), [("b", "c"), ("a", "b")]).corners
    assert len({x for x, _ in corners.values()}) == 1
    assert sorted(corners, key=corners.get) == ["a", "b", "c"]


def test_no_box_or_label_covers_another():
    chance = random.Random(1)
    for _ in range(500):
        names = "abcdefghi"[: chance.randint(1, 9)]
        boxes = {name: chance.choice([GROUP, PROCESSOR, PORT, FUNNEL]) for name in names}
        edges = [tuple(chance.choices(names, k=2)) for _ in range(chance.randint(0, 14))]
        layout = lay_out(boxes, edges)
        labels = [((x - LABEL[0] / 2, y - LABEL[1] / 2), LABEL) for (x, y), *_ in layout.bends]
        drawn = [(layout.corners[name], size) for name, size in boxes.items()] + labels
        assert len(labels) == len(edges)
        assert not any(overlap(*pair) for pair in combinations(drawn, 2)), (boxes, edges)
