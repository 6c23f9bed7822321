"""SVG, laid out as the canvas is."""

import textwrap
from collections.abc import Sequence
from itertools import pairwise
from xml.etree import ElementTree

from dcnios.drawing.languages import ERROR_COLOUR
from dcnios.drawing.picture import Arrow, Box, Picture
from dcnios.flow.layout import Point, Size, lay_out

_WIDTH, _LINE, _MARGIN = 260, 17, 24
_CHARACTERS = 34
"""What fits on a line."""
_LABEL_LINES = 3
_INK = "#343a40"

Shape = ElementTree.Element


def as_svg(picture: Picture) -> str:
    sizes = {box.name: (_WIDTH, _LINE * (len(_lines(box)) + 1)) for box in picture.boxes}
    label = (_WIDTH, _LINE * _LABEL_LINES)
    places = lay_out(sizes, [(arrow.source, arrow.target) for arrow in picture.arrows], label)
    lefts = [x for x, _ in places.corners.values()] + [x - _WIDTH / 2 for way in places.bends for x, _ in way]
    left, width = min(lefts) - _MARGIN, max(lefts) - min(lefts) + _WIDTH + 2 * _MARGIN
    height = max(y + sizes[name][1] for name, (_, y) in places.corners.items()) + 2 * _MARGIN
    svg = Shape("svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"{left} {-_MARGIN} {width} {height}")
    svg.attrib |= {
        "width": str(width),
        "font-family": "sans-serif",
        "font-size": "12",
        "text-anchor": "middle",
    }
    _add(svg, "title").text = picture.title
    _add(svg, "rect", x=left, y=-_MARGIN, width=width, height=height, fill="white")
    ways = []
    for arrow, bends in zip(picture.arrows, places.bends, strict=True):
        (x1, y1), (x2, y2) = places.corners[arrow.source], places.corners[arrow.target]
        # Each line leaves the middle of a box's lower edge, and reaches that of an upper edge.
        ways.append([(x1 + _WIDTH / 2, y1 + sizes[arrow.source][1]), *bends, (x2 + _WIDTH / 2, y2 - 8)])
        _draw_arrow(svg, arrow, ways[-1])
    for arrow, way in zip(picture.arrows, ways, strict=True):
        lines = textwrap.wrap(arrow.label, _CHARACTERS, max_lines=_LABEL_LINES, placeholder=" …")
        _write(svg, lines, way[1], _colour(arrow), has_halo=True)
    for box in picture.boxes:
        _draw_box(svg, box, places.corners[box.name], sizes[box.name])
    ElementTree.indent(svg)
    return ElementTree.tostring(svg, encoding="unicode")


def _lines(box: Box) -> list[str]:
    return [line for text in (box.name, *box.details) for line in textwrap.wrap(text, _CHARACTERS)]


def _colour(arrow: Arrow) -> str:
    return ERROR_COLOUR if arrow.on_error else _INK


def _draw_arrow(svg: Shape, arrow: Arrow, way: Sequence[Point]) -> None:
    curves = (f"C{a},{(b + d) / 2} {c},{(b + d) / 2} {c},{d}" for (a, b), (c, d) in pairwise(way))
    path = f"M{way[0][0]},{way[0][1]} {' '.join(curves)}"
    dashes = "6 4" if arrow.on_error else "none"
    _add(svg, "path", d=path, fill="none", stroke=_colour(arrow), stroke_width=1.5, stroke_dasharray=dashes)
    _add(svg, "path", d=f"M{way[-1][0] - 5},{way[-1][1]} h10 l-5,8 z", fill=_colour(arrow))


def _draw_box(svg: Shape, box: Box, corner: Point, size: Size) -> None:
    (x, y), (width, height) = corner, size
    fill, rounding = "#e7f5ff" if box.within else "#f1f3f5", 6 if box.details else height / 2
    _add(svg, "rect", x=x, y=y, width=width, height=height, rx=rounding, fill=fill, stroke=_INK)
    written = _write(svg, _lines(box), (x + width / 2, y + height / 2), _INK)
    for line in written[: len(textwrap.wrap(box.name, _CHARACTERS))]:
        line.set("font-weight", "bold")


def _write(
    svg: Shape, lines: Sequence[str], centre: Point, colour: str, has_halo: bool = False
) -> list[Shape]:
    top = centre[1] - _LINE * (len(lines) - 1) / 2 + 4
    halo = {"stroke": "white", "stroke_width": 6, "paint_order": "stroke"} if has_halo else {}
    written = [
        _add(svg, "text", x=centre[0], y=top + _LINE * n, fill=colour, **halo) for n in range(len(lines))
    ]
    for shape, line in zip(written, lines, strict=True):
        shape.text = line
    return written


def _add(parent: Shape, tag: str, **attributes: object) -> Shape:
    spelt = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
    return ElementTree.SubElement(parent, tag, spelt)
