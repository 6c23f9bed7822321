"""Mermaid and DOT. Boxes are numbered, so that users' text stands only in labels."""

import re
from collections.abc import Callable, Iterator

from dcnios.drawing.picture import Box, Picture

ERROR_COLOUR = "#d9480f"


def as_mermaid(picture: Picture) -> str:
    ids = _ids(picture)

    def label(*lines: str) -> str:
        spelt = (re.sub(r"[^\w ,./]|_", lambda found: f"#{ord(found[0])};", line) for line in lines)
        return f'"{"<br>".join(spelt)}"'

    def node(box: Box) -> str:
        text = label(box.name, *box.details)
        return f"{ids[box.name]}[{text}]" if box.details else f"{ids[box.name]}([{text}])"

    lines = list(_nested(picture, node, lambda number, call: f"subgraph c{number}[{label(call)}]", "end"))
    for arrow in picture.arrows:
        line = ("-.->" if arrow.on_error else "-->") + (f"|{label(arrow.label)}|" if arrow.label else "")
        lines.append(f"{ids[arrow.source]} {line} {ids[arrow.target]}")
    if failing := [str(number) for number, arrow in enumerate(picture.arrows) if arrow.on_error]:
        lines.append(f"linkStyle {','.join(failing)} stroke:{ERROR_COLOUR},stroke-width:2px")
    return "\n  ".join(["flowchart TD", *lines])


def as_dot(picture: Picture) -> str:
    ids = _ids(picture)

    def label(*lines: str) -> str:
        spelt = (re.sub(r'[\\"]', r"\\\g<0>", line).replace("&", "&amp;") for line in lines)
        return 'label="' + "\\n".join(spelt) + '"'

    def node(box: Box) -> str:
        return f"{ids[box.name]} [{label(box.name, *box.details)}, shape={'box' if box.details else 'oval'}]"

    lines = [f"{label(picture.title)}; labelloc=t"]
    lines += _nested(picture, node, lambda number, call: f"subgraph cluster{number} {{ {label(call)}", "}")
    for arrow in picture.arrows:
        look = f', style=dashed, color="{ERROR_COLOUR}", fontcolor="{ERROR_COLOUR}"' * arrow.on_error
        lines.append(f"{ids[arrow.source]} -> {ids[arrow.target]} [{label(arrow.label)}{look}]")
    return "\n  ".join(["digraph {", *lines]) + "\n}"


def _ids(picture: Picture) -> dict[str, str]:
    return {box.name: f"n{number}" for number, box in enumerate(picture.boxes)}


def _nested(
    picture: Picture, node: Callable[[Box], str], opening: Callable[[int, str], str], closing: str
) -> Iterator[str]:
    """The boxes, with those of a call between its opening and closing lines."""
    calls: list[str] = []
    for number, box in enumerate(sorted(picture.boxes, key=lambda box: box.within)):
        while tuple(calls) != box.within[: len(calls)]:
            calls.pop()
            yield "  " * len(calls) + closing
        for call in box.within[len(calls) :]:
            yield "  " * len(calls) + opening(number * 100 + len(calls), call)
            calls.append(call)
        yield "  " * len(calls) + node(box)
    yield from ("  " * depth + closing for depth in reversed(range(len(calls))))
